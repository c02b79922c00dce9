"""Splitting a stream of mono samples into chunks of whole frames, each with its context."""

from collections.abc import Iterable, Iterator

import numpy as np

from fxregistry.contract.arrays import Floats
from fxregistry.contract.components import Grid

# Long enough that computing the context twice costs little, and short enough to keep memory small.
CHUNK_SECONDS = 120


class Chunker:
    """Buffers samples until a chunk is complete. With `eager`, a chunk is complete as soon as it has one frame."""

    def __init__(self, grid: Grid, *, eager: bool = False) -> None:
        self._grid = grid
        self._max_frames = max(round(CHUNK_SECONDS / grid.step), 1)
        self._min_frames = 1 if eager else self._max_frames
        self._blocks: list[Floats] = [np.zeros(grid.before, np.float32)]
        # Buffered samples, not counting the left context.
        self._pending_count = 0

    def push(self, samples: Floats) -> Iterator[Floats]:
        """Buffer `samples`, and yield the complete chunks."""
        self.add_samples(samples)
        return self.pop_chunks()

    def add_samples(self, samples: Floats) -> None:
        """Buffer `samples` for a later `pop_chunks`."""
        self._blocks.append(samples)
        self._pending_count += len(samples)

    def pop_chunks(self) -> Iterator[Floats]:
        """Yield the complete chunks, and remove them from the buffer."""
        grid = self._grid
        while (frame_count := (self._pending_count - grid.after) // grid.hop) >= self._min_frames:
            samples = np.concatenate(self._blocks) if len(self._blocks) > 1 else self._blocks[0]
            consumed_count = min(frame_count, self._max_frames) * grid.hop
            self._blocks = [samples[consumed_count:]]
            self._pending_count -= consumed_count
            yield samples[: grid.before + consumed_count + grid.after]

    def finish(self) -> Iterator[Floats]:
        """Yield the last chunks, padded with silence so that every sample falls in a frame."""
        self._min_frames = 1
        return self.push(np.zeros(-self._pending_count % self._grid.hop + self._grid.after, np.float32))


def iter_chunks(blocks: Iterable[Floats], grid: Grid) -> Iterator[Floats]:
    """Yield every chunk of a recording that consists of the mono `blocks`."""
    chunker = Chunker(grid)
    for block in blocks:
        yield from chunker.push(block)
    yield from chunker.finish()

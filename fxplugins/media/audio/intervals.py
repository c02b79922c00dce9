"""Reading intervals of a file's audio in any order."""

from collections.abc import Iterator
from contextlib import ExitStack, closing

from fxplugins.media.audio.decoding import open_media
from fxplugins.media.audio.timeline import AudioBlock
from fxplugins.media.container import Source
from fxplugins.media.selection import AudioSelection

# Across a shorter distance, decoding is faster than reopening and seeking.
_MIN_SEEK_SECONDS = 30
_MAX_BLOCK_LENGTH = 1 << 15


class IntervalReader:
    """Reads forward, and reopens the file to go back or to seek. See `Media.can_seek` for `exact`."""

    def __init__(self, source: Source, selection: AudioSelection, *, workers: int = 1, exact: bool = True) -> None:
        self._source = source
        self._selection = selection
        self._workers = workers
        self._exact = exact
        self._resources = ExitStack()
        self._blocks: Iterator[AudioBlock] | None = None
        self._can_seek = False
        self._pending_block: AudioBlock | None = None
        self._position = 0.0
        self._sample_seconds = 0.0

    def read_blocks(self, start: float, end: float) -> Iterator[AudioBlock]:
        """Yield the audio from `start` >= 0 to `end` seconds, or to the end of the recording, in short blocks."""
        is_behind = start < self._position - self._sample_seconds
        is_far_ahead = self._can_seek and start > self._position + _MIN_SEEK_SECONDS
        if self._blocks is None or is_behind or is_far_ahead:
            self._blocks = self._open_blocks(start)
        while block := self._pending_block or next(self._blocks, None):
            length = block.samples.shape[1]
            first, stop = (max(round((time - self._position) * block.sample_rate), 0) for time in (start, end))
            if not stop:
                self._pending_block = block
                return
            stop = min(stop, first + _MAX_BLOCK_LENGTH, length)
            self._pending_block = block._replace(samples=block.samples[:, stop:]) if stop < length else None
            self._sample_seconds = 1 / block.sample_rate
            self._position += stop / block.sample_rate
            if first < stop:
                yield block._replace(samples=block.samples[:, first:stop])

    def close(self) -> None:
        self._resources.close()

    def _open_blocks(self, start: float) -> Iterator[AudioBlock]:
        self.close()
        media = self._resources.enter_context(open_media(self._source, self._selection))
        self._can_seek = media.can_seek(exact=self._exact)
        self._pending_block = None
        self._position = start
        return self._resources.enter_context(closing(media.iter_blocks_from(start, self._workers, exact=self._exact)))

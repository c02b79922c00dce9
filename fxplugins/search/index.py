"""The cached embeddings of each recording, and the batch job that computes them."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from fxplugins.batch.jobs import JobFailure, Runner, Task
from fxplugins.media.audio.loading import iter_mono_blocks
from fxplugins.media.selection import AudioSelection
from fxplugins.progress import Progress
from fxplugins.search.embedding import Whitening, count_block_frames, iter_block_embeddings, iter_frame_rows
from fxplugins.training.cache import get_front_end_cache_directory, write_cache_file
from fxregistry.contract.arrays import Floats, Ints
from fxregistry.contract.components import FrontEnd
from fxregistry.errors import UsageError
from fxregistry.registry import Registry, get_by_name

# A unit vector is stored in 8 bits a value, scaled so that its largest value is this.
_MAX_CODE = 127
_KEY_LENGTH = 32
_HEADER_LENGTH_BYTES = 4


class _Header(msgspec.Struct, array_like=True):
    size: int
    mtime_ns: int
    duration: float
    block_count: int


@dataclass(frozen=True)
class RecordingIndex:
    """A recording's blocks: block i has the unit vector `codes[i] * scales[i]` and the weight `weights[i]`."""

    duration: float
    weights: Floats
    scales: Floats
    codes: Ints


@dataclass(frozen=True)
class IndexingJob:
    """Returns each recording's index, and the notes from decoding it."""

    front_end_name: str
    whitening: Whitening
    selection: AudioSelection

    def create_task(self, registry: Registry, thread_count: int) -> Task[tuple[RecordingIndex, list[str]]]:
        return partial(self._compute_index, get_by_name(registry.front_ends, self.front_end_name, "front end"))

    def _compute_index(self, front_end: FrontEnd, source: str) -> tuple[RecordingIndex, list[str]]:
        notes: list[str] = []
        sample_count = 0

        def iter_samples() -> Iterator[Floats]:
            nonlocal sample_count
            for samples in iter_mono_blocks(source, front_end.grid.rate, self.selection, notes.append):
                sample_count += len(samples)
                yield samples

        weights, scales, codes = bytearray(), bytearray(), bytearray()
        rows = iter_frame_rows(iter_samples(), front_end)
        for vectors, chunk_weights in iter_block_embeddings(rows, count_block_frames(front_end.grid), self.whitening):
            chunk_scales = np.abs(vectors).max(axis=1, initial=np.finfo(np.float32).eps) / _MAX_CODE
            weights += chunk_weights.astype("<f4").tobytes()
            scales += chunk_scales.astype("<f4").tobytes()
            codes += np.rint(vectors / chunk_scales[:, None]).astype(np.int8).tobytes()
        code_matrix = np.frombuffer(codes, np.int8).reshape(-1, self.whitening.matrix.shape[1])
        duration = sample_count / front_end.grid.rate
        return RecordingIndex(duration, np.frombuffer(weights, "<f4"), np.frombuffer(scales, "<f4"), code_matrix), notes


class IndexStore:
    """One file for each recording and audio selection, valid while the recording's size and modification time are."""

    def __init__(self, front_end: FrontEnd, selection: AudioSelection) -> None:
        self.whitening = Whitening.load(front_end)
        self._job = IndexingJob(front_end.name, self.whitening, selection)
        self._directory = get_front_end_cache_directory(front_end) / "index"
        # An index is only valid with the whitening that it was computed with.
        self._key_prefix = hashlib.sha256(self.whitening.matrix.tobytes() + repr(selection.to_settings()).encode())

    def iter_indices(
        self, sources: Sequence[str], runner: Callable[[], Runner], progress: Progress, warn: Callable[[str], None]
    ) -> Iterator[tuple[str, RecordingIndex | JobFailure]]:
        """Yield the index of each source: first the cached ones, and then those that `runner()` computes."""
        missing = []
        for source in sources:
            try:
                status = os.stat(source)  # noqa: PTH116
            except OSError as error:
                yield source, JobFailure(f"{source}: {error.strerror}")
                continue
            if stat.S_ISFIFO(status.st_mode):
                raise UsageError(f"{source}: `search` takes files and directories, not a pipe")
            if index := self._read_index(source, status):
                yield source, index
            else:
                missing.append((source, status))
        if not missing:
            return
        # A large file that started last would leave the other cores idle.
        missing.sort(key=lambda item: -item[1].st_size)
        is_cache_writable = True
        with closing(runner().run(self._job, [source for source, _ in missing])) as outputs:
            for done_count, (position, output) in enumerate(outputs, 1):
                source, status = missing[position]
                progress(done_count, len(missing))
                if isinstance(output, JobFailure):
                    yield source, output
                    continue
                index, notes = output
                for note in notes:
                    warn(note)
                if is_cache_writable and (write_error := self._write_index(source, status, index)):
                    warn(f"the index cannot be saved in {self._directory}: {write_error.strerror}")
                    is_cache_writable = False
                yield source, index

    def get_index_path(self, source: str) -> Path:
        key = self._key_prefix.copy()
        key.update(os.fsencode(os.path.realpath(source)))
        return self._directory / key.hexdigest()[:_KEY_LENGTH]

    def _read_index(self, source: str, status: os.stat_result) -> RecordingIndex | None:
        """Return the cached index, or None if it is missing, damaged or out of date."""
        try:
            data = memoryview(self.get_index_path(source).read_bytes())
            header_end = _HEADER_LENGTH_BYTES + int.from_bytes(data[:_HEADER_LENGTH_BYTES])
            header = msgspec.json.decode(data[_HEADER_LENGTH_BYTES:header_end], type=_Header)
            floats = np.frombuffer(data, "<f4", 2 * header.block_count, header_end)
            flat_codes = np.frombuffer(data, np.int8, offset=header_end + floats.nbytes)
            codes = flat_codes.reshape(header.block_count, self.whitening.matrix.shape[1])
        except OSError, ValueError:
            return None
        if (header.size, header.mtime_ns) != (status.st_size, status.st_mtime_ns):
            return None
        return RecordingIndex(header.duration, floats[: header.block_count], floats[header.block_count :], codes)

    def _write_index(self, source: str, status: os.stat_result, index: RecordingIndex) -> OSError | None:
        header = msgspec.json.encode(_Header(status.st_size, status.st_mtime_ns, index.duration, len(index.codes)))
        # Trailing spaces align the arrays.
        header += b" " * (-len(header) % index.weights.itemsize)
        arrays = (values.tobytes() for values in (index.weights, index.scales, index.codes))
        data = b"".join([len(header).to_bytes(_HEADER_LENGTH_BYTES), header, *arrays])
        return write_cache_file(self.get_index_path(source), data)

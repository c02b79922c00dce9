"""A matrix in a temporary file, for methods that need the whole recording before they decide."""

import os
import tempfile
import weakref
from collections.abc import Iterator

import numpy as np

from fxregistry.contract.arrays import Floats


class Spool:
    """Append-only float32 rows of `column_count` values. Not thread-safe."""

    def __init__(self, column_count: int) -> None:
        self._column_count = column_count
        self._row_bytes = column_count * np.dtype(np.float32).itemsize
        self._row_count = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._row_count

    def append(self, rows: Floats) -> None:
        self._file.seek(0, os.SEEK_END)
        self._file.write(np.ascontiguousarray(rows, np.float32).data)
        self._row_count += len(rows)

    def read(self, start: int, stop: int) -> Floats:
        """Return the rows from `start` up to `stop` or the end."""
        self._file.seek(start * self._row_bytes)
        content = self._file.read((stop - start) * self._row_bytes)
        return np.frombuffer(content, np.float32).reshape(-1, self._column_count)

    def iter_blocks(self, block_size: int, start: int = 0, stop: int | None = None) -> Iterator[Floats]:
        """Yield the rows from `start` up to `stop` or the end, at most `block_size` at a time."""
        stop = self._row_count if stop is None else stop
        return (self.read(offset, min(offset + block_size, stop)) for offset in range(start, stop, block_size))

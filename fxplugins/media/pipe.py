"""Sequential reading of media from a pipe."""

import select
import sys
from collections.abc import Callable
from typing import IO

from fxplugins.media.headers import TAIL_BYTES


class PipeReader:
    """A file object for FFmpeg. `tail` holds the latest bytes, and `size` counts all bytes.

    `on_wait` is called before each read that may block.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._prefix = bytearray()
        self.tail = bytearray()
        self.size = 0
        self.is_at_end = False
        self.on_wait: Callable[[], object] = lambda: None
        self._read_error: BaseException | None = None

    def peek(self, offset: int, count: int) -> bytes:
        """Return up to `count` bytes at `offset` without consuming them. Call it only before the first `read`."""
        while len(self._prefix) < offset + count and (data := self._file.read(offset + count - len(self._prefix))):
            self._prefix += data
        return bytes(self._prefix[offset : offset + count])

    def read(self, size: int, /) -> bytes:
        if self._read_error:
            return b""
        try:
            if not self._has_data():
                self.on_wait()
            data = bytes(self._prefix[self.size : self.size + size]) or self._file.read(size)
        except BaseException as error:
            # PyAV would discard a KeyboardInterrupt raised here and continue reading.
            self._read_error = error
            return b""
        self.size += len(data)
        self.is_at_end = not data
        self.tail += data
        del self.tail[:-TAIL_BYTES]
        return data

    def _has_data(self) -> bool:
        return sys.platform != "win32" and bool(select.select([self._file], [], [], 0)[0])

    def raise_read_error(self) -> None:
        """Raise the exception that interrupted a read, if there was one."""
        if self._read_error:
            raise self._read_error

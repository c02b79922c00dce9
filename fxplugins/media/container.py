"""Opening a media file or pipe, without letting FFmpeg open anything else."""

import os
import stat
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO
lazy import mmap
lazy import shutil
lazy import tempfile

lazy import av
lazy from av.container import InputContainer

from fxplugins.media import headers
from fxplugins.media.pipe import PipeReader
from fxplugins.media.timestamps import get_format_name
from fxregistry.errors import MediaError

STANDARD_INPUT = "-"
# With no protocol allowed, a playlist cannot lead FFmpeg to other files or to URLs.
_NO_PROTOCOLS = {"protocol_whitelist": "none"}
_SHORT_PROBE = {"analyzeduration": "1500000"}
_BUFFER_BYTES = 1 << 16
_EXACTLY_SEEKABLE_FORMATS = {"aiff", "caf", "flac", "matroska", "mov", "w64", "wav"}
_MAX_PEEK_BYTES = 1 << 24
_OGG_FIRST_PAGE = b"OggS\0\2"
# An MPEG program stream has no track list, so a short probe may miss tracks.
_PROGRAM_STREAM_SIGNATURE = b"\0\0\1\xba"
_MIN_LIVE_WAV_PACKET_BYTES = 1 << 10
_LIVE_WAV_PACKETS_PER_SECOND = 16
_MIN_WAV_PACKET_BYTES = 1 << 13
_MAX_WAV_PACKET_BYTES = 1 << 18
_WAV_PACKETS_PER_FILE = 512
# Only some demuxers have the option `max_size`.
warnings.filterwarnings("ignore", "The demuxer did not use", module=__name__)

type Source = str | os.PathLike[str]


@dataclass(frozen=True)
class OpenSource:
    """A container with the file that it reads, and that file's first bytes."""

    name: str
    container: InputContainer
    file: IO[bytes] | PipeReader
    head: bytes

    @property
    def pipe(self) -> PipeReader | None:
        return self.file if isinstance(self.file, PipeReader) else None

    def read_bytes(self, offset: int, count: int) -> bytes:
        """Return up to `count` bytes at `offset` without moving the demuxer. A pipe retains only its latest bytes."""
        if isinstance(self.file, PipeReader):
            index = offset - (self.file.size - len(self.file.tail))
            return bytes(self.file.tail[index : index + count]) if index >= 0 else b""
        position = self.file.tell()
        self.file.seek(offset)
        data = self.file.read(count)
        self.file.seek(position)
        return data

    def is_truncated(self) -> bool:
        """Return whether the bytes show truncation. Call it after the demuxer has reached the end."""
        if self.pipe and not self.pipe.is_at_end:
            return False
        return headers.is_truncated(self.head, self.read_tail(), self.get_size())

    def get_size(self) -> int:
        """Return the size of a file in bytes, or the count that a pipe has delivered."""
        return self.file.size if isinstance(self.file, PipeReader) else os.fstat(self.file.fileno()).st_size

    def read_tail(self) -> bytes:
        """Return the last bytes of a file, or the latest of a pipe."""
        return self.read_bytes(max(self.get_size() - headers.TAIL_BYTES, 0), headers.TAIL_BYTES)

    def has_exact_seeking(self) -> bool:
        """Return whether the timestamps after a seek equal those of sequential reading."""
        format_name = get_format_name(self.container)
        if self.pipe:
            return False
        if format_name == "ogg":
            return len(self.container.streams) == 1 and not headers.is_chained_ogg(self.head, self.read_tail())
        return format_name in _EXACTLY_SEEKABLE_FORMATS

    def open_next_link(self, offset: int) -> InputContainer | None:
        """Open the first link of a chained Ogg file that begins after byte `offset`, if there is one."""
        if isinstance(self.file, PipeReader) or not self.head.startswith(_OGG_FIRST_PAGE):
            return None
        with mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            start = data.find(_OGG_FIRST_PAGE, offset + 1)
        if start < 0:
            return None
        self.file.seek(0)
        try:
            return av.open(self.file, "r", "ogg", container_options=_NO_PROTOCOLS | {"skip_initial_bytes": str(start)})
        except av.FFmpegError:
            return None


def is_pipe(source: Source) -> bool:
    """Return whether `source` is a named pipe or standard input. Only the string "-" is the latter, not `Path("-")`."""
    return source == STANDARD_INPUT or Path(source).is_fifo()


def get_source_name(source: Source) -> str:
    """Return the name of `source` for messages."""
    return "standard input" if source == STANDARD_INPUT else os.fspath(source)


@contextmanager
def open_source(source: Source, *, live: bool = False) -> Iterator[OpenSource]:
    """Open a file, or standard input for "-". With `live`, a pipe is read with minimal look-ahead.

    Raises MediaError with the name and the cause.
    """
    name = get_source_name(source)
    with ExitStack() as stack:
        try:
            file, head = _open_file(source, stack)
        except OSError as error:
            raise MediaError(f"{name}: {error.strerror}") from error
        pipe = file if isinstance(file, PipeReader) else None
        if not head:
            raise MediaError(f"{name}: {'nothing arrived' if pipe else 'the file is empty'}")
        options = _get_demuxer_options(file, head, is_live=live and pipe is not None)
        try:
            container = stack.enter_context(av.open(file, "r", container_options=options, buffer_size=_BUFFER_BYTES))
        except (av.FFmpegError, OSError) as error:
            raise MediaError(f"{name}: {headers.describe_unreadable_file(head)}") from error
        finally:
            if pipe:
                pipe.raise_read_error()
        yield OpenSource(name, container, file, head)


@contextmanager
def open_container(source: Source) -> Iterator[InputContainer]:
    """Open only the container of `source`. See `open_source`."""
    with open_source(source) as opened:
        yield opened.container


def discard_other_streams(container: InputContainer, *streams: av.stream.Stream) -> None:
    """Let the demuxer skip the packets of every stream but `streams`."""
    for stream in container.streams:
        stream.discard = av.stream.Discard.default if stream in streams else av.stream.Discard.all


def _get_demuxer_options(file: IO[bytes] | PipeReader, head: bytes, *, is_live: bool) -> dict[str, str]:
    options = dict(_NO_PROTOCOLS)
    if is_live and not head.startswith(_PROGRAM_STREAM_SIGNATURE):
        options |= _SHORT_PROBE
    if headers.is_wav(head):
        options |= {"max_size": str(_get_wav_packet_size(file, head, is_live=is_live)), "max_probe_packets": "1"}
    elif _is_raw_aac(file, head):
        # The parser would renumber the packets' byte offsets, which show where junk was skipped.
        options["fflags"] = "+noparse"
    return options


def _is_raw_aac(file: IO[bytes] | PipeReader, head: bytes) -> bool:
    offset = headers.get_tag_size(head) if head.startswith(b"ID3") else 0
    if not 0 < offset < _MAX_PEEK_BYTES:
        return headers.is_adts_frame(head)
    if isinstance(file, PipeReader):
        return headers.is_adts_frame(file.peek(offset, 2))
    file.seek(offset)
    signature = file.read(2)
    file.seek(0)
    return headers.is_adts_frame(signature)


def _get_wav_packet_size(file: IO[bytes] | PipeReader, head: bytes, *, is_live: bool) -> int:
    """Return bytes per packet. Large packets read fast, but FFmpeg probes the first for other codecs at 30 ms/MB."""
    if is_live:
        size = headers.get_wav_byte_rate(head) // _LIVE_WAV_PACKETS_PER_SECOND
        return min(max(size, _MIN_LIVE_WAV_PACKET_BYTES), _BUFFER_BYTES)
    if isinstance(file, PipeReader):
        return _BUFFER_BYTES
    size = os.fstat(file.fileno()).st_size // _WAV_PACKETS_PER_FILE
    return min(max(size, _MIN_WAV_PACKET_BYTES), _MAX_WAV_PACKET_BYTES)


def _open_file(source: Source, stack: ExitStack) -> tuple[IO[bytes] | PipeReader, bytes]:
    """Return a file object for FFmpeg, and its first bytes."""
    is_standard_input = source == STANDARD_INPUT
    file = stack.enter_context(open(0 if is_standard_input else source, "rb", 0, closefd=not is_standard_input))  # noqa: SIM115
    if file.isatty():
        raise MediaError(f"{get_source_name(source)} is a terminal; pipe audio or video into it, or name a file")
    # On Windows, `seekable()` is also true for a pipe.
    if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        head = file.read(headers.HEAD_BYTES)
        file.seek(0)
        return file, head
    pipe = PipeReader(file)
    head = pipe.peek(0, headers.HEAD_BYTES)
    if not headers.has_trailing_index(head):
        return pipe, head
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    copy.write(head)
    shutil.copyfileobj(file, copy)
    copy.seek(0)
    return copy.raw, head  # type: ignore[return-value]

"""Reading audio packets from a container that may be damaged."""

from collections.abc import Iterator, Sequence

lazy import av
lazy from av.container import InputContainer

from fxplugins.media.audio.packets import Packet
from fxplugins.media.container import discard_other_streams
from fxplugins.media.pipe import PipeReader

_MAX_CONSECUTIVE_FAILURES = 1000
_MAX_TRAILING_TAG_BYTES = 4096


class Demuxer:
    """Reads the packets of `streams`.

    Once `iter_packets` ends, `end_offset` is the byte offset after the last packet, and `has_unreadable_end` tells
    whether reading stopped at an error.
    """

    def __init__(self, container: InputContainer, streams: Sequence[av.AudioStream], pipe: PipeReader | None) -> None:
        self.container = container
        self._streams = tuple(streams)
        self._pipe = pipe
        self.end_offset = 0
        self.has_unreadable_end = False

    def iter_packets(self) -> Iterator[Packet]:
        """Yield the non-empty packets, and retry after an error, since many demuxers resynchronise after junk."""
        discard_other_streams(self.container, *self._streams)
        failure_count = 0
        last_packet = None
        while failure_count < _MAX_CONSECUTIVE_FAILURES:
            try:
                for packet in self.container.demux(self._streams):
                    if packet.size:
                        failure_count = 0
                        last_packet = packet
                        yield packet
                break
            except av.FFmpegError:
                failure_count += 1
        self.end_offset = 0 if last_packet is None else (last_packet.pos or 0) + last_packet.size
        self.has_unreadable_end = failure_count > 0 and not self._is_at_trailing_tag()
        if self._pipe:
            self._pipe.raise_read_error()

    def _is_at_trailing_tag(self) -> bool:
        """In a pipe, a demuxer cannot look for a trailing tag in advance, and so fails on it."""
        pipe = self._pipe
        return pipe is not None and pipe.is_at_end and pipe.size - self.end_offset < _MAX_TRAILING_TAG_BYTES

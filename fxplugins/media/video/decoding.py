"""Decoding a video's frames on the same timeline as its audio."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from typing import NamedTuple

import av

from fxplugins.media.container import OpenSource, Source, discard_other_streams, open_source
from fxplugins.media.properties import get_pixel_aspect_ratio, select_video_stream
from fxplugins.media.timestamps import get_restart_rule, get_timeline_origin
from fxplugins.media.video.filters import deinterlace_frames
from fxplugins.media.video.timecode import FrameGrid
from fxregistry.errors import MediaError

_MAX_BUFFERED_BYTES = 1 << 26
# A frame may be shown this long after it is decoded, or before the key frame that precedes it in an open GOP.
_MAX_REORDER_SECONDS = 1
# Across a shorter distance, skipping packets is faster than reopening and seeking.
_MIN_SEEK_SECONDS = 30
# Just under half a frame, so that a tie selects the earlier frame.
_NEAREST_FRAME_TOLERANCE = 0.499

type Packet = av.Packet[av.VideoStream]


class DecodedFrame(NamedTuple):
    """A progressive frame, with its time in seconds and its pixel aspect ratio before rotation."""

    frame: av.VideoFrame
    time: float
    pixel_aspect_ratio: Fraction


class VideoReader:
    """Returns the frames of a file's video at the times of `grid`, in any order.

    It decodes only from the last key frame before each requested time. It seeks only in containers where that is
    exact, and otherwise skips packets, which costs little beside encoding.
    """

    def __init__(self, source: Source, grid: FrameGrid) -> None:
        self._source = source
        self._grid = grid
        self._resources = ExitStack()
        self._can_seek = False
        self._target_time = math.inf
        self._frames: Iterator[DecodedFrame] = iter(())
        self._current: DecodedFrame | None = None
        self._next: DecodedFrame | None = None

    def read_frame(self, index: int) -> DecodedFrame:
        """Return the frame nearest to frame `index` of the grid. The first and last frames extend outwards."""
        time = self._grid.get_time(index) + _NEAREST_FRAME_TOLERANCE / self._grid.rate
        if time < self._target_time or (self._can_seek and time > self._target_time + _MIN_SEEK_SECONDS):
            self._open_at(time)
        self._target_time = time
        while upcoming := self._next or next(self._frames, None):
            if self._current is not None and upcoming.time > time:
                self._next = upcoming
                break
            self._current = upcoming
            self._next = None
        if self._current is None and self._can_seek and index > 0:
            # A truncated file has no frames after the seek: use its last one.
            self._open_at(0)
            self._can_seek = False
            return self.read_frame(index)
        if self._current is None:
            raise MediaError(f"{self._source}: none of its video can be decoded; write audio alone, such as .m4a")
        return self._current

    def close(self) -> None:
        self._resources.close()

    def _open_at(self, time: float) -> None:
        self.close()
        source = self._resources.enter_context(open_source(self._source))
        stream = select_video_stream(source.container)
        if stream is None or stream.codec_context is None:
            raise MediaError(f"{source.name}: there is no decoder for its video; write audio alone, such as .m4a")
        stream.codec_context.thread_type = "AUTO"
        self._can_seek = source.has_exact_seeking()
        if self._can_seek and time > _MIN_SEEK_SECONDS:
            timestamp = get_timeline_origin(source.container) + time - _MAX_REORDER_SECONDS
            with suppress(av.FFmpegError):
                source.container.seek(round(timestamp / stream.time_base), stream=stream)
        frames = deinterlace_frames(self._decode_packets(source, stream))
        self._frames = (DecodedFrame(frame, *details) for frame, details in frames)
        self._current = self._next = None

    def _decode_packets(
        self, source: OpenSource, stream: av.VideoStream
    ) -> Iterator[tuple[av.VideoFrame, tuple[float, Fraction]]]:
        codec = stream.codec_context
        origin = get_timeline_origin(source.container)
        tick_seconds = float(stream.time_base)
        aspect_ratio = get_pixel_aspect_ratio(stream)
        # A container's ratio overrides the bitstream's. The latter may change at any key frame.
        follows_bitstream = not stream.sample_aspect_ratio or stream.sample_aspect_ratio == codec.sample_aspect_ratio
        time = self._grid.get_time(-1)
        for packet in self._select_packets(source, stream):
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                # As in a player, the last good frame is shown over damage.
                continue
            for frame in frames:
                if follows_bitstream and frame.key_frame and (ratio := codec.sample_aspect_ratio):
                    aspect_ratio = Fraction(ratio.numerator, ratio.denominator)
                timestamp = frame.dts if frame.pts is None else frame.pts
                time = time + 1 / self._grid.rate if timestamp is None else timestamp * tick_seconds - origin
                yield frame, (time, aspect_ratio)

    def _select_packets(self, source: OpenSource, stream: av.VideoStream) -> Iterator[Packet | None]:
        """Yield the packets from the last key frame before each target time, and None at the end."""
        origin = get_timeline_origin(source.container)
        tick_seconds = float(stream.time_base)
        buffer: list[Packet] = []
        buffered_bytes = 0
        for packet in demux_video(source, stream):
            timestamp = packet.dts if packet.pts is None else packet.pts
            time = math.inf if timestamp is None else timestamp * tick_seconds - origin
            if packet.is_keyframe and time < self._target_time - _MAX_REORDER_SECONDS:
                buffer = []
                buffered_bytes = 0
                stream.codec_context.flush_buffers()
            buffer.append(packet)
            buffered_bytes += packet.size
            if time > self._target_time or buffered_bytes > _MAX_BUFFERED_BYTES:
                yield from buffer
                buffer = []
                buffered_bytes = 0
        yield from (*buffer, None)


def demux_video(source: OpenSource, stream: av.VideoStream) -> Iterator[Packet]:
    """Yield the stream's packets, with continuous timestamps across restarts."""
    container = source.container
    discard_other_streams(container, stream)
    # An indexed container has no restarts, and its edit lists may repeat timestamps.
    rule = None if source.has_exact_seeking() else get_restart_rule(container)
    origin = get_timeline_origin(container)
    tick_seconds = float(stream.time_base)
    shift = 0
    expected_dts = None
    # The analysis has already reported where a file is truncated.
    with suppress(av.FFmpegError):
        for packet in container.demux(stream):
            if rule and packet.dts is not None:
                if expected_dts is not None:
                    jump = packet.dts + shift - expected_dts
                    if rule.is_restart(jump * tick_seconds, expected_dts * tick_seconds - origin):
                        shift -= jump
                packet.pts = None if packet.pts is None else packet.pts + shift
                packet.dts += shift
                expected_dts = packet.dts + (packet.duration or 0)
            if packet.size:
                yield packet

"""The properties of a media file, read from its headers, its timestamps and its first video frame."""

import math
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice

lazy import av
lazy from av.container import InputContainer

from fxplugins.media.audio.tracks import AudioTrack, list_audio_tracks
from fxplugins.media.container import Source, is_pipe, open_container
from fxplugins.media.timestamps import get_format_name, get_timeline_origin
from fxplugins.media.video.display import HDR_TRANSFERS, Orientation, read_orientation
from fxplugins.media.video.frame_rate import measure_frame_rate
from fxplugins.media.video.timecode import FrameGrid, get_editing_rate

_AUDIO_ONLY_FRAME_RATE = Fraction(25)
_MAX_PACKETS_TO_FIRST_FRAME = 300
# FFmpeg's AVFieldOrder values below this one are "unknown" and "progressive".
_FIRST_INTERLACED_FIELD_ORDER = 2
# Their headers state the duration of the longest stream. Other formats' durations may be estimates.
_INDEXED_FORMATS = {"matroska", "mov", "mxf"}
_SECONDS_PER_DAY = 24 * 3600


@dataclass(frozen=True)
class VideoProperties:
    """A video track. The size and `pixel_aspect_ratio` are those after `orientation` is applied.

    `grid` has the nominal frame rate, the time of the first frame and its timecode. `codec` is empty without a decoder.
    """

    codec: str
    pixel_format: str
    width: int
    height: int
    pixel_aspect_ratio: Fraction
    orientation: Orientation
    is_interlaced: bool
    is_hdr: bool
    grid: FrameGrid


@dataclass(frozen=True)
class MediaProperties:
    """A media file. `duration` is the container's value in seconds, or None if it has none.

    `origin` is the timestamp in seconds of time zero. `time_reference` is a Broadcast WAV's start in seconds since
    midnight, and `timecode` is the start timecode as stored. Cover art is not `video`.
    """

    format_name: str
    duration: float | None
    origin: float
    audio_tracks: tuple[AudioTrack, ...]
    video: VideoProperties | None
    timecode: str
    time_reference: float

    def extend_to_all_streams(self, audio_duration: float) -> float:
        """Return the end of the longest stream in seconds, given the decoded duration of one audio track."""
        return max(audio_duration, self.duration or 0) if self.format_name in _INDEXED_FORMATS else audio_duration

    def get_editing_grid(self, rate: Fraction | None = None) -> FrameGrid:
        """Return the frames of an editor's timeline at `rate`, with the file's start timecode.

        The default rate is the video's, changed to one that editors read, or 25 without video.
        """
        if self.video:
            return self.video.grid.convert_rate(rate or get_editing_rate(self.video.grid.rate))
        rate = rate or _AUDIO_ONLY_FRAME_RATE
        if not self.time_reference:
            return FrameGrid.from_timecode(rate, 0, self.timecode)
        start_frame = math.floor(self.time_reference * rate + 1e-6)
        return FrameGrid(rate, min(float(start_frame / rate) - self.time_reference, 0), start_frame)


def probe_media(source: Source) -> MediaProperties | None:
    """Return the properties of a file, or None for a pipe or the empty source of samples. Raises MediaError."""
    if not source or is_pipe(source):
        return None
    return probe_file(source)


def probe_file(source: Source) -> MediaProperties:
    """Return the properties of a file, which is opened more than once. Raises MediaError."""
    with open_container(source) as container:
        audio_tracks = list_audio_tracks(container)
        stream = select_video_stream(container)
        timecode = _find_timecode(container, stream)
        origin = get_timeline_origin(container)
        duration = container.duration / av.time_base if container.duration else None
        if duration and get_format_name(container) == "matroska" and duration > origin > 0:
            # Matroska counts its duration from timestamp zero, wherever the first packet lies.
            duration -= origin
        return MediaProperties(
            format_name=get_format_name(container),
            duration=duration,
            origin=origin,
            audio_tracks=audio_tracks,
            video=_probe_video(source, container, stream, timecode) if stream else None,
            timecode=timecode,
            time_reference=_read_time_reference(container, audio_tracks),
        )


def select_video_stream(container: InputContainer) -> av.VideoStream | None:
    """Return the video stream that a player would choose, ignoring cover art."""
    flags = av.stream.Disposition
    streams = [stream for stream in container.streams.video if not stream.disposition & flags.attached_pic]
    return max(streams, key=lambda stream: bool(stream.disposition & flags.default), default=None)


def get_pixel_aspect_ratio(stream: av.VideoStream) -> Fraction:
    """Return the container's pixel aspect ratio, or else the bitstream's initial one, or else 1."""
    codec = stream.codec_context
    ratio = stream.sample_aspect_ratio or (codec and codec.sample_aspect_ratio) or Fraction(1)
    return Fraction(ratio.numerator, ratio.denominator)


def _find_timecode(container: InputContainer, video: av.VideoStream | None) -> str:
    tags = [video.metadata if video else {}, container.metadata, *(stream.metadata for stream in container.streams)]
    return next((value for metadata in tags for key, value in metadata.items() if key.lower() == "timecode"), "")


def _read_time_reference(container: InputContainer, tracks: tuple[AudioTrack, ...]) -> float:
    text = next((value for key, value in container.metadata.items() if key.lower() == "time_reference"), "")
    with suppress(ValueError, IndexError, ArithmeticError):
        return max(int(text), 0) / tracks[0].sample_rate % _SECONDS_PER_DAY
    return 0


def _probe_video(source: Source, container: InputContainer, stream: av.VideoStream, timecode: str) -> VideoProperties:
    codec = stream.codec_context
    frame = _decode_first_frame(source, stream.index) if codec else None
    orientation = read_orientation(frame) if frame else Orientation()
    width, height = (frame.width, frame.height) if frame else (codec.width, codec.height) if codec else (0, 0)
    width, height, pixel_aspect_ratio = orientation.apply_to_geometry(width, height, get_pixel_aspect_ratio(stream))
    is_interlaced = frame is not None and (frame.interlaced_frame or codec.field_order >= _FIRST_INTERLACED_FIELD_ORDER)
    start = stream.start_time
    offset = 0.0 if start is None else float(start * stream.time_base) - get_timeline_origin(container)
    rate = measure_frame_rate(container, stream, is_interlaced=is_interlaced)
    return VideoProperties(
        codec=codec.codec.canonical_name if codec else "",
        pixel_format=frame.format.name if frame else "",
        width=width,
        height=height,
        pixel_aspect_ratio=pixel_aspect_ratio,
        orientation=orientation,
        is_interlaced=is_interlaced,
        is_hdr=frame is not None and frame.color_trc in HDR_TRANSFERS,
        grid=FrameGrid.from_timecode(rate, offset, timecode),
    )


def _decode_first_frame(source: Source, stream_index: int) -> av.VideoFrame | None:
    with open_container(source) as container, suppress(av.FFmpegError):
        stream = next(stream for stream in container.streams.video if stream.index == stream_index)
        for packet in islice(container.demux(stream), _MAX_PACKETS_TO_FIRST_FRAME):
            with suppress(av.FFmpegError):
                if frames := stream.decode(packet):
                    return frames[0]
    return None

"""Deciding whether browsers play a file as it was analysed, and writing a preview that they do play."""

import math
from contextlib import suppress
from itertools import islice
from pathlib import Path

lazy import av

from fxplugins.media.audio.tracks import select_tracks
from fxplugins.media.container import OpenSource, Source, discard_other_streams, get_source_name, open_source
from fxplugins.media.properties import MediaProperties, VideoProperties, probe_file, probe_media
from fxplugins.media.selection import DEFAULT_SELECTION, AudioSelection
from fxplugins.media.timestamps import get_format_name
from fxplugins.media.video.timecode import FrameGrid
from fxplugins.progress import Progress
from fxregistry.errors import UsageError
from fxregistry.storage.files import replace_atomically
lazy from fxplugins.media.audio.loading import measure_duration
lazy from fxplugins.media.export.audio_tracks import OutputTrack
lazy from fxplugins.media.export.encoding import Quality
lazy from fxplugins.media.export.file_types import get_file_type
lazy from fxplugins.media.export.remuxing import write_with_copied_video
lazy from fxplugins.media.export.rendering import Renderer, check_renderable, get_video_grid

# The audio codecs that Chromium and Firefox both play, by demuxer. Of Matroska, only the WebM subset.
_PLAYABLE_AUDIO_CODECS = {
    "flac": {"flac"},
    "matroska": {"opus", "vorbis"},
    "mov": {"aac", "flac", "mp3", "opus"},
    "mp3": {"mp3"},
    "ogg": {"flac", "opus", "vorbis"},
    "wav": {"pcm_f32le", "pcm_s16le", "pcm_s24le", "pcm_u8"},
}
_PLAYABLE_VIDEO_CODECS = {"matroska": {"av1", "vp8", "vp9"}, "mov": {"av1", "h264", "vp9"}}
_PLAYABLE_PIXEL_FORMATS = {"yuv420p", "yuvj420p"}
_PLAYABLE_SAMPLE_RATES = range(8000, 192001)
# An encoder's delay is shorter than this, and within a frame of the analysis.
_MAX_ORIGIN_SECONDS = 0.08
_MP3_PROBE_COUNT = 8
_MP3_PROBE_PACKETS = 200
# The preview's sample rate and bits per sample, by suffix.
_AUDIO_FORMATS = {".mp4": (32000, 2), ".opus": (24000, 2), ".flac": (16000, 16)}
_MAX_VIDEO_SIZE = 480
_MAX_FRAME_RATE = 30
_MAX_COPIED_BYTES_PER_SECOND = 1_000_000
_FAST_CODEC_OPTIONS = {
    "aac": {"aac_coder": "fast"},
    "flac": {"compression_level": "0"},
    "libopus": {"compression_level": "1"},
    "libx264": {"preset": "ultrafast", "crf": "28", "g": "60"},
}


def describe_playback_problem(source: Source, selection: AudioSelection = DEFAULT_SELECTION) -> str | None:
    """Return why a browser would not play `source` with the selected audio on the analysis's timeline, or None."""
    if (properties := probe_media(source)) is None:
        return "the input was not a file"
    return (
        _describe_audio_problem(properties, selection, get_source_name(source))
        or _describe_video_problem(properties.video, properties.format_name)
        or _describe_timeline_problem(source, properties)
    )


def _describe_audio_problem(properties: MediaProperties, selection: AudioSelection, source_name: str) -> str | None:
    tracks = select_tracks(properties.audio_tracks, selection, source_name)
    track = tracks[0]
    if properties.format_name not in _PLAYABLE_AUDIO_CODECS:
        return f"browsers do not play the {properties.format_name} container"
    if track.codec not in _PLAYABLE_AUDIO_CODECS[properties.format_name]:
        return f"browsers do not play {track.codec} audio in the {properties.format_name} container"
    if track.sample_rate not in _PLAYABLE_SAMPLE_RATES:
        return f"browsers do not play a sample rate of {track.sample_rate} Hz"
    # Browsers differ in whether they play the first track or the default one.
    has_other_default = any(other.is_default for other in properties.audio_tracks[1:]) and not track.is_default
    if len(tracks) > 1 or track.number != 1 or has_other_default:
        return "browsers cannot select the analysed audio track"
    if selection.channels and len(selection.channels) < track.channel_count:
        return "browsers cannot select the analysed channels"
    if track.channel_count > 2 and track.layout not in {"5.1", "5.1(side)"}:
        return f"browsers may omit channels of the layout {track.layout}"
    return None


def _describe_video_problem(video: VideoProperties | None, format_name: str) -> str | None:
    if video is None:
        return None
    if video.codec not in _PLAYABLE_VIDEO_CODECS.get(format_name, ()):
        return f"browsers do not play {video.codec or 'its'} video in the {format_name} container"
    if video.pixel_format not in _PLAYABLE_PIXEL_FORMATS:
        return f"browsers do not play video with the pixel format {video.pixel_format or 'unknown'}"
    if video.orientation.is_mirrored or video.orientation.clockwise_degrees % 90:
        return "browsers may ignore the video's display matrix"
    return None


def _describe_timeline_problem(source: Source, properties: MediaProperties) -> str | None:
    if abs(properties.origin) > _MAX_ORIGIN_SECONDS:
        return f"its timestamps start at {properties.origin:.1f} s, not at zero"
    if properties.duration is None:
        return "it states no duration, so browsers cannot seek in it"
    with open_source(source) as opened:
        if opened.head.startswith((b"RF64", b"BW64")):
            return "browsers do not play RF64"
        if get_format_name(opened.container) == "mp3":
            return None if _has_constant_frame_size(opened) else "browsers seek inexactly in variable-bit-rate MP3"
        return None if opened.has_exact_seeking() else "browsers seek inexactly in chained or multi-stream Ogg"


def _has_constant_frame_size(source: OpenSource) -> bool:
    """Return whether an MP3's frames, sampled across the file, differ by no more than their padding byte."""
    container = source.container
    stream = container.streams.audio[0]
    discard_other_streams(container, stream)
    sizes: set[int] = set()
    with suppress(av.FFmpegError):
        for index in range(_MP3_PROBE_COUNT):
            if index:
                container.seek(source.get_size() * index // _MP3_PROBE_COUNT, unsupported_byte_offset=True)
            packets = [packet.size for packet in islice(container.demux(stream), _MP3_PROBE_PACKETS) if packet.size]
            # The first packets after a seek may be false frames, and the last may include a tag.
            sizes.update(packets[4:-1])
    return bool(sizes) and max(sizes) - min(sizes) <= 1


def write_preview(
    source: Source, path: Path, selection: AudioSelection = DEFAULT_SELECTION, *, progress: Progress | None = None
) -> None:
    """Write a seekable copy of the selected audio in mono, whose time zero is that of the analysis.

    The suffix of `path` is `.mp4` (with the video, if there is any), `.opus` (smallest) or `.flac` (fastest).
    """
    check_renderable(source)
    if path.suffix not in _AUDIO_FORMATS:
        raise UsageError(f"{path}: a preview's suffix must be one of {', '.join(_AUDIO_FORMATS)}")
    file_type = get_file_type(path)
    sample_rate, bits_per_sample = _AUDIO_FORMATS[path.suffix]
    properties = probe_file(source)
    quality = Quality(bits_per_sample, _MAX_VIDEO_SIZE, allow_hdr=False, codec_options=_FAST_CODEC_OPTIONS)
    duration = measure_duration(source, selection)
    track = OutputTrack(selection, sample_rate, "mono")
    # Video that cannot be decoded is omitted.
    grid = get_video_grid(properties, file_type) if properties.video and properties.video.pixel_format else None
    with replace_atomically(path) as temporary_path:
        if grid and _can_copy_video(source, properties):
            write_with_copied_video(source, temporary_path, track, duration, quality, progress)
            return
        reduced_grid = FrameGrid(grid.rate / math.ceil(grid.rate / _MAX_FRAME_RATE)) if grid else None
        with Renderer(source, file_type, [track], reduced_grid, quality) as renderer:
            frames = range(max(renderer.grid.get_nearest_frame(duration), 1))
            renderer.write_file(temporary_path, [frames], crossfade=True, progress=progress)


def _can_copy_video(source: Source, properties: MediaProperties) -> bool:
    """Return whether the video is H.264 that browsers show correctly, starts with the audio, and is of modest size."""
    video = properties.video
    if video is None or video.codec != "h264" or video.is_interlaced or _describe_video_problem(video, "mov"):
        return False
    max_size = (properties.duration or 0) * _MAX_COPIED_BYTES_PER_SECOND
    is_indexed = properties.format_name in _PLAYABLE_VIDEO_CODECS
    return is_indexed and abs(video.grid.offset) < _MAX_ORIGIN_SECONDS and Path(source).stat().st_size < max_size

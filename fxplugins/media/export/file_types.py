"""The media file types that can be written, by suffix."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from fxregistry.errors import UsageError


@dataclass(frozen=True)
class FileType:
    """FFmpeg's muxer and encoder names. Without an `hdr_video_codec`, HDR video is tone-mapped."""

    muxer: str
    audio_codec: str
    video_codec: str | None = None
    hdr_video_codec: str | None = None
    subtitle_codec: str | None = None
    has_multiple_tracks: bool = False
    has_cover_art: bool = False
    muxer_options: Mapping[str, str] = field(default_factory=dict)


_INDEX_FIRST = {"movflags": "+faststart"}
_MP4 = FileType("mp4", "aac", "libx264", "libx265", "mov_text", has_multiple_tracks=True, muxer_options=_INDEX_FIRST)
FILE_TYPES = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": replace(_MP4, muxer="mov"),
    ".mkv": FileType("matroska", "libopus", "libx264", "libx265", "ass", has_multiple_tracks=True),
    ".webm": FileType("webm", "libopus", "libvpx-vp9", None, "webvtt", has_multiple_tracks=True),
    ".m4a": FileType(
        "mp4", "aac", has_multiple_tracks=True, has_cover_art=True, muxer_options=_INDEX_FIRST | {"brand": "M4A "}
    ),
    ".mp3": FileType("mp3", "libmp3lame", has_cover_art=True),
    ".opus": FileType("opus", "libopus"),
    ".ogg": FileType("ogg", "libopus"),
    ".flac": FileType("flac", "flac", has_cover_art=True),
    ".wav": FileType("wav", "pcm_s24le", muxer_options={"rf64": "auto"}),
}


def get_file_type(path: Path) -> FileType:
    """Return the type that the suffix of `path` names. Raises UsageError."""
    try:
        return FILE_TYPES[path.suffix.lower()]
    except KeyError:
        raise UsageError(f"{path}: cannot write this type of file; use {', '.join(FILE_TYPES)}") from None

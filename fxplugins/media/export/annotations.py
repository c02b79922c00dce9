"""Chapters, subtitle tracks, tags and cover art: reading them from a source, and retiming them to an edit."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import accumulate
from operator import attrgetter

import av
from av.container import InputContainer
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle

from fxplugins.intervals import Interval
from fxplugins.media.container import Source, discard_other_streams, open_container
from fxplugins.media.timestamps import get_timeline_origin

# The fields of an ASS event before its text: read order, layer, style, speaker, three margins and effect.
ASS_FIELD_COUNT = 8
_DEFAULT_ASS_FIELDS = "0,0,Default,,0,0,0,,"
_DEFAULT_ASS_HEADER = b"""[Script Info]
ScriptType: v4.00+
PlayResX: 384
PlayResY: 288

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, BackColour, BorderStyle, Outline, Alignment, MarginV
Style: Default,Arial,16,&Hffffff,&H0,1,1,2,10

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
"""
# A zero-width word joiner after a backslash or a brace keeps it from starting an ASS tag.
_ASS_ESCAPES = str.maketrans({"\\": "\\\u2060", "{": "\\{", "\n": "\\N", "\r": None, "\0": None})
# A shorter remainder of a cue or chapter is dropped.
_MIN_ITEM_SECONDS = 0.05
# These describe the source's encoding or timing, and would be false of an edit.
_STALE_TAGS = {
    "compatible_brands",
    "duration",
    "encoder",
    "itunnorm",
    "itunsmpb",
    "major_brand",
    "minor_version",
    "time_reference",
    "timecode",
    "tlen",
}


@dataclass(frozen=True)
class TimedItem:
    """A chapter with its title as `text`, or a subtitle cue with its ASS event as `text`. Times are seconds."""

    start: float
    end: float
    text: str


@dataclass(frozen=True)
class SubtitleTrack:
    """Cues in order of time, with the ASS header that defines their styles."""

    cues: Sequence[TimedItem]
    header: bytes = _DEFAULT_ASS_HEADER
    tags: Mapping[str, str] = field(default_factory=dict)
    disposition: int = 0


@dataclass(frozen=True)
class CoverArt:
    codec_name: str
    width: int
    height: int
    data: bytes


@dataclass(frozen=True)
class Annotations:
    """Everything in an output file besides its audio and video."""

    chapters: Sequence[TimedItem] = ()
    subtitle_tracks: Sequence[SubtitleTrack] = ()
    tags: Mapping[str, str] = field(default_factory=dict)
    cover_art: CoverArt | None = None


def create_plain_cue(start: float, end: float, text: str) -> TimedItem:
    """Return a subtitle cue that shows `text` literally."""
    return TimedItem(start, end, _DEFAULT_ASS_FIELDS + text.translate(_ASS_ESCAPES))


def retime_items(items: Iterable[TimedItem], intervals: Sequence[Interval]) -> list[TimedItem]:
    """Map items from source time to an edit that plays `intervals` in the given order.

    An item is clipped to the intervals that it overlaps, and stays one item across a join between two of them.
    """
    ordered = sorted(items, key=attrgetter("start"))
    latest_ends = list(accumulate((item.end for item in ordered), max))
    retimed: list[TimedItem] = []
    # For each source item that reaches the end of the previous interval, its index in `retimed`.
    open_items: dict[int, int] = {}
    offset = 0.0
    for start, end in intervals:
        continued, open_items = open_items, {}
        for index in range(bisect_left(latest_ends, start), bisect_left(ordered, end, key=attrgetter("start"))):
            item = ordered[index]
            if item.end <= start:
                continue
            item_end = offset + min(item.end, end) - start
            if item.start <= start and index in continued:
                output_index = continued[index]
                retimed[output_index] = replace(retimed[output_index], end=item_end)
            else:
                output_index = len(retimed)
                retimed.append(TimedItem(offset + max(item.start, start) - start, item_end, item.text))
            if item.end >= end:
                open_items[index] = output_index
        offset += end - start
    return [item for item in retimed if item.end - item.start >= _MIN_ITEM_SECONDS]


def read_annotations(source: Source, intervals: Sequence[Interval], *, subtitles: bool) -> Annotations:
    """Return the source's annotations, retimed to an edit of `intervals`. Bitmap subtitles are omitted."""
    with open_container(source) as container:
        origin = get_timeline_origin(container)
        chapters = [
            TimedItem(
                float(chapter["start"] * chapter["time_base"]) - origin,
                float(chapter["end"] * chapter["time_base"]) - origin,
                chapter.get("metadata", {}).get("title", ""),
            )
            for chapter in container.chapters()
        ]
        # Ogg stores a file's tags on its audio stream.
        tags = container.streams.audio[0].metadata if container.format.name == "ogg" else container.metadata
        cover_art = _read_cover_art(container)
    with open_container(source) as container:
        tracks = _read_subtitle_tracks(container) if subtitles else []
    return Annotations(
        chapters=retime_items(chapters, intervals),
        subtitle_tracks=[replace(track, cues=retime_items(track.cues, intervals)) for track in tracks],
        tags={key: value for key, value in tags.items() if key.lower() not in _STALE_TAGS},
        cover_art=cover_art,
    )


def _read_cover_art(container: InputContainer) -> CoverArt | None:
    for stream in container.streams.video:
        codec = stream.codec_context
        is_cover = stream.disposition & av.stream.Disposition.attached_pic
        if is_cover and codec and codec.width and codec.name in {"mjpeg", "png"}:
            with suppress(av.FFmpegError):
                return CoverArt(codec.name, codec.width, codec.height, bytes(next(container.demux(stream))))
    return None


def _read_subtitle_tracks(container: InputContainer) -> list[SubtitleTrack]:
    streams = [
        stream for stream in container.streams.subtitles if stream.codec_context and stream.codec_context.codec.text_sub
    ]
    if not streams:
        return []
    discard_other_streams(container, *streams)
    origin = get_timeline_origin(container)
    cues: dict[int, list[TimedItem]] = {stream.index: [] for stream in streams}
    with suppress(av.FFmpegError):
        for packet in container.demux(tuple(streams)):
            if packet.pts is None or not packet.size:
                continue
            start = float(packet.pts * packet.time_base) - origin
            end = start + float((packet.duration or 0) * packet.time_base)
            with suppress(av.FFmpegError):
                events = (subtitle.ass for subtitle in packet.decode() if isinstance(subtitle, AssSubtitle))
                cues[packet.stream_index] += (TimedItem(start, end, event.decode(errors="replace")) for event in events)
    return [_create_subtitle_track(stream, cues[stream.index]) for stream in streams]


def _create_subtitle_track(stream: SubtitleStream, cues: list[TimedItem]) -> SubtitleTrack:
    tags = {key: value for key, value in stream.metadata.items() if key in {"language", "title"}}
    return SubtitleTrack(cues, stream.codec_context.subtitle_header or _DEFAULT_ASS_HEADER, tags, stream.disposition)

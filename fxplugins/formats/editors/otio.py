"""OpenTimelineIO's JSON. It is written directly, because the library has no build for this Python."""

import json
from pathlib import Path
from typing import Annotated, Any

import msgspec

from fxplugins.formats.editors.edit_list import EditList
from fxplugins.formats.editors.marker_names import create_events, select_intervals
from fxplugins.formats.editors.timeline import Clip, Timeline, create_timeline
from fxplugins.formats.limits import MAX_TABLE_BYTES, read_text
from fxregistry.contract.results import Event
from fxregistry.errors import LabelError

_MEDIA_KEY = "DEFAULT_MEDIA"


class _Time(msgspec.Struct):
    value: float
    rate: Annotated[float, msgspec.Meta(gt=0)]

    @property
    def seconds(self) -> float:
        return self.value / self.rate


class _Range(msgspec.Struct):
    start_time: _Time
    duration: _Time


class _Marker(msgspec.Struct):
    marked_range: _Range
    name: str = ""


class _Reference(msgspec.Struct):
    target_url: str = ""
    available_range: _Range | None = None


class _Item(msgspec.Struct):
    """A stack, a track, a clip or a gap."""

    name: str = ""
    source_range: _Range | None = None
    children: list[_Item] = []
    markers: list[_Marker] = []
    media_references: dict[str, _Reference] = {}


class _Document(msgspec.Struct):
    tracks: _Item


def render_otio(edit_list: EditList) -> str:
    timeline = create_timeline(edit_list)
    url, _ = timeline.get_linked_media()
    available_range = _describe_range(range(timeline.media_frame_count), timeline)
    reference = _describe_object(
        "ExternalReference.1", timeline.file_name, target_url=url, available_range=available_range
    )
    tracks: list[dict[str, Any]] = []
    for kind in ("Video", "Audio") if timeline.has_video else ("Audio",):
        clips = [_describe_clip(clip, timeline, reference, kind, with_markers=not tracks) for clip in timeline.clips]
        tracks.append(_describe_object("Track.1", f"{kind} 1", kind=kind, children=clips))
    document = _describe_object(
        "Timeline.1",
        timeline.name,
        global_start_time=_describe_time(timeline.record_origin, timeline),
        tracks=_describe_object("Stack.1", "tracks", children=tracks),
    )
    return json.dumps(document, indent=1) + "\n"


def read_otio(path: Path) -> list[Event]:
    try:
        tracks = msgspec.json.decode(read_text(path, MAX_TABLE_BYTES), type=_Document).tracks.children
    except (msgspec.DecodeError, RecursionError) as error:
        raise LabelError(f"{path}: invalid OpenTimelineIO timeline: {error}") from error
    clips = [item for track in tracks[:1] for item in track.children if _MEDIA_KEY in item.media_references]
    references = [clip.media_references[_MEDIA_KEY] for clip in clips]
    if len({reference.target_url for reference in references}) > 1:
        raise LabelError(f"{path}: it holds clips of several recordings")
    available_range = references[0].available_range if references else None
    origin = available_range.start_time.seconds if available_range else 0.0
    clip_ranges = [_Marker(clip.source_range, clip.name) for clip in clips if clip.source_range]
    intervals = []
    for marker in select_intervals(clip_ranges, [marker for clip in clips for marker in clip.markers]):
        start = marker.marked_range.start_time.seconds - origin
        intervals.append((round(start, 6), round(start + marker.marked_range.duration.seconds, 6), marker.name))
    return create_events(intervals, path)


def _describe_clip(
    clip: Clip, timeline: Timeline, reference: dict[str, Any], kind: str, *, with_markers: bool
) -> dict[str, Any]:
    markers = [
        _describe_object("Marker.2", marker.name, color="BLUE", marked_range=_describe_range(marker.frames, timeline))
        for marker in clip.markers
    ]
    return _describe_object(
        "Clip.2",
        clip.name,
        source_range=_describe_range(clip.frames, timeline),
        markers=markers if with_markers else [],
        enabled=kind == "Video" or not clip.is_muted,
        media_references={_MEDIA_KEY: reference},
        active_media_reference_key=_MEDIA_KEY,
    )


def _describe_object(schema: str, name: str, **fields: object) -> dict[str, Any]:
    return {"OTIO_SCHEMA": schema, "metadata": {}, "name": name, **fields}


def _describe_time(frame_count: int, timeline: Timeline) -> dict[str, Any]:
    return {"OTIO_SCHEMA": "RationalTime.1", "rate": float(timeline.grid.rate), "value": float(frame_count)}


def _describe_range(frames: range, timeline: Timeline) -> dict[str, Any]:
    return {
        "OTIO_SCHEMA": "TimeRange.1",
        "start_time": _describe_time(timeline.grid.start_frame + frames.start, timeline),
        "duration": _describe_time(len(frames), timeline),
    }

"""Final Cut Pro 7's XML (xmeml), which Premiere Pro imports."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree as ET

from fxplugins.formats.editors.edit_list import EditList
from fxplugins.formats.editors.marker_names import create_events, select_intervals
from fxplugins.formats.editors.timeline import Clip, Timeline, create_timeline
from fxplugins.formats.editors.xml_elements import add_element, add_fields, read_document, render_document
from fxplugins.media.video.timecode import NTSC_FACTOR, FrameGrid
from fxregistry.contract.results import Event
from fxregistry.errors import LabelError

_FILE_ID = "file-1"
_INTEGER = re.compile(r"\s*[-+]?[0-9]{1,18}\s*")


@dataclass(frozen=True)
class _Track:
    """xmeml has one audio track for each channel. `index` counts from 1 within the media type."""

    media_type: str
    index: int
    attributes: dict[str, object]

    def get_item_id(self, clip_number: int) -> str:
        return f"clipitem-{self.media_type}-{self.index}-{clip_number}"


def render_premiere(edit_list: EditList) -> str:
    timeline = create_timeline(edit_list)
    grid = timeline.grid
    root = ET.Element("xmeml", version="4")
    sequence = add_fields(
        add_element(root, "sequence", id="sequence-1"),
        {
            "name": timeline.name,
            "duration": timeline.frame_count,
            "rate": _describe_rate(grid),
            "timecode": _describe_timecode(grid, timeline.record_origin),
        },
    )
    media = add_element(sequence, "media")
    parents = {
        "video": add_fields(add_element(media, "video"), {"format": _describe_video(timeline)}),
        "audio": add_element(media, "audio"),
    }
    tracks = _list_tracks(timeline)
    for track in tracks:
        element = add_element(parents[track.media_type], "track", **track.attributes)
        for number, clip in enumerate(timeline.clips, 1):
            _add_clip_item(element, timeline, clip, number, track, tracks)
    # Later references to the file are by its id alone.
    if (file := root.find(".//file")) is not None:
        add_fields(file, _describe_file(timeline))
    for clip in timeline.clips:
        for marker in clip.markers:
            start = clip.record_start + marker.frames.start - clip.frames.start
            fields = {"name": marker.name, "comment": "", "in": start, "out": start + len(marker.frames)}
            add_fields(add_element(sequence, "marker"), fields)
    return render_document(root)


def read_premiere(path: Path) -> list[Event]:
    root = read_document(path, "xmeml")
    if len(root.findall(".//file/pathurl")) > 1:
        raise LabelError(f"{path}: it holds clips of several recordings")
    clips = next((items for track in root.iter("track") if (items := track.findall("clipitem"))), [])
    if not clips:
        return []
    rate = Fraction(max(_parse_integer(clips[0], "rate/timebase", path), 1))
    if clips[0].findtext("rate/ntsc", "").upper() == "TRUE":
        rate *= NTSC_FACTOR
    # Sequence markers count timeline frames, and clips count media frames.
    shift = _parse_integer(clips[0], "in", path) - _parse_integer(clips[0], "start", path) if len(clips) == 1 else 0
    intervals = []
    for element in select_intervals(clips, root.findall(".//sequence/marker")):
        first, stop = (_parse_integer(element, tag, path) + shift for tag in ("in", "out"))
        intervals.append((float(first / rate), float(max(stop, first) / rate), element.findtext("name", "")))
    return create_events(intervals, path)


def _list_tracks(timeline: Timeline) -> list[_Track]:
    _, media = timeline.get_linked_media()
    audio_tracks: list[_Track] = []
    for source_track in media.audio_tracks:
        for channel in range(source_track.channel_count):
            stereo_pair = {
                "currentExplodedTrackIndex": channel,
                "totalExplodedTrackCount": 2,
                "premiereTrackType": "Stereo",
            }
            attributes = stereo_pair if source_track.channel_count == 2 else {}
            audio_tracks.append(_Track("audio", len(audio_tracks) + 1, attributes))
    return [_Track("video", 1, {}), *audio_tracks] if media.video else audio_tracks


def _add_clip_item(
    parent: ET.Element, timeline: Timeline, clip: Clip, number: int, track: _Track, linked_tracks: Sequence[_Track]
) -> None:
    item = add_fields(
        add_element(parent, "clipitem", id=track.get_item_id(number)),
        {
            "name": clip.name,
            "enabled": track.media_type == "video" or not clip.is_muted,
            "duration": timeline.media_frame_count,
            "rate": _describe_rate(timeline.grid),
            "start": clip.record_start,
            "end": clip.record_stop,
            "in": clip.frames.start,
            "out": clip.frames.stop,
        },
    )
    add_element(item, "file", id=_FILE_ID)
    if track.media_type == "audio":
        add_fields(item, {"sourcetrack": {"mediatype": "audio", "trackindex": track.index}})
    for linked in linked_tracks:
        link = {"linkclipref": linked.get_item_id(number), "mediatype": linked.media_type}
        add_fields(item, {"link": link | {"trackindex": linked.index, "clipindex": number}})


def _describe_rate(grid: FrameGrid) -> dict[str, object]:
    return {"timebase": grid.nominal_rate, "ntsc": grid.rate == grid.nominal_rate * NTSC_FACTOR}


def _describe_timecode(grid: FrameGrid, frame: int) -> dict[str, object]:
    display_format = "DF" if grid.is_drop_frame else "NDF"
    return {
        "rate": _describe_rate(grid),
        "string": grid.format_timecode(frame),
        "frame": frame,
        "displayformat": display_format,
    }


def _describe_video(timeline: Timeline) -> dict[str, object]:
    width, height = timeline.frame_size
    return {"samplecharacteristics": {"rate": _describe_rate(timeline.grid), "width": width, "height": height}}


def _describe_file(timeline: Timeline) -> dict[str, object]:
    url, media = timeline.get_linked_media()
    streams: dict[str, object] = {"video": _describe_video(timeline)} if media.video else {}
    if tracks := media.audio_tracks:
        streams["audio"] = {
            "samplecharacteristics": {"samplerate": tracks[0].sample_rate},
            "channelcount": sum(track.channel_count for track in tracks),
        }
    return {
        "name": timeline.file_name,
        "pathurl": url.replace("file:///", "file://localhost/", 1),
        "rate": _describe_rate(timeline.grid),
        "duration": timeline.media_frame_count,
        "timecode": _describe_timecode(timeline.grid, timeline.grid.start_frame),
        "media": streams,
    }


def _parse_integer(element: ET.Element, child_path: str, path: Path) -> int:
    text = element.findtext(child_path, "")
    if not _INTEGER.fullmatch(text):
        raise LabelError(f"{path}: {child_path} of {element.tag} must be a 64-bit integer, got {text[:40]!r}")
    return int(text)

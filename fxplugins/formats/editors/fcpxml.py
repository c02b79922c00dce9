"""Final Cut Pro's FCPXML."""

import re
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree as ET

from fxplugins.formats.editors.edit_list import EditList
from fxplugins.formats.editors.marker_names import create_events, select_intervals
from fxplugins.formats.editors.timeline import Timeline, create_timeline
from fxplugins.formats.editors.xml_elements import add_element, read_document, render_document
from fxregistry.contract.results import Event
from fxregistry.errors import LabelError

# The last version with the media's URL on the asset itself, where OpenTimelineIO's adapter expects it.
_VERSION = "1.8"
_FORMAT_ID = "r1"
_ASSET_ID = "r2"
_MUTED_VOLUME = "-96dB"
_RATIONAL_TIME = re.compile(r"-?[0-9]{1,18}(/[1-9][0-9]{0,17})?s")


def render_fcpxml(edit_list: EditList) -> str:
    timeline = create_timeline(edit_list)
    grid = timeline.grid
    timecode_format = "DF" if grid.is_drop_frame else "NDF"
    root = ET.Element("fcpxml", version=_VERSION)
    _add_resources(root, timeline)
    event = add_element(add_element(root, "library"), "event", name=timeline.name)
    sequence = add_element(
        add_element(event, "project", name=timeline.name),
        "sequence",
        format=_FORMAT_ID,
        duration=_format_time(timeline.frame_count, grid.rate),
        tcStart=_format_time(timeline.record_origin, grid.rate),
        tcFormat=timecode_format,
    )
    spine = add_element(sequence, "spine")
    origin = timeline.record_origin
    for clip in timeline.clips:
        offset = _format_time(origin + clip.record_start, grid.rate)
        times = _format_range(clip.frames, timeline)
        element = add_element(
            spine, "asset-clip", ref=_ASSET_ID, name=clip.name, offset=offset, **times, tcFormat=timecode_format
        )
        if clip.is_muted:
            add_element(element, "adjust-volume", amount=_MUTED_VOLUME)
        for marker in clip.markers:
            add_element(element, "marker", **_format_range(marker.frames, timeline), value=marker.name)
    return render_document(root)


def read_fcpxml(path: Path) -> list[Event]:
    root = read_document(path, "fcpxml")
    assets = root.findall("resources/asset")
    if len(assets) != 1:
        raise LabelError(f"{path}: it must link one recording, got {len(assets)}")
    origin = _parse_time(assets[0], "start", path)

    def get_interval(element: ET.Element) -> tuple[float, float, str]:
        start = _parse_time(element, "start", path) - origin
        name = element.get("value") or element.get("name", "")
        return float(start), float(start + _parse_time(element, "duration", path)), name

    elements = select_intervals(root.findall(".//spine/asset-clip"), root.findall(".//spine/asset-clip/marker"))
    return create_events(map(get_interval, elements), path)


def _add_resources(root: ET.Element, timeline: Timeline) -> None:
    url, media = timeline.get_linked_media()
    resources = add_element(root, "resources")
    width, height = timeline.frame_size
    frame_duration = _format_time(1, timeline.grid.rate)
    video_format = add_element(
        resources, "format", id=_FORMAT_ID, frameDuration=frame_duration, width=width, height=height
    )
    if media.video and (aspect := media.video.pixel_aspect_ratio) != 1:
        video_format.attrib |= {"paspH": str(aspect.numerator), "paspV": str(aspect.denominator)}
    times = _format_range(range(timeline.media_frame_count), timeline)
    asset = add_element(resources, "asset", id=_ASSET_ID, name=timeline.name, src=url, **times)
    if media.video:
        asset.attrib |= {"hasVideo": "1", "format": _FORMAT_ID}
    if tracks := media.audio_tracks:
        asset.attrib |= {
            "hasAudio": "1",
            "audioSources": str(len(tracks)),
            "audioChannels": str(sum(track.channel_count for track in tracks)),
            "audioRate": str(tracks[0].sample_rate),
        }


def _format_range(frames: range, timeline: Timeline) -> dict[str, str]:
    """Return the attributes of a range of the media, whose times count from midnight of its timecode."""
    grid = timeline.grid
    return {
        "start": _format_time(grid.start_frame + frames.start, grid.rate),
        "duration": _format_time(len(frames), grid.rate),
    }


def _format_time(frame_count: int, rate: Fraction) -> str:
    return f"{frame_count * rate.denominator}/{rate.numerator}s" if frame_count else "0s"


def _parse_time(element: ET.Element, attribute: str, path: Path) -> Fraction:
    text = element.get(attribute, "0s")
    if not _RATIONAL_TIME.fullmatch(text):
        raise LabelError(f"{path}: {attribute} of {element.tag} must be a time such as 1001/30000s, got {text[:40]!r}")
    return Fraction(text.removesuffix("s"))

"""CMX 3600 edit decision lists: a cut list, and DaVinci Resolve's timeline markers."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from fxplugins.formats.editors.edit_list import EditList
from fxplugins.formats.editors.marker_names import create_events
from fxplugins.formats.editors.timeline import AUDIO_ONLY_FRAME_RATE, Timeline, create_timeline
from fxplugins.formats.limits import MAX_TABLE_BYTES, read_text
from fxplugins.media.video.timecode import FrameGrid, parse_frame_rate
from fxregistry.contract.results import Event
from fxregistry.errors import LabelError, UsageError

_MAX_TITLE_LENGTH = 70
_TIMECODE = r"\d\d:\d\d:\d\d[:;]\d{2,3}"
_EDIT_LINE = re.compile(rf"\d+\s+\S+\s+(\S+)\s+C\s+({_TIMECODE})\s+({_TIMECODE})\s+{_TIMECODE}\s+{_TIMECODE}\s*")
_TIMEBASE = re.compile(rf"^(?:\* TIMEBASE: |TITLE: .*\()([\d/]+) fps from ({_TIMECODE})\)?\s*$", re.MULTILINE)
_RESOLVE_MARKER = re.compile(r".*\|M:(.*) \|D:(\d{1,9})\s*")
_COMMENT_PREFIX = "* COMMENT: "
_CLIP_NAME_PREFIX = "* FROM CLIP NAME: "


def render_edl(edit_list: EditList) -> str:
    """Return the clips end to end. A muted clip has its video only."""
    timeline = create_timeline(edit_list)
    grid = timeline.grid
    has_video = timeline.has_video or edit_list.frame_rate is not None
    lines = _format_header(timeline.name[:_MAX_TITLE_LENGTH], grid)
    for number, clip in enumerate((clip for clip in timeline.clips if has_video or not clip.is_muted), 1):
        channels = "V" if clip.is_muted else "AA/V" if has_video else "AA"
        source_frames = (grid.start_frame + clip.frames.start, grid.start_frame + clip.frames.stop)
        edit_line = _format_edit(number, "AX", channels, (*source_frames, clip.record_start, clip.record_stop), grid)
        lines += ["", edit_line, _CLIP_NAME_PREFIX + timeline.file_name, _COMMENT_PREFIX + clip.name]
        # An EDL has no field for its frame rate. Audio at 25 fps from midnight is read without the comment.
        if (has_video or grid.start_frame) and number == 1:
            lines.append(f"* TIMEBASE: {_format_timebase(timeline)}")
    return "\n".join(lines) + "\n"


def render_resolve_markers(edit_list: EditList) -> str:
    """Return markers for a timeline of the whole recording. Resolve allows one marker for each frame."""
    timeline = create_timeline(edit_list)
    grid = timeline.grid
    timebase = f" ({_format_timebase(timeline)})"
    lines = _format_header(timeline.name[: _MAX_TITLE_LENGTH - len(timebase)] + timebase, grid)
    for number, (index, group) in enumerate(groupby(timeline.markers, lambda marker: marker.frames.start), 1):
        markers = list(group)
        frame = grid.start_frame + index
        # A vertical bar would start another field.
        name = ", ".join(dict.fromkeys(marker.name for marker in markers)).replace("|", "\u00a6")
        frame_count = max(len(marker.frames) for marker in markers)
        edit_line = _format_edit(number, "001", "V", (frame, frame + 1) * 2, grid)
        lines += ["", edit_line, f" |C:ResolveColorBlue |M:{name} |D:{frame_count}"]
    return "\n".join(lines) + "\n"


def read_edl(path: Path) -> list[Event]:
    """Read the source intervals of a cut list, or Resolve's markers, in the layout that this module writes."""
    text = read_text(path, MAX_TABLE_BYTES)
    edits = _group_edit_lines(text.splitlines(), path)
    if timebase := _TIMEBASE.search(text):
        try:
            grid = FrameGrid.from_timecode(parse_frame_rate(timebase[1]), timecode=timebase[2])
        except UsageError as error:
            raise LabelError(f"{path}: invalid timebase: {error}") from error
    elif text.lstrip().startswith("TITLE:") and all(edit[1] == "AA" for edit, _ in edits):
        grid = FrameGrid(AUDIO_ONLY_FRAME_RATE)
    else:
        raise LabelError(f"{path}: the frame rate is unknown; add a line such as * TIMEBASE: 25 fps from 00:00:00:00")
    if len({line for _, comments in edits for line in comments if line.startswith(_CLIP_NAME_PREFIX)}) > 1:
        raise LabelError(f"{path}: it holds clips of several recordings")

    frames_per_day = FrameGrid.from_timecode(grid.rate, timecode=f"24:00:00{':;'[grid.is_drop_frame]}00").start_frame
    intervals = []
    for edit, comments in edits:
        first, stop = (FrameGrid.from_timecode(grid.rate, timecode=edit[index]).start_frame for index in (2, 3))
        name, frame_count = "", (stop - first) % frames_per_day
        for line in comments:
            if marker := _RESOLVE_MARKER.fullmatch(line):
                name, frame_count = marker[1], int(marker[2])
            elif line.startswith(_COMMENT_PREFIX):
                name = line.removeprefix(_COMMENT_PREFIX)
        index = (first - grid.start_frame) % frames_per_day
        intervals.append((grid.get_time(index), grid.get_time(index + frame_count), name))
    return create_events(intervals, path)


def _group_edit_lines(lines: Sequence[str], path: Path) -> list[tuple[re.Match[str], list[str]]]:
    """Return each edit line with the comment lines that follow it."""
    edits: list[tuple[re.Match[str], list[str]]] = []
    for number, line in enumerate(lines, 1):
        if match := _EDIT_LINE.fullmatch(line.lstrip()):
            edits.append((match, []))
        elif line.lstrip()[:1].isdigit() and not _RESOLVE_MARKER.fullmatch(line):
            raise LabelError(f"{path}:{number}: expected a cut with four timecodes")
        elif edits:
            edits[-1][1].append(line)
    return edits


def _format_header(title: str, grid: FrameGrid) -> list[str]:
    return [f"TITLE: {title}", f"FCM: {'' if grid.is_drop_frame else 'NON-'}DROP FRAME"]


def _format_timebase(timeline: Timeline) -> str:
    return f"{timeline.grid.rate} fps from {timeline.grid.format_timecode(timeline.grid.start_frame)}"


def _format_edit(number: int, reel: str, channels: str, frames: Sequence[int], grid: FrameGrid) -> str:
    return f"{number:03}  {reel:8} {channels:5} C        {' '.join(map(grid.format_timecode, frames))}"

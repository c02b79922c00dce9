"""Chapters for a YouTube description."""

import re
from pathlib import Path

from fxplugins.formats.editors.edit_list import EditList
from fxplugins.formats.editors.marker_names import create_events
from fxplugins.formats.editors.markers import format_short_timestamp
from fxplugins.formats.limits import MAX_TABLE_BYTES, read_text
from fxregistry.contract.results import Event
from fxregistry.errors import LabelError

# YouTube shows chapters only if there are this many, the first at 0:00, each of this many seconds.
MIN_CHAPTER_COUNT = 3
_MIN_CHAPTER_SECONDS = 10
_FIRST_CHAPTER_NAME = "Start"
# A description may not hold angle brackets.
_ANGLE_BRACKETS = str.maketrans("<>", "\u2039\u203a")
_CHAPTER_LINE = re.compile(r"(?:([0-9]{1,4}):)?([0-9]{1,2}):([0-9]{2}) +(?![0-9:.\s]+\s)(\S.*)")


def render_chapters(edit_list: EditList) -> str:
    """Return a line for each marker. One that is too close to the previous shares its chapter."""
    if not edit_list.markers:
        return ""
    names_by_start: dict[int, list[str]] = {0: []}
    chapter_start = 0
    for marker in edit_list.markers:
        start = int(min(marker.start, edit_list.duration - _MIN_CHAPTER_SECONDS))
        if start >= chapter_start + _MIN_CHAPTER_SECONDS:
            chapter_start = start
        names_by_start.setdefault(chapter_start, []).append(marker.name)
    lines = []
    for start, names in names_by_start.items():
        timestamp = format_short_timestamp(start).removesuffix(".000")
        lines.append(f"{timestamp} {', '.join(dict.fromkeys(names)) or _FIRST_CHAPTER_NAME}\n")
    return "".join(lines).translate(_ANGLE_BRACKETS)


def read_chapters(path: Path) -> list[Event]:
    """Read chapters as point labels. Raises LabelError for any other text file."""
    lines = [line.strip() for line in read_text(path, MAX_TABLE_BYTES).splitlines() if line.strip()]
    has_first_chapter = bool(lines) and lines[0].startswith("0:00 ") and _CHAPTER_LINE.fullmatch(lines[0])
    if not (has_first_chapter or path.name.lower().endswith(".chapters.txt")):
        raise LabelError(f"{path}: it is not a list of chapters")
    points = []
    for line in lines:
        if not (match := _CHAPTER_LINE.fullmatch(line)):
            raise LabelError(f"{path}: a chapter must look like 1:23 Name, got {line[:40]!r}")
        time = float(int(match[1] or 0) * 3600 + int(match[2]) * 60 + int(match[3]))
        if time or match[4] != _FIRST_CHAPTER_NAME:
            points.append((time, time, match[4]))
    return create_events(points, path)

"""The `table` format: space-aligned columns for a terminal, with times to 0.1 s."""

import re
from collections.abc import Sequence
from pathlib import Path

from fxplugins.formats.limits import validate_event
from fxplugins.formats.tables.rows import NumberedLine, parse_number
from fxplugins.formats.tables.writers import list_value_names
from fxplugins.formats.text import format_table, replace_control_characters
from fxplugins.times import format_time
from fxregistry.contract.results import Event, Result
from fxregistry.errors import LabelError

_FIXED_COLUMNS = ("start", "end", "seconds", "confidence")
_FIRST_LINE = re.compile(r"start {2,}end {2,}seconds {2,}confidence {2,}.*|No events in [\d:.]+")
_COLUMN_GAP = re.compile(" {2,}")


def render_table(result: Result) -> str:
    if not result.events:
        return f"No events in {format_time(result.duration)}.\n"
    value_names = list_value_names([result])
    has_titles = any(event.title for event in result.events)
    rows = [[*_FIXED_COLUMNS, *value_names, "label", "title" if has_titles else ""]]
    for event in result.events:
        times = format_time(event.start), format_time(event.end), f"{event.duration:.2f}"
        values = (f"{event.values.get(name, 0):g}" for name in value_names)
        rows.append([*times, f"{event.confidence:.2f}", *values, event.label, event.title])
    return format_table(rows, right_aligned=range(len(_FIXED_COLUMNS) + len(value_names)))


def render_tables(results: Sequence[Result]) -> str:
    return "\n".join(f"{replace_control_characters(result.source)}\n{render_table(result)}" for result in results)


def is_aligned_table(lines: Sequence[NumberedLine]) -> bool:
    return any(_FIRST_LINE.fullmatch(text) for _, text in lines[:2])


def parse_aligned_table(lines: Sequence[NumberedLine], path: Path) -> dict[str, list[Event]]:
    """Return the events by recording, from (line number, text) pairs. A recording's name precedes its header."""
    events_by_name: dict[str, list[Event]] = {}
    name = ""
    header: list[str] = []
    for (line_number, text), (_, next_text) in zip(lines, [*lines[1:], (0, "")], strict=True):
        if _FIRST_LINE.fullmatch(text):
            header = _COLUMN_GAP.split(text)
            events_by_name.setdefault(name, [])
        elif _FIRST_LINE.fullmatch(next_text):
            name = text
        else:
            events_by_name[name].append(_parse_row(text, header, f"{path}:{line_number}"))
    return events_by_name


def _parse_row(text: str, header: Sequence[str], location: str) -> Event:
    cells = dict(zip(header, _COLUMN_GAP.split(text, maxsplit=len(header) - 1), strict=False))
    numbers = {name: parse_number(cell) for name, cell in cells.items() if name not in {"label", "title"}}
    values = {name: number for name, number in numbers.items() if number is not None}
    if not values.keys() >= set(_FIXED_COLUMNS):
        raise LabelError(f"{location}: expected {', '.join(_FIXED_COLUMNS)} and a label")
    start, end, _, confidence = map(values.pop, _FIXED_COLUMNS)
    return validate_event(
        Event(start, end, cells.get("label", ""), confidence, values, cells.get("title", "")), location
    )

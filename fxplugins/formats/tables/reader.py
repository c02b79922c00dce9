"""Reading label tables: Audacity, Raven, BirdNET, DCASE, Sonic Visualiser, Sonic Annotator and our own."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path

from fxplugins.formats.label_intervals import normalise_label
from fxplugins.formats.limits import validate_event
from fxplugins.formats.recording_names import is_media_name
from fxplugins.formats.tables.aligned import is_aligned_table, parse_aligned_table
from fxplugins.formats.tables.columns import Columns, TimeUnit
from fxplugins.formats.tables.headers import count_known_columns, parse_header
from fxplugins.formats.tables.inference import infer_columns
from fxplugins.formats.tables.rows import SPACES, Row, parse_number, read_lines, split_rows
from fxplugins.formats.tables.units import check_times_are_seconds, probe_recording
from fxplugins.formats.text import unescape_spreadsheet_cell
from fxregistry.contract.results import Event
from fxregistry.errors import LabelError

_POSSIBLE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_TOTAL_ROW_NAME = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_SMALL_UNITS = frozenset({TimeUnit.MILLISECONDS, TimeUnit.MICROSECONDS, TimeUnit.SAMPLES})
_MAX_PREAMBLE_ROWS = 20


def read_table(path: Path) -> dict[str, list[Event]]:
    """Return a table's events by recording name, in file order. A header and title lines are optional."""
    lines = read_lines(path)
    if is_aligned_table(lines):
        return parse_aligned_table(lines, path)
    rows, separator = split_rows(lines)
    header, body = _split_header(rows, separator)
    if len(body) > 1 and _TOTAL_ROW_NAME.fullmatch(body[-1].get_cell(0)):
        body.pop()
    data_rows = [row for row in body if row.has_number]
    if header:
        columns = parse_header(header, body, f"{path}:{header.line_number}")
    elif data_rows:
        columns = infer_columns(data_rows, path, is_tabbed=separator in {"\t", SPACES})
    elif all(row.is_comment for row in rows):
        return {}
    else:
        raise LabelError(f"{path}:{rows[0].line_number}: expected a start and an end in seconds, and a label")
    if columns.file is None:
        # Without a file column, a file name above the data is a title.
        body = [row for row in body if not data_rows or row.line_number >= data_rows[0].line_number]
    _check_decimal_marks(data_rows, columns, path)
    events_by_name = _TableParser(path, columns, separator, has_header=header is not None).parse_rows(body)
    time_cells = (row.get_cell(column) for row in data_rows for column in columns.time_columns)
    if not columns.units and not any(":" in cell or "s" in cell for cell in time_cells):
        for name, events in events_by_name.items():
            check_times_are_seconds(events, path, name)
    return events_by_name


def _split_header(rows: Sequence[Row], separator: str) -> tuple[Row | None, list[Row]]:
    """Return the header, if any, and the rows after it, without titles, comments and repeated headers."""
    preamble = list(takewhile(lambda row: row.is_comment or not row.has_number, rows[:_MAX_PREAMBLE_ROWS]))
    first_row = rows[len(preamble)] if len(rows) > len(preamble) else None
    titles = [row for row in preamble if not _is_file_row(row)]
    header = next((row for row in reversed(titles) if count_known_columns(row) >= 2), None)
    if header is None and titles and first_row and _is_unknown_header(titles[-1], first_row, separator):
        header = titles[-1]
    title_cells = [row.cells for row in titles]
    candidates = (row for row in rows if not header or row.line_number > header.line_number)
    return header, [row for row in candidates if row.cells not in title_cells and not row.is_comment]


def _is_file_row(row: Row) -> bool:
    return is_media_name(row.get_cell(0)) and not row.has_number


def _is_unknown_header(title: Row, first_row: Row, separator: str) -> bool:
    """Return whether a row without numbers names columns, as opposed to being a title."""
    if separator == SPACES:
        return len(" ".join(title.cells).split()) == len(first_row.cells) > 1 and not title.is_comment
    cells = [cell.strip("# ") for cell in title.cells]
    is_single_words = all(" " not in cell for cell in cells)
    return sum(map(bool, cells)) > 1 and (
        is_single_words or (len(cells) >= len(first_row.cells) and not title.is_comment)
    )


class _TableParser:
    """Converts the rows of one table to events."""

    def __init__(self, path: Path, columns: Columns, separator: str, *, has_header: bool) -> None:
        self._path = path
        self._columns = columns
        self._separator = separator
        self._has_header = has_header
        self._probe_recording = cache(lambda name: probe_recording(path, name))

    def parse_rows(self, rows: Sequence[Row]) -> dict[str, list[Event]]:
        events_by_name: dict[str, dict[object, Event]] = {}
        for name, row in self._name_rows(rows):
            events = events_by_name.setdefault(name, {})
            if self._is_empty_recording(row):
                continue
            event = self._parse_row(row, name)
            # Raven writes a selection once for each view and channel.
            selection = row.get_cell(self._columns.selection)
            key = (selection, event.start, event.end, normalise_label(event.label)) if selection else row.line_number
            events.setdefault(key, event)
        if self._columns.selection is not None and self._columns.file_offset is None and len(events_by_name) > 1:
            raise LabelError(f"{self._path}: a Raven table of several files needs the column `File Offset (s)`")
        return {name: list(events.values()) for name, events in events_by_name.items()}

    def _name_rows(self, rows: Sequence[Row]) -> Iterator[tuple[str, Row]]:
        """Yield each row with its recording's name. A blank name repeats the previous one."""
        name = ""
        for row in rows:
            name = unescape_spreadsheet_cell(row.get_cell(self._columns.file)) or name
            yield name, row

    def _is_empty_recording(self, row: Row) -> bool:
        """Return whether `row` only names a recording, which is how DCASE lists one without events."""
        columns = self._columns
        name = row.get_cell(columns.file)
        has_event = any(row.get_cell(column) for column in (*columns.time_columns, columns.label))
        return not has_event and (is_media_name(name) or (self._has_header and bool(name) and '"' not in name))

    def _parse_row(self, row: Row, name: str) -> Event:
        columns, location = self._columns, f"{self._path}:{row.line_number}"
        if not row.has_number:
            raise LabelError(f"{location}: expected times in seconds and a label on one line, not {row.get_cell(0)!r}")
        start = end = self._parse_seconds(row, columns.start, name)
        if columns.end is not None:
            end = self._parse_seconds(row, columns.end, name)
        elif columns.duration is not None:
            end = round(start + self._parse_seconds(row, columns.duration, name), 9)
        if columns.file_offset is not None:
            file_offset = self._parse_seconds(row, columns.file_offset, name)
            start, end = file_offset, round(file_offset + end - start, 9)
        confidence = row.get_number(columns.confidence)
        values = {key: value for key, column in columns.values.items() if (value := row.get_number(column)) is not None}
        title = unescape_spreadsheet_cell(row.get_cell(columns.title))
        event = Event(start, end, self._parse_label(row), 1.0 if confidence is None else confidence, values, title)
        return validate_event(event, location)

    def _parse_seconds(self, row: Row, column: int, name: str) -> float:
        location, cell = f"{self._path}:{row.line_number}", row.get_cell(column)
        unit = self._columns.units.get(column, TimeUnit.SECONDS)
        value = parse_number(cell)
        has_own_unit = unit != TimeUnit.SECONDS and (":" in cell or "s" in cell)
        if value is None or has_own_unit:
            raise LabelError(f"{location}: expected a time in {unit.name.lower()} in column {column + 1}, not {cell!r}")
        if unit == TimeUnit.SECONDS:
            return value
        if unit != TimeUnit.SAMPLES:
            return round(value / float(unit.value), 9)
        sample_rate = row.get_number(self._columns.sample_rate)
        if not sample_rate and (recording := self._probe_recording(name)):
            sample_rate = recording.sample_rate
        if not sample_rate:
            raise LabelError(
                f"{location}: times in samples need a sample rate; put the recording beside this file, "
                "add a `sample_rate` column, or export them in seconds"
            )
        return round(value / sample_rate, 9)

    def _parse_label(self, row: Row) -> str:
        columns = self._columns
        is_tabbed = self._separator in {"\t", SPACES}
        if self._has_header:
            return unescape_spreadsheet_cell(row.get_cell(columns.label))
        if is_tabbed and columns.file is not None:
            # DCASE has further text columns after the label.
            return row.get_cell(columns.label)
        # Without a header, a label may contain the separator. Numbers after it are further columns.
        cells = row.cells[columns.label :]
        label = self._separator.join([*cells[:1], *takewhile(lambda cell: parse_number(cell) is None, cells[1:])])
        return label if is_tabbed else unescape_spreadsheet_cell(label)


def _check_decimal_marks(rows: Sequence[Row], columns: Columns, path: Path) -> None:
    """Refuse `1,234` among times with decimal points, and `1.234` among times with decimal commas.

    In a unit smaller than seconds, either is refused unless another time shows that the mark is decimal.
    """
    cells = [(row, row.get_cell(column)) for row in rows for column in columns.time_columns]
    marked = [(row, cell) for row, cell in cells if "." in cell or "," in cell]
    is_small_unit = not _SMALL_UNITS.isdisjoint(map(columns.units.get, columns.time_columns))
    if is_small_unit and marked and all(_POSSIBLE_THOUSANDS.fullmatch(cell) for _, cell in marked):
        row, cell = marked[0]
        raise LabelError(f"{path}:{row.line_number}: {cell} is ambiguous; write times without thousands separators")
    mark_counts = Counter(mark for _, cell in cells for mark in ".," if mark in cell)
    for row, cell in cells if len(mark_counts) > 1 else ():
        if (match := _POSSIBLE_THOUSANDS.fullmatch(cell)) and 2 * mark_counts[match[1]] <= mark_counts.total():
            raise LabelError(f"{path}:{row.line_number}: {cell} is ambiguous; use one decimal mark throughout")

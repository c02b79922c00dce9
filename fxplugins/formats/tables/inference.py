"""Inferring the columns of a table without a header, from how each program writes its rows."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

from fxplugins.formats.recording_names import is_media_name
from fxplugins.formats.tables.columns import Columns
from fxplugins.formats.tables.rows import Row
from fxregistry.errors import LabelError

# Sonic Visualiser and Sonic Annotator write times, and only times, with nine decimals.
_VAMP_TIME = re.compile(r"-?\d+[.,]\d{9}")
# How `render_annotator` marks a table of durations that could be mistaken for end times.
_PADDED_CONFIDENCE = re.compile(r"\d[.,]\d{6}00")
_MIN_VAMP_TIME_LENGTH = 9
_MAX_SAMPLE_ROWS = 1000
_MAX_NUMERIC_COLUMNS = 16
_OVERLAP_TOLERANCE_SECONDS = 1e-6
# From this start on, a duration between one and two times the start would be a coincidence.
_MIN_LATE_START_SECONDS = 10

type _Triple = tuple[float, float, str]


def infer_columns(rows: Sequence[Row], path: Path, *, is_tabbed: bool) -> Columns:
    """Return the columns of `rows`, or raise LabelError if they have two plausible interpretations."""
    file, start = _find_leading_columns(rows, is_tabbed=is_tabbed)
    number_count = _count_numeric_columns(rows, start)
    second, third, label = start + 1, start + 2, start + number_count
    is_vamp_time = [all(_VAMP_TIME.fullmatch(row.get_cell(index)) for row in rows) for index in (start, second, third)]
    has_labels = any(row.get_cell(label) for row in rows)
    if number_count == 1:
        return Columns(start, label, file=file)
    if is_vamp_time == [True, False, False] and any(len(row.get_cell(second)) < _MIN_VAMP_TIME_LENGTH for row in rows):
        if not has_labels:
            raise LabelError(f"{path}: it holds a curve, not labels; export a layer of regions or instants")
        return Columns(start, label, file=file)
    if is_vamp_time == [True, False, True]:
        return Columns(start, label if has_labels else third + 1, duration=third, file=file)
    if is_tabbed and not is_vamp_time[0] and (number_count == 2 or (number_count == 3 and not has_labels)):
        return Columns(start, third, end=second, file=file)
    if is_vamp_time[:2] == [True, True] and all(_PADDED_CONFIDENCE.fullmatch(row.get_cell(third)) for row in rows):
        return Columns(start, label, duration=second, file=file)
    if path.suffix.lower() == ".lab" and is_vamp_time[:2] == [True, True]:
        return Columns(start, label, end=second, file=file)
    if number_count > 2 and file is None and is_vamp_time != [True, True, False]:
        # A spreadsheet has removed the trailing zeros that distinguish Sonic Visualiser from Sonic Annotator.
        is_second_duration = _is_duration_beside_values(rows, second, third, label)
        is_third_duration = _is_duration_beside_values(rows, third, second, label)
        if number_count > 3 or is_second_duration == is_third_duration:
            raise _build_ambiguity_error(path, rows[0], "start,value,duration,label", "start,duration,value,label")
        if is_third_duration:
            return Columns(start, label, duration=third)
    labels = (row.get_cell(label) for row in rows)
    triples = list(zip(_get_numbers(rows, start), _get_numbers(rows, second), labels, strict=True))
    if number_count > 2 or is_vamp_time[0]:
        has_ends = _has_end_times(triples, has_values=number_count > 2)
    else:
        # A few reversed rows are typing errors, which are reported with their line.
        has_ends = sum(end < begin for begin, end, _ in triples) <= max(len(rows) / 2, 1)
    if has_ends is None:
        layout = f"{'file,' if file is not None else ''}start,{{}},{'value,' * (number_count - 2)}label"
        raise _build_ambiguity_error(path, rows[0], layout.format("duration"), layout.format("end"))
    return Columns(start, label, file=file, end=second if has_ends else None, duration=None if has_ends else second)


def _find_leading_columns(rows: Sequence[Row], *, is_tabbed: bool) -> tuple[int | None, int]:
    """Return the file column, if any, and the start column.

    Sonic Annotator names a file on its first row only. DCASE puts a scene label between the file and the start.
    """
    first_name = rows[0].get_cell(0)
    if not any(row.get_cell(0) for row in rows):
        return None, 1
    if not first_name or any(row.is_number(0) for row in rows) or (is_tabbed and not is_media_name(first_name)):
        return None, 0
    has_scene = is_tabbed and all(row.is_number(2) and row.is_number(3) and not row.is_number(1) for row in rows)
    return 0, 2 if has_scene else 1


def _has_end_times(triples: Sequence[_Triple], *, has_values: bool) -> bool | None:
    """Return whether Sonic Annotator's second column holds ends and not durations, or None if that is undecidable.

    Events of one label do not overlap. Durations are its default, so they are assumed where nothing suggests ends.
    """
    if any(second < start for start, second, _ in triples) or _has_overlap(triples):
        return False
    if _has_overlap((start, start + second, label) for start, second, label in triples):
        return True
    is_sequential = not _has_overlap((start, second, "") for start, second, _ in triples)
    end_like_count = sum(start >= _MIN_LATE_START_SECONDS and second < 2 * start for start, second, _ in triples)
    if end_like_count > int(has_values) or (is_sequential and len(triples) > 2):
        return True
    if not end_like_count and (len(triples) == 1 or (has_values and not is_sequential)):
        return False
    return None


def _count_numeric_columns(rows: Sequence[Row], start: int) -> int:
    """Count the numeric columns from `start` on. The second may have a few mistyped cells, reported later."""
    count = 1
    while count < _MAX_NUMERIC_COLUMNS:
        filled = [row.is_number(start + count) for row in rows[:_MAX_SAMPLE_ROWS] if row.get_cell(start + count)]
        if not filled or (2 * sum(filled) < len(filled) if count == 1 else not all(filled)):
            break
        count += 1
    return count


def _get_numbers(rows: Sequence[Row], column: int) -> list[float]:
    return [row.get_number(column) or 0.0 for row in rows]


def _is_duration_beside_values(rows: Sequence[Row], duration_column: int, value_column: int, label_column: int) -> bool:
    """Return whether one column could hold durations while the other holds class indices or confidences."""
    values = _get_numbers(rows, value_column)
    classes = {(row.get_cell(label_column), value) for row, value in zip(rows, values, strict=True)}
    are_indices = all(value.is_integer() for value in values) and len(classes) == len({name for name, _ in classes})
    return min(_get_numbers(rows, duration_column)) > 0 and (are_indices or all(0 <= value <= 1 for value in values))


def _has_overlap(triples: Iterable[_Triple]) -> bool:
    """Return whether two (start, end, label) triples of one label overlap."""
    ordered = sorted((label, start, end) for start, end, label in triples)
    return any(
        label == next_label and next_start < end - _OVERLAP_TOLERANCE_SECONDS
        for (label, _, end), (next_label, next_start, _) in pairwise(ordered)
    )


def _build_ambiguity_error(path: Path, row: Row, *headers: str) -> LabelError:
    choices = " or ".join(f"`{header}`" for header in headers)
    return LabelError(
        f"{path}:{row.line_number}: the columns are ambiguous; add a first line that names them, such as {choices}"
    )

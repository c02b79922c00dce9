"""Splitting a text file into rows of cells, and parsing the numbers in them."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fxplugins.formats.limits import MAX_EVENTS, MAX_TABLE_BYTES, check_count, read_text
from fxplugins.formats.recording_names import is_media_name
from fxregistry.errors import LabelError

MAX_LINE_LENGTH = 4096
MAX_LINES = 2 * MAX_EVENTS
SPACES = " "
_SEPARATORS = ("\t", ";", ",", "|", SPACES)
_SEPARATOR_SAMPLE_LINES = 200
_SEPARATOR_SAMPLE_COLUMNS = 8
_MAX_NUMBER_LENGTH = 40
# Markdown fences and Audacity's frequency rows.
_SKIPPED_PREFIXES = ("```", *(f"\\{following}" for following in (*_SEPARATORS, '"')))
_AUDACITY_ROW = re.compile(r"-?\d+[.,]\d{6}\t-?\d+[.,]\d{6}\t[^\t]*$")
_LAST_CELL_QUOTED = re.compile(r'(.*?\d)[,;\t]"(.*)"')
_ANNOTATOR_LABEL = re.compile(r'\.\d{9},(?:[^",]*,){0,16}"[^"]+"$')
_DECIMAL = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,3})?)(?:\s?(?:s|secs?|seconds))?")
_GROUPED_DECIMAL = re.compile(r"[1-9]\d{0,2}([.,'\s])\d{3}(?:\1\d{3})?(?!\1)[.,]\d+")
_GROUPED_INTEGER = re.compile(r"[1-9]\d{0,2}([' ])\d{3}(?:\1\d{3})*")
_CLOCK_TIME = re.compile(r"(?:(\d{1,4}):)?(\d{1,5}):([0-5]\d(?:[.,]\d+)?)")

type NumberedLine = tuple[int, str]


@dataclass(frozen=True, slots=True)
class Row:
    """`cells` has no trailing empty cell. With `has_quoted_label`, the last cell is text even if it is numeric."""

    line_number: int
    cells: list[str]
    has_quoted_label: bool

    def get_cell(self, column: int | None) -> str:
        return self.cells[column].strip() if column is not None and column < len(self.cells) else ""

    def get_number(self, column: int | None) -> float | None:
        return parse_number(self.get_cell(column))

    def is_number(self, column: int) -> bool:
        return self.get_number(column) is not None and not (self.has_quoted_label and column == len(self.cells) - 1)

    @property
    def has_number(self) -> bool:
        return any(parse_number(cell) is not None for cell in self.cells)

    @property
    def is_comment(self) -> bool:
        return self.get_cell(0).startswith("# ") or (self.get_cell(0).startswith("#") and not self.has_number)


def parse_number(cell: str) -> float | None:
    """Parse `1.5`, `1,5`, `1.5 s`, `1,001.5` or `1:01.5`. Return None for anything else."""
    if len(text := cell.strip()) > _MAX_NUMBER_LENGTH:
        return None
    if text.replace(".", "", 1).isdecimal():
        return float(text)
    text = unicodedata.normalize("NFKC", text)
    if match := _DECIMAL.fullmatch(text):
        return float(match[1].replace(",", "."))
    if match := _GROUPED_DECIMAL.fullmatch(text) or _GROUPED_INTEGER.fullmatch(text):
        return parse_number(text.replace(match[1], ""))
    if match := _CLOCK_TIME.fullmatch(text):
        return round(int(match[1] or 0) * 3600 + int(match[2]) * 60 + float(match[3].replace(",", ".")), 9)
    return None


def read_lines(path: Path, *, errors: str = "strict") -> list[NumberedLine]:
    """Return (line number, text) pairs, without empty lines and Audacity's frequency rows."""
    texts = re.split(r"\r?\n|\r", read_text(path, MAX_TABLE_BYTES, errors=errors), maxsplit=MAX_LINES)
    if len(texts) > MAX_LINES:
        raise LabelError(f"{path}: it is over the limit of {MAX_LINES:,} lines")
    lines = []
    for line_number, text in enumerate(texts, 1):
        if "\0" in text:
            raise LabelError(f"{path}:{line_number}: this is not UTF-8 text; save the file as UTF-8")
        if len(text) > MAX_LINE_LENGTH:
            raise LabelError(f"{path}:{line_number}: the line is over the limit of {MAX_LINE_LENGTH} characters")
        # Concatenated files keep their byte order marks.
        text = text.strip(" \ufeff")
        if text.strip() and not text.lstrip('"').startswith(_SKIPPED_PREFIXES):
            lines.append((line_number, text))
    check_count(lines, path)
    return lines


def split_rows(lines: Sequence[NumberedLine]) -> tuple[list[Row], str]:
    """Return the non-empty rows, and the separator that gives the most numeric cells."""
    sample = [text for _, text in lines[:_SEPARATOR_SAMPLE_LINES] if not text.startswith("# ")]
    is_delimited = any(all(text.count(delimiter) >= 2 for text in sample) for delimiter in "\t;")
    candidates = [each for each in _SEPARATORS if each != SPACES or not is_delimited]
    separator = max(candidates, key=lambda candidate: _score_separator(sample, candidate))
    rows = (Row(number, _split_cells(text, separator), bool(_ANNOTATOR_LABEL.search(text))) for number, text in lines)
    return [row for row in rows if row.cells], separator


def has_time_rows(path: Path) -> bool:
    """Return whether most rows of a text file hold what could be an interval, as in a label table.

    Metadata tables also hold numbers, so beside a file name a pair must be ascending or fractional.
    """
    try:
        # A label file in a legacy encoding cannot be read, but its times can.
        rows, _ = split_rows(read_lines(path, errors="replace")[:_SEPARATOR_SAMPLE_LINES])
    except LabelError:
        return path.suffix.lower() in {".csv", ".tsv"}
    has_file_names = any(is_media_name(cell) for row in rows for cell in row.cells)
    for column in range(max((len(row.cells) for row in rows), default=0) - 1):
        cell_pairs = ((row.get_number(column), row.get_number(column + 1)) for row in rows)
        pairs = [(first, second) for first, second in cell_pairs if first is not None and second is not None]
        if 2 * len(pairs) >= len(rows) and (
            not has_file_names
            or all(first < second for first, second in pairs)
            or any(first % 1 and second % 1 for first, second in pairs)
        ):
            return True
    return False


def _score_separator(lines: Sequence[str], separator: str) -> tuple[int, bool]:
    rows = [_split_cells(line, separator)[:_SEPARATOR_SAMPLE_COLUMNS] for line in lines]
    # Two numbers in a row suffice; any more may be part of a label.
    number_count = sum(min(sum(parse_number(cell) is not None for cell in cells), 2) for cells in rows)
    return number_count, any(len(cells) > 1 for cells in rows)


def _split_cells(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        cells = [line] if line.startswith("# ") else line.split(maxsplit=2)
    elif '"' not in line or _AUDACITY_ROW.match(line):
        cells = line.split(separator)
    else:
        cells = _split_quoted_cells(line, separator)
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _split_quoted_cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        # Sonic Annotator quotes a label without escaping the quotes inside it.
        match = _LAST_CELL_QUOTED.fullmatch(line) if line.endswith('"') else None
        return [*next(csv.reader([match[1]], delimiter=separator)), match[2]] if match else line.split(separator)

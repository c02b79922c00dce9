"""Escaping of user text, and the formatters of aligned tables and CSV."""

import csv
import io
import unicodedata
from collections.abc import Container, Iterable, Sequence
from itertools import starmap

lazy from rich.cells import cell_len

# The zero-width non-joiner and joiner are part of Persian and Indic spelling, and of emoji.
_JOINERS = "\u200c\u200d"


def replace_control_characters(text: str) -> str:
    """Replace tabs, line breaks and other control characters with spaces. Unicode spaces and joiners are kept."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() or char in _JOINERS or unicodedata.category(char) == "Zs" else " " for char in text
    )


def escape_spreadsheet_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if text.lstrip("'").startswith(("=", "+", "-", "@", "\t", "\r")) else text


def unescape_spreadsheet_cell(text: str) -> str:
    """Invert `escape_spreadsheet_cell`."""
    return text[1:] if escape_spreadsheet_cell(text[1:]) == text else text


def format_table(rows: Iterable[Sequence[str]], *, right_aligned: Container[int] = ()) -> str:
    """Return aligned columns, without truncation or wrapping. `right_aligned` holds column indices."""
    cells = [list(map(replace_control_characters, row)) for row in rows]
    widths = [max(map(_measure_width, column)) for column in zip(*cells, strict=True)]

    def pad_cell(index: int, cell: str) -> str:
        padding = " " * (widths[index] - _measure_width(cell))
        return padding + cell if index in right_aligned else cell + padding

    return "".join("  ".join(starmap(pad_cell, enumerate(row))).rstrip() + "\n" for row in cells)


def _measure_width(text: str) -> int:
    """Return the width in terminal cells. ASCII text avoids the import of Rich."""
    return len(text) if text.isascii() else cell_len(text)


def format_csv(header: Sequence[str], rows: Iterable[Sequence[str]], delimiter: str = ",") -> str:
    """Return delimited text with LF line ends. Callers escape user text with `escape_spreadsheet_cell`."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()

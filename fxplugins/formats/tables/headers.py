"""Interpreting a table's header: the role and the time unit of each column."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fxplugins.formats.recording_names import is_media_name
from fxplugins.formats.tables.columns import Columns, TimeUnit
from fxplugins.formats.tables.rows import Row
from fxregistry.errors import LabelError

# Names in order of preference, in lower case and without punctuation.
_NAMES_BY_ROLE = {
    "start": "start starttime begin begintime onset onsettime timestart tstart from tmin xmin time timestamp",
    "end": "end endtime stop stoptime offset offsettime timeend tend finish to tmax xmax",
    "duration": "duration dur length deltatime",
    "label": "label labels class classname event eventlabel annotation commonname species speciescode "
    "scientificname sound category calltype text name",
    "confidence": "confidence",
    "title": "title",
    "file": "beginpath file filename filepath path beginfile fname slicefilename audiofile audiofilename audiopath "
    "wavfile soundfile soundfiles recording recordingid recordingname fileid audioid videoid "
    "clipid ytid episode source",
    "selection": "selection",
    "file_offset": "fileoffset",
    "sample_rate": "samplerate samplingrate sampleratehz sr fs",
    "unit": "unit units timeunit timeformat",
}
_ROLES = {name: (role, rank) for role, names in _NAMES_BY_ROLE.items() for rank, name in enumerate(names.split())}
_TIME_ROLES = ("start", "end", "duration")
_NAMES_BY_UNIT = {
    TimeUnit.SECONDS: "s sec secs second seconds hhmmss hhmmssms mmss hms decimal",
    TimeUnit.MILLISECONDS: "ms msec msecs millis millisecond milliseconds",
    TimeUnit.MICROSECONDS: "us \u03bcs usec microsecond microseconds",
    TimeUnit.MINUTES: "min mins minute minutes",
    TimeUnit.HOURS: "h hr hrs hour hours",
    TimeUnit.SAMPLES: "sample samples samp sampleindex",
}
_UNITS = {name: unit for unit, names in _NAMES_BY_UNIT.items() for name in names.split()}
# Numeric columns that cannot be the end of an event. "" is the index column of a data frame.
_NON_TIME_NAME = re.compile(r"|value|score|rank|prob\w*|id|index|channel|\w*(freq|hz)\w*")
# Sonic Visualiser's header when it exports times in audio frames.
_VISUALISER_FRAME_HEADERS = {("frame", "value", "duration", "label"), ("frame", "label")}


class _Candidate(NamedTuple):
    """A column that may fill a role. The lowest in sort order does."""

    is_empty: bool
    needs_conversion: bool
    rank: int
    column: int
    unit: TimeUnit | None


def count_known_columns(row: Row) -> int:
    """Return how many cells of `row` name a role."""
    return sum(_parse_name(cell) is not None for cell in row.cells)


def parse_header(header: Row, body: Sequence[Row], location: str) -> Columns:
    """Return the columns that `header` names, or raise LabelError with the names that are not understood."""
    names = tuple(map(_normalise_name, header.cells))
    if names in _VISUALISER_FRAME_HEADERS:
        duration = names.index("duration") if "duration" in names else None
        return Columns(0, names.index("label"), duration=duration, units=dict.fromkeys((0, 2), TimeUnit.SAMPLES))
    chosen = _assign_roles(header, body, location)
    roles = {role: candidate.column for role, candidate in chosen.items()}
    unknown = [column for column, cell in enumerate(header.cells) if not _parse_name(cell)]
    text_columns = [column for column in unknown if _is_text_column(body, column)]
    if (file_column := _find_file_column(body, len(names), roles)) is not None:
        roles["file"] = file_column
    text_columns = [column for column in text_columns if column != file_column and names[column] != "view"]
    if "start" not in roles:
        raise _build_header_error(header, unknown, "start", location)
    if not roles.keys() & {"end", "duration"}:
        filled = [column for column in unknown if any(row.get_cell(column) for row in body)]
        numeric = [column for column in filled if column not in text_columns and column != file_column]
        if possible_ends := [column for column in numeric if not _NON_TIME_NAME.fullmatch(names[column])]:
            raise _build_header_error(header, possible_ends, "end` or `duration", location)
    if "label" not in roles:
        # Raven's users name their own annotation column.
        if "selection" in roles and len(text_columns) == 1:
            roles["label"] = text_columns[0]
        elif possible_labels := text_columns if "selection" in roles else sorted(set(unknown) - {file_column}):
            raise _build_header_error(header, possible_labels, "label", location)
    _check_unit_column(body, roles.pop("unit", None), location)
    units = {candidate.column: candidate.unit for candidate in chosen.values() if candidate.unit}
    has_values = "confidence" in roles and "selection" not in roles
    values = {header.get_cell(column): column for column in unknown if has_values and column not in text_columns}
    columns = Columns(**roles, values=values, units=units)
    _check_units_stated(header, columns, location)
    return columns


def _normalise_name(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def _parse_name(cell: str) -> tuple[str, int, TimeUnit | None] | None:
    """Return the role, its rank and any unit of a name such as `Begin Time (s)` or `onset_ms`."""
    name = _normalise_name(cell)
    if name in _ROLES:
        return *_ROLES[name], None
    for unit_name, unit in _UNITS.items():
        # A one-letter unit needs a delimiter, or `starts` and `length` would have one.
        if name.endswith(unit_name) and (len(unit_name) > 1 or re.search(rf"(?i:[\W_]{unit_name}\W*$)|[a-z]S$", cell)):
            base = name.removesuffix(unit_name)
            role, rank = _ROLES.get(base) or _ROLES.get(base.removesuffix("in")) or ("", 0)
            if role in {*_TIME_ROLES, "file_offset"}:
                return role, rank, unit
    return None


def _assign_roles(header: Row, body: Sequence[Row], location: str) -> dict[str, _Candidate]:
    candidates: dict[str, list[_Candidate]] = {}
    for column, cell in enumerate(header.cells):
        if parsed := _parse_name(cell):
            role, rank, unit = parsed
            is_empty = not any(row.get_cell(column) for row in body)
            candidate = _Candidate(is_empty, unit not in {None, TimeUnit.SECONDS}, rank, column, unit)
            candidates.setdefault(role, []).append(candidate)
    chosen = {}
    for role, options in candidates.items():
        chosen[role], *others = sorted(options)
        name = header.get_cell(chosen[role].column)
        if any(header.get_cell(other.column).casefold() == name.casefold() for other in others):
            raise LabelError(f"{location}: two columns are named {name!r}; rename one")
    return chosen


def _is_text_column(body: Sequence[Row], column: int) -> bool:
    filled = [row.is_number(column) for row in body if row.get_cell(column)]
    return 2 * sum(filled) < len(filled)


def _find_file_column(body: Sequence[Row], column_count: int, roles: dict[str, int]) -> int | None:
    """Return the column that holds media file names, whatever its header, or else the one named as a file."""
    for column in filter(lambda index: index != roles.get("label"), (roles.get("file"), *range(column_count))):
        if any(row.get_cell(column) for row in body) and all(
            is_media_name(cell) for row in body if (cell := row.get_cell(column))
        ):
            return column
    return roles.get("file")


def _check_unit_column(body: Sequence[Row], column: int | None, location: str) -> None:
    for cell in dict.fromkeys(row.get_cell(column) for row in body):
        if cell and _UNITS.get(_normalise_name(cell)) != TimeUnit.SECONDS:
            raise LabelError(f"{location}: the unit {cell!r} is not understood; put it in the header, as in `start_ms`")


def _check_units_stated(header: Row, columns: Columns, location: str) -> None:
    """Refuse a header such as `start_ms,end`, where the second unit could be either."""
    units = {columns.units.get(column) for column in columns.time_columns}
    if None in units and units - {None, TimeUnit.SECONDS}:
        names = " and ".join(repr(header.get_cell(column)) for column in columns.time_columns)
        raise LabelError(f"{location}: only one of {names} states a unit; state it for both")


def _build_header_error(header: Row, unknown: Sequence[int], missing_role: str, location: str) -> LabelError:
    names = ", ".join(repr(header.get_cell(column)) for column in unknown)
    cause = f"unknown columns or units: {names}; " if unknown else ""
    return LabelError(
        f"{location}: {cause}no column is named `{missing_role}`; use a header such as `start,end,label` or "
        "`start_ms,duration_ms,label`, with times in s, ms, us, min, h or samples"
    )

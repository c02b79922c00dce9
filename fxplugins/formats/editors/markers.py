"""The marker lists of audio editors. The table reader reads them back."""

import re

from fxplugins.formats.editors.edit_list import EditList
from fxplugins.formats.subtitles import format_timestamp
from fxplugins.formats.text import escape_spreadsheet_cell, format_csv


def format_short_timestamp(seconds: float) -> str:
    """Format as `m:ss.mmm`, or `h:mm:ss.mmm` from an hour on."""
    return re.sub(r"^(00:0?|0)", "", format_timestamp(seconds))


def render_reaper(edit_list: EditList) -> str:
    """Return regions, as the Region/Marker Manager imports them."""
    rows = (
        [f"R{number}", escape_spreadsheet_cell(m.name), *map(format_short_timestamp, (m.start, m.end, m.duration))]
        for number, m in enumerate(edit_list.markers, 1)
    )
    return format_csv(["#", "Name", "Start", "End", "Length"], rows)


def render_audition(edit_list: EditList) -> str:
    """Return range markers. Audition names the file CSV, and separates with tabs."""
    rows = (
        [escape_spreadsheet_cell(m.name), *map(format_short_timestamp, (m.start, m.duration)), "decimal", "Cue", ""]
        for m in edit_list.markers
    )
    return format_csv(["Name", "Start", "Duration", "Time Format", "Type", "Description"], rows, "\t")

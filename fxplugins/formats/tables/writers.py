"""Writers of delimited tables: Audacity labels, CSV, Sonic Annotator's CSV, Raven selections and the summary."""

from collections.abc import Sequence

from fxplugins.formats.label_intervals import merge_events
from fxplugins.formats.text import escape_spreadsheet_cell, format_csv, replace_control_characters
from fxplugins.formats.tiers import group_by_label
from fxregistry.contract.results import Result

_RAVEN_COLUMNS = ("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)")


def list_value_names(results: Sequence[Result]) -> list[str]:
    """Return the keys of the events' `values`, in order of first use."""
    return list(dict.fromkeys(name for result in results for event in result.events for name in event.values))


def render_audacity(result: Result) -> str:
    return "".join(
        f"{event.start:.6f}\t{event.end:.6f}\t{replace_control_characters(event.label)}\n" for event in result.events
    )


def render_csv(results: Sequence[Result], *, has_file_column: bool = True) -> str:
    value_names = list_value_names(results)
    header = ["file", "start", "end", "label", "confidence", *value_names, "title"]
    rows = [
        [
            escape_spreadsheet_cell(result.source),
            f"{event.start:.3f}",
            f"{event.end:.3f}",
            escape_spreadsheet_cell(event.label),
            f"{event.confidence:.4f}",
            *(f"{event.values[name]:g}" if name in event.values else "" for name in value_names),
            escape_spreadsheet_cell(replace_control_characters(event.title)),
        ]
        for result in results
        for event in result.events
    ]
    columns = slice(0 if has_file_column else 1, None if any(row[-1] for row in rows) else -1)
    return format_csv(header[columns], (row[columns] for row in rows))


def render_annotator(results: Sequence[Result], *, has_file_column: bool = True) -> str:
    """Return start, duration, confidence and quoted label, without a header. A file is named on its first row.

    If every duration could also be an end time, confidences get trailing zeros. Sonic Annotator never writes
    those, so they tell our reader that the column holds durations.
    """
    is_ambiguous = all(round(event.duration - event.start, 9) >= 0 for result in results for event in result.events)
    lines = []
    for result in results:
        for index, event in enumerate(result.events):
            confidence = f"{event.confidence:.6f}00" if is_ambiguous else f"{event.confidence:g}"
            cells = [f"{event.start:.9f}", f"{event.duration:.9f}", confidence, _quote_cell(event.label)]
            if has_file_column:
                cells.insert(0, "" if index else _quote_cell(result.source))
            lines.append(",".join(cells) + "\n")
    return "".join(lines)


def render_raven(results: Sequence[Result], *, has_file_column: bool = True) -> str:
    """Return a selection table. Several recordings form a file sequence, whose begin times are cumulative."""
    header = [*_RAVEN_COLUMNS, "Annotation", "Confidence"]
    if has_file_column:
        header += ["Begin Path", "File Offset (s)"]
    rows: list[list[str]] = []
    file_start = 0.0
    for result in results:
        source = escape_spreadsheet_cell(replace_control_characters(result.source))
        for event in result.events:
            times = f"{file_start + event.start:.6f}", f"{file_start + event.end:.6f}"
            frequencies = "0.0", f"{result.sample_rate / 2:.1f}"
            label = escape_spreadsheet_cell(replace_control_characters(event.label))
            row = [str(len(rows) + 1), "Spectrogram 1", "1", *times, *frequencies, label, f"{event.confidence:.4f}"]
            rows.append([*row, source, f"{event.start:.6f}"] if has_file_column else row)
        file_start += result.duration
    return format_csv(header, rows, "\t")


def render_summary(results: Sequence[Result]) -> str:
    """Return CSV with one row for each recording and class. Overlapping events count once in `seconds`."""
    rows = []
    for result in results:
        for label, events in group_by_label(result).items():
            seconds = sum(end - start for start, end in merge_events(events))
            max_confidence = max((event.confidence for event in events), default=0)
            metrics = str(len(events)), f"{seconds:.3f}", f"{max_confidence:.4f}", f"{result.duration:.3f}"
            rows.append([escape_spreadsheet_cell(result.source), escape_spreadsheet_cell(label), *metrics])
    return format_csv(["file", "label", "events", "seconds", "max_confidence", "file_seconds"], rows)


def _quote_cell(text: str) -> str:
    return '"' + escape_spreadsheet_cell(replace_control_characters(text)).replace('"', '""') + '"'

"""Reading back a list of moments that a user has edited."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from fxplugins.formats.editors.marker_names import parse_ranked_name
from fxplugins.formats.reading import read_labels
from fxplugins.formats.review import REVIEW_SUFFIX, read_review
from fxplugins.media.audio.decoding import open_media
from fxplugins.media.audio.loading import measure_duration
from fxplugins.media.properties import probe_file
from fxplugins.media.selection import AudioSelection
from fxplugins.moments.moment import Moment
from fxplugins.times import format_time
from fxregistry.contract.results import Event, Result
from fxregistry.errors import LabelError
from fxregistry.registry import Registry

# Formats with one text field hold `label: title`.
TITLE_SEPARATOR = ": "
# These formats group labels by tier or layer, so their moments play in order of time.
_UNORDERED_SUFFIXES = (".textgrid", ".eaf", ".jams", ".svl", ".sv")
_UNKNOWN_LABEL = "moment"
_GENERIC_LABELS = (_UNKNOWN_LABEL, "reaction", "rally")


def read_moments(
    path: str | os.PathLike[str], registry: Registry | None = None, *, recording: str | os.PathLike[str] | None = None
) -> list[Moment]:
    """Return the moments of a label file or a review file, in the file's order.

    A text that is not the label of a class becomes the title. Missing or repeated ranks are renumbered.
    `recording` selects from a file that covers several.
    """
    path = Path(path)
    registry = registry or Registry()
    if path.suffix.lower() == REVIEW_SUFFIX:
        rows = [
            Event(m.start, m.end, m.label, values={"score": m.score}, title=m.title) for m in read_review(path).moments
        ]
    else:
        keep_order = path.suffix.lower() not in _UNORDERED_SUFFIXES
        rows = read_labels(path, registry, recording=Path(recording) if recording else None, keep_order=keep_order)
    for number, row in enumerate(rows, 1):
        if row.end <= row.start:
            raise LabelError(f"{path}: moment {number} at {format_time(row.start)} has no duration; it needs an end")
    labels = {*_GENERIC_LABELS, *(entry.sound.label for entry in registry.classes.values()), *registry.classes}
    rows = [_parse_text(row, labels) for row in rows]
    return [
        Moment(row.start, row.end, row.label, rank, row.values.get("score", 1.0), title=row.title)
        for row, rank in zip(rows, _assign_ranks(rows), strict=True)
    ]


def clamp_moments(moments: Sequence[Moment], duration: float, path: Path) -> list[Moment]:
    """End each moment within the recording. Raises LabelError for one that starts after it."""
    for number, moment in enumerate(moments, 1):
        if moment.start >= duration:
            start, end = format_time(moment.start), format_time(duration)
            raise LabelError(f"{path}: moment {number} starts at {start}, after the recording ends at {end}")
    return [replace(moment, end=min(moment.end, duration)) for moment in moments]


def attach_events(moments: Sequence[Moment], result: Result) -> list[Moment]:
    """Give each moment the result's events that overlap it."""
    return [replace(m, events=tuple(e for e in result.events if e.start < m.end and e.end > m.start)) for m in moments]


def describe_recording(source: str, selection: AudioSelection, moments: Sequence[Moment]) -> Result:
    """Return a result with no events, which is enough to export `moments`. Nothing is analysed."""
    properties = probe_file(source)
    duration = properties.duration
    # Some containers state no duration, or estimate it from the bit rate.
    if duration is None or any(moment.end > duration for moment in moments):
        duration = properties.extend_to_all_streams(measure_duration(source, selection))
    with open_media(source, selection) as media:
        settings = selection.to_settings()
        return Result(
            source=source, duration=duration, sample_rate=media.sample_rate, pack="", events=(), settings=settings
        )


def _parse_text(row: Event, labels: Collection[str]) -> Event:
    text, values = parse_ranked_name(row.label)
    stated_values = {name.casefold(): value for name, value in row.values.items()}
    row = replace(row, label=text or _UNKNOWN_LABEL, values=values | stated_values)
    if row.title or not text or text in labels or values:
        return row
    label, separator, title = text.partition(TITLE_SEPARATOR)
    if separator and label in labels:
        return replace(row, label=label, title=title)
    return replace(row, label=_UNKNOWN_LABEL, title=text)


def _assign_ranks(rows: Sequence[Event]) -> list[int]:
    """Keep the file's ranks if they are distinct positive integers. Otherwise rank by them, by score, and by row."""
    stated = [row.values.get("rank", float("inf")) for row in rows]
    if len(set(stated)) == len(rows) and all(1 <= rank < 1e9 and rank == int(rank) for rank in stated):
        return list(map(int, stated))
    order = sorted(range(len(rows)), key=lambda index: (stated[index], -rows[index].values.get("score", 0.0)))
    ranks = {index: rank for rank, index in enumerate(order, 1)}
    return [ranks[index] for index in range(len(rows))]

"""The names of markers and chapters, and the labels that they are read back as."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from fxplugins.formats.limits import check_count, validate_event
from fxregistry.contract.results import Event

_RANKED_NAME = re.compile(r"(.+) \(no\. ([0-9]{1,9})\)")
# Events that share a clip or a chapter are joined by commas. A title with commas has spaces or capitals too.
_LABEL_LIST = re.compile(r"[a-z0-9_-]+( \(no\. \d+\))?(, [a-z0-9_-]+( \(no\. \d+\))?)+")


def format_ranked_name(label: str, rank: int) -> str:
    return f"{label} (no. {rank})"


def parse_ranked_name(name: str) -> tuple[str, dict[str, float]]:
    """Return the label and, if `format_ranked_name` wrote the name, the value `rank`."""
    match = _RANKED_NAME.fullmatch(name)
    return (match[1], {"rank": int(match[2])}) if match else (name, {})


def create_events(intervals: Iterable[tuple[float, float, str]], path: Path) -> list[Event]:
    """Return validated events for the (start, end, name) markers of the file at `path`."""

    def iterate_events() -> Iterator[Event]:
        for number, (start, end, name) in enumerate(intervals, 1):
            for part in name.split(", ") if _LABEL_LIST.fullmatch(name) else [name]:
                label, values = parse_ranked_name(part)
                yield validate_event(Event(start, end, label, values=values), f"{path}: marker {number}")

    events = list(iterate_events())
    check_count(events, path)
    return events


def select_intervals[T](clips: list[T], markers: list[T]) -> list[T]:
    """Return what a timeline labels: the clips of a cut list, or the markers on a single clip."""
    return clips if len(clips) > 1 else markers

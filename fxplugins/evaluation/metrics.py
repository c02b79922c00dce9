"""Hits, false alarms and misses of one label: by time, window, event, onset and boundary."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from fxplugins.evaluation.defaults import COLLAR, TOLERANCE
from fxplugins.formats.label_intervals import (
    IGNORED_SUFFIX,
    LabelSet,
    count_label_combinations,
    is_ignored,
    merge_events,
)
from fxplugins.intervals import Interval
from fxregistry.contract.results import Event
from fxregistry.errors import UsageError

_WINDOW_HOP_SECONDS = 0.5
# DCASE's offset tolerance, as a fraction of the reference event's duration.
_OFFSET_TOLERANCE_FRACTION = 0.2
_EPSILON_SECONDS = 1e-9

type CountFunction = Callable[[Sequence[Event], Sequence[Event], str], Counts]


@dataclass(frozen=True, slots=True)
class Counts:
    """Counts that add up over recordings. A ratio with a zero denominator is 0."""

    hits: int = 0
    false_alarms: int = 0
    misses: int = 0

    def __add__(self, other: Counts) -> Counts:
        return Counts(self.hits + other.hits, self.false_alarms + other.false_alarms, self.misses + other.misses)

    @property
    def recall(self) -> float:
        return self.hits / max(self.hits + self.misses, 1)

    @property
    def precision(self) -> float:
        return self.hits / max(self.hits + self.false_alarms, 1)

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(2 * self.hits + self.false_alarms + self.misses, 1)


def build_measures(collar: float = COLLAR, tolerance: float = TOLERANCE) -> dict[str, CountFunction]:
    """Return each measure's function of (reference, estimate, label). Both arguments are in seconds."""
    for name, seconds in (("collar", collar), ("tolerance", tolerance)):
        if not 0 <= seconds < math.inf:
            raise UsageError(f"{name} must be a finite number of seconds >= 0, got {seconds}")
    return {
        "time": partial(count_by_time, collar=collar),
        "window": count_by_window,
        "event": partial(count_by_event, tolerance=tolerance),
        "onset": partial(count_by_event, tolerance=tolerance, onsets=True),
        "boundary": partial(count_by_boundary, tolerance=tolerance),
    }


def count_by_time(
    reference: Sequence[Event], estimate: Sequence[Event], label: str, *, collar: float = COLLAR
) -> Counts:
    """Count frames of 10 ms, excluding `collar` seconds on both sides of each reference edge."""
    edges = (time for event in select_events(reference, label) for time in (event.start, event.end))
    collars = [Event(edge - collar, edge + collar, "collar") for edge in edges]
    frames = count_label_combinations(_select_reference(reference, label), select_events(estimate, label), collars)
    scored = ((expected, actual, count) for (expected, actual, in_collar), count in frames.items() if not in_collar)
    return _sum_frames(scored, label)


def count_by_window(reference: Sequence[Event], estimate: Sequence[Event], label: str) -> Counts:
    """Count the first paper's windows of 1 s, every 0.5 s. A window takes the labels at its centre."""
    windows = count_label_combinations(
        _select_reference(reference, label), select_events(estimate, label), get_index=_get_next_window_index
    )
    return _sum_frames(((expected, actual, count) for (expected, actual), count in windows.items()), label)


def count_by_event(
    reference: Sequence[Event],
    estimate: Sequence[Event],
    label: str,
    *,
    tolerance: float = TOLERANCE,
    onsets: bool = False,
) -> Counts:
    """Match events one to one where they, or with `onsets` their starts, are within `tolerance` seconds."""
    return _match_events(reference, estimate, label, tolerance, edge_index=0 if onsets else 1)


def count_by_boundary(
    reference: Sequence[Event], estimate: Sequence[Event], label: str, *, tolerance: float = TOLERANCE
) -> Counts:
    """Match events by onset and offset, as DCASE's event-based F1 does with `tolerance` as its collar."""

    def is_offset_close(expected: Interval, actual: Interval) -> bool:
        max_difference = max(tolerance, _OFFSET_TOLERANCE_FRACTION * (expected[1] - expected[0]))
        return abs(expected[1] - actual[1]) <= max_difference + _EPSILON_SECONDS

    return _match_events(reference, estimate, label, tolerance, edge_index=0, is_match=is_offset_close)


def select_events(events: Iterable[Event], *labels: str) -> list[Event]:
    return [event for event in events if event.label in labels]


def get_ignored_intervals(reference: Iterable[Event], label: str) -> list[Interval]:
    return merge_events(select_events(reference, label + IGNORED_SUFFIX, IGNORED_SUFFIX))


def is_centre_within(interval: Interval, sorted_intervals: Sequence[Interval]) -> bool:
    centre = sum(interval) / 2
    index = bisect_left(sorted_intervals, centre, key=lambda other: other[1])
    return index < len(sorted_intervals) and sorted_intervals[index][0] <= centre


def _match_events(
    reference: Sequence[Event],
    estimate: Sequence[Event],
    label: str,
    tolerance: float,
    *,
    edge_index: int,
    is_match: Callable[[Interval, Interval], bool] = lambda *_: True,
) -> Counts:
    """Match in time order, taking each interval to extend from its start to its item `edge_index`.

    Overlapping events count as one. An unmatched estimate whose centre is in ignored time is not counted.
    """
    expected = merge_events(select_events(reference, label))
    ignored = get_ignored_intervals(reference, label)
    max_distance = tolerance + _EPSILON_SECONDS
    hits = false_alarms = next_index = 0
    for actual in merge_events(select_events(estimate, label)):
        while next_index < len(expected) and expected[next_index][edge_index] + max_distance < actual[0]:
            next_index += 1
        index = next_index
        while index < len(expected) and expected[index][0] - max_distance <= actual[edge_index]:
            if is_match(expected[index], actual):
                hits += 1
                next_index = index + 1
                break
            index += 1
        else:
            false_alarms += not is_centre_within(actual, ignored)
    return Counts(hits, false_alarms, len(expected) - hits)


def _select_reference(reference: Iterable[Event], label: str) -> list[Event]:
    return select_events(reference, label, label + IGNORED_SUFFIX, IGNORED_SUFFIX)


def _get_next_window_index(seconds: float) -> int:
    return max(math.ceil(seconds / _WINDOW_HOP_SECONDS) - 1, 0)


def _sum_frames(combinations: Iterable[tuple[LabelSet, LabelSet, int]], label: str) -> Counts:
    frames = Counter[tuple[bool, bool]]()
    for expected, actual, count in combinations:
        if not is_ignored(label, expected):
            frames[label in expected, label in actual] += count
    return Counts(frames[True, True], frames[False, True], frames[True, False])

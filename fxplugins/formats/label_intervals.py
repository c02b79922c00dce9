"""Which labels are active at each time. The cost grows with the number of events, not with their duration."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise

from fxplugins.intervals import Interval, merge_intervals
from fxregistry.contract.results import Event

FRAME_SECONDS = 0.01
IGNORED_SUFFIX = "?"

type LabelSet = frozenset[str]


def get_frame_index(seconds: float) -> int:
    return max(round(seconds / FRAME_SECONDS), 0)


def normalise_label(label: str) -> str:
    """Return a label in case-folded NFC, with each run of whitespace replaced by one space."""
    return unicodedata.normalize("NFC", " ".join(label.split())).casefold()


def drop_ignored_events(events: Iterable[Event]) -> list[Event]:
    """Return the events whose label does not end in "?"."""
    return [event for event in events if not event.label.endswith(IGNORED_SUFFIX)]


def merge_events(events: Iterable[Event]) -> list[Interval]:
    """Return the events' sorted intervals, with overlapping ones merged."""
    return merge_intervals((event.start, event.end) for event in events)


def is_ignored(label: str, active_labels: LabelSet) -> bool:
    """Return whether a frame with these reference labels is unscored for `label`. A bare "?" covers every label."""
    return label not in active_labels and not active_labels.isdisjoint({label + IGNORED_SUFFIX, IGNORED_SUFFIX})


def count_label_combinations(
    *tracks: Iterable[Event], get_index: Callable[[float], int] = get_frame_index
) -> Counter[tuple[LabelSet, ...]]:
    """Count the frames, from zero to the last end, in which the tracks have each combination of active labels."""
    changes: defaultdict[int, list[tuple[int, str, int]]] = defaultdict(list, {0: []})
    for track_index, events in enumerate(tracks):
        for event in events:
            changes[get_index(event.start)].append((track_index, event.label, 1))
            changes[get_index(event.end)].append((track_index, event.label, -1))
    active_counts = [Counter[str]() for _ in tracks]
    frame_counts = Counter[tuple[LabelSet, ...]]()
    for start, stop in pairwise(sorted(changes)):
        for track_index, label, increment in changes[start]:
            active_counts[track_index][label] += increment
            if not active_counts[track_index][label]:
                del active_counts[track_index][label]
        frame_counts[tuple(map(frozenset, active_counts))] += stop - start
    return frame_counts

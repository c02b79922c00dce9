"""From a label file's events to the intervals of one label."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from fxplugins.formats.label_intervals import IGNORED_SUFFIX, normalise_label
from fxplugins.intervals import Interval, merge_intervals
from fxregistry.contract.arrays import Floats
from fxregistry.contract.results import Event

# An event shorter than _MAX_POINT_SECONDS is a point label, which stands for an interval that starts just before it.
_MAX_POINT_SECONDS = 0.01
_POINT_LEAD_SECONDS = 0.1
_POINT_DURATION_SECONDS = 0.6


def select_intervals(
    events: Sequence[Event], label: str, *, is_blank_positive: bool
) -> tuple[list[Interval], list[Interval]]:
    """Return the positive and the ignored intervals of `label`. Blank labels count as one or the other."""
    positive_labels = [label]
    ignored_labels = [label + IGNORED_SUFFIX, IGNORED_SUFFIX]
    (positive_labels if is_blank_positive else ignored_labels).append("")
    return _merge_labelled(events, positive_labels), _merge_labelled(events, ignored_labels)


def _merge_labelled(events: Sequence[Event], labels: list[str]) -> list[Interval]:
    """Return sorted, disjoint intervals. A point label's interval ends no later than the next one's starts."""
    keys = set(map(normalise_label, labels))
    selected = [event for event in events if normalise_label(event.label) in keys]
    starts = sorted({event.start - _POINT_LEAD_SECONDS for event in selected if event.duration < _MAX_POINT_SECONDS})
    ends = np.minimum(np.add(starts, _POINT_DURATION_SECONDS), [*starts[1:], np.inf]).tolist()
    intervals = [(event.start, event.end) for event in selected if event.duration >= _MAX_POINT_SECONDS]
    merged = merge_intervals([*intervals, *zip(starts, ends, strict=True)])
    return [(max(start, 0), end) for start, end in merged if end > 0]


class ExcerptCollector:
    """Copies intervals out of a stream of mono blocks."""

    def __init__(self, intervals: Sequence[Interval], sample_rate: int) -> None:
        self._boundaries = np.rint(np.reshape(intervals, (-1, 2)).T * sample_rate)
        self._parts: list[list[Floats]] = [[] for _ in intervals]

    def collect_from(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        """Yield `blocks` unchanged, keeping the samples that lie in the intervals."""
        starts, stops = self._boundaries
        offset = 0
        for block in blocks:
            for index in np.flatnonzero((starts < offset + len(block)) & (stops > offset)):
                start, stop = np.clip(self._boundaries[:, index] - offset, 0, len(block)).astype(int)
                self._parts[index].append(block[start:stop].copy())
            offset += len(block)
            yield block

    def __iter__(self) -> Iterator[Floats]:
        """Yield each interval's samples, which are empty for an interval past the end of the stream."""
        return (np.concatenate([np.empty(0, np.float32), *parts]) for parts in self._parts)

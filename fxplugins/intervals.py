"""Grouping, merging and subtraction of intervals, in seconds or in frames."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

type Interval = tuple[float, float]


def group_intervals[T](
    items: Iterable[T], min_gap: float = 0.0, *, key: Callable[[T], Interval] = attrgetter("start", "end")
) -> list[list[T]]:
    """Sort `items` by interval, and group those that overlap or are less than `min_gap` apart.

    `key` returns an item's (start, end). With `min_gap` 0, intervals that only touch stay separate.
    """
    groups: list[list[T]] = []
    group_end = 0.0
    for item in sorted(items, key=key):
        start, end = key(item)
        if groups and start < group_end + min_gap:
            groups[-1].append(item)
            group_end = max(group_end, end)
        else:
            groups.append([item])
            group_end = end
    return groups


def merge_intervals[N: float](intervals: Iterable[tuple[N, N]], min_gap: float = 0.0) -> list[tuple[N, N]]:
    """Return sorted (start, end) pairs without duplicates, merging those that `group_intervals` groups."""
    groups = group_intervals(set(intervals), min_gap, key=lambda interval: interval)
    return [(group[0][0], max(end for _, end in group)) for group in groups]


def subtract_intervals(intervals: Sequence[Interval], excluded: Sequence[Interval]) -> list[Interval]:
    """Return the parts of `intervals` outside the sorted, disjoint `excluded`."""
    parts = []
    for start, end in intervals:
        position = start
        index = bisect_right(excluded, start, key=lambda interval: interval[1])
        while index < len(excluded) and excluded[index][0] < end:
            parts.append((position, excluded[index][0]))
            position = excluded[index][1]
            index += 1
        parts.append((position, end))
    return [(start, end) for start, end in parts if start < end]


def sum_durations(intervals: Iterable[Interval]) -> float:
    return sum(end - start for start, end in intervals)

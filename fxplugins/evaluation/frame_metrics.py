"""Measures over all labels at once, in frames of 10 ms: the second paper's error rate, and the confusion matrix."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product

from fxplugins.evaluation.alignment import Pair
from fxplugins.formats.label_intervals import (
    FRAME_SECONDS,
    IGNORED_SUFFIX,
    LabelSet,
    count_label_combinations,
    drop_ignored_events,
)


def compute_frame_error_rate(pairs: Iterable[Pair]) -> float:
    """Return the fraction of frames whose labels are wrong, pooled over (reference, estimate) pairs.

    Each recording counts from zero to its last end. Ignored frames are excluded, and no frames give 0.
    """
    frames = Counter[bool]()
    for expected, actual, count in _iterate_scored_frames(pairs):
        frames[expected != actual] += count
    return frames[True] / max(frames.total(), 1)


def compute_confusion(pairs: Iterable[Pair]) -> dict[tuple[str | None, str | None], float]:
    """Return the seconds for each (reference label, estimated label). None stands for no label.

    Where labels overlap, those on both sides are paired first, and then each remaining one with each other.
    """
    frames = Counter[tuple[str | None, str | None]]()
    for expected, actual, count in _iterate_scored_frames(pairs):
        for label in expected & actual:
            frames[label, label] += count
        if expected != actual or not expected:
            for cell in product(expected - actual or {None}, actual - expected or {None}):
                frames[cell] += count
    return {cell: round(count * FRAME_SECONDS, 2) for cell, count in frames.items()}


def _iterate_scored_frames(pairs: Iterable[Pair]) -> Iterator[tuple[LabelSet, LabelSet, int]]:
    for reference, estimate in pairs:
        for (active, actual), count in count_label_combinations(reference, drop_ignored_events(estimate)).items():
            expected = frozenset(label for label in active if not label.endswith(IGNORED_SUFFIX))
            if all(label.removesuffix(IGNORED_SUFFIX) in expected for label in active - expected):
                yield expected, actual, count

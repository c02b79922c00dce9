"""Choosing a class's cost ratio from its detections at each candidate, with cross-validation."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median_low

from fxplugins.evaluation.metrics import CountFunction, Counts, select_events
from fxplugins.formats.label_intervals import merge_events
from fxregistry.contract.results import Event
from fxregistry.errors import UsageError

FOLD_COUNT = 5

type CountsByRatio = dict[float, Counts]


@dataclass(frozen=True)
class Objective:
    """The best precision at `min_recall`, the best recall at `min_precision`, or with neither the best F1."""

    min_recall: float | None = None
    min_precision: float | None = None

    def __post_init__(self) -> None:
        if self.min_recall is not None and self.min_precision is not None:
            raise UsageError("give --recall or --precision, not both")
        for name, target in (("recall", self.min_recall), ("precision", self.min_precision)):
            if target is not None and not 0 < target <= 1:
                raise UsageError(f"--{name} must be > 0 and <= 1, got {target}")

    def rank_counts(self, counts: Counts) -> tuple[bool, float, float]:
        """Return a sort key whose first item tells whether the target is met. If not, the closest ranks highest."""
        if self.min_recall:
            constrained, target, free = counts.recall, self.min_recall, counts.precision
        elif self.min_precision:
            constrained, target, free = counts.precision, self.min_precision, counts.recall
        else:
            return True, counts.f1, 0
        return (True, free, constrained) if constrained >= target else (False, constrained, free)


@dataclass(frozen=True)
class SweptRecording:
    """A recording's reference events, and one class's detections at each cost ratio."""

    reference: Sequence[Event]
    detections: Mapping[float, Sequence[Event]]


@dataclass(frozen=True)
class TunedClass:
    """`best` is measured on the data that chose `best_ratio`.

    `held_out` pools each fold's counts at the ratio that the other folds chose; None with fewer than two folds.
    `problem` says why `best_ratio` should not be saved, or is "".
    """

    label: str
    measure: str
    reference_events: int
    current_ratio: float
    current: Counts
    best_ratio: float
    best: Counts
    held_out: Counts | None
    problem: str


def tune_class(
    label: str,
    current_ratio: float,
    recordings: Sequence[SweptRecording],
    objective: Objective,
    measure: str,
    count: CountFunction,
) -> TunedClass:
    """Choose a ratio on all `recordings`, and estimate its effect on others by cross-validation."""
    folds = [_count_fold(fold, label, count) for fold in _split_into_folds(recordings, label)]
    totals = _count_fold(recordings, label, count)
    best_ratio = _choose_ratio(totals, objective, current_ratio)
    held_out = None
    if len(folds) > 1:
        held_out = Counts()
        for fold in folds:
            others = {ratio: sum((other[ratio] for other in folds if other is not fold), Counts()) for ratio in fold}
            held_out += fold[_choose_ratio(others, objective, current_ratio)]
    if not objective.rank_counts(totals[best_ratio])[0]:
        problem = "no cost ratio reaches the target"
    elif not totals[best_ratio].hits:
        problem = "no cost ratio finds a labelled event"
    elif best_ratio == current_ratio:
        problem = ""
    elif held_out is None:
        problem = "cross-validation needs at least two labelled events"
    elif objective == Objective() and held_out.f1 < sum((fold[current_ratio] for fold in folds), Counts()).f1:
        problem = "the current ratio is better on held-out data"
    else:
        problem = ""
    event_count = sum(len(select_events(each.reference, label)) for each in recordings)
    return TunedClass(
        label,
        measure,
        event_count,
        current_ratio,
        totals[current_ratio],
        best_ratio,
        totals[best_ratio],
        held_out,
        problem,
    )


def choose_measure(references: Sequence[Sequence[Event]], label: str, collar: float, *, is_instant: bool) -> str:
    """Return `time`, or `onset` for hits and point labels, or `event` where the collars cover most events."""
    duration = median_low(event.duration for reference in references for event in select_events(reference, label))
    if is_instant or not duration:
        return "onset"
    return "time" if duration > 2 * collar else "event"


def _choose_ratio(counts_by_ratio: CountsByRatio, objective: Objective, current_ratio: float) -> float:
    """Among equally good ratios, prefer the current one, and then the median, which has the widest margin."""
    ranks = {ratio: objective.rank_counts(counts) for ratio, counts in counts_by_ratio.items()}
    best_ratios = [ratio for ratio, rank in ranks.items() if rank == max(ranks.values())]
    return current_ratio if current_ratio in best_ratios else median_low(best_ratios)


def _count_fold(recordings: Sequence[SweptRecording], label: str, count: CountFunction) -> CountsByRatio:
    return {
        ratio: sum((count(each.reference, each.detections[ratio], label) for each in recordings), Counts())
        for ratio in recordings[0].detections
    }


def _split_into_folds(recordings: Sequence[SweptRecording], label: str) -> list[list[SweptRecording]]:
    """Assign whole recordings to folds in turn. If too few have `label`, assign segments of them instead."""
    positives = [each for each in recordings if select_events(each.reference, label)]
    negatives = [each for each in recordings if not select_events(each.reference, label)]
    if len(positives) < FOLD_COUNT:
        positives = [segment for each in positives for segment in _split_recording(each, label)]
    fold_count = min(FOLD_COUNT, len(positives))
    return [[*positives, *negatives][index::fold_count] for index in range(fold_count)]


def _split_recording(recording: SweptRecording, label: str) -> list[SweptRecording]:
    """Return up to FOLD_COUNT segments with equally many reference events, cut midway between two events."""
    intervals = merge_events(select_events(recording.reference, label))
    indices = sorted({len(intervals) * number // FOLD_COUNT for number in range(FOLD_COUNT)} - {0})
    cuts = [(intervals[index - 1][1] + intervals[index][0]) / 2 for index in indices]
    return [
        SweptRecording(
            _clip_events(recording.reference, start, end),
            {ratio: _clip_events(events, start, end) for ratio, events in recording.detections.items()},
        )
        for start, end in pairwise([0, *cuts, math.inf])
    ]


def _clip_events(events: Sequence[Event], start: float, end: float) -> list[Event]:
    overlapping = (event for event in events if event.start < end and (event.end > start or event.start == start))
    return [replace(event, start=max(event.start, start), end=min(event.end, end)) for event in overlapping]

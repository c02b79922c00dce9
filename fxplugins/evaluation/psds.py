"""The polyphonic sound detection score (Bilen et al., 2020), over every threshold on the events' confidence."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fxplugins.evaluation.alignment import Pair
from fxplugins.evaluation.metrics import get_ignored_intervals, is_centre_within, select_events
from fxplugins.formats.label_intervals import merge_events
from fxplugins.intervals import Interval, sum_durations
from fxregistry.contract.arrays import Floats
from fxregistry.contract.results import Event

MAX_FALSE_POSITIVES_PER_HOUR = 100.0
_SECONDS_PER_HOUR = 3600
_EPSILON_SECONDS = 1e-7


@dataclass(frozen=True)
class Scenario:
    """`min_overlap` is both the detection tolerance and the ground truth intersection criterion."""

    min_overlap: float
    cross_trigger_weight: float = 0.0
    min_cross_trigger_overlap: float = 0.3
    instability_weight: float = 1.0


# The two scenarios of DCASE task 4 since 2021.
SCENARIOS = {"psds1": Scenario(0.7), "psds2": Scenario(0.1, cross_trigger_weight=0.5)}


class _Detection(NamedTuple):
    """An interval that is one detection at thresholds in (`min_threshold`, `max_threshold`]."""

    start: float
    end: float
    min_threshold: float
    max_threshold: float


def compute_psds(pairs_by_label: Mapping[str, Sequence[Pair]], duration: float, scenario: Scenario) -> float | None:
    """Return the normalised area under the PSD-ROC of `duration` seconds, or None without reference intervals."""
    references = {
        label: [
            merge_events(event for event in select_events(reference, label) if event.duration > 0)
            for reference, _ in pairs
        ]
        for label, pairs in pairs_by_label.items()
    }
    references = {label: intervals for label, intervals in references.items() if any(intervals)}
    if not references:
        return None
    reference_seconds = {label: sum(map(sum_durations, intervals)) for label, intervals in references.items()}
    curves = [
        _compute_roc(label, pairs_by_label[label], references, reference_seconds, duration, scenario)
        for label in references
    ]
    grid = np.unique(np.concatenate([rates for rates, _ in curves]))
    grid = grid[grid < MAX_FALSE_POSITIVES_PER_HOUR]
    recalls = np.array([label_recalls[np.searchsorted(rates, grid, "right") - 1] for rates, label_recalls in curves])
    effective_recalls = np.maximum(recalls.mean(axis=0) - scenario.instability_weight * recalls.std(axis=0), 0)
    return float(effective_recalls @ np.diff(grid, append=MAX_FALSE_POSITIVES_PER_HOUR) / MAX_FALSE_POSITIVES_PER_HOUR)


def _compute_roc(
    label: str,
    pairs: Sequence[Pair],
    references: Mapping[str, Sequence[Sequence[Interval]]],
    reference_seconds: Mapping[str, float],
    duration: float,
    scenario: Scenario,
) -> tuple[Floats, Floats]:
    """Return ascending effective false positives per hour, and the best recall at or below each."""
    ignored = [get_ignored_intervals(reference, label) for reference, _ in pairs]
    scored_seconds = max(duration - sum(map(sum_durations, ignored)), _EPSILON_SECONDS)
    other_labels = [other for other in references if other != label] if scenario.cross_trigger_weight else []
    # Changes of (hits, effective false positives per second) as the threshold falls to each value.
    changes: defaultdict[float, Floats] = defaultdict(lambda: np.zeros(2))
    for index, (_, estimate) in enumerate(pairs):
        expected = references[label][index]
        coverage_changes: defaultdict[int, defaultdict[float, float]] = defaultdict(lambda: defaultdict(float))
        for detection in _enumerate_detections(estimate):
            if _is_covered(detection, expected, scenario.min_overlap):
                for reference_index, seconds in _find_overlaps(detection, expected):
                    coverage_changes[reference_index][detection.max_threshold] += seconds
                    coverage_changes[reference_index][detection.min_threshold] -= seconds
            elif not is_centre_within(detection[:2], ignored[index]):
                cross_trigger_rate = sum(
                    _is_covered(detection, references[other][index], scenario.min_cross_trigger_overlap)
                    / (reference_seconds[other] * len(other_labels))
                    for other in other_labels
                )
                rate = 1 / scored_seconds + scenario.cross_trigger_weight * cross_trigger_rate
                changes[detection.max_threshold][1] += rate
                changes[detection.min_threshold][1] -= rate
        for reference_index, coverage in coverage_changes.items():
            min_seconds = scenario.min_overlap * sum_durations([expected[reference_index]]) - _EPSILON_SECONDS
            for threshold, increment in _find_hit_changes(coverage, min_seconds):
                changes[threshold][0] += increment
    thresholds = sorted(changes.keys() - {-math.inf}, reverse=True)
    hits, rates = np.cumsum([np.zeros(2), *(changes[threshold] for threshold in thresholds)], axis=0).T
    rates = np.maximum(rates * _SECONDS_PER_HOUR, 0).round(9)
    order = np.argsort(rates, kind="stable")
    return rates[order], np.maximum.accumulate(hits[order]) / sum(map(len, references[label]))


def _find_hit_changes(coverage_changes: Mapping[float, float], min_seconds: float) -> Iterator[tuple[float, int]]:
    """Yield (threshold, +1 or -1) where one reference event's covered seconds cross `min_seconds`."""
    covered_seconds, was_hit = 0.0, False
    for threshold in sorted(coverage_changes, reverse=True):
        covered_seconds += coverage_changes[threshold]
        if (is_hit := covered_seconds >= min_seconds) != was_hit:
            yield threshold, 1 if is_hit else -1
        was_hit = is_hit


def _enumerate_detections(events: Sequence[Event]) -> Iterator[_Detection]:
    """Yield each maximal interval in which the highest confidence stays at or above some threshold."""
    edges = np.unique([time for event in events for time in (event.start, event.end)])
    scores = np.full(len(edges), -math.inf)
    for event in sorted(events, key=lambda event: event.confidence):
        scores[slice(*np.searchsorted(edges, (event.start, event.end)))] = event.confidence
    # Open intervals as (start, score), with ascending scores.
    stack = [(0.0, -math.inf)]
    for time, score in zip(edges.tolist(), scores.tolist(), strict=True):
        start = time
        while stack[-1][1] > score:
            start, closed_score = stack.pop()
            yield _Detection(start, time, max(score, stack[-1][1]), closed_score)
        if score > stack[-1][1]:
            stack.append((start, score))


def _find_overlaps(detection: _Detection, intervals: Sequence[Interval]) -> Iterator[tuple[int, float]]:
    """Yield (index, seconds of overlap) for the sorted, disjoint `intervals` that `detection` overlaps."""
    index = bisect_right(intervals, detection.start, key=lambda interval: interval[1])
    while index < len(intervals) and intervals[index][0] < detection.end:
        yield index, min(intervals[index][1], detection.end) - max(intervals[index][0], detection.start)
        index += 1


def _is_covered(detection: _Detection, intervals: Sequence[Interval], min_fraction: float) -> bool:
    covered_seconds = sum(seconds for _, seconds in _find_overlaps(detection, intervals))
    return covered_seconds >= min_fraction * (detection.end - detection.start) - _EPSILON_SECONDS

"""The reactions and rallies that moments are built around, and their scores."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from fxplugins.intervals import group_intervals
from fxplugins.methods.sequence.rallies import RALLY_LAYER
from fxplugins.moments.loudness import compute_relative_loudness, get_event_slice
from fxregistry.contract.results import Curve, Event, Model, Result

_MAX_GAP_WITHIN_REACTION_SECONDS = 0.5
# After a rally, the crowd's response starts within the delay, and is kept for at most the duration.
_MAX_CROWD_DELAY_SECONDS = 3.0
_MAX_CROWD_SECONDS = 8.0
_CROWD_RESPONSE_WEIGHT = 2.0
RALLY_LEAD_SECONDS = 2.0


@dataclass(frozen=True, slots=True)
class Candidate:
    """A reaction or a rally, without lead or tail. A shortened moment must keep `anchor_time`."""

    start: float
    end: float
    anchor_time: float
    scores_by_label: dict[str, float]
    events: tuple[Event, ...]

    @property
    def score(self) -> float:
        return sum(self.scores_by_label.values())


def get_highlight_labels(models: Collection[Model]) -> set[str]:
    """Return the labels that count as highlights. If any class has the role `crowd`, only those do."""
    crowd_labels = {model.label for model in models if model.role == "crowd" and model.highlight}
    unassigned = {model.label for model in models if model.highlight and model.role is None}
    return crowd_labels or unassigned or {model.label for model in models if model.highlight}


def find_reaction_candidates(result: Result, level: Curve, labels: Collection[str]) -> list[Candidate]:
    """Score each event by the area under its confidence times its relative loudness (after eq. 14 of Cai et al.)."""
    events = [event for event in result.events if event.label in labels]
    confidences = {curve.label: curve for curve in result.curves if curve.kind == "confidence"}
    scores = {}
    for event, loudness in zip(events, compute_relative_loudness(level, events), strict=True):
        weights = _sample_confidence(event, confidences.get(event.label), level)
        scores[event] = float((loudness * weights).sum()) * level.step
    return [_create_candidate(group, scores) for group in group_intervals(scores, _MAX_GAP_WITHIN_REACTION_SECONDS)]


def find_rally_candidates(result: Result) -> list[Candidate]:
    """Score each rally by its stroke count, and up to three times that as the crowd responds."""
    rallies = sorted(result.layers.get(RALLY_LAYER, ()))
    crowd_labels = {model.label for model in result.models if model.role == "crowd"}
    crowds = [event for event in result.events if event.label in crowd_labels]
    candidates = []
    for rally, following in zip_longest(rallies, rallies[1:]):
        first = bisect_left(crowds, rally.end, key=lambda crowd: crowd.end)
        stop = bisect_left(crowds, rally.end + _MAX_CROWD_DELAY_SECONDS, key=lambda crowd: crowd.start)
        response = crowds[first:stop]
        max_end = min(rally.end + _MAX_CROWD_SECONDS, following.start - RALLY_LEAD_SECONDS if following else math.inf)
        end = max(min(response[-1].end, max_end), rally.end) if response else rally.end
        # The layer of a third party's method may lack either value.
        stroke_count = rally.values.get("strokes", 1)
        score = stroke_count * (1 + _CROWD_RESPONSE_WEIGHT * rally.values.get("crowd_response", 0))
        candidates.append(Candidate(rally.start, end, rally.end, {rally.label: score}, (rally, *response)))
    return candidates


def sum_scores_by_label(scores: Iterable[tuple[str, float]]) -> dict[str, float]:
    totals: defaultdict[str, float] = defaultdict(float)
    for label, score in scores:
        totals[label] += score
    return totals


def _sample_confidence(event: Event, confidence: Curve | None, level: Curve) -> np.ndarray | float:
    """Return the confidence in the event's frames of `level`, or the event's own if there is no curve."""
    if confidence is None or not len(confidence.values):
        return event.confidence
    frames = get_event_slice(level, event)
    indices = np.rint(np.arange(frames.start, frames.stop) * level.step / confidence.step).astype(int)
    return confidence.values.take(indices, mode="clip")


def _create_candidate(events: list[Event], scores: dict[Event, float]) -> Candidate:
    start = events[0].start
    scores_by_label = sum_scores_by_label((event.label, scores[event]) for event in events)
    return Candidate(start, max(event.end for event in events), start, scores_by_label, tuple(events))

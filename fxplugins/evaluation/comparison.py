"""Every measure of an estimate against its reference, for each label."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from fxplugins.evaluation.alignment import Pair, align_labels
from fxplugins.evaluation.defaults import COLLAR, TOLERANCE
from fxplugins.evaluation.frame_metrics import compute_confusion, compute_frame_error_rate
from fxplugins.evaluation.metrics import Counts, build_measures, select_events
from fxplugins.evaluation.psds import SCENARIOS, compute_psds
from fxregistry.contract.results import Event
from fxregistry.errors import UsageError


@dataclass(frozen=True)
class LabelScores:
    """`counts` has the measures `time`, `window`, `event`, `onset` and `boundary`."""

    reference_events: int
    estimated_events: int
    counts: dict[str, Counts]

    def is_scored(self, measure: str) -> bool:
        """Return False if the reference has no positives, as when its events are shorter than the collars."""
        counts = self.counts[measure]
        return bool(counts.hits + counts.misses or (self.reference_events and not self.estimated_events))


@dataclass(frozen=True)
class Comparison:
    """`confusion` holds the seconds for each (reference label, estimated label), with None for no label.

    `psds` holds `psds1` and `psds2`, computed over `duration` seconds; None if the reference has no intervals.
    """

    recordings: int
    labels: dict[str, LabelScores]
    frame_error_rate: float
    confusion: dict[tuple[str | None, str | None], float]
    groups: dict[str, tuple[str, ...]]
    psds: dict[str, float | None]
    duration: float

    def mean(self, measure: str, metric: str = "f1") -> float | None:
        """Average `recall`, `precision` or `f1` over the reference's labels. An undetected label counts as 0."""
        values = [getattr(each.counts[measure], metric) for each in self.labels.values() if each.is_scored(measure)]
        return fmean(values) if values else None


def compare(
    pairs: Iterable[Pair],
    *,
    only: Iterable[str] | None = None,
    groups: Mapping[str, Sequence[str]] | None = None,
    collar: float = COLLAR,
    tolerance: float = TOLERANCE,
    duration: float | None = None,
) -> Comparison:
    """Pool the measures over (reference, estimate) pairs, one for each recording.

    `groups` maps a name to the labels that count as it; a reference that uses `reaction` gets that group by
    default. `only` selects labels, after grouping. `collar` and `tolerance` are in seconds. `duration` is the
    recordings' total seconds, for PSDS; by default each recording ends with its last event.
    """
    measures = build_measures(collar, tolerance)
    pairs = list(pairs)
    if duration is None:
        duration = sum(get_last_end(*pair) for pair in pairs)
    elif not 0 <= duration < math.inf:
        raise UsageError(f"duration must be a finite number of seconds >= 0, got {duration}")
    aligned = align_labels(pairs, only, groups)
    pairs_by_label = aligned.split_by_label()
    scores = {}
    for label, label_pairs in pairs_by_label.items():
        scores[label] = LabelScores(
            reference_events=sum(len(select_events(reference, label)) for reference, _ in label_pairs),
            estimated_events=sum(len(estimate) for _, estimate in label_pairs),
            counts={
                name: sum((count(*pair, label) for pair in label_pairs), Counts()) for name, count in measures.items()
            },
        )
    return Comparison(
        recordings=len(pairs),
        labels=scores,
        frame_error_rate=compute_frame_error_rate(aligned.pairs),
        confusion=compute_confusion(aligned.pairs),
        groups=aligned.groups,
        psds={name: compute_psds(pairs_by_label, duration, scenario) for name, scenario in SCENARIOS.items()},
        duration=duration,
    )


def get_last_end(*tracks: Iterable[Event]) -> float:
    return max((event.end for events in tracks for event in events), default=0.0)

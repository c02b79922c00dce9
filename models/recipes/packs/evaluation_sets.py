"""Both networks' logits on the evaluation recordings, on which variants of a pack are measured."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import fxplugins
from fxplugins import Event
from fxplugins.evaluation.metrics import Counts, count_by_time
from fxregistry.contract.arrays import Floats
from fxregistry.storage.arrays import read_arrays
from recipes.data.corpus import EFFECTS, RATE
from recipes.packs.class_fitting import Stages

SET_NAMES = ("wild", "wild_timed", "calls", "stage", "shows", "ambience", "quiet")
FIGURE_NAMES = (
    "`wild` F1",
    "`wild_timed` F1",
    "`calls` laughs",
    "`calls` false",
    "`stage` F1",
    "`shows` F1",
    "False alarms",
)


@dataclass(frozen=True)
class Recording:
    """A recording's reference events, and each stage's (frames, OUTPUTS) logits."""

    reference: list[Event]
    first_logits: Floats
    second_logits: Floats


type EvaluationSets = Mapping[str, Sequence[Recording]]


def read_evaluation_sets(data: Path, stages: Stages) -> EvaluationSets:
    networks = [
        (fxplugins.create_mel_cnn_front_end(stages.first_path), read_arrays(stages.first_path)),
        (fxplugins.create_speech_encoder_front_end(stages.second_path), read_arrays(stages.second_path)),
    ]
    registry = fxplugins.Registry()

    def read_recording(path: Path) -> Recording:
        samples = fxplugins.load_audio(path, RATE)
        logits = (
            fxplugins.features(samples, front_end) @ arrays["read_out_weight"].T + arrays["read_out_bias"]
            for front_end, arrays in networks
        )
        return Recording(fxplugins.read_labels(path.with_suffix(".txt"), registry), *logits)

    return {name: [read_recording(path) for path in sorted((data / name).glob("*.opus"))] for name in SET_NAMES}


def count_presence(trials: Iterable[tuple[str, set[str]]], label: str) -> Counts:
    """Count the outcomes for `label` of (expected label, detected labels) `trials`."""
    outcomes = [(expected == label, label in detected) for expected, detected in trials]
    return Counts(*map(outcomes.count, [(True, True), (False, True), (True, False)]))


def _iter_trials(pairs: Sequence[tuple[list[Event], list[Event]]]) -> Iterator[tuple[str, set[str]]]:
    """Yield the label of each reference interval, and the labels of the events that overlap it."""
    for reference, events in pairs:
        for trial in reference:
            yield trial.label, {e.label for e in events if e.start < trial.end and trial.start < e.end}


def measure_sets(sets: EvaluationSets, detect: Callable[[Recording], list[Event]]) -> list[str]:
    """Return the figures of FIGURE_NAMES. False alarms are the events in `ambience` and `quiet`."""
    pairs = {name: [(each.reference, detect(each)) for each in recordings] for name, recordings in sets.items()}
    pairs["stage"] = [
        (reference, [replace(e, label="reaction") for e in events]) for reference, events in pairs["stage"]
    ]

    def compute_f1(name: str, label: str) -> float:
        return sum((count_by_time(*pair, label) for pair in pairs[name]), Counts()).f1

    wild, calls = (count_presence(_iter_trials(pairs[name]), "laughter") for name in ("wild", "calls"))
    return [
        f"{wild.f1:.3f}",
        f"{compute_f1('wild_timed', 'laughter'):.3f}",
        str(calls.hits),
        str(calls.false_alarms),
        f"{compute_f1('stage', 'reaction'):.3f}",
        f"{np.mean([compute_f1('shows', label) for label in EFFECTS]):.3f}",
        str(sum(len(events) for name in ("ambience", "quiet") for _, events in pairs[name])),
    ]

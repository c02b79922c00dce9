"""What the HMMs of `highlights` contribute: variants fitted on held-out mixtures, measured on recordings."""

from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from itertools import pairwise
from pathlib import Path

import numpy as np
from hmmlearn.hmm import GaussianHMM

from fxplugins import Event, Hmm
from fxplugins.methods.highlights.calibration import ProjectedSegment, compute_frame_scores
from fxplugins.methods.highlights.scoring import ScoringModels
from fxplugins.methods.tracking import EventTracker, count_max_gap_frames, find_active_segments
from fxregistry.contract.arrays import Arrays, Ints
from recipes.packs.class_fitting import (
    HOP_SECONDS,
    ClassSpec,
    Stages,
    calibrate_class,
    create_segments,
    fit_hmms,
    project_logits,
)
from recipes.packs.evaluation_sets import FIGURE_NAMES, EvaluationSets, Recording, measure_sets, read_evaluation_sets
from recipes.packs.highlights import SPECS

_CONTEXT = ("speech", "noise", "crowd")
_BACKGROUND, _ONSET, _BODY, _DECAY = range(4)
_ONSET_FRAMES = 3
_DECAY_FRAMES = 4

type Detect = Callable[[Recording], list[Event]]


class Variant(StrEnum):
    MOVING_AVERAGE = "Moving average of the logit"
    ONE_DIMENSION = "HMMs on the logit, as bundled"
    FOUR_DIMENSIONS = "HMMs on four dimensions"
    STATE_PATH = "The same, with boundaries from the state path"


def _create_moving_average(window_frames: int) -> ScoringModels:
    """The log-likelihood ratio of two unit Gaussians at 0.5 and -0.5 is the logit, so the score is its mean."""
    hmm, background = (
        Hmm(np.ones(1), np.ones((1, 1)), np.ones((1, 1)), np.full((1, 1, 1), mean), np.ones((1, 1, 1)))
        for mean in (0.5, -0.5)
    )
    return ScoringModels(hmm, background, window_frames)


def _label_states(segment: ProjectedSegment) -> Ints:
    states = np.full(len(segment.values), _BACKGROUND)
    for start, stop in find_active_segments(segment.is_positive, count_max_gap_frames(HOP_SECONDS)):
        states[start:stop] = _BODY
        states[max(stop - _DECAY_FRAMES, start) : stop] = _DECAY
        states[start : min(start + _ONSET_FRAMES, stop)] = _ONSET
    return states


def _fit_phase_hmm(segments: list[ProjectedSegment]) -> GaussianHMM:
    """Estimate an HMM of background, onset, body and decay by counting on the labelled frames."""
    values = np.concatenate([segment.values for segment in segments])
    states = np.concatenate([_label_states(segment) for segment in segments])
    counts = np.zeros((_DECAY + 1, _DECAY + 1))
    for pair in pairwise(states):
        counts[pair] += 1
    model = GaussianHMM(len(counts), "full")
    model.startprob_ = counts.sum(axis=1) / counts.sum()
    model.transmat_ = counts / counts.sum(axis=1, keepdims=True)
    model.means_ = np.array([values[states == state].mean(axis=0) for state in range(len(counts))])
    model.covars_ = np.array([np.cov(values[states == state].T) for state in range(len(counts))])
    return model


def create_detector(spec: ClassSpec, held_out: Arrays, stages: Stages, variant: Variant) -> Detect:
    """Fit a variant of a class, and return a function that detects its events."""
    if variant in {Variant.FOUR_DIMENSIONS, Variant.STATE_PATH}:
        spec = replace(spec, context=_CONTEXT)
    segments = create_segments(spec, held_out, stages)
    models = (
        _create_moving_average(spec.window_frames) if variant == Variant.MOVING_AVERAGE else fit_hmms(spec, segments)
    )
    sound_class = calibrate_class(spec, "highlights", stages, segments, models)
    phases = _fit_phase_hmm(segments) if variant == Variant.STATE_PATH else None

    def detect(recording: Recording) -> list[Event]:
        values = project_logits(spec, recording.first_logits, recording.second_logits)
        presence = np.where(phases.predict(values) == _BACKGROUND, -1.0, 1.0) if phases else values[:, 0]
        tracker = EventTracker(sound_class, HOP_SECONDS, 0)
        tracker.push(presence, compute_frame_scores(models, values))
        return tracker.finish(len(values) * HOP_SECONDS)

    return detect


def measure_variant(sets: EvaluationSets, held_out: Arrays, stages: Stages, variant: Variant) -> list[str]:
    detectors = [create_detector(spec, held_out, stages, variant) for spec in SPECS]
    return measure_sets(sets, lambda recording: [event for detect in detectors for event in detect(recording)])


def print_ablation(held_out: Arrays, stages: Stages, data: Path) -> None:
    sets = read_evaluation_sets(data, stages)
    rows = [[variant, *measure_variant(sets, held_out, stages, variant)] for variant in Variant]
    for row in (["Score", *FIGURE_NAMES], ["---"] * len(rows[0]), *rows):
        print(f"| {' | '.join(row)} |")

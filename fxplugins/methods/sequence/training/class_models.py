"""Fitting one class's HMM (eq. 5) and duration model to its events."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from fxplugins.frontends.mfcc import HOP_SECONDS
from fxplugins.methods.sequence.features import FEATURE_COLUMNS, POWER_COLUMN, SILENCE_POWER
from fxplugins.methods.sequence.training.limits import estimate_limits
from fxplugins.methods.sequence.training.plan import Plan
from fxplugins.methods.sequence.training.tracks import Track, read_frames, subsample_mask
from fxregistry.contract.arrays import Floats, Ints
from fxregistry.contract.hmm import Hmm
from fxregistry.contract.sound_classes import Pack, SoundClass
lazy from fxplugins.training.baum_welch import fit_hmm

SPEECH_COMPONENTS = 16
_MAX_BOUNDARY_COMPONENTS = 3
_MAX_FRAMES_PER_STATE = 12000
_MIN_FRAMES_PER_STATE = 3
_MIN_FRAMES_PER_COMPONENT = 15
_ERGODIC_SEQUENCE_FRAMES = 200
_EM_ITERATIONS = 10
# No variance of a class is below this fraction of the class's overall variance.
_MIN_VARIANCE_FRACTION = 0.05
_DEFAULT_MIN_VARIANCE = 1e-3
_PSEUDO_COUNT = 0.1
_MIN_DURATION_SPREAD = 0.1


def _align_states(frame_count: int, state_count: int) -> Ints:
    """Give an event's first and last frames a state each, and divide the others evenly among the remaining states."""
    if state_count < 3:
        return (np.arange(frame_count) * state_count // frame_count).astype(np.int8)
    states = 1 + (np.arange(frame_count) - 1) * (state_count - 2) // max(frame_count - 2, 1)
    states[-1], states[0] = state_count - 1, 0
    return states.astype(np.int8)


def _drop_digital_silence(frames: Floats) -> Floats:
    """Return the features of the frames that are not digital silence, or of all frames if every one is."""
    is_above_floor = frames[:, POWER_COLUMN] > SILENCE_POWER
    return frames[is_above_floor if is_above_floor.any() else slice(None), FEATURE_COLUMNS].astype(np.float64)


def _fit_gmm(features: Floats, max_components: int, variance_floor: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the weights, means and variances of a diagonal GMM."""
    component_count = max(min(max_components, len(features) // _MIN_FRAMES_PER_COMPONENT), 1)
    if component_count == 1:
        return np.ones(1), features.mean(axis=0)[None], np.maximum(features.var(axis=0), variance_floor)[None]
    # In units of the floor, so that one scalar regularises every feature.
    scale = np.sqrt(variance_floor)
    mixture = GaussianMixture(
        component_count, covariance_type="diag", reg_covar=0.1, max_iter=_EM_ITERATIONS, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit(features / scale)
    return mixture.weights_, mixture.means_ * scale, np.maximum(mixture.covariances_, 1) * variance_floor


def _normalise_counts(counts: Ints) -> Floats:
    smoothed = counts + _PSEUDO_COUNT
    return np.asarray(smoothed / smoothed.sum(axis=-1, keepdims=True))


def _fit_aligned_hmm(
    events: Sequence[Track], state_count: int, component_count: int, min_variance: Floats
) -> tuple[Hmm, Floats]:
    """Fit an HMM whose states are fixed by `_align_states`. Return it with each state's exit weight."""
    alignments = [_align_states(len(event), state_count) for event in events]
    frame_states = np.concatenate(alignments)
    masks = [subsample_mask(frame_states == state, _MAX_FRAMES_PER_STATE) for state in range(state_count)]
    is_sampled = np.any(masks, axis=0)
    frames = read_frames(events, is_sampled)
    sampled_states = frame_states[is_sampled]
    all_features = _drop_digital_silence(frames)
    variance_floor = np.maximum(all_features.var(axis=0) * _MIN_VARIANCE_FRACTION, min_variance)
    mixtures = []
    for state in range(state_count):
        features = _drop_digital_silence(frames[sampled_states == state])
        is_boundary = state_count >= 3 and state in {0, state_count - 1}
        max_components = min(component_count, _MAX_BOUNDARY_COMPONENTS) if is_boundary else component_count
        features = features if len(features) >= _MIN_FRAMES_PER_STATE else all_features
        mixtures.append(_fit_gmm(features, max_components, variance_floor))
    # A state with fewer components is padded with components of weight 0.
    width = max(len(weights) for weights, _, _ in mixtures)
    weights = np.array([np.pad(weights, (0, width - len(weights))) for weights, _, _ in mixtures])
    means, variances = (
        np.array([np.resize(mixture[index], (width, len(variance_floor))) for mixture in mixtures]) for index in (1, 2)
    )
    transition_counts = np.zeros((state_count, state_count), int)
    for states in alignments:
        np.add.at(transition_counts, (states[:-1], states[1:]), 1)
    start_counts = np.bincount([states[0] for states in alignments], minlength=state_count)
    end_counts = np.bincount([states[-1] for states in alignments], minlength=state_count)
    exits = (end_counts + _PSEUDO_COUNT) / (transition_counts.sum(axis=1) + end_counts + 1)
    hmm = Hmm(_normalise_counts(start_counts), _normalise_counts(transition_counts), weights, means, variances)
    return hmm, exits / exits.max()


def _fit_ergodic_hmm(
    events: Sequence[Track], state_count: int, component_count: int, min_variance: Floats
) -> tuple[Hmm, Floats]:
    """Fit a fully connected HMM by Baum-Welch. An event may end in any state."""
    length = _ERGODIC_SEQUENCE_FRAMES
    excerpts = [event.get_slice(start, start + length) for event in events for start in range(0, len(event), length)]
    excerpts = excerpts[:: math.ceil(sum(map(len, excerpts)) / _MAX_FRAMES_PER_STATE)]
    sequences = [_drop_digital_silence(np.concatenate(list(excerpt.iter_blocks()))) for excerpt in excerpts]
    features = np.concatenate(sequences)
    variance_floor = np.maximum(features.var(axis=0) * _MIN_VARIANCE_FRACTION, min_variance)
    component_count = max(min(component_count, len(features) // (state_count * _MIN_FRAMES_PER_COMPONENT)), 1)
    scale = np.sqrt(variance_floor)
    scaled = [sequence / scale for sequence in sequences]
    hmm = fit_hmm(scaled, state_count, component_count, min_variance=1, max_iterations=_EM_ITERATIONS)
    return replace(hmm, means=hmm.means * scale, variances=hmm.variances * variance_floor), np.ones(state_count)


def _fit_durations(events: Sequence[Track]) -> dict[str, float]:
    log_durations = np.log([len(event) * HOP_SECONDS for event in events])
    # A prior of one event with unit variance widens the spread of a rare class.
    spread = math.sqrt((log_durations.var() * len(events) + 1) / (len(events) + 1))
    return {
        "median_duration": round(math.exp(log_durations.mean()), 3),
        "duration_spread": round(max(spread, _MIN_DURATION_SPREAD), 3),
    }


def fit_class(label: str, events: Sequence[Track], pack: Pack, plan: Plan) -> SoundClass:
    """Fit a class of `pack` to its events, with the HMM size and topology of `plan`."""
    min_variance = pack.arrays.get("least_variance", np.array(_DEFAULT_MIN_VARIANCE))
    fit_model = _fit_ergodic_hmm if plan.ergodic else _fit_aligned_hmm
    hmm, exits = fit_model(events, plan.states, plan.components, min_variance)
    return SoundClass(
        label,
        hmm,
        front_end=pack.front_end,
        pack=pack.name,
        limits=estimate_limits(events),
        settings=_fit_durations(events),
        arrays={"exits": exits},
    )

"""Baum-Welch training of fully connected HMMs with hmmlearn, and selection of their state count."""

import logging
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from hmmlearn.hmm import GMMHMM
from sklearn.cluster import kmeans_plusplus

from fxregistry.contract.arrays import Floats
from fxregistry.contract.hmm import Hmm

_MIN_PROBABILITY = 1e-4
_MIN_VARIANCE_FRACTION = 0.01
_TOLERANCE_PER_FRAME = 1e-3
# The initial odds of a self-transition against all other transitions together.
_INITIAL_SELF_TRANSITION_ODDS = 4
_ADAPTATION_ITERATIONS = 3
# The weight of the original parameters in adaptation, as a number of frames.
_ADAPTATION_PRIOR_FRAMES = 4000

# The variance floor lowers the likelihood slightly, which hmmlearn would log at each iteration.
logging.getLogger("hmmlearn").setLevel(logging.ERROR)


class _FlooredHmm(GMMHMM):  # type: ignore[misc]
    """Starts from `current` and clamps each M-step, so that unvisited states and constant frames stay finite."""

    current: Hmm
    variance_floor: Floats

    def _init(self, frames: Floats, lengths: object = None) -> None:
        self.n_features = frames.shape[1]
        self._set_parameters(self.current)
        self._init_covar_priors()
        self._fix_priors_shape()

    def _do_mstep(self, stats: dict[str, Any]) -> None:
        with np.errstate(all="ignore"):
            super()._do_mstep(stats)
        is_visited = (stats["post_mix_sum"] > 1)[..., None] & np.isfinite(self.means_ + self.covars_)
        means = np.where(is_visited, self.means_, self.current.means)
        variances = np.where(is_visited, np.maximum(self.covars_, self.variance_floor), self.current.variances)
        start, transitions, weights = map(_normalise_counts, (self.startprob_, self.transmat_, self.weights_))
        self._set_parameters(Hmm(start, transitions, weights, means, variances))

    def _set_parameters(self, hmm: Hmm) -> None:
        self.current = hmm
        arrays = (values.copy() for values in vars(hmm).values())
        self.startprob_, self.transmat_, self.weights_, self.means_, self.covars_ = arrays


def _normalise_counts(counts: Floats) -> Floats:
    floored = np.maximum(np.nan_to_num(counts), _MIN_PROBABILITY)
    return np.asarray(floored / floored.sum(axis=-1, keepdims=True))


def _initialise_hmm(frames: Floats, state_count: int, component_count: int, variance: Floats, seed: int) -> Hmm:
    """Choose means by k-means++. Means that are adjacent along the first principal axis share a state."""
    gaussian_count = state_count * component_count
    candidates = np.resize(frames, (max(len(frames), gaussian_count), frames.shape[1]))
    standardised = (candidates - candidates.mean(axis=0)) / np.sqrt(variance)
    indices = kmeans_plusplus(standardised, gaussian_count, random_state=seed)[1]
    principal_axis = np.linalg.eigh(standardised.T @ standardised)[1][:, -1]
    indices = indices[np.argsort(standardised[indices] @ principal_axis)]
    means = candidates[indices].reshape(state_count, component_count, -1)
    transitions = _normalise_counts(np.eye(state_count) * _INITIAL_SELF_TRANSITION_ODDS * state_count + 1)
    weights = np.full((state_count, component_count), 1 / component_count)
    start = np.full(state_count, 1 / state_count)
    return Hmm(start, transitions, weights, means, np.broadcast_to(variance, means.shape))


def _run_baum_welch(
    initial: Hmm, sequences: Sequence[Floats], variance_floor: Floats, max_iterations: int
) -> tuple[Hmm, float]:
    """Return the trained HMM and the log-likelihood at the last iteration."""
    frames = np.concatenate(sequences, dtype=np.float64)
    model = _FlooredHmm(
        *initial.weights.shape, covariance_type="diag", n_iter=max_iterations, tol=_TOLERANCE_PER_FRAME * len(frames)
    )
    model.current = initial
    model.variance_floor = variance_floor
    model.fit(frames, list(map(len, sequences)))
    return model.current, model.monitor_.history[-1]


def fit_hmm(
    sequences: Sequence[Floats],
    state_counts: int | Iterable[int],
    component_count: int,
    *,
    min_variance: float = 1e-6,
    max_iterations: int = 15,
    seed: int = 0,
) -> Hmm:
    """Run Baum-Welch on (frames, dimension) sequences. Of several `state_counts`, keep the one with the lowest BIC.

    No variance falls below `min_variance`, or below 1% of the data's variance.
    """
    frames = np.concatenate(sequences, dtype=np.float64)
    variance = np.maximum(frames.var(axis=0), min_variance)
    variance_floor = np.maximum(variance * _MIN_VARIANCE_FRACTION, min_variance)

    def fit_with_bic(state_count: int) -> tuple[float, Hmm]:
        initial = _initialise_hmm(frames, state_count, component_count, variance, seed)
        hmm, log_likelihood = _run_baum_welch(initial, sequences, variance_floor, max_iterations)
        parameter_count = state_count * (state_count + component_count * (2 * frames.shape[1] + 1)) - state_count - 1
        return parameter_count * math.log(len(frames)) - 2 * log_likelihood, hmm

    candidates = map(fit_with_bic, [state_counts] if isinstance(state_counts, int) else state_counts)
    return min(candidates, key=lambda candidate: candidate[0])[1]


def adapt_hmm(hmm: Hmm, sequences: Sequence[Floats], *, min_variance: float) -> Hmm:
    """Interpolate between `hmm` and its re-estimate on `sequences`, in proportion to their frame count."""
    variance_floor = np.maximum(hmm.variances.min(axis=(0, 1)), min_variance)
    estimate, _ = _run_baum_welch(hmm, sequences, variance_floor, _ADAPTATION_ITERATIONS)
    fraction = 1 - _ADAPTATION_PRIOR_FRAMES / (_ADAPTATION_PRIOR_FRAMES + sum(map(len, sequences)))
    parameters = zip(vars(hmm).values(), vars(estimate).values(), strict=True)
    return Hmm(*(old + fraction * (new - old) for old, new in parameters))

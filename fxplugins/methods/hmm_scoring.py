"""Log-likelihoods of sliding windows. Each frame's emissions are computed once, and all windows advance together."""

from collections.abc import Sequence

import numpy as np

from fxregistry.contract.arrays import Floats
from fxregistry.contract.hmm import Hmm

_MIN_PROBABILITY = 1e-300
# Arguments of exp() are clamped to these, because denormal results are slow and do not change a sum.
_MIN_FLOAT32_EXPONENT = -60
_MIN_FLOAT64_EXPONENT = -690
# Forward probabilities are rescaled before they can shrink by this many powers of ten.
_MAX_DECADES_UNSCALED = 200


class Emissions:
    """Computes an HMM's emission densities as matrix products."""

    def __init__(self, hmm: Hmm) -> None:
        # Expanding the square about the centre of the means preserves float32 precision.
        self._centre = hmm.means.mean(axis=(0, 1))
        means = hmm.means - self._centre
        precisions = 1 / hmm.variances
        self._shape = hmm.weights.shape
        self._linear = (means * precisions).reshape(-1, hmm.dimension)
        self._quadratic = -0.5 * precisions.reshape(-1, hmm.dimension)
        normalisers = (np.log(2 * np.pi * hmm.variances) + means**2 * precisions).sum(axis=2)
        self._constant = (np.log(np.maximum(hmm.weights, _MIN_PROBABILITY)) - 0.5 * normalisers).reshape(-1, 1)

    def __call__(self, features: Floats) -> Floats:
        """Map (frames, dimension) to (states, frames) log densities, in the precision of `features`."""
        dtype = features.dtype
        centred = (features - self._centre.astype(dtype)).T
        terms = self._linear.astype(dtype) @ centred
        terms += self._quadratic.astype(dtype) @ (centred * centred)
        terms += self._constant.astype(dtype)
        terms = terms.reshape(*self._shape, -1)
        if self._shape[1] == 1:
            return terms[:, 0]
        peak = terms.max(axis=1)
        terms -= peak[:, None]
        np.maximum(terms, _MIN_FLOAT32_EXPONENT, out=terms)
        log_densities: Floats = peak + np.log(np.exp(terms, out=terms).sum(axis=1))
        return log_densities


class WindowScorer:
    """Runs the forward algorithm of several HMMs over windows of `window_frames`, every `hop_frames`."""

    def __init__(self, hmms: Sequence[Hmm], window_frames: int, hop_frames: int) -> None:
        self._window_frames = window_frames
        self._hop_frames = hop_frames
        self._emissions = [Emissions(hmm) for hmm in hmms]
        state_count = max(hmm.states for hmm in hmms)
        self._start = np.zeros((len(hmms), state_count, 1))
        self._transposed_transitions = np.zeros((len(hmms), state_count, state_count))
        for index, hmm in enumerate(hmms):
            self._start[index, : hmm.states, 0] = hmm.start
            self._transposed_transitions[index, : hmm.states, : hmm.states] = hmm.transitions.T
        # One frame shrinks the total by the lowest transition probability at most.
        lowest = min(float(probabilities.min()) for hmm in hmms for probabilities in (hmm.transitions, hmm.start))
        decades_per_frame = max(-np.log10(max(lowest, _MIN_PROBABILITY)), 1)
        self._rescale_interval = max(int(_MAX_DECADES_UNSCALED / decades_per_frame), 1)

    def __call__(self, inputs: Sequence[Floats]) -> Floats:
        """Given each HMM's (frames, dimension) features, return (HMMs, windows) log-likelihoods per frame."""
        frame_count = len(inputs[0])
        window_count = max((frame_count - self._window_frames) // self._hop_frames + 1, 0)
        likelihoods = np.zeros((*self._start.shape[:2], frame_count))
        peaks = np.zeros((len(inputs), frame_count + 1))
        for index, (emissions, features) in enumerate(zip(self._emissions, inputs, strict=True)):
            log_densities = emissions(features)
            peaks[index, 1:] = peak = log_densities.max(axis=0)
            exponents = np.maximum(log_densities - peak, _MIN_FLOAT64_EXPONENT)
            np.exp(exponents, out=likelihoods[index, : len(log_densities)], dtype=np.float64)
        starts = np.arange(window_count) * self._hop_frames
        cumulative_peaks = peaks.cumsum(axis=1)
        scores: Floats = cumulative_peaks[:, starts + self._window_frames] - cumulative_peaks[:, starts]
        forward = self._start
        for offset in range(self._window_frames):
            predicted = self._transposed_transitions @ forward if offset else forward
            forward = predicted * likelihoods[..., offset :: self._hop_frames][..., :window_count]
            if (self._window_frames - 1 - offset) % self._rescale_interval == 0:
                total = np.maximum(forward.sum(axis=1), _MIN_PROBABILITY)
                scores += np.log(total)
                forward /= total[:, None]
        return scores / self._window_frames

"""The Bayes decision on a window's score (first paper, eq. 8 and 9), and the attention model (eq. 13 and 14)."""

import math

lazy import numpy as np

from fxregistry.contract.arrays import Floats
from fxregistry.contract.distributions import ScoreDistribution
from fxregistry.contract.results import Event
from fxregistry.contract.sound_classes import Limits, SoundClass
from fxregistry.errors import PluginError

# The likelihood ratio is tabulated from this many standard deviations below the outside-class mean
# to this many above the within-class mean.
_LOWER_DEVIATIONS = 8
_UPPER_DEVIATIONS = 4
_LOWER_TABLE_SIZE = 256
_UPPER_TABLE_SIZE = 2048


def get_distributions(sound_class: SoundClass) -> tuple[ScoreDistribution, ScoreDistribution]:
    """Return the within- and outside-class distributions, or raise PluginError."""
    if sound_class.within is None or sound_class.outside is None:
        raise PluginError(f"a class of {sound_class.pack} needs both score distributions, `within` and `outside`")
    return sound_class.within, sound_class.outside


def check_decidable(sound_class: SoundClass) -> None:
    """Raise PluginError unless the Bayes rule can decide `sound_class`."""
    within, outside = get_distributions(sound_class)
    if within.mean <= outside.mean:
        raise PluginError(
            "the mean score `within` the class must be above the mean `outside` it, "
            f"got {within.mean:g} and {outside.mean:g}"
        )
    limits = sound_class.limits
    if limits != Limits(limits.min_duration, limits.max_duration):
        raise PluginError(
            f"only sequence packs measure pitch; remove the pitch and voicing limits for {sound_class.pack}"
        )


class LikelihoodRatio:
    """The logarithm of the left side of eq. 8, made monotonic in the score.

    The tails of two fitted densities can cross again far from the data, where the plain ratio would accept the
    lowest scores or reject the highest.
    """

    def __init__(self, sound_class: SoundClass) -> None:
        within, outside = get_distributions(sound_class)
        lower = np.linspace(outside.mean - _LOWER_DEVIATIONS * outside.deviation, outside.mean, _LOWER_TABLE_SIZE)
        upper = np.linspace(outside.mean, within.mean + _UPPER_DEVIATIONS * within.deviation, _UPPER_TABLE_SIZE)[1:]
        self._scores = np.concatenate([lower, upper])
        log_ratios = within.log_density(self._scores) - outside.log_density(self._scores)
        lower_ratios = np.minimum.accumulate(log_ratios[: len(lower)][::-1])[::-1]
        self._log_ratios = np.maximum.accumulate(np.concatenate([lower_ratios, log_ratios[len(lower) :]]))
        self._log_prior_odds = math.log(sound_class.prior / (1 - sound_class.prior))

    def __call__(self, scores: Floats) -> Floats:
        return np.asarray(np.interp(scores, self._scores, self._log_ratios))

    def compute_posterior(self, scores: Floats) -> Floats:
        """Return the probability of the class at each score."""
        return 0.5 + 0.5 * np.tanh((self(scores) + self._log_prior_odds) / 2)

    def find_min_score(self, threshold: float) -> float:
        """Return the lowest score whose log ratio reaches `threshold`, or infinity if there is none."""
        return float(np.interp(threshold, self._log_ratios, self._scores, -math.inf, math.inf))


def compute_attention(energy: Floats, confidence: Floats) -> Floats:
    """Multiply each frame's `confidence` by its energy relative to the recording's maximum."""
    return np.asarray(energy / energy.max(initial=1e-30) * confidence, np.float32)


def clamp_event_end(event: Event, limits: Limits, duration: float = math.inf) -> Event:
    """Limit `event` to `limits.max_duration` and to the recording's `duration`, and round its values."""
    end = min(event.end, event.start + limits.max_duration, duration)
    return Event(round(event.start, 3), round(end, 3), event.label, round(event.confidence, 4))

"""The first paper's decision on each window (section 3.2)."""

from collections.abc import Sequence

import msgspec
lazy import numpy as np
lazy from numpy.lib.stride_tricks import sliding_window_view

from fxplugins.frontends.classic import GRID
from fxplugins.methods.bayes import LikelihoodRatio, get_distributions
from fxregistry.contract.arrays import Bools, Floats, Ints
from fxregistry.contract.sound_classes import SoundClass

WINDOW_FRAMES = 80
WINDOW_HOP_FRAMES = 40
WINDOW_HOP_SECONDS = WINDOW_HOP_FRAMES * GRID.hop / GRID.rate
NO_CLASS = -1


class SilenceThresholds(msgspec.Struct, forbid_unknown_fields=True):
    """The two thresholds of eq. 6, which are the settings of a `classic` pack."""

    silence_energy: float = 0.0
    silence_crossings: float = 0.0

    def is_silent(self, energy: Floats, zero_crossing_rate: Floats) -> Bools:
        return (energy <= 0) | ((energy < self.silence_energy) & (zero_crossing_rate < self.silence_crossings))


def average_windows(values: Floats) -> Floats:
    """Return the mean of one value per frame over each complete window."""
    if len(values) < WINDOW_FRAMES:
        return values[:0]
    means: Floats = sliding_window_view(values, WINDOW_FRAMES)[::WINDOW_HOP_FRAMES].mean(axis=1)
    return means


def classify_windows(classes: Sequence[SoundClass], scores: Floats, is_silent: Bools) -> Ints:
    """Return each window's class index or NO_CLASS, from (classes, windows) `scores`.

    Of the classes that accept a window (eq. 8), the one with the highest within-class density wins (eq. 12).
    """
    log_densities = np.full(scores.shape, -np.inf)
    for row, sound_class, class_scores in zip(log_densities, classes, scores, strict=True):
        is_accepted = (LikelihoodRatio(sound_class)(class_scores) >= sound_class.threshold) & ~is_silent
        row[is_accepted] = get_distributions(sound_class)[0].log_density(class_scores[is_accepted])
    return np.where(np.isfinite(log_densities).any(axis=0), log_densities.argmax(axis=0), NO_CLASS)


def smooth_decisions(decisions: Ints) -> Ints:
    """Replace each A-B-A with A-A-A, from left to right."""
    smoothed = decisions.tolist()
    for index in range(1, len(smoothed) - 1):
        if smoothed[index - 1] == smoothed[index + 1]:
            smoothed[index] = smoothed[index - 1]
    return np.array(smoothed, int)

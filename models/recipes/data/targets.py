"""The training targets of a mixture, from the level of each of its layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from fxregistry.contract.arrays import Bools, Floats, Ints
from recipes.data.bank import Sound
from recipes.data.categories import EVERYDAY_SOUNDS
from recipes.data.corpus import EFFECTS

OUTPUTS = (*EFFECTS, "speech", "music", "noise", "crowd", *EVERYDAY_SOUNDS)
_COLUMNS = {name: column for column, name in enumerate(OUTPUTS)}
_EFFECT_COLUMNS = slice(len(EFFECTS))
_SMOOTHING_ROWS = 25
# Relative to the mixture, a sound is positive above the first level and negative below the second. Within
# _PEAK_RANGE of its own peak, it counts under louder sounds than in its tail.
_PEAK_LEVELS = (10**-1.8, 10**-2.3)
_TAIL_LEVELS = (10**-1.0, 10**-1.4)
_PEAK_RANGE = 10**-0.8
# Applause and cheers have few recordings, and are missed most often.
_POSITIVE_WEIGHTS = np.array([1.6 if name in {"applause", "cheer"} else 1 for name in OUTPUTS], np.float32)
MASKED_AUDIENCE_WEIGHT = 4
# The weight of a negative for outputs that a sound of each label or category may contain unlabelled.
_NEGATIVE_WEIGHTS: dict[str, dict[str, float]] = {
    "laughter": {"speech": 0.3, "breath": 0.05, "scream": 0.5},
    "applause": {"cheer": 0.15, "whistle": 0.1, "scream": 0.3, "speech": 0.3},
    "cheer": {"applause": 0.3, "whistle": 0, "scream": 0.05, "speech": 0.2},
    "crowd": {"laughter": 0.4, "applause": 0.4, "cheer": 0.4, "speech": 0},
    "speech": {"breath": 0.1},
    "music": {"speech": 0.3},
    "scream": {"laughter": 0.5},
    "restaurant": {"speech": 0, "music": 0},
    **{name: {"breath": 0.1} for name in ("cough", "sneeze", "snoring", "yawn", "crying", "baby_cry")},
}
# Most cheers contain clapping.
_APPLAUSE_TARGET_IN_CHEER = 0.65
_FOREGROUND_FRACTION = 0.45


@dataclass(frozen=True)
class Layer:
    """One sound in a mixture. `level` is its masking power in each of its `rows`."""

    sound_index: int
    sound: Sound
    rows: slice
    powers: Floats
    level: Floats
    is_active: Bools
    is_audible: Bools
    soft_targets: Floats | None


class Targets(NamedTuple):
    """(rows, OUTPUTS) probabilities and loss weights, and the bank index of each row's dominant sound, or -1."""

    probabilities: Floats
    weights: Floats
    foreground: Ints


def compute_targets(level: Floats, layers: Sequence[Layer], silent_row_count: int) -> Targets:
    """Label a mixture of `layers` whose total is `level`, and whose first `silent_row_count` rows will be zeroed."""
    probabilities = np.zeros((len(level), len(OUTPUTS)), np.float32)
    negative_weights = np.ones_like(probabilities)
    positive_weights = np.tile(_POSITIVE_WEIGHTS, (len(level), 1))
    foreground = np.full(len(level), -1, np.int32)
    smoothed_level = np.maximum(uniform_filter1d(level, _SMOOTHING_ROWS), 1e-12)
    for layer in layers:
        sound = layer.sound
        if sound.family == "floor":
            continue
        own_level = uniform_filter1d(layer.level, _SMOOTHING_ROWS)
        fraction = own_level / smoothed_level[layer.rows]
        is_peak = own_level > own_level.max() * _PEAK_RANGE
        is_positive = layer.is_active & (fraction > np.where(is_peak, _PEAK_LEVELS[0], _TAIL_LEVELS[0]))
        is_detectable = layer.is_audible & (fraction > np.where(is_peak, _PEAK_LEVELS[1], _TAIL_LEVELS[1]))
        own_probabilities, own_weights = probabilities[layer.rows], negative_weights[layer.rows]
        if layer.soft_targets is not None:
            np.maximum(
                own_probabilities, layer.soft_targets * (fraction > _TAIL_LEVELS[1])[:, None], out=own_probabilities
            )
            continue
        if sound.family in {"solo laughter", "everyday"}:
            # One voice is masked sooner than an audience.
            is_positive &= fraction > _TAIL_LEVELS[0]
        foreground[layer.rows][layer.is_active & (fraction > _FOREGROUND_FRACTION)] = layer.sound_index
        for label in sound.labels:
            own_weights[is_detectable, _COLUMNS[label]] = 0
            own_probabilities[is_positive, _COLUMNS[label]] = 1
        for name in {*sound.labels, sound.category}:
            for label, weight in _NEGATIVE_WEIGHTS.get(name, {}).items():
                own_weights[is_detectable, _COLUMNS[label]] *= weight
        if sound.family in EFFECTS:
            # In real programmes, a crowd behind a voice is more often a reaction than a noise.
            is_masked = layer.is_active & is_detectable & (fraction < 0.4)
            positive_weights[layer.rows][is_masked, _EFFECT_COLUMNS] = MASKED_AUDIENCE_WEIGHT
            own_weights[is_masked, _EFFECT_COLUMNS] *= 0.6
        if sound.family == "cheer":
            applause = own_probabilities[:, _COLUMNS["applause"]]
            np.maximum(applause, _APPLAUSE_TARGET_IN_CHEER * is_positive, out=applause)
    probabilities[:silent_row_count] = 0
    foreground[:silent_row_count] = -1
    return Targets(probabilities, np.where(probabilities == 1, positive_weights, negative_weights), foreground)

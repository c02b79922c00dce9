"""Finding a pause to cut in, from the level and the confidence of speech and of reactions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fxregistry.contract.arrays import Floats
from fxregistry.contract.results import Curve

# Longer than the closure of a stop consonant, and shorter than a breath.
_PAUSE_SECONDS = 0.4
# A farther pause must be this many decibels quieter for each further second.
_DISTANCE_COST_DECIBELS = 0.75
# Certain speech costs as much as this many decibels of level.
_SPEECH_COST_DECIBELS = 30.0
# Speakers wait for a reaction between sentences, so a confidence of 1 adds this many decibels.
_REACTION_BONUS_DECIBELS = 30.0
_POWER_FLOOR = 1e-9
_FRAME_TOLERANCE = 1e-6


@dataclass(frozen=True)
class PauseFinder:
    """`level` is the recording's mean square. `speech` and `reactions` are confidence curves."""

    level: Curve
    speech: Curve | None = None
    reactions: Sequence[Curve] = ()

    def find_pause(self, time: float, search_seconds: float) -> float:
        """Return the best cut time within `search_seconds` after `time`, or before it if that is negative."""
        frame_count = len(self.level.values)
        low, high = sorted(min(max(edge / self.level.step, -1), frame_count) for edge in (time, time + search_seconds))
        first = max(math.ceil(low - _FRAME_TOLERANCE), 0)
        times = np.arange(first, min(math.floor(high + _FRAME_TOLERANCE) + 1, frame_count)) * self.level.step
        if not len(times):
            return time
        costs = 10 * np.log10(_average_around(self.level, times) + _POWER_FLOOR)
        costs += _DISTANCE_COST_DECIBELS * abs(times - time)
        if self.speech is not None and len(self.speech.values):
            costs += _SPEECH_COST_DECIBELS * _average_around(self.speech, times)
        if confidences := [_average_around(curve, times) for curve in self.reactions if len(curve.values)]:
            costs -= _REACTION_BONUS_DECIBELS * np.max(confidences, axis=0)
        return float(times[np.argmin(costs)])


def _average_around(curve: Curve, times: np.ndarray) -> Floats:
    half_width = round(_PAUSE_SECONDS / curve.step) // 2
    indices = np.rint(times / curve.step).astype(int)[:, None] + np.arange(-half_width, half_width + 1)
    return np.asarray(curve.values.take(indices, mode="clip").mean(axis=1), np.float32)

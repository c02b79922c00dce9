"""The duration model inside the search: the probability that an event ends after each frame."""

import math
from statistics import NormalDist

import numpy as np

from fxplugins.frontends.mfcc import HOP_SECONDS
from fxplugins.methods.sequence.settings import ClassSettings, parse_settings
from fxregistry.contract.arrays import Floats
from fxregistry.contract.sound_classes import SoundClass

# The search distinguishes durations up to this many frames. Beyond it, the end probability is constant.
MAX_TRACKED_FRAMES = 40
# A class whose median is longer is tracked only far enough to rule out very short events.
_LONG_EVENT_TRACKED_FRAMES = 10
# With an impossible duration, the beam could contain no path.
_MIN_PROBABILITY = 1e-4
_TAIL_PROBABILITY = 1e-3
_DEFAULT_MEDIAN_SECONDS = 0.3


def compute_end_probabilities(sound_class: SoundClass) -> Floats:
    """Return the probability that an event ends after 1, 2, ... frames, given that it has lasted that long."""
    settings = parse_settings(sound_class.settings, ClassSettings)
    limits = sound_class.limits
    default_median = min(max(_DEFAULT_MEDIAN_SECONDS, limits.min_duration), limits.max_duration + HOP_SECONDS)
    median = settings.median_duration or default_median
    log_duration = NormalDist(math.log(median / HOP_SECONDS), settings.duration_spread)
    is_long = median > MAX_TRACKED_FRAMES * HOP_SECONDS
    frame_counts = np.arange(1, (_LONG_EVENT_TRACKED_FRAMES if is_long else MAX_TRACKED_FRAMES) + 1)
    survival = np.array([1, *(1 - log_duration.cdf(math.log(count + 0.5)) for count in frame_counts)]) + 1e-12
    hazards = 1 - survival[1:] / survival[:-1]
    # The log-normal's far tail is replaced by a constant rate.
    hazards[survival[1:] < _TAIL_PROBABILITY] = hazards[survival[:-1] >= _TAIL_PROBABILITY][-1]
    hazards[frame_counts * HOP_SECONDS < limits.min_duration - 1e-9] = 0
    hazards[frame_counts * HOP_SECONDS >= limits.max_duration] = 1
    if is_long:
        hazards[-1] = HOP_SECONDS / median
    return np.asarray(np.clip(hazards, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY))

"""Duration, pitch and voicing limits, with next-best relabelling at traceback (section 3)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fxplugins.frontends.mfcc import HOP_SECONDS
from fxplugins.methods.sequence.decoding.segments import Segments
from fxplugins.methods.sequence.settings import ClassSettings, PackSettings, parse_settings
from fxregistry.contract.arrays import Bools, Floats, Ints
from fxregistry.contract.sound_classes import Limits, SoundClass

# An event with fewer voiced frames has no median pitch.
_MIN_VOICED_FRAMES = 5
_TOLERANCE_SECONDS = 1e-9


@dataclass(frozen=True, eq=False)
class EventStatistics:
    """What the limits test in each decoded event.

    `acoustic_scores` are (events, classes) sums of emissions. `total_scores` add the event bigram with both
    neighbours. `median_pitches` are in hertz, or NaN.
    """

    segments: Segments
    acoustic_scores: Floats
    total_scores: Floats
    voiced_fractions: Floats
    median_pitches: Floats


def measure_voicing(segments: Segments, pitch: Floats) -> tuple[Floats, Floats]:
    """Return each event's fraction of voiced frames, and their median pitch or NaN."""
    voiced_frames = np.flatnonzero(pitch)
    offsets = np.searchsorted(voiced_frames, segments.boundaries)
    counts = np.diff(offsets)
    voiced_pitch = pitch[voiced_frames]
    order = np.lexsort((voiced_pitch, np.repeat(np.arange(len(counts)), counts)))
    medians = np.append(voiced_pitch[order], np.nan)[offsets[:-1] + counts // 2]
    return counts / segments.frame_counts, np.where(counts >= _MIN_VOICED_FRAMES, medians, np.nan)


def measure_events(segments: Segments, acoustic_scores: Floats, pitch: Floats, log_bigram: Floats) -> EventStatistics:
    change_scores = log_bigram * (1 - np.eye(len(log_bigram)))
    total_scores = acoustic_scores.copy()
    total_scores[1:] += change_scores[segments.classes[:-1]]
    total_scores[:-1] += change_scores.T[segments.classes[1:]]
    return EventStatistics(segments, acoustic_scores, total_scores, *measure_voicing(segments, pitch))


def _match_duration_limits(segments: Segments, class_index: int, limits: Limits) -> Bools:
    seconds = segments.frame_counts * HOP_SECONDS
    is_too_short = seconds < limits.min_duration - _TOLERANCE_SECONDS
    # The recording may start or end in the middle of an event.
    is_too_short[[0, -1]] = False
    # A short event may merge with a neighbour of this class.
    inner = np.arange(1, len(seconds) - 1)
    for neighbours in (inner - 1, inner + 1):
        is_merged_long_enough = seconds[inner] + seconds[neighbours] >= limits.min_duration
        is_too_short[inner] &= ~(is_merged_long_enough & (segments.classes[neighbours] == class_index))
    return ~is_too_short & (seconds <= limits.max_duration + _TOLERANCE_SECONDS)


def _match_pitch_limits(events: EventStatistics, limits: Limits) -> Bools:
    is_off_pitch = (events.median_pitches < limits.min_pitch) | (events.median_pitches > limits.max_pitch)
    return (
        ~is_off_pitch & (events.voiced_fractions >= limits.min_voiced) & (events.voiced_fractions <= limits.max_voiced)
    )


def _find_suppressed_events(events: EventStatistics, class_index: int, min_interval: float) -> Ints:
    """Return the class's events that start within `min_interval` seconds of one with a higher score margin."""
    indices = np.flatnonzero(events.segments.classes == class_index)
    onsets = events.segments.boundaries[indices] * HOP_SECONDS
    scores = events.acoustic_scores[indices]
    margins = scores[:, class_index] - np.delete(scores, class_index, axis=1).max(axis=1, initial=-1e30)
    is_suppressed = np.zeros(len(indices), bool)
    for lag in range(1, len(indices)):
        is_close = onsets[lag:] - onsets[:-lag] < min_interval
        if not is_close.any():
            break
        is_suppressed[lag:] |= is_close & (margins[lag:] <= margins[:-lag])
        is_suppressed[:-lag] |= is_close & (margins[lag:] > margins[:-lag])
    return indices[is_suppressed]


def find_permitted_events(
    events: EventStatistics, class_index: int, sound_class: SoundClass, settings: PackSettings
) -> Bools:
    """Return whether each event satisfies the enabled limits of `sound_class`."""
    is_permitted = np.ones(len(events.segments.classes), bool)
    if settings.is_enabled("duration_limits"):
        is_permitted &= _match_duration_limits(events.segments, class_index, sound_class.limits)
        if min_interval := parse_settings(sound_class.settings, ClassSettings).min_interval:
            is_permitted[_find_suppressed_events(events, class_index, min_interval)] = False
    if settings.is_enabled("pitch_limits"):
        is_permitted &= _match_pitch_limits(events, sound_class.limits)
    return is_permitted


def relabel_events(events: EventStatistics, is_permitted: Bools) -> Ints:
    """Return each event's class: its own if (events, classes) `is_permitted` allows, or else the best allowed one."""
    classes = events.segments.classes.copy()
    violations = np.flatnonzero(~is_permitted[np.arange(len(classes)), classes])
    violations = violations[is_permitted[violations].any(axis=1)]
    classes[violations] = np.where(is_permitted[violations], events.total_scores[violations], -np.inf).argmax(axis=1)
    return classes


def apply_limits(events: EventStatistics, classes: Sequence[SoundClass], settings: PackSettings) -> Ints:
    """Return each event's class index after relabelling those that violate their limits."""
    columns = [find_permitted_events(events, index, each, settings) for index, each in enumerate(classes)]
    return relabel_events(events, np.column_stack(columns))

"""Loudness relative to the local recording level, so that a change of gain does not change a reaction's score."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fxplugins.methods.sequence.rallies import LOUDNESS_EXPONENT
from fxregistry.contract.arrays import Floats, Ints
from fxregistry.contract.results import Curve, Event

_BLOCK_SECONDS = 1.0
_SILENCE_DECIBELS = -90.0
_LEVEL_STATES_DECIBELS = np.arange(_SILENCE_DECIBELS, 12.0, 2.0)
# A new recording level must save this many decibels of deviation, summed over blocks.
_LEVEL_CHANGE_PENALTY = 100.0
_MAX_DEVIATION_DECIBELS = 20.0
# A reaction in which the level changes belongs to the earlier part, unless the later one fits it better by this much.
_EARLIER_PART_BIAS_DECIBELS = 6.0
# Above the programme's peaks, louder no longer scores higher. This bounds reactions amid room tone.
_MAX_RELATIVE_DECIBELS = 10.0


def compute_relative_loudness(level: Curve, events: Sequence[Event]) -> list[Floats]:
    """Return each event's loudness in each frame of `level`. It is 1 at the peak level of the surrounding programme."""
    decibels = 10 * np.log10(np.maximum(np.nan_to_num(level.values), 1e-12))
    slices = [get_event_slice(level, event) for event in events]
    event_decibels = [decibels[frames] for frames in slices]
    references = _estimate_references(decibels, slices, round(_BLOCK_SECONDS / level.step) or 1)
    return [
        10 ** (LOUDNESS_EXPONENT / 10 * np.minimum(values - reference, _MAX_RELATIVE_DECIBELS))
        for values, reference in zip(event_decibels, references, strict=True)
    ]


def get_event_slice(curve: Curve, event: Event) -> slice:
    """Return the curve's frames within `event`: at least one, unless the curve is empty."""
    first = max(min(round(event.start / curve.step), len(curve.values) - 1), 0)
    return slice(first, min(max(round(event.end / curve.step), first + 1), len(curve.values)))


def _estimate_references(decibels: Floats, slices: Sequence[slice], block_frames: int) -> list[float]:
    """Return the programme's level around each slice. The slices themselves are not part of the programme."""
    event_peaks = np.array([decibels[frames].max(initial=_SILENCE_DECIBELS) for frames in slices])
    programme = np.pad(decibels, (0, -len(decibels) % block_frames), constant_values=_SILENCE_DECIBELS)
    for frames in slices:
        programme[frames] = _SILENCE_DECIBELS
    peaks = programme.reshape(-1, block_frames).max(axis=1)
    blocks = np.flatnonzero(peaks > _SILENCE_DECIBELS)
    if not len(blocks) or not slices:
        return [float(event_peaks.max(initial=_SILENCE_DECIBELS))] * len(slices)

    levels = _fit_piecewise_constant(peaks[blocks])
    # The blocks at an event's edges may hold its own onset or decay, so the neighbours beyond them are used.
    before = levels[(np.searchsorted(blocks, [frames.start // block_frames for frames in slices]) - 1).clip(0)]
    following = np.searchsorted(blocks, [frames.stop // block_frames for frames in slices], side="right")
    after = levels[following.clip(max=len(blocks) - 1)]
    expected = event_peaks - np.median(event_peaks - before)
    is_later_part = abs(after - expected) + _EARLIER_PART_BIAS_DECIBELS < abs(before - expected)
    return list(map(float, np.where(is_later_part, after, before)))


def _fit_piecewise_constant(values: Floats) -> Floats:
    """Replace each value with the median of its segment."""
    boundaries = [0, *_find_level_changes(values), len(values)]
    medians = [np.median(values[first:stop]) for first, stop in pairwise(boundaries)]
    return np.repeat(np.array(medians, np.float32), np.diff(boundaries))


def _find_level_changes(values: Floats) -> list[int]:
    """Return the indices at which the level changes, by a Viterbi search with one penalty for every change."""
    costs = np.zeros(len(_LEVEL_STATES_DECIBELS))
    segment_starts: Ints = np.zeros(len(costs), np.int64)
    best_starts = []
    for index, value in enumerate(values.tolist()):
        change_cost = costs.min() + _LEVEL_CHANGE_PENALTY
        segment_starts[costs > change_cost] = index
        costs = np.minimum(costs, change_cost) + np.minimum(
            abs(_LEVEL_STATES_DECIBELS - value), _MAX_DEVIATION_DECIBELS
        )
        best_starts.append(int(segment_starts[costs.argmin()]))
    changes = [best_starts[-1]]
    while changes[-1]:
        changes.append(best_starts[changes[-1] - 1])
    return changes[-2::-1]

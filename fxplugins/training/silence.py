"""Separating a clip's sound from the silence around it."""

import math

import librosa
import numpy as np

from fxregistry.contract.arrays import Bools, Floats, Ints

_HOP_SECONDS = 0.01
# A frame's level is the RMS over this duration.
LEVEL_SECONDS = 0.1


def find_active_intervals(samples: Floats, sample_rate: int, top_db: float, *, frame_seconds: float = 0.02) -> Ints:
    """Return the half-open (start, stop) sample indices at which the level is within `top_db` of its maximum.

    The level is the RMS over `frame_seconds`. Digital silence has no active interval.
    """
    peak = np.abs(samples).max(initial=0)
    if not peak:
        return np.empty((0, 2), int)
    # librosa floors the RMS at an absolute level, so a very quiet clip is scaled first.
    return librosa.effects.split(
        samples / peak,
        top_db=top_db,
        frame_length=round(frame_seconds * sample_rate),
        hop_length=max(round(_HOP_SECONDS * sample_rate), 1),
    )


def trim_silence(samples: Floats, sample_rate: int, top_db: float, *, frame_seconds: float = 0.02) -> Floats:
    """Remove the start and the end of `samples` while they are more than `top_db` below the maximum level."""
    intervals = find_active_intervals(samples, sample_rate, top_db, frame_seconds=frame_seconds)
    return samples[intervals[0, 0] : intervals[-1, 1]] if len(intervals) else samples[:0]


def mark_active_frames(samples: Floats, sample_rate: int, hop_seconds: float, top_db: float) -> Bools:
    """Return whether the level is within `top_db` of its maximum in each frame. Frame i is centred on i hops."""
    hop = hop_seconds * sample_rate
    is_active = np.zeros(math.ceil(len(samples) / hop), bool)
    for start, stop in find_active_intervals(samples, sample_rate, top_db, frame_seconds=LEVEL_SECONDS):
        first_frame = min(round(start / hop), len(is_active) - 1)
        is_active[first_frame : max(math.ceil(stop / hop), first_frame + 1)] = True
    return is_active

"""Mel spectrograms relative to the recent level, which make the learned front ends independent of gain."""

from functools import cache

import numpy as np

from fxplugins.frontends.spectra import compute_band_powers, frame_samples
from fxregistry.contract.arrays import Floats

RATE = 16000
FRAME = 512
HOP = 320
BANDS = 64
LEVEL_FRAMES = 160
# About the quantisation noise of 16-bit audio: any lower level counts as silence.
_MIN_LEVEL = 1e-7
_MIN_RELATIVE_POWER = 1e-5


def compute_mel_powers(samples: Floats, filters: Floats) -> Floats:
    """Return (frames, BANDS) powers of the whole frames in `samples`."""
    return compute_band_powers(frame_samples(samples, FRAME, HOP), FRAME, filters)


@cache
def _get_level_window(history_frames: int) -> Floats:
    """Return the falling half of a Hann window, with a sum of 1."""
    window = np.hanning(2 * history_frames + 3)[history_frames + 1 : -1].astype(np.float32)
    window /= window.sum()
    return window


def compute_relative_log(powers: Floats, history_frames: int = LEVEL_FRAMES) -> Floats:
    """Divide (frames, bands) powers by the level of the preceding `history_frames`, and take scaled logarithms.

    The first `history_frames` frames only set the level, and are not returned.
    """
    level = np.convolve(powers.mean(axis=1), _get_level_window(history_frames), "valid") + _MIN_LEVEL
    relative: Floats = powers[history_frames:] / level[:, None]
    relative += _MIN_RELATIVE_POWER
    np.log(relative, out=relative)
    relative *= 0.25
    relative += 1
    return relative

"""Framing, power spectra and mel filters, shared by the front ends."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fxregistry.contract.arrays import Floats

# Frames whose spectra fit the processor's cache.
_BLOCK_FRAMES = 256


def frame_samples(samples: Floats, length: int, hop: int) -> Floats:
    """View `samples` as (frames, length), without copying."""
    return sliding_window_view(samples, length)[::hop]


@cache
def _get_hann_window(length: int, fft_size: int) -> Floats:
    # Scaled to undo the norm="forward" of `compute_band_powers`.
    return (np.hanning(length + 1)[:-1] * fft_size).astype(np.float32)


def compute_band_powers(frames: Floats, fft_size: int, filters: Floats) -> Floats:
    """Weight each Hann-windowed frame's `fft_size`-point power spectrum by `filters` (bins, bands)."""
    window = _get_hann_window(frames.shape[1], fft_size)
    powers = np.empty((len(frames), filters.shape[1]), np.float32)
    for start in range(0, len(frames), _BLOCK_FRAMES):
        rows = slice(start, start + _BLOCK_FRAMES)
        # Only a scaled transform stays in float32, where it is eight times faster.
        components = np.fft.rfft(frames[rows] * window, fft_size, norm="forward").view(np.float32)
        components *= components
        np.matmul(components[:, ::2] + components[:, 1::2], filters, out=powers[rows])
    return powers

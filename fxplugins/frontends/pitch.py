"""The pitch of every frame, from the autocorrelation divided by that of the analysis window."""

from functools import cache

import numpy as np

from fxplugins.frontends.mfcc import HOP, RATE
from fxplugins.frontends.spectra import compute_band_powers, frame_samples
from fxregistry.contract.arrays import Floats
from fxregistry.contract.components import Grid

MIN_PITCH = 70
MAX_PITCH = 800
_DECIMATION = 4
# In decimated samples.
_FRAME_LENGTH = 160
_FFT_SIZE = 256
_CONTEXT = (_FRAME_LENGTH * _DECIMATION - HOP) // 2 + _DECIMATION
GRID = Grid(RATE, HOP, _CONTEXT, _CONTEXT)
_CANDIDATE_PITCHES = np.geomspace(MAX_PITCH, MIN_PITCH, 127, dtype=np.float32)
_VOICING_THRESHOLD = 0.55
# Every multiple of a period correlates as well as the period, so each octave down loses this fraction.
_OCTAVE_PENALTY = 0.04
# Low-frequency noise correlates at every short lag, so the spectrum is attenuated below this frequency.
_HIGH_PASS_HERTZ = 200
# Sized for the CPU cache.
_BLOCK_FRAMES = 1024


@cache
def _build_autocorrelation_matrix() -> Floats:
    """Return columns that map a power spectrum to its total, then to its autocorrelation at each candidate period."""
    hertz = np.fft.rfftfreq(_FFT_SIZE, _DECIMATION / RATE)
    cosines = np.cos(2 * np.pi * np.outer(hertz, np.append(0, 1 / _CANDIDATE_PITCHES)))
    window_power = np.abs(np.fft.rfft(np.hanning(_FRAME_LENGTH + 1)[:-1], _FFT_SIZE)) ** 2
    window_power[0] /= 2
    octave_weights = np.append(1, 1 - _OCTAVE_PENALTY * np.log2(MAX_PITCH / _CANDIDATE_PITCHES))
    high_pass = np.clip(hertz / _HIGH_PASS_HERTZ, 0, 1)[:, None] ** 4
    return np.asarray(cosines * high_pass * octave_weights / (window_power @ cosines / window_power.sum()), np.float32)


def _decimate(samples: Floats) -> Floats:
    """Low-pass with a Hann window of three output samples, in polyphase form."""
    phases = samples.reshape(-1, _DECIMATION) @ np.hanning(3 * _DECIMATION + 2)[1:-1].reshape(3, -1).T.astype("f4")
    decimated: Floats = phases[:-2, 0] + phases[1:-1, 1] + phases[2:, 2]
    return decimated


def estimate_pitch(samples: Floats) -> Floats:
    """Return each frame's pitch in hertz, or 0 if it is unvoiced. `samples` include the context of GRID."""
    frames = frame_samples(_decimate(samples), _FRAME_LENGTH, HOP // _DECIMATION)
    # Adjacent frames overlap by 75%, so every second one is analysed.
    analysed = frames[::2]
    hertz = np.empty(len(analysed), np.float32)
    for start in range(0, len(analysed), _BLOCK_FRAMES):
        rows = slice(start, start + _BLOCK_FRAMES)
        correlations = compute_band_powers(analysed[rows], _FFT_SIZE, _build_autocorrelation_matrix())
        correlations[:, 0] *= _VOICING_THRESHOLD
        hertz[rows] = np.append(0, _CANDIDATE_PITCHES)[correlations.argmax(axis=1)]
    return hertz.repeat(2)[: len(frames)]

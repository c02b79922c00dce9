"""The waveform and the spectrogram of a recording, in tiles of fixed duration."""

import base64
from pathlib import Path
from typing import Any

import numpy as np

from fxplugins.frontends.spectra import compute_band_powers, frame_samples
from fxplugins.media.audio.loading import load_intervals
from fxplugins.media.selection import AudioSelection
from fxregistry.contract.arrays import Floats

TILE_SECONDS = 10
_SAMPLE_RATE = 16000
_FRAME_LENGTH = 512
_HOP_LENGTH = 160
_PEAK_HOP_LENGTH = 80
_PEAK_DIGITS = 5
_BAND_COUNT = 128
# The frequency axis is linear below this frequency and logarithmic above it, as the mel scale is.
_CORNER_HERTZ = 700
_TICK_KILOHERTZ = (0.5, 2, 5)
# A byte holds a band's power in half decibels, and its maximum corresponds to a full-scale sine.
_STEPS_PER_DECIBEL = 2
_MAX_BYTE = 255
# The page scales its colours to this percentile of the bytes, so that quiet recordings are legible.
_CEILING_PERCENTILE = 99.9


def get_frequency_ticks() -> list[tuple[str, float]]:
    """Return the text of each tick, and its distance from the top of a tile as a fraction of the height."""
    return [(f"{tick} kHz", 1 - float(_compute_axis_position(np.float32(1000 * tick)))) for tick in _TICK_KILOHERTZ]


def compute_tile(path: Path, selection: AudioSelection, index: int) -> dict[str, Any]:
    """Return the peak amplitudes and the spectrogram, as rows of bytes from the top, of tile number `index`."""
    margin = (_FRAME_LENGTH - _HOP_LENGTH) // 2
    first_sample = index * TILE_SECONDS * _SAMPLE_RATE - margin
    samples = np.zeros(TILE_SECONDS * _SAMPLE_RATE + 2 * margin, np.float32)
    interval = first_sample / _SAMPLE_RATE, (first_sample + len(samples)) / _SAMPLE_RATE
    [decoded] = load_intervals(path, [interval], _SAMPLE_RATE, selection)
    destination = samples[max(-first_sample, 0) :][: len(decoded)]
    destination[:] = decoded[: len(destination)]
    peaks = np.abs(samples[margin:-margin]).reshape(-1, _PEAK_HOP_LENGTH).max(axis=1)
    image = _compute_spectrogram(samples)
    return {
        "width": image.shape[1],
        "height": image.shape[0],
        "spectrogram": base64.b64encode(image.tobytes()).decode(),
        "ceiling": int(np.percentile(image, _CEILING_PERCENTILE)),
        "peaks": peaks.astype(float).round(_PEAK_DIGITS).tolist(),
    }


def _compute_axis_position(hertz: Floats | np.float32) -> Floats:
    """Map 0 Hz to 0 and the Nyquist frequency to 1."""
    return np.asarray(np.log1p(hertz / _CORNER_HERTZ) / np.log1p(_SAMPLE_RATE / 2 / _CORNER_HERTZ), np.float32)


def _compute_spectrogram(samples: Floats) -> np.typing.NDArray[np.uint8]:
    bin_positions = _compute_axis_position(np.fft.rfftfreq(_FRAME_LENGTH, 1 / _SAMPLE_RATE).astype(np.float32))
    band_positions = 1 - (np.arange(_BAND_COUNT) + 0.5) / _BAND_COUNT
    # Triangular filters, each at least one bin wide so that no band is empty.
    half_widths = np.maximum(np.gradient(bin_positions), 1 / _BAND_COUNT)[:, None]
    filters = np.maximum(1 - np.abs(bin_positions[:, None] - band_positions) / half_widths, 0).astype(np.float32)
    powers = compute_band_powers(frame_samples(samples, _FRAME_LENGTH, _HOP_LENGTH), _FRAME_LENGTH, filters)
    sine_power = (_FRAME_LENGTH / 4) ** 2
    decibels = 10 * np.log10(np.maximum(powers.T / sine_power, np.finfo(np.float32).tiny))
    return np.asarray(np.clip(_MAX_BYTE + _STEPS_PER_DECIBEL * decibels, 0, _MAX_BYTE), np.uint8)

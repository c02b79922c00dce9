"""Transformations of a waveform for data augmentation."""

import numpy as np
import soxr
from scipy.signal import oaconvolve

from fxregistry.contract.arrays import Floats

_DEFAULT_SAMPLE_RATE = 16000
_REVERBERATION_TAIL_SECONDS = 0.5
_MIN_RMS = 1e-9


def change_speed(samples: Floats, speed: float) -> Floats:
    """Resample so that the sound plays `speed` times as fast, which also shifts its pitch."""
    # Only the ratio of the rates matters. A lower quality would remove the top bands, which real recordings have.
    resampled: Floats = soxr.resample(samples, _DEFAULT_SAMPLE_RATE * speed, _DEFAULT_SAMPLE_RATE, "HQ")
    return resampled


def normalise_power(samples: Floats) -> Floats:
    """Scale `samples` to a mean square of 1."""
    scaled: Floats = samples / np.float32(np.sqrt(np.mean(samples**2)) + _MIN_RMS)
    return scaled


def add_reverberation(
    samples: Floats, impulse_response: Floats, wet_fraction: float, sample_rate: int = _DEFAULT_SAMPLE_RATE
) -> Floats:
    """Mix `samples` with their convolution with `impulse_response` from its peak on, and keep 0.5 s of the tail."""
    dry = np.pad(samples, (0, int(_REVERBERATION_TAIL_SECONDS * sample_rate)))
    wet = oaconvolve(dry, impulse_response[np.argmax(np.abs(impulse_response)) :])[: len(dry)]
    mixed: Floats = (1 - wet_fraction) * normalise_power(dry) + wet_fraction * normalise_power(wet)
    return mixed.astype(np.float32)

"""The front end `classic-1`: the first paper's 16 features and their gradients (section 2)."""

from functools import cached_property
from pathlib import Path

lazy import numpy as np

from fxregistry.contract.arrays import Floats, Ints
from fxregistry.contract.components import FrontEnd, Grid
from fxregistry.storage.arrays import LazyArrays
lazy from fxplugins.frontends.spectra import compute_band_powers, frame_samples

RATE = 8000
FRAME_LENGTH = 200
HOP = 100
FFT_SIZE = 256
MFCC_COUNT = 8
STATIC_FEATURE_COUNT = 16
ENERGY_COLUMN = 0
ZERO_CROSSING_COLUMN = 1
# The first frame's gradient needs one earlier frame.
GRID = Grid(RATE, HOP, before=HOP, after=FRAME_LENGTH - HOP)
_SUB_BAND_COUNT = 4
_MIN_POWER = 1e-12


class ClassicFeatures:
    """Computes the features with energy in full-scale units, because eq. 1 needs the whole recording."""

    def __init__(self, tables_path: Path) -> None:
        self._tables = LazyArrays(tables_path)

    @cached_property
    def _filters(self) -> Floats:
        # In units of the Nyquist frequency, so that all features have a similar scale.
        frequencies = np.linspace(0, 1, FFT_SIZE // 2 + 1)
        sub_bands = np.eye(_SUB_BAND_COUNT)[np.minimum(frequencies * _SUB_BAND_COUNT, _SUB_BAND_COUNT - 1).astype(int)]
        return np.column_stack([sub_bands, frequencies, frequencies**2, self._tables["mel"]]).astype(np.float32)

    def __call__(self, samples: Floats) -> Floats:
        frames = frame_samples(samples, FRAME_LENGTH, HOP)
        powers = compute_band_powers(frames, FFT_SIZE, self._filters)
        total_power = powers[:, :_SUB_BAND_COUNT].sum(axis=1, keepdims=True) + _MIN_POWER
        # The sub-band fractions (eq. 3), and the first two moments of frequency.
        normalised, mel_powers = powers[:, : _SUB_BAND_COUNT + 2] / total_power, powers[:, _SUB_BAND_COUNT + 2 :]
        features = np.empty((len(frames), STATIC_FEATURE_COUNT), np.float32)
        features[:, ENERGY_COLUMN] = np.vecdot(frames, frames) / FRAME_LENGTH
        features[:, ZERO_CROSSING_COLUMN] = _count_zero_crossings(samples) / FRAME_LENGTH
        features[:, 2:7] = normalised[:, :-1]
        features[:, 7] = np.sqrt(np.maximum(normalised[:, -1] - normalised[:, -2] ** 2, 0))
        features[:, -MFCC_COUNT:] = np.log(mel_powers + _MIN_POWER) @ self._tables["cosines"]
        return append_gradients(features)


def _count_zero_crossings(samples: Floats) -> Ints:
    """Return the sign changes inside each frame, which is two hops long."""
    is_negative = samples < 0
    is_crossing = np.append(is_negative[1:] != is_negative[:-1], False).reshape(-1, HOP)
    per_hop = is_crossing.view(np.uint8).sum(axis=1, dtype=np.uint8)
    counts: Ints = per_hop[:-1] + per_hop[1:] - is_crossing[1:, -1]
    return counts


def append_gradients(static_features: Floats) -> Floats:
    """Map (..., frames, 16) static features to (..., frames - 1, 32), dropping the first frame."""
    return np.concatenate([static_features[..., 1:, :], np.diff(static_features, axis=-2)], axis=-1)


def normalise_energy(features: Floats, peak_energy: float = 0.0) -> Floats:
    """Divide the energy and its gradient by the recording's maximum energy (eq. 1).

    If `features` is only a part of the recording, `peak_energy` is the maximum of the rest.
    """
    scale = np.ones(features.shape[1], np.float32)
    max_energy = features[:, ENERGY_COLUMN].max(initial=max(peak_energy, _MIN_POWER))
    scale[[ENERGY_COLUMN, STATIC_FEATURE_COUNT + ENERGY_COLUMN]] = 1 / max_energy
    return features * scale


def create_classic_front_end(tables_path: Path) -> FrontEnd:
    """Return the front end whose mel filters and DCT matrix are in an `.npz` file, named after that file."""
    return FrontEnd(tables_path.stem, 2 * STATIC_FEATURE_COUNT, GRID, ClassicFeatures(tables_path))

"""The front end `mfcc-1`: the second paper's 12 MFCCs, energy, and their differences (section 4)."""

from pathlib import Path

lazy import numpy as np

from fxregistry.contract.arrays import Floats
from fxregistry.contract.components import FrontEnd, Grid
from fxregistry.storage.arrays import LazyArrays
lazy from fxplugins.frontends.spectra import compute_band_powers, frame_samples

NAME = "mfcc-1"
RATE = 16000
FRAME_LENGTH = 480
HOP = 160
HOP_SECONDS = HOP / RATE
FFT_SIZE = 512
BAND_COUNT = 26
MFCC_COUNT = 12
DIMENSION = 2 * (MFCC_COUNT + 1)
# Each frame is centred on its hop, and the differences need one more frame on either side.
GRID = Grid(RATE, HOP, before=2 * HOP, after=2 * HOP)
_MIN_POWER = 1e-10
# A floor relative to the frame's mean power. Bands that a codec left empty would otherwise dominate the cepstrum.
_RELATIVE_POWER_FLOOR = 1e-6


class Mfcc:
    """Computes the features. The mel filters and the DCT matrix are read at the first call."""

    def __init__(self, tables_path: Path) -> None:
        self._tables = LazyArrays(tables_path)

    def __call__(self, samples: Floats) -> Floats:
        return self.compute_cepstra(self.compute_mel_powers(samples))

    def compute_mel_powers(self, samples: Floats) -> Floats:
        """Return the (frames, BAND_COUNT) mel powers of the complete frames in `samples`."""
        powers = compute_band_powers(frame_samples(samples, FRAME_LENGTH, HOP), FFT_SIZE, self._tables["mel"])
        powers += powers @ np.full((BAND_COUNT, 1), _RELATIVE_POWER_FLOOR / BAND_COUNT, np.float32) + _MIN_POWER
        return powers

    def compute_cepstra(self, mel_powers: Floats) -> Floats:
        """Return the features of every frame except the first and the last."""
        log_energy = np.log(mel_powers @ np.ones((BAND_COUNT, 1), np.float32))
        static = np.hstack([np.log(mel_powers) @ self._tables["cosines"], log_energy])
        return np.hstack([static[1:-1], static[2:] - static[:-2]])


def create_mfcc_front_end(tables_path: Path) -> FrontEnd:
    """Return the front end whose tables are in an `.npz` file, named after that file."""
    return FrontEnd(tables_path.stem, DIMENSION, GRID, Mfcc(tables_path))

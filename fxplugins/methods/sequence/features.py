"""The frame matrix of a sequence pack: a front end's features, followed by each frame's power and pitch."""

from dataclasses import replace

import numpy as np

from fxplugins.frontends import pitch
from fxregistry.contract.arrays import Floats
from fxregistry.contract.components import FrontEnd, Grid

FEATURE_COLUMNS = slice(-2)
POWER_COLUMN = -2
PITCH_COLUMN = -1
# The power of 16-bit rounding noise. A frame below it is digital silence.
SILENCE_POWER = 1e-10
BLOCK_FRAMES = 4000


def add_power_and_pitch(front_end: FrontEnd) -> FrontEnd:
    """Return a front end with two more columns: the mean square, and the pitch in hertz or 0."""
    inner = front_end.grid
    grid = replace(inner, before=max(inner.before, pitch.GRID.before), after=max(inner.after, pitch.GRID.after))

    def compute_frames(samples: Floats) -> Floats:
        hops = grid.narrowed(samples, Grid(grid.rate, grid.hop)).reshape(-1, grid.hop)
        columns = (
            front_end.compute(grid.narrowed(samples, inner)),
            np.vecdot(hops, hops) / grid.hop,
            pitch.estimate_pitch(grid.narrowed(samples, pitch.GRID)),
        )
        return np.column_stack(columns).astype(np.float32, copy=False)

    return FrontEnd(front_end.name, front_end.dimension + 2, grid, compute_frames)


class TrackMean:
    """The running mean of the first `column_count` features, for cepstral mean normalisation (section 4).

    Frames of digital silence are excluded.
    """

    def __init__(self, column_count: int) -> None:
        self._column_count = column_count
        self._frame_count = 0
        self._sum: Floats | float = 0.0

    def update(self, frames: Floats) -> None:
        features = frames[frames[:, POWER_COLUMN] > SILENCE_POWER, FEATURE_COLUMNS][:, : self._column_count]
        self._sum += features.sum(axis=0, dtype=np.float64)
        self._frame_count += len(features)

    @property
    def value(self) -> Floats:
        return np.atleast_1d(self._sum / max(self._frame_count, 1)).astype(np.float32)


def subtract_mean(frames: Floats, mean: Floats) -> Floats:
    """Subtract `mean` from the first `len(mean)` columns."""
    normalised: Floats = frames - np.pad(mean, (0, frames.shape[1] - len(mean))).astype(np.float32)
    return normalised

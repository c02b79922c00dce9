"""The mean square level of a recording over time."""

import numpy as np

from fxregistry.contract.arrays import Floats
from fxregistry.contract.results import Curve

_HOP_SECONDS = 0.08


class LevelMeter:
    """Measures pushed mono samples at `rate`, in consecutive frames."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._hop_length = round(rate * _HOP_SECONDS)
        # Half a hop of silence centres value i on time i * hop.
        self._partial_frame: Floats = np.zeros(self._hop_length // 2, np.float32)
        self._values = bytearray()

    def push(self, mono: Floats) -> None:
        samples = np.concatenate([self._partial_frame, mono])
        stop = len(samples) - len(samples) % self._hop_length
        frames = samples[:stop].reshape(-1, self._hop_length)
        self._partial_frame = samples[stop:]
        self._values += (np.vecdot(frames, frames) / self._hop_length).tobytes()

    def get_curve(self) -> Curve:
        """Return the levels of the complete frames so far."""
        return Curve("", "level", self._hop_length / self._rate, np.array(np.frombuffer(self._values, np.float32)))

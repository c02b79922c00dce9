"""Averaging channels without phase cancellation."""

import numpy as np

from fxregistry.contract.arrays import Floats

# A correlation of smaller magnitude leaves a channel's polarity unchanged.
_MIN_CORRELATION = 0.5
# A polarity change is faded over this fraction of a window, to avoid a click.
_FADES_PER_WINDOW = 10


class Downmixer:
    """Inverts a channel while it is anticorrelated with the sum of the preceding ones, as a miswired channel is."""

    def __init__(self, channel_count: int) -> None:
        self._polarities = np.ones(channel_count, np.float32)

    def mix_windows(self, windows: Floats) -> Floats:
        """Return the mono samples of the next (channels, windows, n) samples."""
        mix: Floats = windows[0]
        for index in range(1, len(windows)):
            channel = windows[index]
            product = np.vecdot(mix, channel)
            if self._polarities[index] < 0 or (product < 0).any():
                threshold = _MIN_CORRELATION * np.sqrt(np.vecdot(mix, mix)) * np.sqrt(np.vecdot(channel, channel))
                if self._polarities[index] < 0 or (product < -threshold).any():
                    channel = self._correct_polarity(index, channel, np.sign(product) * (np.abs(product) > threshold))
            mix = np.add(mix, channel, out=None if index == 1 else mix)
        mix *= 1 / len(windows)
        return mix.ravel()

    def _correct_polarity(self, index: int, channel: Floats, signs: Floats) -> Floats:
        """Multiply each window by its sign in `signs`, where 0 repeats the preceding sign."""
        signs = np.append(self._polarities[index], signs)
        polarities = signs[np.maximum.accumulate(np.arange(len(signs)) * (signs != 0))]
        self._polarities[index] = polarities[-1]
        corrected: Floats = channel * polarities[1:, None]
        fade = np.linspace(-1, 1, channel.shape[1] // _FADES_PER_WINDOW, dtype=np.float32)
        corrected[polarities[1:] != polarities[:-1], : len(fade)] *= fade
        return corrected

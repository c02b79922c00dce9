"""The learned front end: a small convolutional network over mel bands, run with numpy."""

from pathlib import Path

lazy import numpy as np
lazy from numpy.lib.stride_tricks import sliding_window_view

from fxregistry.contract.arrays import Floats
from fxregistry.contract.components import FrontEnd, Grid
from fxregistry.storage.arrays import LazyArrays
lazy from fxplugins.frontends import mel

DIMENSION = 256
# The last layer, the residual stream, the output of the 2-D convolutions, and the mel bands.
WIDE_DIMENSION = DIMENSION + 128 + 384 + 64
MEL_FRAMES_PER_FRAME = 4
# Mel frames that the network reads on either side of a frame.
MEL_FRAMES_BEFORE = 92
MEL_FRAMES_AFTER = 32
# The literals repeat mel.py's constants, so that registering the front end does not import numpy.
GRID = Grid(16000, 1280, before=(160 + MEL_FRAMES_BEFORE) * 320 + 256, after=MEL_FRAMES_AFTER * 320 + 256)
# Mel frames that the 2-D convolutions read for one frame.
_CONVOLUTION_WINDOW = 17
# The 2-D convolutions run on blocks whose patches fit the processor's cache.
_BLOCK_FRAMES = 128


class MelCnn:
    """Maps samples on GRID to (frames, DIMENSION) features. The weights are read at the first call.

    With `is_wide`, earlier layers follow the last, up to WIDE_DIMENSION. They keep detail that the last layer discards,
    and that a sound absent from its training data may need.
    """

    def __init__(self, weights: Path, *, is_wide: bool = False) -> None:
        self.arrays = LazyArrays(weights)
        self._is_wide = is_wide

    def __call__(self, samples: Floats) -> Floats:
        return self.from_powers(mel.compute_mel_powers(samples, self.arrays["filters"]))

    def from_powers(self, powers: Floats) -> Floats:
        """Map mel powers, with the context of GRID, to features."""
        return self.encode(mel.compute_relative_log(powers))

    def encode(self, log_mel: Floats) -> Floats:
        """Map (mel frames, bands) inputs to features. No layer pads in time, so each consumes its context."""
        block = _BLOCK_FRAMES * MEL_FRAMES_PER_FRAME
        length = block - MEL_FRAMES_PER_FRAME + _CONVOLUTION_WINDOW
        starts = range(0, len(log_mel) - _CONVOLUTION_WINDOW + 1, block)
        convolved = np.concatenate([self._convolve(log_mel[start : start + length].T) for start in starts], axis=1)
        hidden = self._apply_layer("merge", convolved)
        for index, offsets in enumerate(self.arrays["taps"]):
            frame_count = hidden.shape[1] - offsets[-1] + offsets[0]
            shifted = np.concatenate([hidden[:, offset - offsets[0] :][:, :frame_count] for offset in offsets])
            update = self._apply_layer(f"block{index}", shifted)
            update += hidden[:, -offsets[0] :][:, :frame_count]
            hidden = update
        features = self._apply_layer("expand", hidden)
        if self._is_wide:
            frame_count = hidden.shape[1]
            first_frame = (MEL_FRAMES_BEFORE - _CONVOLUTION_WINDOW // 2) // MEL_FRAMES_PER_FRAME
            bands = log_mel[MEL_FRAMES_BEFORE - 1 :][: frame_count * MEL_FRAMES_PER_FRAME]
            bands = bands.reshape(frame_count, MEL_FRAMES_PER_FRAME, -1).mean(axis=1)
            features = np.concatenate([features, hidden, convolved[:, first_frame:][:, :frame_count], bands.T])
        return features.T

    def _convolve(self, bands: Floats) -> Floats:
        """Map (bands, mel frames) through the 2-D convolutions to (bands * channels, frames)."""
        # Time is the innermost axis throughout, so that gathering patches copies long rows.
        maps = bands[None]
        for index, (band_stride, time_stride) in enumerate(self.arrays["strides"]):
            kernel = self.arrays[f"plane{index}_weight"].shape[-1]
            padded = np.zeros((len(maps), maps.shape[1] + kernel - 1, maps.shape[2]), np.float32)
            padded[:, kernel // 2 : -(kernel // 2)] = maps
            patches = sliding_window_view(padded, (kernel, kernel), (2, 1))[:, ::band_stride, ::time_stride]
            shape = patches.shape[1:3]
            columns = patches.transpose(0, 3, 4, 1, 2).reshape(-1, shape[0] * shape[1])
            maps = self._apply_layer(f"plane{index}", columns).reshape(-1, *shape)
        return maps.transpose(1, 0, 2).reshape(-1, maps.shape[2])

    def _apply_layer(self, name: str, columns: Floats) -> Floats:
        weight = self.arrays[f"{name}_weight"]
        output: Floats = weight.reshape(len(weight), -1) @ columns
        output += self.arrays[f"{name}_bias"][:, None]
        return np.maximum(output, 0, out=output)


def create_mel_cnn_front_end(weights: Path, *, is_wide: bool = False) -> FrontEnd:
    """Return the front end stored in an `.npz` file, named after that file."""
    return FrontEnd(weights.stem, WIDE_DIMENSION if is_wide else DIMENSION, GRID, MelCnn(weights, is_wide=is_wide))

"""The verifiers' front end: a transformer fine-tuned from Whisper-tiny's encoder, run with numpy.

Attention is local and has relative positions, so a frame's features depend only on the grid's context. The analyser
can therefore compute any interval on its own, with the same result.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

lazy import numpy as np
lazy from numpy.lib.stride_tricks import sliding_window_view

from fxregistry.contract.arrays import Arrays, Floats, Ints
from fxregistry.contract.components import FrontEnd, Grid
from fxregistry.storage.arrays import read_arrays
lazy from fxplugins.frontends.mel import compute_relative_log
lazy from fxplugins.frontends.spectra import compute_band_powers, frame_samples

DIMENSION = 384
HEAD_COUNT = 6
MEL_FRAME = 400
MEL_HOP = 160
MEL_BANDS = 80
LEVEL_FRAMES = 200
MEL_FRAMES_PER_FRAME = 8
# Mel frames that attention reads on each side of a frame, over all layers.
MEL_FRAMES_BEFORE = 96
MEL_FRAMES_AFTER = 64
# The two convolutions read two mel frames before a frame, and one after it.
GRID = Grid(
    16000,
    MEL_FRAMES_PER_FRAME * MEL_HOP,
    before=(LEVEL_FRAMES + MEL_FRAMES_BEFORE + 2) * MEL_HOP + MEL_FRAME // 2,
    after=MEL_FRAMES_AFTER * MEL_HOP + MEL_FRAME // 2,
)
_NORM_EPSILON = 1e-5
# Bounds the working memory of one batch.
_BATCH_FRAMES = 256
# Blocks of this size stay in the processor's cache over the activation's passes.
_GELU_BLOCK_VALUES = 1 << 15


def compute_mel_powers(samples: Floats, filters: Floats) -> Floats:
    """Return (frames, MEL_BANDS) powers of the whole mel frames in `samples`."""
    return compute_band_powers(frame_samples(samples, MEL_FRAME, MEL_HOP), MEL_FRAME, filters)


def _apply_gelu(values: Floats) -> Floats:
    """Apply the tanh approximation of GELU in place."""
    row_count = _GELU_BLOCK_VALUES // values.shape[1]
    for start in range(0, len(values), row_count):
        block = values[start : start + row_count]
        # (1 + tanh(u)) / 2 equals 1 / (1 + exp(-2u)), which is faster. Its overflow gives the right limit, 0.
        denominator = block * block
        denominator *= -0.0713548163
        denominator -= 1.5957691216
        denominator *= block
        with np.errstate(over="ignore"):
            np.exp(denominator, out=denominator)
        denominator += 1
        block /= denominator
    return values


def _standardise(values: Floats) -> Floats:
    """Layer normalisation without gain and bias, which are folded into the next layer's weights."""
    centred: Floats = values - values.mean(axis=1, keepdims=True)
    centred /= np.sqrt(np.vecdot(centred, centred) / DIMENSION + _NORM_EPSILON)[:, None]
    return centred


def _get_inner_indices(lengths: Ints, before: int, after: int) -> Ints:
    """Return, for concatenated sequences of `lengths`, the index of each window that lies within one sequence."""
    starts = np.cumsum(lengths) - lengths
    return np.concatenate(
        [np.arange(*bounds) for bounds in zip(starts, starts + lengths - before - after, strict=True)]
    )


class SpeechEncoder:
    """Maps samples on GRID to (frames, DIMENSION) features. The weights are read at the first call."""

    def __init__(self, weights: Path) -> None:
        self._path = weights

    @cached_property
    def arrays(self) -> Arrays:
        """The stored arrays, with each 8-bit (inputs, outputs) matrix scaled to float32."""
        arrays = read_arrays(self._path)
        for layer in [name.removesuffix("_weight") for name in arrays if arrays[name].dtype == np.int8]:
            weight = arrays[f"{layer}_weight"] * arrays[f"{layer}_output_scale"]
            weight *= arrays[f"{layer}_input_scale"][:, None]
            arrays[f"{layer}_weight"] = weight
        return arrays

    def __call__(self, samples: Floats) -> Floats:
        return self.compute_segments(samples, [(0, GRID.steps_in(samples))])

    def compute_segments(self, samples: Floats, segments: Iterable[Sequence[int]]) -> Floats:
        """Return the concatenated features of half-open (start, stop) `segments` of the frames in `samples`.

        Short segments are encoded together, since a matrix product with few rows is limited by reading the weights.
        """
        features: list[Floats] = []
        batch: list[Floats] = []
        for first_frame, stop in segments:
            for start in range(first_frame, stop, _BATCH_FRAMES):
                end = GRID.before + min(start + _BATCH_FRAMES, stop) * GRID.hop + GRID.after
                powers = compute_mel_powers(samples[start * GRID.hop : end], self.arrays["filters"])
                batch.append(compute_relative_log(powers, LEVEL_FRAMES))
                if sum(map(len, batch)) >= _BATCH_FRAMES * MEL_FRAMES_PER_FRAME:
                    features.append(self.encode(*batch))
                    batch.clear()
        return np.concatenate([*features, self.encode(*batch)] if batch else features)

    def encode(self, *log_mels: Floats) -> Floats:
        """Map (mel frames, MEL_BANDS) inputs to concatenated features. No layer pads, so each consumes its context."""
        sequences = self._convolve("conv1", self._convolve("conv0", log_mels, 1), 2)
        hidden = np.concatenate(sequences) + self.arrays["mean_position"]
        lengths = np.array(list(map(len, sequences)))
        for index, (stride, before, after) in enumerate(self.arrays["layers"].tolist()):
            hidden = hidden.reshape(-1, stride, DIMENSION).mean(axis=1)
            indices = _get_inner_indices(lengths // stride, before, after)
            lengths = lengths // stride - before - after
            attended = self._attend(f"layer{index}", _standardise(hidden), before, after)[indices]
            hidden = hidden[indices + before] + self._apply_linear(f"layer{index}_output", attended)
            expanded = _apply_gelu(self._apply_linear(f"layer{index}_expand", _standardise(hidden)))
            hidden += self._apply_linear(f"layer{index}_reduce", expanded)
        return _standardise(hidden)

    def _convolve(self, name: str, sequences: Iterable[Floats], stride: int) -> list[Floats]:
        patches = [sliding_window_view(values, 3, axis=0)[::stride].transpose(0, 2, 1) for values in sequences]
        stops = np.cumsum(list(map(len, patches)))
        output = _apply_gelu(self._apply_linear(name, np.concatenate(patches).reshape(stops[-1], -1)))
        return np.split(output, stops[:-1])

    def _attend(self, name: str, values: Floats, before: int, after: int) -> Floats:
        projected = self._apply_linear(f"{name}_qkv", values).reshape(len(values), 3, HEAD_COUNT, -1)
        queries = projected[before : len(values) - after, 0]
        # (frames, 2, heads, head dimension, window): the keys and values around each query.
        windows = sliding_window_view(projected[:, 1:], before + 1 + after, axis=0)
        weights = (queries[:, :, None] @ windows[:, 0])[:, :, 0] + self.arrays[f"{name}_position_bias"]
        weights = np.exp(weights - weights.max(axis=2, keepdims=True))
        weights /= weights.sum(axis=2, keepdims=True)
        attended: Floats = (windows[:, 1] @ weights[..., None]).reshape(len(queries), -1)
        return attended

    def _apply_linear(self, name: str, values: Floats) -> Floats:
        output: Floats = values @ self.arrays[f"{name}_weight"]
        output += self.arrays[f"{name}_bias"]
        return output


def create_speech_encoder_front_end(weights: Path) -> FrontEnd:
    """Return the front end stored in an `.npz` file, named after that file."""
    return FrontEnd(weights.stem, DIMENSION, GRID, SpeechEncoder(weights))

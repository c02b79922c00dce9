"""The speech encoder as a PyTorch module, and its export as the arrays that `frontends.speech_encoder` runs."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fxplugins.frontends.speech_encoder import DIMENSION, HEAD_COUNT
from fxregistry.contract.arrays import Arrays, Floats, Ints
from recipes.speech_encoder.whisper import HEAD_DIMENSION, WhisperEncoder, pool_frames

# Each layer pools its input by a stride, then attends to so many of those frames before and after each frame.
LAYERS = ((2, 4, 4), (2, 5, 3), (1, 5, 3))
# Maps the scale of `compute_relative_log` to that of Whisper's input.
_INPUT_GAIN = 1 / np.log(10)
_INPUT_OFFSET = 0.5 - _INPUT_GAIN
_MEAN_POSITION_FRAMES = 400


def _quantise(matrix: Floats) -> tuple[Ints, Floats, Floats]:
    """Return 8-bit values, and the row and column scales that restore `matrix`.

    A few of Whisper's channels are far larger than the rest, so one scale for each column would erase the others.
    """
    normalised = np.abs(matrix) / (np.abs(matrix).mean(axis=0) + 1e-12)
    row_scale = normalised.mean(axis=1) + normalised.max(axis=1) / 8 + 1e-12
    column_scale = np.abs(matrix / row_scale[:, None]).max(axis=0) / np.iinfo(np.int8).max + 1e-12
    values = np.ascontiguousarray(np.rint(matrix / np.outer(row_scale, column_scale)), np.int8)
    return values, row_scale.astype(np.float32), column_scale.astype(np.float32)


class SpeechEncoderModule(nn.Module):
    """Whisper's first layers, with local attention and relative positions in place of absolute ones."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.whisper = WhisperEncoder(weights, len(LAYERS))
        self.mean_position = nn.Parameter(self.whisper.positions[:_MEAN_POSITION_FRAMES].mean(dim=0))
        slopes = torch.logspace(0, -1.5, HEAD_COUNT)[:, None]
        self.position_biases = nn.ParameterList(
            -slopes * torch.arange(-before, after + 1).abs() for _, before, after in LAYERS
        )

    def forward(self, log_mel: Tensor) -> Tensor:
        """Map (batch, mel frames, bands) to (batch, mel frames / 8, DIMENSION)."""
        hidden = self.whisper.embed(log_mel * _INPUT_GAIN + _INPUT_OFFSET) + self.mean_position
        for layer, bias, (stride, before, after) in zip(self.whisper.layers, self.position_biases, LAYERS, strict=True):
            hidden = pool_frames(hidden, stride)
            positions = torch.arange(hidden.shape[1], device=hidden.device)
            offsets = positions - positions[:, None]
            # A product with one-hot rows, since the gradient of indexing is slow on a GPU.
            selectors = (offsets[..., None] == torch.arange(-before, after + 1, device=hidden.device)).float()
            hidden = layer(
                hidden,
                (selectors @ bias.T).permute(2, 0, 1).masked_fill(selectors.sum(2) == 0, -torch.inf).contiguous(),
            )
        return functional.layer_norm(hidden, (DIMENSION,))

    def export_arrays(self) -> Arrays:
        """Return 8-bit (inputs, outputs) matrices with their scales, and normalisation folded in."""
        state = {name: value.cpu().numpy() for name, value in self.whisper.state_dict().items()}
        first, second = (state[f"conv{number}.weight"].transpose(0, 2, 1).reshape(DIMENSION, -1) for number in (1, 2))
        linear = {
            "conv0": (first * _INPUT_GAIN, state["conv1.bias"] + first.sum(axis=1) * _INPUT_OFFSET),
            "conv1": (second, state["conv2.bias"]),
        }
        arrays: Arrays = {"layers": np.array(LAYERS), "mean_position": self.mean_position.detach().cpu().numpy()}
        for index, position_bias in enumerate(self.position_biases):
            layer = {name.removeprefix(f"layers.{index}."): value for name, value in state.items()}
            query_scale = HEAD_DIMENSION**-0.5
            query, key, value = (layer[f"self_attn.{name}_proj.weight"] for name in "qkv")
            qkv_bias = [
                layer["self_attn.q_proj.bias"] * query_scale,
                np.zeros(DIMENSION),
                layer["self_attn.v_proj.bias"],
            ]
            for name, norm, weight, bias in (
                ("qkv", "self_attn_layer_norm", np.vstack([query * query_scale, key, value]), np.concatenate(qkv_bias)),
                ("expand", "final_layer_norm", layer["fc1.weight"], layer["fc1.bias"]),
            ):
                linear[f"layer{index}_{name}"] = (
                    weight * layer[f"{norm}.weight"],
                    bias + weight @ layer[f"{norm}.bias"],
                )
            linear[f"layer{index}_output"] = (layer["self_attn.out_proj.weight"], layer["self_attn.out_proj.bias"])
            linear[f"layer{index}_reduce"] = (layer["fc2.weight"], layer["fc2.bias"])
            arrays[f"layer{index}_position_bias"] = position_bias.detach().cpu().numpy()
        for name, (weight, bias) in linear.items():
            quantised = zip(("weight", "input_scale", "output_scale"), _quantise(weight.T), strict=True)
            arrays |= {f"{name}_{part}": values for part, values in quantised}
            arrays[f"{name}_bias"] = bias.astype(np.float32)
        return arrays

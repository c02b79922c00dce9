"""The mel CNN as a PyTorch module, and its export as the arrays that `fxplugins.frontends.mel_cnn` runs."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fxplugins.frontends.mel import BANDS
from fxplugins.frontends.mel_cnn import DIMENSION
from fxregistry.contract.arrays import Arrays
from recipes.optimisation import drop_channels

# (kernel size, band stride, time stride, channels) of each 2-D convolution.
CONVOLUTIONS = ((5, 2, 2, 24), (3, 2, 2, 32), (3, 2, 1, 48))
# The frame offsets that each residual block reads. Most are in the past, to keep the look-ahead short.
DILATION_OFFSETS = ((-1, 0, 1), (-2, 0, 2), (-4, 0, 4), (-14, -7, 0))
WIDTH = 128


class DenseLayer(nn.Module):
    def __init__(self, input_size: int, output_size: int) -> None:
        super().__init__()
        self.linear = nn.Linear(input_size, output_size, bias=False)
        self.norm = nn.BatchNorm1d(output_size)

    def forward(self, values: Tensor) -> Tensor:
        return functional.relu(self.norm(self.linear(values.flatten(0, 1)))).unflatten(0, values.shape[:2])


class MelCnnModule(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        sizes = [1, *(channels for *_, channels in CONVOLUTIONS)]
        self.convolutions = nn.ModuleList(
            nn.Conv2d(input_size, output_size, kernel, (time_stride, band_stride), kernel // 2, bias=False)
            for input_size, (kernel, band_stride, time_stride, output_size) in zip(sizes, CONVOLUTIONS, strict=False)
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(size) for size in sizes[1:])
        self.merge = DenseLayer(sizes[-1] * BANDS // 8, WIDTH)
        self.blocks = nn.ModuleList(DenseLayer(WIDTH * len(offsets), WIDTH) for offsets in DILATION_OFFSETS)
        self.expand = DenseLayer(WIDTH, DIMENSION)

    def forward(self, log_mel: Tensor) -> Tensor:
        """Map (batch, mel frames, bands) to (batch, mel frames / 4, DIMENSION)."""
        feature_maps = log_mel[:, None].contiguous(memory_format=torch.channels_last)
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            feature_maps = functional.relu(norm(convolution(feature_maps)), inplace=True)
        hidden = self.merge(drop_channels(feature_maps.permute(0, 2, 3, 1).flatten(2), 0.05, self.training))
        frame_count = hidden.shape[1]
        for block, offsets in zip(self.blocks, DILATION_OFFSETS, strict=True):
            padded = functional.pad(hidden, (0, 0, -offsets[0], offsets[-1]))
            shifted = [padded.narrow(1, offset - offsets[0], frame_count) for offset in offsets]
            hidden = hidden + block(torch.cat(shifted, dim=2))
        features: Tensor = self.expand(hidden)
        return features

    def _get_layers(self) -> dict[str, tuple[Any, Any]]:
        """Return each linear layer and its batch normalisation, under the keys of the stored format."""
        layers: dict[str, tuple[Any, Any]] = {
            f"plane{i}": pair for i, pair in enumerate(zip(self.convolutions, self.norms, strict=True))
        }
        dense = {"merge": self.merge, "expand": self.expand} | {f"block{i}": b for i, b in enumerate(self.blocks)}
        return layers | {name: (layer.linear, layer.norm) for name, layer in dense.items()}

    @torch.no_grad()
    def import_arrays(self, arrays: Arrays, log_mel: Tensor) -> None:
        """Take exported weights, with batch normalisation that is the identity on inputs like `log_mel`."""

        def unfold_norm(norm: Any, inputs: tuple[Tensor], bias: Tensor, scale: Tensor) -> None:
            deviation, mean = torch.std_mean(inputs[0].transpose(0, 1).flatten(1), dim=1)
            norm.weight.copy_(deviation * scale)
            norm.bias.copy_(mean * scale + bias)

        hooks = []
        for name, (layer, norm) in self._get_layers().items():
            weight, bias = (
                torch.tensor(arrays[f"{name}_{part}"], device=log_mel.device) for part in ("weight", "bias")
            )
            # The norm of a row sets its effective learning rate, so every row starts at 1.
            scale = weight.flatten(1).norm(dim=1) + 1e-6
            layer.weight.copy_((weight.flatten(1) / scale[:, None]).view_as(weight))
            hooks.append(norm.register_forward_pre_hook(partial(unfold_norm, bias=bias, scale=scale)))
        self(log_mel)
        for hook in hooks:
            hook.remove()

    def export_arrays(self) -> Arrays:
        """Return the weights with batch normalisation folded in."""
        arrays = {"taps": np.array(DILATION_OFFSETS), "strides": np.array([each[1:3] for each in CONVOLUTIONS])}
        for name, (layer, norm) in self._get_layers().items():
            state = {key: value.cpu().numpy() for key, value in norm.state_dict().items()}
            scale = state["weight"] / np.sqrt(state["running_var"] + norm.eps)
            arrays[f"{name}_weight"] = np.ascontiguousarray((layer.state_dict()["weight"].cpu().numpy().T * scale).T)
            arrays[f"{name}_bias"] = state["bias"] - state["running_mean"] * scale
        return arrays

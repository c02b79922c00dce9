"""Running a transformers audio classifier or encoder on windows of samples."""

from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
lazy import torch

from fxplugins.frontends.hub.loading import load_network, load_pretrained
from fxregistry.contract.arrays import Floats
from fxregistry.contract.components import Grid
from fxregistry.errors import PluginError

AST_MODEL_TYPE = "audio-spectrogram-transformer"
_ENCODER_BATCH_SIZE = 32
_CENTRE_SECONDS = 0.16
_WHISPER_TOKEN_SECONDS = 0.02


class AudioClassifier:
    """Computes what transformers' `audio-classification` pipeline does, for a batch of windows."""

    def __init__(self, directory: Path, activation: str) -> None:
        self._extractor = load_pretrained("AutoFeatureExtractor", directory)
        self._network = load_network("AutoModelForAudioClassification", directory)
        self._activation = activation

    def predict(self, windows: Floats) -> Floats:
        """Map (windows, samples) to (windows, labels) probabilities."""
        with torch.inference_mode():
            logits = self._network(**_extract_inputs(self._extractor, windows)).logits
        return np.asarray((logits.sigmoid() if self._activation == "sigmoid" else logits.softmax(-1)).numpy())


class WindowEncoder:
    """Encodes each frame's window on its own, so that attention cannot make features depend on the chunking."""

    def __init__(self, directory: Path, layer: int, grid: Grid) -> None:
        self._grid = grid
        self._window_samples = grid.before + grid.hop + grid.after
        self._extractor = load_pretrained("AutoFeatureExtractor", directory)
        self._extractor_options = {}
        network = load_network("AutoModel", directory)
        self._network = network.get_encoder() if network.config.is_encoder_decoder else network
        _truncate_layers(self._network, layer)
        if network.config.model_type == "whisper":
            _shorten_whisper(self._network, round(self._window_samples / grid.rate / _WHISPER_TOKEN_SECONDS))
            self._extractor_options = {"max_length": self._window_samples}

    def compute_features(self, samples: Floats) -> Floats:
        """Return (frames, 2 * hidden size): the mean hidden state over each window, and over its centre."""
        if len(samples) < self._window_samples:
            return self.compute_features(np.zeros(self._window_samples, np.float32))[:0]
        windows = sliding_window_view(samples, self._window_samples)[:: self._grid.hop]
        batches = batched(windows, _ENCODER_BATCH_SIZE, strict=False)
        return np.concatenate([self._encode_batch(np.array(batch, np.float32)) for batch in batches])

    def _encode_batch(self, windows: Floats) -> Floats:
        with torch.inference_mode():
            inputs = _extract_inputs(self._extractor, windows, **self._extractor_options)
            states = self._network(**inputs).last_hidden_state
        if states.ndim != 3:
            raise PluginError(f"expected hidden states of shape (windows, tokens, size), got {tuple(states.shape)}")
        states = torch.nn.functional.layer_norm(states, states.shape[-1:])
        token_count = states.shape[1]
        centre_count = max(round(token_count * _CENTRE_SECONDS * self._grid.rate / self._window_samples), 1)
        centre = states[:, max(token_count - centre_count, 0) // 2 :][:, :centre_count]
        if self._network.config.model_type == AST_MODEL_TYPE:
            # Its tokens are not in time order, and the first two summarise the window.
            centre = states[:, :2]
        return np.asarray(torch.cat([states.mean(dim=1), centre.mean(dim=1)], dim=1).numpy())


def _extract_inputs(extractor: Any, windows: Floats, **options: int) -> Any:
    return extractor(list(windows), sampling_rate=extractor.sampling_rate, return_tensors="pt", **options)


def _truncate_layers(network: Any, layer_count: int) -> None:
    """Delete the transformer layers after the first `layer_count`."""
    depth = network.config.num_hidden_layers
    stacks = [each for each in network.modules() if isinstance(each, torch.nn.ModuleList) and len(each) == depth]
    if not stacks:
        raise PluginError(f"expected a list of {depth} transformer layers in {type(network).__name__}")
    # A convolutional stack of the same depth would precede the transformer's.
    del stacks[-1][layer_count:]


def _shorten_whisper(encoder: Any, token_count: int) -> None:
    """Make Whisper's encoder take `token_count` tokens instead of 30 s, and return its last layer's raw output."""
    encoder.config.max_source_positions = token_count
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:token_count])
    encoder.layer_norm = torch.nn.Identity()

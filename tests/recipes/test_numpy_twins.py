"""Each PyTorch network and the numpy front end that runs its exported arrays compute the same features."""

import numpy as np
import pytest
import torch

from fxplugins.frontends import mel, mel_cnn, speech_encoder
from recipes.data.datasets import INPUTS
from recipes.data.spectrograms import CNN_FILTERS, ENCODER_FILTERS, compute_spectrogram
from recipes.mel_cnn.network import MelCnnModule
from recipes.speech_encoder.network import LAYERS, SpeechEncoderModule
from recipes.speech_encoder.whisper import EncoderLayer

PADDING_FRAMES = 24
HOP = 1280


def create_mel_cnn():
    module = MelCnnModule()
    # A pass in training mode gives batch normalisation statistics that differ from the identity.
    module(torch.randn(4, 64, mel.BANDS) * 3 + 1)
    return module


def create_speech_encoder():
    width = speech_encoder.DIMENSION
    layers = torch.nn.ModuleList(EncoderLayer(width) for _ in LAYERS)
    convolutions = {
        "conv1": torch.nn.Conv1d(speech_encoder.MEL_BANDS, width, 3),
        "conv2": torch.nn.Conv1d(width, width, 3),
    }
    weights = torch.nn.ModuleDict(convolutions | {"layers": layers}).state_dict()
    weights = {name: value + 0.2 * torch.randn_like(value) * (value.ndim == 1) for name, value in weights.items()}
    # At their default scale, random convolutions attenuate the input until the features hardly depend on it.
    weights["conv1.weight"] *= 10
    return SpeechEncoderModule(weights | {"embed_positions.weight": torch.randn(1500, width)})


@pytest.mark.parametrize(
    ("name", "create_module", "load_front_end", "filters", "tolerance"),
    [
        ("mel_cnn", create_mel_cnn, mel_cnn.create_mel_cnn_front_end, CNN_FILTERS, 1e-4),
        # The exported weights have 8 bits, and the features a deviation of 1.
        (
            "speech_encoder",
            create_speech_encoder,
            speech_encoder.create_speech_encoder_front_end,
            ENCODER_FILTERS,
            0.05,
        ),
    ],
)
def test_exported_front_end_equals_the_module(
    name, create_module, load_front_end, filters, tolerance, samples, tmp_path
):
    torch.manual_seed(0)
    module = create_module().eval()
    np.savez(tmp_path / "weights.npz", filters=filters, **module.export_arrays())
    front_end = load_front_end(tmp_path / "weights.npz")
    samples = samples[: 250 * HOP].astype(np.float32)

    spectrogram = compute_spectrogram(np.pad(samples, PADDING_FRAMES * HOP))
    log_mel = INPUTS[name](np.pad(spectrogram, ((mel.LEVEL_FRAMES, 0), (0, 0))))
    with torch.no_grad():
        expected = module(torch.from_numpy(log_mel)[None])[0, PADDING_FRAMES:-PADDING_FRAMES].numpy()
    actual = front_end.compute(np.pad(samples, (front_end.grid.before, front_end.grid.after)))

    assert np.abs(np.diff(expected, axis=0)).max() > 10 * tolerance
    np.testing.assert_allclose(actual, expected, atol=tolerance)

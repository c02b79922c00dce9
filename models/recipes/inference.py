"""Runs the exported front ends and their read-outs on a data set's inputs, with the code that detection uses."""

from pathlib import Path

import numpy as np

from fxplugins.frontends import mel_cnn, speech_encoder
from fxregistry.contract.arrays import Floats


def _compute_logits(
    network: mel_cnn.MelCnn | speech_encoder.SpeechEncoder, log_mels: Floats, before: int, after: int
) -> Floats:
    padded = (np.pad(log_mel.astype(np.float32), ((before, after), (0, 0)), "reflect") for log_mel in log_mels)
    weight, bias = network.arrays["read_out_weight"], network.arrays["read_out_bias"]
    return np.stack([network.encode(log_mel) @ weight.T + bias for log_mel in padded])


def compute_mel_cnn_logits(log_mels: Floats, weights: Path) -> Floats:
    """Map (mixtures, mel frames, bands) inputs to (mixtures, frames, outputs) logits."""
    return _compute_logits(mel_cnn.MelCnn(weights), log_mels, mel_cnn.MEL_FRAMES_BEFORE, mel_cnn.MEL_FRAMES_AFTER + 1)


def compute_speech_encoder_logits(log_mels: Floats, weights: Path) -> Floats:
    """Map (mixtures, mel frames, bands) inputs to (mixtures, frames, outputs) logits."""
    before, after = speech_encoder.MEL_FRAMES_BEFORE + 2, speech_encoder.MEL_FRAMES_AFTER + 1
    return _compute_logits(speech_encoder.SpeechEncoder(weights), log_mels, before, after)

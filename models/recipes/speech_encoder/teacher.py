"""The teacher: a frozen Whisper encoder with a small trained head. It labels the podcasts."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from fxregistry.contract.arrays import Arrays, Floats
from recipes.data.corpus import EFFECTS
from recipes.data.targets import MASKED_AUDIENCE_WEIGHT
from recipes.optimisation import (
    DEVICE,
    DetectionHead,
    drop_channels,
    fit,
    load_tensors,
    sample_batch,
    use_mixed_precision,
)
from recipes.speech_encoder.whisper import WhisperEncoder, read_encoder_weights

MODEL = "openai/whisper-base"
LAYER_COUNT = 6
# A head that fits the mixtures more closely does worse on real laughs.
STEP_COUNT = 1000
DROPOUT = 0.3
# The head is small, and its task is laughter.
_OTHER_OUTPUT_WEIGHT = 0.15
_HEAD_WIDTH = 128
_BATCH_SIZE = 16


@torch.no_grad()
def compute_teacher_features(log_mels: Floats) -> Floats:
    """Map Whisper's (count, mel frames, bands) inputs to (count, frames, dimension) float16 features."""
    encoder = WhisperEncoder(read_encoder_weights(MODEL), LAYER_COUNT).to(DEVICE)
    with use_mixed_precision():
        batches = torch.from_numpy(log_mels).split(_BATCH_SIZE)
        return np.concatenate([encoder(batch.to(DEVICE).float()).half().cpu().numpy() for batch in batches])


class Standardiser(nn.Module):
    """Scales each feature to zero mean and unit variance, as measured on the first mixtures."""

    def __init__(self, features: Tensor) -> None:
        super().__init__()
        deviation, mean = torch.std_mean(features[:500].float(), dim=(0, 1))
        self.mean = nn.Buffer(mean)
        self.deviation = nn.Buffer(deviation + 1e-3)

    def forward(self, features: Tensor) -> Tensor:
        return (features.float() - self.mean) / self.deviation


class TeacherHead(nn.Module):
    def __init__(self, features: Tensor) -> None:
        super().__init__()
        self.standardise = Standardiser(features)
        self.reduce = nn.Linear(features.shape[2], _HEAD_WIDTH)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(_HEAD_WIDTH, _HEAD_WIDTH, 3, padding=dilation, dilation=dilation) for dilation in (1, 2)
        )
        self.detection = DetectionHead(_HEAD_WIDTH)

    def forward(self, features: Tensor) -> Tensor:
        hidden = self.reduce(drop_channels(self.standardise(features), DROPOUT, self.training)).relu().transpose(1, 2)
        for convolution in self.convolutions:
            hidden = hidden + convolution(hidden).relu()
        output: Tensor = hidden.transpose(1, 2)
        return output

    @torch.no_grad()
    def predict_logits(self, features: Floats) -> Floats:
        batches = torch.from_numpy(features).split(_BATCH_SIZE)
        return np.concatenate([self.detection.linear(self(batch.to(DEVICE))).cpu().numpy() for batch in batches])


def train_teacher_head(dataset: Arrays, checkpoint: Path) -> TeacherHead:
    """Fit a head to the `teacher` features of a data set."""
    torch.manual_seed(0)
    # Frozen features cannot detect an audience under louder speech, and trying to raises false alarms in speech.
    weights = np.where(dataset["weights"] == MASKED_AUDIENCE_WEIGHT, 0, dataset["weights"])
    weights[..., len(EFFECTS) :] *= _OTHER_OUTPUT_WEIGHT
    tensors = load_tensors(dataset | {"weights": weights}, ["teacher"])
    head: TeacherHead = TeacherHead(tensors["teacher"]).to(DEVICE)

    def compute_loss() -> Tensor:
        batch = sample_batch(tensors, _BATCH_SIZE)
        return head.detection.compute_loss(head(batch["teacher"]), batch)

    optimiser = torch.optim.AdamW(head.parameters(), 1e-3, weight_decay=0.2, fused=True)
    fit(head, compute_loss, [optimiser], STEP_COUNT, checkpoint)
    return head

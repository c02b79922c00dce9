"""The training loop that every network shares."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fxregistry.contract.arrays import Arrays
from recipes.checkpoints import create_once
from recipes.data.targets import OUTPUTS

type Batch = Mapping[str, Tensor]

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_OUTPUT_WEIGHTS = {"laughter": 2.0, "applause": 1.0, "cheer": 1.0, "speech": 0.3, "music": 0.3, "noise": 0.1}
_DEFAULT_OUTPUT_WEIGHT = 0.5
_WARM_UP_STEPS = 100
_DECAY_FRACTION = 0.7
_CHECKPOINT_STEPS = 250
log = logging.getLogger(__name__)


def use_mixed_precision() -> torch.autocast:
    """Return a context that computes in bfloat16 on a GPU. Most CPUs are slower in it than in float32."""
    return torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda")


def drop_channels(values: Tensor, probability: float, is_training: bool) -> Tensor:
    """Drop channels of (batch, frames, channels) for a whole sequence: adjacent frames would replace single values."""
    return values * functional.dropout(torch.ones_like(values[:, :1]), probability, is_training)


def augment_log_mel(log_mel: Tensor) -> Tensor:
    """Add a random smooth equaliser and level offset to each of (batch, frames, bands) relative log spectrograms."""
    knots = 0.12 * torch.randn(len(log_mel), 1, 6, device=log_mel.device)
    curve = functional.interpolate(knots, log_mel.shape[2], mode="linear", align_corners=True)
    floor = float(np.log(1e-5) / 4 + 1)
    # The offset fades out towards the floor, which no equaliser moves.
    return log_mel + curve * ((log_mel - floor) * 3).clamp(0, 1)


class DetectionHead(nn.Module):
    """A linear read-out of OUTPUTS, with its weighted cross-entropy."""

    def __init__(self, dimension: int) -> None:
        super().__init__()
        self.linear = nn.Linear(dimension, len(OUTPUTS))
        nn.init.constant_(self.linear.bias, -3)
        weights = [_OUTPUT_WEIGHTS.get(name, _DEFAULT_OUTPUT_WEIGHT) for name in OUTPUTS]
        self.output_weights = nn.Buffer(torch.tensor(weights))

    def compute_loss(self, features: Tensor, batch: Batch) -> Tensor:
        logits = self.linear(drop_channels(features, 0.1, self.training)).float()
        targets = batch["probabilities"].float() * 0.99 + 0.001
        weights = batch["weights"].float() * self.output_weights
        return functional.binary_cross_entropy_with_logits(logits, targets, weights) * len(OUTPUTS)

    def export_arrays(self) -> Arrays:
        return {f"read_out_{name}": value.cpu().numpy() for name, value in self.linear.state_dict().items()}


def load_tensors(dataset: Arrays, names: Iterable[str]) -> dict[str, Tensor]:
    """Return the named arrays and the detection targets on DEVICE. On the CPU they stay memory-mapped."""
    return {name: torch.from_numpy(dataset[name]).to(DEVICE) for name in {*names, "probabilities", "weights"}}


def sample_batch(tensors: Batch, size: int) -> Batch:
    indices = torch.randint(len(tensors["weights"]), (size,), device=DEVICE)
    return {name: values[indices] for name, values in tensors.items()}


def crop_batch(batch: Batch, frame_count: int) -> Batch:
    """Take one random range of `frame_count` output frames from every tensor, whatever its frame rate."""
    total_frames = batch["weights"].shape[1]
    start = int(torch.randint(total_frames - frame_count + 1, ()))
    return {
        name: values.unflatten(1, (total_frames, -1))[:, start : start + frame_count].flatten(1, 2)
        for name, values in batch.items()
    }


def fit(
    model: nn.Module,
    compute_loss: Callable[[], Tensor],
    optimisers: Sequence[torch.optim.Optimizer],
    step_count: int,
    checkpoint: Path,
) -> None:
    """Minimise `compute_loss`, which samples a batch, resuming from `checkpoint`. Leaves `model` in evaluation mode."""

    def get_rate_factor(step: int) -> float:
        return min(1, (step + 1) / _WARM_UP_STEPS, (step_count - step) / (_DECAY_FRACTION * step_count))

    schedulers = [torch.optim.lr_scheduler.LambdaLR(optimiser, get_rate_factor) for optimiser in optimisers]
    components = [model, *optimisers, *schedulers]
    if checkpoint.exists():
        for component, state in zip(components, torch.load(checkpoint, DEVICE), strict=True):
            component.load_state_dict(state)
    model.train()
    for first_step in range(schedulers[0].last_epoch, step_count, _CHECKPOINT_STEPS):
        # Seeding each interval makes a resumed run equal to an uninterrupted one.
        torch.manual_seed(first_step)
        losses = []
        for _ in range(min(_CHECKPOINT_STEPS, step_count - first_step)):
            with use_mixed_precision():
                loss = compute_loss()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 2)
            for optimiser, scheduler in zip(optimisers, schedulers, strict=True):
                optimiser.step()
                scheduler.step()
            model.zero_grad()
            losses.append(loss.detach())
        log.info("%s: step %d, loss %.3f", checkpoint.stem, schedulers[0].last_epoch, torch.stack(losses).mean())
        with create_once(checkpoint) as temporary:
            torch.save([component.state_dict() for component in components], temporary)
    model.eval()

"""Trains the mel CNN to detect OUTPUTS, and to identify each foreground sound so that it serves new classes."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from fxplugins.frontends.mel_cnn import DIMENSION
from fxregistry.contract.arrays import Arrays
from recipes.data.spectrograms import CNN_FILTERS
from recipes.mel_cnn.muon import Muon
from recipes.mel_cnn.network import MelCnnModule
from recipes.optimisation import DEVICE, DetectionHead, augment_log_mel, fit, load_tensors, sample_batch

STEP_COUNT = 16000
BATCH_SIZE = 20
LEARNING_RATE = 3e-3
IDENTIFICATION_WEIGHTS = {"categories": 0.2, "identities": 0.25}
POOLED_FRAMES = 5
COSINE_SCALE = 20


class CosineClassifier(nn.Module):
    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.centres = nn.Parameter(torch.randn(class_count, DIMENSION) * 0.1)

    def compute_loss(self, embeddings: Tensor, class_indices: Tensor) -> Tensor:
        """Return the cross-entropy over the embeddings whose class index is not -1."""
        similarities = functional.normalize(embeddings) @ functional.normalize(self.centres).T
        return functional.cross_entropy(
            COSINE_SCALE * similarities, class_indices, ignore_index=-1, label_smoothing=0.05
        )


def train_mel_cnn(dataset: Arrays, initial: Arrays, checkpoint: Path) -> Arrays:
    """Train the front end, starting from the `initial` arrays. Return its arrays, with a read-out for OUTPUTS."""
    torch.manual_seed(0)
    network, head = MelCnnModule(), DetectionHead(DIMENSION)
    classifiers = {name: CosineClassifier(int(dataset[name].max()) + 1) for name in IDENTIFICATION_WEIGHTS}
    model = nn.ModuleList([network, head, *classifiers.values()]).to(DEVICE)
    tensors = load_tensors(dataset, ["mel_cnn", *IDENTIFICATION_WEIGHTS])
    network.import_arrays(initial, sample_batch(tensors, 4 * BATCH_SIZE)["mel_cnn"].float())

    def compute_loss() -> Tensor:
        batch = sample_batch(tensors, BATCH_SIZE)
        features = network(augment_log_mel(batch["mel_cnn"].float()))
        embeddings = features.reshape(-1, POOLED_FRAMES, DIMENSION).mean(dim=1)
        loss = head.compute_loss(features, batch)
        for name, weight in IDENTIFICATION_WEIGHTS.items():
            class_indices = batch[name].flatten()[POOLED_FRAMES // 2 :: POOLED_FRAMES].long()
            loss = loss + weight * classifiers[name].compute_loss(embeddings, class_indices)
        return loss

    matrices = [weight for weight in network.parameters() if weight.ndim > 1]
    others = [weight for weight in model.parameters() if all(weight is not matrix for matrix in matrices)]
    optimisers = [Muon(matrices, LEARNING_RATE, 0.1), torch.optim.AdamW(others, LEARNING_RATE, fused=True)]
    fit(model, compute_loss, optimisers, STEP_COUNT, checkpoint)
    return {"filters": CNN_FILTERS, **network.export_arrays(), **head.export_arrays()}

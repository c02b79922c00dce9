import pytest
import torch

from recipes import optimisation
from recipes.mel_cnn.muon import Muon


def train_linear_model(checkpoint, fail_at_call=None):
    torch.manual_seed(1)
    inputs = torch.randn(50, 6)
    model = torch.nn.Linear(6, 3)
    losses = []

    def compute_loss():
        if len(losses) == fail_at_call:
            raise KeyboardInterrupt
        batch = optimisation.sample_batch({"weights": inputs}, 8)["weights"]
        losses.append((model(batch) - batch[:, :3]).square().mean())
        return losses[-1]

    optimisers = [Muon([model.weight], 0.5, 0), torch.optim.AdamW([model.bias], 0.05)]
    optimisation.fit(model, compute_loss, optimisers, 60, checkpoint)
    return model, losses


def test_resumed_training_equals_uninterrupted_training(tmp_path, monkeypatch):
    monkeypatch.setattr(optimisation, "DEVICE", "cpu")
    monkeypatch.setattr(optimisation, "_CHECKPOINT_STEPS", 20)
    expected, losses = train_linear_model(tmp_path / "uninterrupted.pt")
    assert losses[-1] < losses[0] / 2

    with pytest.raises(KeyboardInterrupt):
        train_linear_model(tmp_path / "resumed.pt", fail_at_call=45)
    resumed, resumed_losses = train_linear_model(tmp_path / "resumed.pt")

    assert len(resumed_losses) == 20
    assert torch.equal(resumed.weight, expected.weight)
    assert torch.equal(resumed.bias, expected.bias)

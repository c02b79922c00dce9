"""Muon: momentum with orthogonalised updates, which reaches a given loss in fewer steps."""

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.93
_NEWTON_SCHULZ_STEPS = 4


class Muon(torch.optim.Optimizer):
    """PyTorch's own takes no convolutions and computes in bfloat16, which is slow on most CPUs."""

    def __init__(self, weights: Iterable[Tensor], learning_rate: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": learning_rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            for weight in group["params"]:
                if not self.state[weight]:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
                momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
                update = _orthogonalise(weight.grad.lerp(momentum, _MOMENTUM).reshape(len(weight), -1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                # The scale gives the update the root mean square of a typical Adam update.
                weight.sub_(update.reshape(weight.shape), alpha=group["lr"] * 0.2 * max(update.shape) ** 0.5)


def _orthogonalise(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    matrix = matrix / (torch.linalg.norm(matrix) + 1e-9)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix

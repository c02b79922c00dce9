"""Discriminative refinement of an HMM, so that its window score alone separates the class from other audio."""

import math
from dataclasses import replace

import numpy as np
import torch

from fxregistry.contract.arrays import Bools, Floats
from fxregistry.contract.hmm import Hmm

_BATCH_SIZE = 128
_STEP_COUNT = 1200
_LEARNING_RATE = 0.04
_LIKELIHOOD_WEIGHT = 0.001
# Score difference, in nats per frame, that changes the logit of the classification loss by 1.
_SCORE_SCALE = 2.5


def _score_windows(hmm: Hmm, means: torch.Tensor, log_variances: torch.Tensor, windows: torch.Tensor) -> torch.Tensor:
    """Return the log-likelihood per frame of (windows, frames, dimension) features, by the forward algorithm."""
    precisions = torch.exp(-log_variances)
    offsets = torch.tensor(hmm.weights).float().log() - 0.5 * (
        math.log(math.tau) + log_variances + means**2 * precisions
    ).sum(dim=2)
    terms = torch.cat([means * precisions, -0.5 * precisions], dim=2).flatten(0, 1)
    components = (torch.cat([windows, windows**2], dim=2) @ terms.T).unflatten(2, hmm.weights.shape) + offsets
    emissions = components.logsumexp(dim=3)
    peaks = emissions.amax(dim=2, keepdim=True)
    transitions = torch.tensor(hmm.transitions).float()
    predicted, totals = torch.tensor(hmm.start).float(), []
    for likelihoods in torch.exp(emissions - peaks).unbind(dim=1):
        forward = predicted * likelihoods
        totals.append(forward.sum(dim=1, keepdim=True))
        predicted = (forward / totals[-1]) @ transitions
    return torch.cat(totals, dim=1).log().mean(dim=1) + peaks.mean(dim=(1, 2))


def refine_hmm(hmm: Hmm, windows: Floats, is_within: Bools) -> Hmm:
    """Update the means and variances by gradient descent on (windows, frames, dimension) features.

    The loss is the logistic loss of a threshold on the score, less _LIKELIHOOD_WEIGHT times the mean score within
    the class. The second term keeps the HMM a model of its class.
    """
    # Sums are split by thread, so a fixed count keeps the result independent of the core count.
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    centre, deviation = windows[is_within].mean(axis=(0, 1)), windows[is_within].std(axis=(0, 1))
    standardised = torch.tensor((windows - centre) / deviation)
    means = torch.tensor((hmm.means - centre) / deviation).float().requires_grad_()
    log_variances = torch.tensor(np.log(hmm.variances / deviation**2)).float().requires_grad_()
    within_indices, outside_indices = np.flatnonzero(is_within), np.flatnonzero(~is_within)
    within_count = _BATCH_SIZE // 4
    targets = (torch.arange(_BATCH_SIZE) < within_count).float()
    with torch.no_grad():
        threshold = _score_windows(hmm, means, log_variances, standardised[within_indices]).quantile(0.3)
    optimiser = torch.optim.Adam([means, log_variances, threshold.requires_grad_()], _LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STEP_COUNT)
    for _ in range(_STEP_COUNT):
        batch = np.append(
            rng.choice(within_indices, within_count), rng.choice(outside_indices, _BATCH_SIZE - within_count)
        )
        scores = _score_windows(hmm, means, log_variances, standardised[batch])
        loss = torch.nn.functional.binary_cross_entropy_with_logits((scores - threshold) / _SCORE_SCALE, targets)
        optimiser.zero_grad()
        (loss - _LIKELIHOOD_WEIGHT * scores[:within_count].mean()).backward()
        optimiser.step()
        schedule.step()
    return replace(
        hmm,
        means=means.detach().numpy() * deviation + centre,
        variances=log_variances.detach().exp().numpy() * deviation**2,
    )

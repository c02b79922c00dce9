"""Logistic regression that starts from, and is regularised towards, an existing projection."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.special import expit

from fxregistry.contract.arrays import Floats
from fxregistry.contract.hmm import Projection

_MAX_ITERATIONS = 25
# The preconditioner is the Hessian on at most this many rows, with every row's p * (1 - p) set to a typical value.
_PRECONDITIONER_ROWS = 3000
_TYPICAL_CURVATURE = 0.02
_MIN_EIGENVALUE = 1e-6


def fit_projection(
    features: Floats, targets: Floats, weights: Floats, l2_penalty: Floats | float, initial: Projection
) -> Projection:
    """Minimise the weighted cross-entropy of soft `targets`, plus `l2_penalty` / 2 times the squared weight change.

    `features` is (rows, dimension), and `l2_penalty` is one number or one for each dimension. Only column 0 of
    `initial` changes.
    """
    # Centring the features decouples the bias from the weights.
    centre = features.mean(axis=0)
    initial_logits = features @ initial.weight[:, 0].astype(np.float32) + np.float32(initial.bias[0])
    targets, weights = targets.astype(np.float32), weights.astype(np.float32)
    penalties = np.broadcast_to(l2_penalty, centre.shape)
    preconditioner = _compute_preconditioner(features, centre, weights, penalties)

    def compute_loss(parameters: Floats) -> tuple[float, Floats]:
        change = preconditioner @ parameters
        bias, weight = change[0], change[1:]
        logits = initial_logits + features @ weight.astype(np.float32) + np.float32(bias - centre @ weight)
        errors = weights * (expit(logits) - targets)
        entropy = np.sum(weights * (np.logaddexp(0, logits) - targets * logits), dtype=np.float64)
        gradient = np.append(errors.sum(), errors @ features - errors.sum() * centre + penalties * weight)
        return float(entropy + penalties @ weight**2 / 2), gradient @ preconditioner

    options = {"maxiter": _MAX_ITERATIONS}
    solution = minimize(compute_loss, np.zeros(len(centre) + 1), jac=True, method="L-BFGS-B", options=options)
    change = preconditioner @ solution.x
    is_fitted = np.arange(len(initial.bias)) == 0
    bias_change = change[0] - centre @ change[1:]
    return Projection(initial.weight + np.outer(change[1:], is_fitted), initial.bias + bias_change * is_fitted)


def _compute_preconditioner(features: Floats, centre: Floats, weights: Floats, penalties: Floats) -> Floats:
    """Return the matrix that maps a space in which the loss is about isotropic to (bias, *weight) changes."""
    stride = len(features) // _PRECONDITIONER_ROWS + 1
    rows = np.insert(features[::stride] - centre, 0, 1, axis=1).astype(np.float64)
    hessian = (rows.T * (_TYPICAL_CURVATURE * stride * weights[::stride])) @ rows + np.diag(np.append(0, penalties))
    identity = np.eye(len(hessian))
    inverse: Floats = solve_triangular(cholesky(hessian + _MIN_EIGENVALUE * identity), identity)
    return inverse

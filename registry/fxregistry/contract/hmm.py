"""The models that a plugin supplies, as validated arrays."""

from dataclasses import dataclass, fields
from typing import Any, Self

lazy import numpy as np

from fxregistry.contract.arrays import Floats
from fxregistry.errors import PluginError

MAX_STATES = 64
MAX_COMPONENTS = 256
MAX_DIMENSION = 4096
_MAX_MAGNITUDE = 1e12
_MIN_VARIANCE = 1e-12
_PROBABILITY_SUM_TOLERANCE = 1e-3


def _check_arrays(model: Any, **axis_counts: int) -> None:
    for field in fields(model):
        values = np.asarray(getattr(model, field.name), np.float64)
        if values.ndim != axis_counts[field.name] or not values.size:
            raise PluginError(
                f"{field.name} has shape {values.shape}; expected {axis_counts[field.name]} non-empty axes"
            )
        if not np.isfinite(values).all():
            raise PluginError(f"{field.name} contains NaN or infinite values")
        if np.abs(values).max() > _MAX_MAGNITUDE:
            raise PluginError(f"{field.name} contains values beyond {_MAX_MAGNITUDE:g}, which would overflow")
        object.__setattr__(model, field.name, values)


def _check_shape(name: str, values: Floats, expected: tuple[int, ...]) -> None:
    if values.shape != expected:
        raise PluginError(f"{name} has shape {values.shape}; expected {expected}")


@dataclass(frozen=True, eq=False)
class Hmm:
    """An HMM whose states are mixtures of diagonal Gaussians. A GMM is one with a single state.

    Shapes: `start` (states), `transitions` (states, states), `weights` (states, components),
    `means` and `variances` (states, components, dimension).
    """

    start: Floats
    transitions: Floats
    weights: Floats
    means: Floats
    variances: Floats

    def __post_init__(self) -> None:
        _check_arrays(self, start=1, transitions=2, weights=2, means=3, variances=3)
        states, components, dimension = self.means.shape
        if states > MAX_STATES or components > MAX_COMPONENTS or dimension > MAX_DIMENSION:
            raise PluginError(
                f"means has shape {self.means.shape}; the limit is {(MAX_STATES, MAX_COMPONENTS, MAX_DIMENSION)}"
            )
        _check_shape("variances", self.variances, self.means.shape)
        if self.variances.min() < _MIN_VARIANCE:
            raise PluginError(f"variances must be at least {_MIN_VARIANCE:g}, got {self.variances.min():g}")
        for name, shape in (("start", (states,)), ("transitions", (states, states)), ("weights", (states, components))):
            values = getattr(self, name)
            _check_shape(name, values, shape)
            if values.min() < 0 or np.abs(values.sum(axis=-1) - 1).max() > _PROBABILITY_SUM_TOLERANCE:
                raise PluginError(f"{name} must contain probabilities that sum to 1")

    @property
    def states(self) -> int:
        return len(self.start)

    @property
    def dimension(self) -> int:
        return int(self.means.shape[2])

    @classmethod
    def from_hmmlearn(cls, model: Any) -> Self:
        """Convert a fitted `GMMHMM` or `GaussianHMM` with diagonal or spherical covariances."""
        if not all(hasattr(model, name) for name in ("means_", "startprob_", "transmat_")):
            raise PluginError(f"expected an Hmm or a fitted GMMHMM or GaussianHMM, got {type(model).__name__}")
        if model.covariance_type not in {"diag", "spherical"}:
            raise PluginError(f'covariance_type "{model.covariance_type}" is not supported; fit with "diag"')
        means, covariances = np.asarray(model.means_), np.asarray(model.covars_)
        if means.ndim == 2:
            variances = covariances.reshape(len(means), -1, means.shape[1], means.shape[1])[:, :1].diagonal(0, 2, 3)
            return cls(model.startprob_, model.transmat_, np.ones((len(means), 1)), means[:, None], variances)
        variances = np.broadcast_to(covariances.reshape(*means.shape[:2], -1), means.shape)
        return cls(model.startprob_, model.transmat_, model.weights_, means, variances)


@dataclass(frozen=True, eq=False)
class Projection:
    """A linear map from a front end's features to the input of an HMM: `features @ weight + bias`."""

    weight: Floats
    bias: Floats

    def __post_init__(self) -> None:
        _check_arrays(self, weight=2, bias=1)
        _check_shape("bias", self.bias, self.weight.shape[1:])

"""Distributions of window scores (first paper, eq. 10 and 11)."""

import math
from dataclasses import dataclass
from typing import Literal, Self

lazy import numpy as np

from fxregistry.contract.arrays import Floats
from fxregistry.errors import PluginError

type Family = Literal["gamma", "gaussian"]

_MIN_SCALE = 1e-9
_MAX_SCORE = 1e12
_MIN_FITTED_DEVIATION = 1e-3
_OUTLIER_DEVIATIONS = 2
_CEILING_MARGIN_DEVIATIONS = 0.1
_MIN_DISTANCE_DEVIATIONS = 1e-3


@dataclass(frozen=True)
class ScoreDistribution:
    """A Gaussian, or a Gamma over the distance below `ceiling`, given by its mean and standard deviation."""

    family: Family
    mean: float
    deviation: float
    ceiling: float = 0.0

    def __post_init__(self) -> None:
        if self.family not in {"gamma", "gaussian"}:
            raise PluginError(f'family must be "gamma" or "gaussian", got {self.family!r}')
        if not (
            _MIN_SCALE < self.deviation < _MAX_SCORE and all(abs(x) < _MAX_SCORE for x in (self.mean, self.ceiling))
        ):
            raise PluginError(
                "a score distribution needs a finite mean and ceiling, and a deviation above 0; "
                f"got mean {self.mean}, ceiling {self.ceiling}, deviation {self.deviation}"
            )
        if self.family == "gamma" and self.ceiling - self.mean < _MIN_SCALE:
            raise PluginError(f"a Gamma's ceiling ({self.ceiling}) must be greater than its mean ({self.mean})")

    @classmethod
    def fit(cls, scores: Floats, family: Family = "gamma", *, ceiling: float | None = None, prune: bool = True) -> Self:
        """Fit by moments, after dropping scores beyond two deviations, repeatedly.

        The ceiling defaults to just above the highest score.
        """
        inliers = np.asarray(scores, np.float64)
        if not inliers.size:
            raise PluginError("scores is empty")
        if not np.isfinite(inliers).all():
            raise PluginError("scores contains NaN or infinite values")
        if ceiling is None:
            ceiling = float(inliers.max() + _CEILING_MARGIN_DEVIATIONS * inliers.std() + _MIN_FITTED_DEVIATION)
        while (
            prune and not (is_inlier := np.abs(inliers - inliers.mean()) <= _OUTLIER_DEVIATIONS * inliers.std()).all()
        ):
            inliers = inliers[is_inlier]
        return cls(
            family,
            float(inliers.mean()),
            max(float(inliers.std()), _MIN_FITTED_DEVIATION),
            ceiling if family == "gamma" else 0.0,
        )

    def log_density(self, scores: Floats) -> Floats:
        """Return the log density at each score. A score above a Gamma's ceiling counts as just below it."""
        if self.family == "gaussian":
            exponent: Floats = -0.5 * ((scores - self.mean) / self.deviation) ** 2
            return exponent - math.log(self.deviation * math.sqrt(math.tau))
        mean_distance = self.ceiling - self.mean
        shape = (mean_distance / self.deviation) ** 2
        scale = self.deviation**2 / mean_distance
        distance = np.maximum(self.ceiling - scores, _MIN_DISTANCE_DEVIATIONS * self.deviation) / scale
        density: Floats = (shape - 1) * np.log(distance) - distance - math.lgamma(shape) - math.log(scale)
        return density

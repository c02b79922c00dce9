import numpy as np
from sklearn.linear_model import LogisticRegression

from fxplugins import Projection
from fxplugins.training.logistic import fit_projection


def test_weighted_fit_equals_scikit_learn():
    rng = np.random.default_rng(0)
    features = (rng.normal(size=(2000, 8)) * np.geomspace(0.1, 30, 8) + 5).astype(np.float32)
    targets = features[:, 3] - 5 + rng.normal(size=2000) > 1
    weights = rng.uniform(0.1, 3, 2000)
    actual = fit_projection(features, targets, weights, 4, Projection(np.zeros((8, 1)), np.zeros(1)))
    expected = LogisticRegression(alpha=4, solver="newton-cholesky").fit(features.astype(float), targets, weights)
    np.testing.assert_allclose(
        features @ actual.weight[:, 0] + actual.bias, expected.decision_function(features), atol=0.02
    )

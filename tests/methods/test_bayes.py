import numpy as np
import pytest
import scipy.stats

from fxplugins import ScoreDistribution
from fxplugins.methods.bayes import LikelihoodRatio
from helpers.training import create_class


@pytest.mark.parametrize("deviations", [(0.3, 3), (3, 0.3)])
def test_likelihood_ratio_is_monotonic(deviations):
    ratios = LikelihoodRatio(create_class((2, deviations[0]), (-2, deviations[1])))(np.linspace(-100, 100, 2000))
    assert np.diff(ratios).min() >= 0
    assert ratios[0] < 0 < ratios[-1]


def test_posterior_at_the_threshold_follows_from_the_cost_ratio():
    sound_class = create_class(cost_ratio=3, prior=0.2)
    ratio = LikelihoodRatio(sound_class)
    assert ratio.compute_posterior(ratio.find_min_score(sound_class.threshold)) == pytest.approx(3 / 4)


def test_log_densities_equal_scipy():
    scores = np.linspace(-30, 4.9, 50)
    gamma = ScoreDistribution("gamma", -3, 2, ceiling=5).log_density(scores)
    np.testing.assert_allclose(gamma, scipy.stats.gamma(16, scale=0.5).logpdf(5 - scores))
    gaussian = ScoreDistribution("gaussian", -3, 2).log_density(scores)
    np.testing.assert_allclose(gaussian, scipy.stats.norm(-3, 2).logpdf(scores))


def test_pruning_repeats_until_no_outlier_remains():
    distribution = ScoreDistribution.fit(np.array([*[-1, 1] * 20, 8, 1000]), "gaussian")
    assert (distribution.mean, distribution.deviation) == (0, 1)

import numpy as np
import pytest
import soxr
from hmmlearn.hmm import GaussianHMM

import fxplugins
from benchmarks.plain import compute_plain_features, compute_plain_scores
from fxplugins.frontends.classic import normalise_energy
from fxplugins.methods.hmm_scoring import WindowScorer


def create_random_hmm(rng, states, components, dimension):
    shape = (states, components, dimension)
    probabilities = (
        rng.dirichlet(np.ones(n), rows) for n, rows in ((states, None), (states, states), (components, states))
    )
    return fxplugins.Hmm(*probabilities, rng.normal(0, 2, shape), rng.uniform(0.1, 3, shape))


@pytest.fixture(scope="module")
def classic(samples):
    registry = fxplugins.Registry()
    audio = soxr.resample(samples[80000:200037], 16000, 8000)
    features = fxplugins.features(audio, registry.front_ends[registry.pack("classic").front_end])
    return audio, normalise_energy(features), [entry.sound.hmm for entry in registry.members("classic")]


def test_classic_features_equal_librosa(classic):
    audio, features, _ = classic
    np.testing.assert_allclose(features, compute_plain_features(audio), atol=2e-3)


def test_classic_scores_equal_hmmlearn(classic):
    _, features, hmms = classic
    assert sorted(hmm.states for hmm in hmms) == [2, 4, 4]
    np.testing.assert_allclose(
        WindowScorer(hmms, 80, 40)([features] * 3), compute_plain_scores(hmms, features), rtol=1e-4, atol=1e-3
    )


@pytest.mark.parametrize(("length", "hop"), [(1, 1), (13, 1), (80, 40), (150, 7)])
def test_scores_of_models_of_different_sizes_equal_hmmlearn(length, hop):
    rng = np.random.default_rng(length)
    hmms = [create_random_hmm(rng, *size, 3) for size in ((1, 5), (3, 1), (6, 4))]
    features = rng.normal(0, 4, (170, 3))
    actual = WindowScorer(hmms, length, hop)([features] * 3)
    np.testing.assert_allclose(actual, compute_plain_scores(hmms, features, length, hop), rtol=1e-9)


def test_left_to_right_model_scores_equal_hmmlearn():
    model = GaussianHMM(3, "diag")
    model.n_features = 2
    model.startprob_, model.transmat_ = np.array([1.0, 0, 0]), np.array([[0.9, 0.1, 0], [0, 0.9, 0.1], [0, 0, 1]])
    model.means_, model.covars_ = np.arange(6.0).reshape(3, 2), np.array([[1, 2], [3, 1], [0.5, 1]])
    features = np.random.default_rng(0).normal(2, 3, (80, 2))
    actual = WindowScorer([fxplugins.Hmm.from_hmmlearn(model)], 80, 40)([features])
    assert actual.item() * 80 == pytest.approx(model.score(features))

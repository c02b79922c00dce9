import numpy as np
import pytest

from fxplugins.methods.hmm_scoring import WindowScorer
from fxplugins.training.baum_welch import fit_hmm


def test_state_count_is_chosen_from_the_data():
    rng = np.random.default_rng(0)
    frames = np.repeat(rng.choice([-10.0, 0, 10], 40), 10)[:, None] + rng.normal(size=(400, 2))
    assert fit_hmm([frames], range(1, 6), 1).states == 3


@pytest.mark.parametrize("frames", [np.zeros((50, 3)), np.arange(9.0).reshape(3, 3)], ids=["constant", "few"])
def test_degenerate_frames_give_finite_scores(frames):
    hmm = fit_hmm([frames], 4, 4)
    assert np.isfinite(WindowScorer([hmm], 3, 1)([frames])).all()

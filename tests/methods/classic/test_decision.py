import numpy as np

from fxplugins import Hmm, ScoreDistribution, SoundClass
from fxplugins.methods.classic.decision import NO_CLASS, SilenceThresholds, classify_windows, smooth_decisions


def create_class(within_deviation=1, **options):
    within, outside = ScoreDistribution("gaussian", 2, within_deviation), ScoreDistribution("gaussian", -2, 1)
    hmm = Hmm([1], [[1]], [[1]], [[[0]]], [[[1]]])
    return SoundClass("x", hmm, front_end="any", within=within, outside=outside, **options)


def test_the_threshold_follows_from_cost_ratio_and_prior():
    # The log ratio is 4 times the score, and the threshold is log(3 * 0.8 / 0.2).
    scores = np.log(12) / 4 + np.array([[-0.01, 0.01]])
    assert classify_windows([create_class(cost_ratio=3, prior=0.2)], scores, np.zeros(2, bool)).tolist() == [
        NO_CLASS,
        0,
    ]


def test_the_candidate_with_the_highest_density_wins_unless_the_window_is_silent():
    scores, is_silent = np.array([[2.0, 2, 2], [2, -5, 2]]), np.array([False, False, True])
    assert classify_windows([create_class(3), create_class(0.5)], scores, is_silent).tolist() == [1, 0, NO_CLASS]


def test_silence_needs_both_low_energy_and_a_low_zero_crossing_rate():
    is_silent = SilenceThresholds(0.1, 0.3).is_silent(np.array([0.01, 0.01, 0.5]), np.array([0.1, 0.6, 0.1]))
    assert is_silent.tolist() == [True, False, False]


def test_a_b_a_becomes_a_a_a():
    assert smooth_decisions(np.array([0, 1, 0, 2, 2, -1, 2, -1, -1])).tolist() == [0, 0, 0, 2, 2, 2, 2, -1, -1]

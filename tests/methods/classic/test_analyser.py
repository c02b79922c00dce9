import numpy as np
import pytest

import fxplugins
from fxplugins import Hmm, ScoreDistribution, SoundClass
from helpers.commands import assert_same_events

RATE = 8000


@pytest.fixture
def noise_class(home):
    """Install a class with one state for white noise and a wide one for everything else."""
    front_end = fxplugins.Registry().front_ends["classic-1"]
    features = fxplugins.features(np.random.default_rng(0).normal(size=10 * RATE), front_end)
    means, variances = np.zeros((2, 1, 32)), np.full((2, 1, 32), 10.0)
    means[0, 0, 1:16], variances[0, 0, 1:16] = features.mean(axis=0)[1:16], features.var(axis=0)[1:16]
    hmm = Hmm([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], [[1], [1]], means, variances)
    within, outside = ScoreDistribution("gaussian", -30, 5), ScoreDistribution("gaussian", -67, 5)
    sound_class = SoundClass("noise", hmm, pack="classic", front_end="classic-1", within=within, outside=outside)
    fxplugins.write_class(sound_class, home / "plugins/noise")


@pytest.mark.parametrize("seconds", [0.6, 0.8, 0.98])
def test_a_clip_under_one_second_gives_the_event_of_the_padded_clip(noise_class, seconds):
    clip = np.random.default_rng(1).normal(0, 0.1, round(seconds * RATE))
    result, padded = (
        fxplugins.detect(samples, rate=RATE, pack="classic", only=["noise"])
        for samples in (clip, np.pad(clip, (0, RATE * 3)))
    )
    assert_same_events(result.events, [fxplugins.Event(e.start, min(e.end, seconds), e.label) for e in padded.events])
    assert result.events[0].confidence == padded.events[0].confidence
    assert len(result.curve("noise").values) == 2


def test_the_block_size_does_not_change_the_result(samples, monkeypatch):
    expected = fxplugins.detect(samples, rate=16000, pack="classic")
    monkeypatch.setattr("fxplugins.methods.classic.analyser._WINDOWS_PER_BLOCK", 7)
    result = fxplugins.detect(samples, rate=16000, pack="classic")
    assert_same_events(result.events, expected.events)
    for curve, expected_curve in zip(result.curves, expected.curves, strict=True):
        np.testing.assert_allclose(curve.values, expected_curve.values, atol=1e-3)

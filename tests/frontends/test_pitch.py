import numpy as np
import pytest

from fxplugins.frontends.pitch import estimate_pitch
from helpers.toy_sport import RATE, synthesise_tone


@pytest.mark.parametrize("hertz", [85, 130, 220, 440, 700])
def test_a_harmonic_tone_has_its_fundamental_as_pitch(hertz):
    samples = synthesise_tone(1, hertz) + np.random.default_rng(0).normal(0, 0.01, RATE)
    assert estimate_pitch(samples.astype(np.float32)) == pytest.approx(hertz, rel=0.04)


def test_noise_and_silence_are_unvoiced():
    assert np.mean(estimate_pitch(np.random.default_rng(0).normal(size=RATE).astype(np.float32)) > 0) < 0.05
    assert not estimate_pitch(np.zeros(RATE, np.float32)).any()

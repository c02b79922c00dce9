import numpy as np
import pytest

from fxplugins.training.silence import mark_active_frames, trim_silence


@pytest.mark.parametrize("amplitude", [1, 1e-7])
def test_trimming_does_not_depend_on_the_level(amplitude):
    samples = amplitude * np.repeat([0.001, 1, 0, 0.5, 0.001], 8000) * np.sin(np.arange(40000))
    assert len(trim_silence(samples, 16000, 20)) == pytest.approx(24000, abs=480)
    assert mark_active_frames(samples, 16000, 0.25, 20)[1::2].tolist() == [False, True, False, True, False]


@pytest.mark.parametrize("length", [0, 1000])
def test_digital_silence_is_trimmed_to_nothing(length):
    assert len(trim_silence(np.zeros(length), 16000, 20)) == 0

import shutil

import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM, GaussianHMM

import fxplugins
from fxplugins.methods.hmm_scoring import WindowScorer
from helpers.plugins import EXAMPLES, RATE, add_tones, install_keypad_plugin


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    home = tmp_path_factory.mktemp("examples")
    (home / "plugins").mkdir()
    shutil.copy(EXAMPLES / "bleep.py", home / "plugins")
    install_keypad_plugin(home)
    registry = fxplugins.Registry(home)
    registry.set_enabled(["laughter", "applause", "cheer"], False)
    assert registry.failures == []
    return fxplugins.Detector(registry=registry)


def test_each_example_detects_its_sound(detector, samples):
    audio = add_tones(add_tones(add_tones(samples, 3, 3.3, 1000), 8, 10, 1000), 14, 14.3, 852, 1477)
    events = detector.detect(audio, rate=RATE).events
    assert [event.label for event in events] == ["bleep", "bleep", "keypad"]
    assert [time for e in events for time in (e.start, e.end)] == pytest.approx([3, 3.3, 8, 10, 14, 14.3], abs=0.13)


def test_examples_ignore_noise_silence_and_nearby_notes(detector, samples):
    noise = np.random.default_rng(0).normal(0, 0.1, 10 * RATE)
    audio = np.concatenate([add_tones(add_tones(samples, 1, 3, 987.8), 13, 15, 770), noise, np.zeros(5 * RATE)])
    assert detector.detect(audio, rate=RATE).events == ()


@pytest.mark.parametrize("name", ["quiet1_studio", "quiet3_music"])
def test_examples_ignore_real_speech_music_and_noise(detector, data, name):
    assert detector.detect(data / f"quiet/{name}.opus").events == ()


@pytest.mark.parametrize("covariance", ["diag", "spherical"])
@pytest.mark.parametrize("create_model", [GaussianHMM, lambda **options: GMMHMM(n_mix=2, **options)])
def test_converted_model_scores_as_in_hmmlearn(create_model, covariance):
    frames = np.random.default_rng(0).normal(size=(200, 3)) * [1, 2, 3]
    model = create_model(n_components=2, covariance_type=covariance, n_iter=2, random_state=0).fit(frames)
    sound_class = fxplugins.SoundClass("a", model, front_end="any")
    assert WindowScorer([sound_class.hmm], 200, 1)([frames]).item() == pytest.approx(
        model.score(frames) / 200, rel=1e-4
    )


def test_unfitted_or_full_covariance_model_is_refused():
    with pytest.raises(fxplugins.PluginError, match="fitted"):
        fxplugins.SoundClass("a", GaussianHMM(), front_end="any")
    full = GaussianHMM(1, "full").fit(np.random.default_rng(0).normal(size=(50, 2)))
    with pytest.raises(fxplugins.PluginError, match='fit with "diag"'):
        fxplugins.SoundClass("a", full, front_end="any")

import numpy as np
import pytest
import soxr

from fxplugins.frontends import mel
from fxplugins.frontends.spectra import compute_band_powers, frame_samples
from fxplugins.training.negatives import load_negatives
from fxplugins.training.resynthesis import synthesise_audio


@pytest.mark.parametrize(
    ("label", "category"), [("Dogs", "dog"), ("cough", "coughing"), ("sneeze", "sneezing"), ("door slam", "door slam")]
)
def test_category_that_the_label_names_is_found(label, category):
    assert category in load_negatives().find_named_categories(label)


@pytest.mark.parametrize("label", ["siren", "door knock", "car alarm", "x"])
def test_category_that_only_shares_a_word_with_the_label_is_another_sound(label):
    assert load_negatives().find_named_categories(label) == set()


@pytest.mark.parametrize("sample_rate", [16000, 44100])
def test_synthesised_audio_has_the_stored_spectra(sample_rate):
    negatives = load_negatives()
    expected = np.concatenate(negatives.get_powers(np.arange(0, len(negatives.codes), 200))) + 1e-3
    samples = soxr.resample(synthesise_audio(expected, negatives.filters, sample_rate, 5), sample_rate, mel.RATE)
    frames = frame_samples(np.pad(samples, mel.FRAME // 2), mel.FRAME, mel.HOP)[: len(expected)]
    errors_db = 10 * np.log10(compute_band_powers(frames, mel.FRAME, negatives.filters) / expected)
    assert abs(np.median(errors_db)) < 0.5
    assert np.median(np.abs(errors_db)) < 1.5

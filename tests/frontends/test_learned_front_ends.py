"""Properties of the bundled networks that detection and training rely on."""

import numpy as np
import pytest

import fxplugins
from fxplugins.frontends import mel_cnn, speech_encoder
from helpers.commands import ROOT

WEIGHTS = ROOT / "models/fxmodels/front_ends"


def create_samples(grid, frame_count):
    rng = np.random.default_rng(0)
    noise = rng.standard_normal(grid.before + frame_count * grid.hop + grid.after, np.float32)
    return noise * np.resize(np.repeat(rng.random(97, np.float32), 700), len(noise))


@pytest.mark.parametrize("segments", [[(7, 8)], [(0, 1), (3, 9), (9, 10), (40, 299)], [(0, 128), (170, 300)]])
def test_speech_encoder_segments_equal_those_frames_of_the_whole(segments):
    encoder = speech_encoder.SpeechEncoder(next(WEIGHTS.glob("speech-encoder-*.npz")))
    samples = create_samples(speech_encoder.GRID, 300)
    whole = encoder(samples)
    expected = np.concatenate([whole[start:stop] for start, stop in segments])
    np.testing.assert_allclose(encoder.compute_segments(samples, segments), expected, atol=1e-3)


def test_wide_features_start_with_the_last_layer_and_do_not_depend_on_the_chunk():
    path = next(WEIGHTS.glob("mel-cnn-*.npz"))
    narrow, wide = (fxplugins.create_mel_cnn_front_end(path, is_wide=is_wide) for is_wide in (False, True))
    samples = create_samples(wide.grid, 200)
    features = wide.compute(samples)
    assert features.shape == (200, wide.dimension)
    np.testing.assert_array_equal(features[:, : mel_cnn.DIMENSION], narrow.compute(samples))
    np.testing.assert_allclose(wide.compute(samples[150 * wide.grid.hop :]), features[150:], atol=1e-3)


def test_wide_mel_bands_are_aligned_with_their_frame():
    wide = fxplugins.create_mel_cnn_front_end(next(WEIGHTS.glob("mel-cnn-*.npz")), is_wide=True)
    samples = np.zeros(wide.grid.before + 20 * wide.grid.hop + wide.grid.after, np.float32)
    samples[wide.grid.before + 10 * wide.grid.hop] = 1
    assert wide.compute(samples)[:, -64:].mean(axis=1).argmax() == 10

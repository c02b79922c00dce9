import librosa
import numpy as np
import pytest
import scipy.fft

import fxplugins

RATE = 16000


def test_mfccs_match_librosa():
    samples = np.random.default_rng(0).normal(0, 0.1, RATE).astype(np.float32)
    features = fxplugins.features(samples, fxplugins.Registry().front_ends["mfcc-1"])
    options = {"n_fft": 512, "win_length": 480, "hop_length": 160, "n_mels": 26, "fmin": 60, "htk": True, "norm": None}
    mel = librosa.feature.melspectrogram(y=samples[80:], sr=RATE, **options).T
    expected = np.column_stack([scipy.fft.dct(np.log(mel), norm="ortho")[:, 1:13], np.log(mel.sum(axis=1))])
    assert features.shape == (100, 26)
    assert features[5:95, :13] == pytest.approx(expected[5:95], abs=0.01)
    assert features[5:95, 13:] == pytest.approx(expected[6:96] - expected[4:94], abs=0.02)

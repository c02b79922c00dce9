"""The first paper's analysis as a plain loop of librosa and hmmlearn: the reference for values and speed."""

from collections.abc import Sequence
from typing import Any

import librosa
import numpy as np
from hmmlearn.hmm import GMMHMM

from fxplugins import Hmm
from fxregistry.contract.arrays import Floats

RATE = 8000
FRAME_LENGTH = 200
HOP = 100
FFT_SIZE = 256


def compute_plain_features(samples: Floats) -> Floats:
    """Return (frames, 32) features of 8 kHz samples, with frame i starting at sample i * HOP."""
    padded = np.pad(samples, (HOP, -len(samples) % HOP + FRAME_LENGTH - HOP))
    frames = librosa.util.frame(padded, frame_length=FRAME_LENGTH, hop_length=HOP)
    # librosa centres the window in the transform's length.
    centred = np.pad(padded, (FFT_SIZE - FRAME_LENGTH) // 2)
    power = np.abs(librosa.stft(centred, n_fft=FFT_SIZE, win_length=FRAME_LENGTH, hop_length=HOP, center=False)) ** 2
    energy = np.mean(frames**2, axis=0)
    crossings = librosa.feature.zero_crossing_rate(
        padded, frame_length=FRAME_LENGTH, hop_length=HOP, center=False, threshold=0
    )
    bands = np.array([part.sum(axis=0) for part in np.split(power, [32, 64, 96])]) / power.sum(axis=0)
    brightness = librosa.feature.spectral_centroid(S=power, sr=RATE) / (RATE / 2)
    bandwidth = librosa.feature.spectral_bandwidth(S=power, sr=RATE) / (RATE / 2)
    mel = librosa.feature.melspectrogram(S=power, sr=RATE, n_mels=24)
    mfccs = librosa.feature.mfcc(S=np.log(mel + 1e-12), n_mfcc=9)[1:]
    values = np.vstack([energy / energy[1:].max(), crossings, bands, brightness, bandwidth, mfccs]).T
    return np.hstack([values[1:], np.diff(values, axis=0)])


def convert_to_hmmlearn(hmm: Hmm) -> Any:
    model = GMMHMM(*hmm.weights.shape, covariance_type="diag")
    model.startprob_, model.transmat_, model.weights_, model.means_, model.covars_ = vars(hmm).values()
    return model


def compute_plain_scores(hmms: Sequence[Hmm], features: Floats, length: int = 80, hop: int = 40) -> Floats:
    """Return (HMMs, windows) log-likelihoods per frame, by one call of `score` each."""
    starts = range(0, len(features) - length + 1, hop)
    return np.asarray(
        [
            [model.score(features[start : start + length]) / length for start in starts]
            for model in map(convert_to_hmmlearn, hmms)
        ]
    )

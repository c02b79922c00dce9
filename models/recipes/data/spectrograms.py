"""The joint spectrogram in which training audio is mixed, and random filters on it.

A row covers 20 ms. It holds one frame of the mel CNN's bands, then two frames of the speech encoder's.
"""

import librosa
import numpy as np

from fxplugins.frontends import mel, speech_encoder
from fxregistry.contract.arrays import Floats
from recipes.data.corpus import RATE

ROWS_PER_SECOND = RATE // mel.HOP
ROWS_PER_FRAME = 4
COLUMN_COUNT = mel.BANDS + 2 * speech_encoder.MEL_BANDS
_CNN_MIN_HERTZ = 50
_CNN_MAX_HERTZ = 7600
CNN_FILTERS: Floats = librosa.filters.mel(
    sr=RATE, n_fft=mel.FRAME, n_mels=mel.BANDS, norm=None, fmin=_CNN_MIN_HERTZ, fmax=_CNN_MAX_HERTZ
).T
# Whisper's filters, scaled to about the level of CNN_FILTERS so that one silence level serves both.
ENCODER_FILTERS: Floats = (
    64 * librosa.filters.mel(sr=RATE, n_fft=speech_encoder.MEL_FRAME, n_mels=speech_encoder.MEL_BANDS).T
)

_CNN_HERTZ = librosa.mel_frequencies(mel.BANDS + 2, fmin=_CNN_MIN_HERTZ, fmax=_CNN_MAX_HERTZ)[1:-1]
_ENCODER_HERTZ = librosa.mel_frequencies(speech_encoder.MEL_BANDS + 2, fmax=RATE / 2)[1:-1]
_HERTZ = np.concatenate([_CNN_HERTZ, _ENCODER_HERTZ, _ENCODER_HERTZ])
# Each column's position on the axis of the CNN's bands.
_POSITIONS = np.interp(_HERTZ, _CNN_HERTZ, np.arange(mel.BANDS)).astype(np.float32)
_RIPPLE_ORDERS = np.arange(1, 8)[:, None]
_RIPPLES = np.cos(np.pi * _RIPPLE_ORDERS * _POSITIONS / mel.BANDS) / _RIPPLE_ORDERS**0.8
_MAX_LOSS_DB = 90


def compute_spectrogram(samples: Floats) -> Floats:
    """Return (rows, COLUMN_COUNT) powers. Row i is centred on sample i * mel.HOP."""
    row_count = len(samples) // mel.HOP
    cnn = mel.compute_mel_powers(np.pad(samples, mel.FRAME // 2), CNN_FILTERS)
    encoder = speech_encoder.compute_mel_powers(np.pad(samples, speech_encoder.MEL_FRAME // 2), ENCODER_FILTERS)
    return np.hstack([cnn[:row_count], encoder[: 2 * row_count].reshape(row_count, -1)])


def get_encoder_powers(spectrogram: Floats) -> Floats:
    """Return the speech encoder's (2 * rows, bands) part."""
    return spectrogram[:, mel.BANDS :].reshape(-1, speech_encoder.MEL_BANDS)


def sample_equaliser(rng: np.random.Generator, depth_db: float) -> Floats:
    """Return the power gains of a smooth random curve, with a mean of 1 below 3.5 kHz."""
    gains = 10 ** (rng.normal(size=len(_RIPPLES)) @ _RIPPLES * depth_db / 10)
    return np.asarray(gains / gains[:48].mean(), np.float32)


def sample_channel(rng: np.random.Generator) -> Floats:
    """Return the power gains of a random recording chain: a telephone line, or one that may lose either end."""
    loss_db = np.zeros(COLUMN_COUNT, np.float32)
    is_telephone = rng.random() < 0.1
    if is_telephone:
        loss_db += np.maximum(_POSITIONS - rng.uniform(45, 50), 0) * rng.choice([8, 25])
    elif rng.random() < 0.25:
        loss_db += np.maximum(_POSITIONS - rng.uniform(42, 62), 0) * rng.choice([1.5, 4, 25])
    if rng.random() < (0.7 if is_telephone else 0.25):
        loss_db += np.maximum(rng.uniform(1, 9) - _POSITIONS, 0) * rng.uniform(1, 5)
    gains: Floats = sample_equaliser(rng, 2.5) * 10 ** (np.minimum(loss_db, _MAX_LOSS_DB) / -10)
    return gains.astype(np.float32)

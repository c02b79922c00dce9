"""The front ends `court-N+MEL_CNN`: the MFCCs, followed by each tennis class's log odds from a small MLP.

The MLP has two inputs. The mel CNN's embedding, every 80 ms, identifies the sound. The spectral context of the frame
locates it in time, and shows whether a transient is the loudest one nearby.
"""

from pathlib import Path

lazy import numpy as np

from fxplugins.frontends import mel_cnn, mfcc
from fxregistry.contract.arrays import Floats
from fxregistry.contract.components import FrontEnd, Grid
from fxregistry.storage.arrays import LazyArrays

OUTPUTS = ("silence", "umpire", "commentator", "line_call", "ball_hit", "crowd")
FRAMES_PER_EMBEDDING = mel_cnn.GRID.hop // mfcc.HOP
_CONTEXT_FRAMES = 104
_MEL_GRID = Grid(mfcc.RATE, mfcc.HOP, (_CONTEXT_FRAMES + 1) * mfcc.HOP, (_CONTEXT_FRAMES + 1) * mfcc.HOP)
GRID = Grid(mfcc.RATE, mfcc.HOP, mel_cnn.GRID.before, _MEL_GRID.after + mel_cnn.GRID.hop)
_SPECTRUM_OFFSETS = (-9, -6, -4, -2, -1, 0, 1, 2, 4, 7, 11)
_PEAK_FRAMES = 8
_PEAK_OFFSETS = range(-100, 100, _PEAK_FRAMES)
# The radii, in peaks, within which the central peak is compared with the maximum.
_PEAK_RADII = (3, 7, 12)
_TRANSIENT_BANDS = slice(3, 19)
_LOG_SILENCE_POWER = -18
_LEVEL_RANGE = (-3, 9)
# The log odds saturate here, so that an unusual sound does not reach the far tails of the Gaussians.
_MAX_LOG_ODDS = 6
_MIN_LOGIT = -30
# Sized for the CPU cache.
_BLOCK_FRAMES = 1024


def _compute_moving_mean(values: Floats, weights: Floats) -> Floats:
    sums = np.cumsum(np.vstack([values * weights, weights]), axis=1, dtype=np.float64)
    sums = sums[:, 2 * _CONTEXT_FRAMES :] - sums[:, : -2 * _CONTEXT_FRAMES]
    return np.asarray(sums[:-1] / sums[-1], np.float32)


def compute_spectral_context(mel_powers: Floats) -> Floats:
    """Map mel powers to (inputs, frames) log levels near each frame, relative to their mean over two seconds."""
    frame_count = len(mel_powers) - 2 * _CONTEXT_FRAMES

    def shift_frames(values: Floats, offset: int) -> Floats:
        return values[:, _CONTEXT_FRAMES + offset :][:, :frame_count]

    bands = np.log(mel_powers[:, ::2] + mel_powers[:, 1::2]).T.copy()
    level = np.log(mel_powers[:, _TRANSIENT_BANDS].sum(axis=1))[None]
    peak_count = len(mel_powers) - _PEAK_FRAMES + 1
    peaks = (
        np.stack([level[:, offset : offset + peak_count] for offset in range(_PEAK_FRAMES)])
        .max(axis=0)
        .astype(np.float32)
    )
    # Digital silence, such as the padding at a recording's ends, is excluded from the means.
    weights = np.where(level > _LOG_SILENCE_POWER, 1, 1e-4).astype(np.float32)
    mean_bands, mean_level = _compute_moving_mean(bands, weights), _compute_moving_mean(level, weights)
    spectra = [shift_frames(bands, offset) - mean_bands for offset in _SPECTRUM_OFFSETS]
    nearby_peaks = np.concatenate([shift_frames(peaks, offset) for offset in _PEAK_OFFSETS]) - mean_level
    centre = len(nearby_peaks) // 2
    peak_deficits = [
        nearby_peaks[centre - radius : centre + radius + 1].max(axis=0)[None] - nearby_peaks[centre]
        for radius in _PEAK_RADII
    ]
    levels = np.concatenate([*spectra, nearby_peaks, *peak_deficits])
    return np.concatenate([levels.clip(*_LEVEL_RANGE, out=levels), mean_bands - mean_level])


class TennisMlp:
    """Computes the features. The weights are read at the first call."""

    def __init__(self, weights_path: Path) -> None:
        self._weights = LazyArrays(weights_path)
        self._mfcc = mfcc.Mfcc(weights_path.with_name(f"{mfcc.NAME}.npz"))
        self._mel_cnn = mel_cnn.MelCnn(weights_path.with_name(weights_path.name.partition("+")[2]))

    def compute_inputs(self, samples: Floats) -> tuple[Floats, Floats]:
        """Return the mel powers for `compute_spectral_context`, and the mel CNN's embeddings."""
        embedding_count = -(-GRID.steps_in(samples) // FRAMES_PER_EMBEDDING)
        cnn_samples = samples[: mel_cnn.GRID.before + embedding_count * mel_cnn.GRID.hop + mel_cnn.GRID.after]
        return self._mfcc.compute_mel_powers(GRID.narrowed(samples, _MEL_GRID)), self._mel_cnn(cnn_samples)

    def __call__(self, samples: Floats) -> Floats:
        mel_powers, embeddings = self.compute_inputs(samples)
        projected = self._weights["kind_weight"] @ embeddings.T + self._weights["kind_bias"][:, None]
        log_odds = [
            self._compute_log_odds(
                mel_powers[start : start + _BLOCK_FRAMES + 2 * _CONTEXT_FRAMES],
                projected[:, start // FRAMES_PER_EMBEDDING :][:, : _BLOCK_FRAMES // FRAMES_PER_EMBEDDING],
            )
            for start in range(0, GRID.steps_in(samples), _BLOCK_FRAMES)
        ]
        cepstra = self._mfcc.compute_cepstra(mel_powers[_CONTEXT_FRAMES - 1 : 1 - _CONTEXT_FRAMES])
        return np.hstack([cepstra, np.concatenate(log_odds, axis=1).T])

    def _compute_log_odds(self, mel_powers: Floats, projected_embeddings: Floats) -> Floats:
        activations = self._weights["near_weight"] @ compute_spectral_context(mel_powers)
        activations += np.repeat(projected_embeddings, FRAMES_PER_EMBEDDING, axis=1)[:, : activations.shape[1]]
        for layer in ("hidden", "output"):
            activations = self._weights[f"{layer}_weight"] @ np.maximum(activations, 0, out=activations)
            activations += self._weights[f"{layer}_bias"][:, None]
        likelihoods = np.exp(np.maximum(activations - activations.max(axis=0), _MIN_LOGIT))
        other_likelihoods = (1 - np.eye(len(OUTPUTS), dtype=np.float32)) @ likelihoods
        log_odds: Floats = _MAX_LOG_ODDS * np.tanh(np.log(likelihoods / other_likelihoods) / _MAX_LOG_ODDS)
        return log_odds


def create_tennis_front_end(weights_path: Path) -> FrontEnd:
    """Return the front end stored as `court-N+MEL_CNN.npz`, in the directory of `MEL_CNN.npz` and `mfcc-1.npz`."""
    return FrontEnd(weights_path.stem, mfcc.DIMENSION + len(OUTPUTS), GRID, TennisMlp(weights_path))

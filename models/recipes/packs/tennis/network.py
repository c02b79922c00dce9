"""Training the MLP of the front end `court-N`."""

import logging

import numpy as np
from sklearn.neural_network import MLPClassifier

from fxplugins.frontends import mel_cnn
from fxplugins.frontends.tennis_mlp import FRAMES_PER_EMBEDDING, GRID, OUTPUTS, TennisMlp, compute_spectral_context
from fxregistry.contract.arrays import Arrays, Floats, Ints
from recipes.packs.tennis.matches import compose_mixture
from recipes.packs.tennis.sounds import SoundSampler

_HIDDEN_SIZES = (96, 48)
_ROUND_COUNT = 12
_MIXTURES_PER_ROUND = 100
_FRAMES_PER_MIXTURE = 500
_REPLAYED_ROUNDS = 2
_MATCH_PROBABILITY = 0.7
_HIT_SAMPLING_WEIGHT = 6
# The mel CNN has memorised the training clips, so the MLP must also learn to decide without it.
_EMBEDDING_DROPOUT = 0.3
# The weights of the rounds after this fraction of training are averaged.
_AVERAGING_START = 0.75
_logger = logging.getLogger(__name__)


def _sample_frames(front_end: TennisMlp, sampler: SoundSampler) -> tuple[Floats, Ints]:
    """Return the inputs and classes of frames of a new mixture, favouring hits and other onsets."""
    samples, frame_classes = compose_mixture(sampler, _MATCH_PROBABILITY)
    mel_powers, embeddings = front_end.compute_inputs(np.pad(samples, (GRID.before, GRID.after)))
    context = compute_spectral_context(mel_powers).T
    level = np.log(mel_powers[(len(mel_powers) - len(context)) // 2 :][: len(context), 3:].sum(axis=1))
    onset_strength = np.max([level - np.roll(level, lag) for lag in (2, 5, 8)], axis=0)
    is_hit = frame_classes == OUTPUTS.index("ball_hit")
    weights = np.where(is_hit, _HIT_SAMPLING_WEIGHT, 1 + 2 * np.clip(onset_strength - 0.7, 0, 2.5))
    frames = sampler.rng.choice(len(frame_classes), _FRAMES_PER_MIXTURE, replace=False, p=weights / weights.sum())
    return np.hstack([embeddings[frames // FRAMES_PER_EMBEDDING], context[frames]]), frame_classes[frames]


def train_network(front_end: TennisMlp, sampler: SoundSampler) -> Arrays:
    """Return the MLP's weights. Each round trains on new mixtures, and replays earlier rounds."""
    rng, embedding_size = sampler.rng, mel_cnn.DIMENSION
    model = MLPClassifier(_HIDDEN_SIZES, alpha=0.02, batch_size=256, learning_rate_init=0.001, random_state=0)
    rounds: list[tuple[Floats, Ints]] = []
    checkpoints = []
    for round_index in range(_ROUND_COUNT):
        batches = [_sample_frames(front_end, sampler) for _ in range(_MIXTURES_PER_ROUND)]
        inputs, classes = map(np.concatenate, zip(*batches, strict=True))
        if not round_index:
            mean, scale = inputs.mean(axis=0), inputs.std(axis=0)
            scale[:embedding_size] = 2 * np.sqrt(np.mean(scale[:embedding_size] ** 2))
        inputs = (inputs - mean) / scale
        if round_index:
            _logger.info("tennis MLP: accuracy on new frames %.1f%%", 100 * model.score(inputs, classes))
        inputs[rng.random(len(inputs)) < _EMBEDDING_DROPOUT, :embedding_size] = 0
        rounds.append((inputs.astype(np.float16), classes))
        for index in (round_index, *rng.integers(round_index + 1, size=_REPLAYED_ROUNDS)):
            inputs, classes = rounds[index]
            model.partial_fit(inputs.astype(np.float32), classes, classes=range(len(OUTPUTS)))
            if round_index >= _AVERAGING_START * (_ROUND_COUNT - 1):
                checkpoints.append([values.copy() for values in (*model.coefs_, *model.intercepts_)])
    input_weight, hidden_weight, output_weight, input_bias, hidden_bias, output_bias = (
        np.mean(values, axis=0) for values in zip(*checkpoints, strict=True)
    )
    input_weight = input_weight.T / scale
    return {
        "kind_weight": input_weight[:, :embedding_size],
        "kind_bias": input_bias - input_weight @ mean,
        "near_weight": input_weight[:, embedding_size:],
        "hidden_weight": hidden_weight.T,
        "hidden_bias": hidden_bias,
        "output_weight": output_weight.T,
        "output_bias": output_bias,
    }

"""The trainer of the method `classic` (first paper, sections 3.1 and 3.2.2)."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fxplugins.frontends.classic import ENERGY_COLUMN, append_gradients, normalise_energy
from fxplugins.media.audio.loading import features
from fxplugins.methods.bayes import LikelihoodRatio
from fxplugins.methods.classic.decision import WINDOW_FRAMES, WINDOW_HOP_FRAMES
from fxplugins.methods.hmm_scoring import WindowScorer
from fxplugins.training.augmentation import change_speed, normalise_power
from fxplugins.training.baum_welch import adapt_hmm, fit_hmm
from fxplugins.training.silence import trim_silence
from fxregistry.contract.arrays import Floats
from fxregistry.contract.components import FrontEnd
from fxregistry.contract.distributions import ScoreDistribution
from fxregistry.contract.hmm import Hmm
from fxregistry.contract.sound_classes import Pack, SoundClass
from fxregistry.contract.training import Example, Metrics, TrainingRequest, TrainingResult, TrainingSet
from fxregistry.errors import UsageError
from fxregistry.storage.arrays import read_arrays

NEGATIVES_FILE = "background.npz"
_COMPONENT_COUNT = 4
_STATE_COUNTS = range(1, 5)
_MAX_ITERATIONS = 4
_MIN_VARIANCE = 1e-7
# Clips do not show how often their sound occurs.
_DEFAULT_PRIOR = 0.05
_MIN_AUGMENTED_EXAMPLES = 30
_MAX_SEQUENCES = 300
_MAX_EXAMPLE_FRAMES = 200
_TRIM_DB = 17
_FOLD_COUNT = 3

# A (frames, dimension) feature matrix with its cross-validation fold.
type _FoldSequence = tuple[Floats, int]


def fit_class_hmm(sequences: Sequence[Floats], state_counts: int | Iterable[int], max_iterations: int) -> Hmm:
    """Fit the paper's fully connected HMM, with four Gaussians per state."""
    return fit_hmm(sequences, state_counts, _COMPONENT_COUNT, min_variance=_MIN_VARIANCE, max_iterations=max_iterations)


def score_windows(hmm: Hmm, sequences: Iterable[Floats]) -> Floats:
    """Return the log-likelihood per frame of every window of every sequence."""
    scorer = WindowScorer([hmm], WINDOW_FRAMES, WINDOW_HOP_FRAMES)
    return np.concatenate([np.empty(0), *(scorer([sequence])[0] for sequence in sequences)])


def fit_distributions(
    within: Floats, outside: Floats, *, prune_within: bool = True
) -> tuple[ScoreDistribution, ScoreDistribution]:
    """Fit a Gamma to each set of scores, with a common ceiling, after the paper's pruning."""
    ceiling = float(max(within.max(), outside.max()) + 0.1 * within.std() + 1e-3)
    within_distribution = ScoreDistribution.fit(within, ceiling=ceiling, prune=prune_within)
    return within_distribution, ScoreDistribution.fit(outside, ceiling=ceiling)


def _tile_to_window(sequence: Floats) -> Floats:
    return np.resize(sequence, (max(len(sequence), WINDOW_FRAMES), sequence.shape[1]))


def _augment_example(example: Example, front_end: FrontEnd, rng: np.random.Generator) -> Floats:
    """Return the features of a random excerpt, at a random speed and level."""
    grid = front_end.grid
    samples = normalise_power(change_speed(example.samples, np.exp(rng.normal() * 0.05)))
    samples = np.pad(trim_silence(samples, grid.rate, _TRIM_DB), (0, grid.hop))
    # Without a noise floor, digital silence would get a state of its own.
    sequence = features(samples + rng.normal(0, 10 ** rng.uniform(-2.3, -1.5), len(samples)), front_end)
    peak_energy = float(sequence[:, ENERGY_COLUMN].max()) * 10 ** rng.uniform(0, 0.8)
    # The first frame's gradient and the last frames reach into the zero padding.
    sequence = sequence[1:-2] if len(sequence) > 3 else sequence
    start = rng.integers(max(len(sequence) - _MAX_EXAMPLE_FRAMES, 0) + 1)
    return normalise_energy(_tile_to_window(sequence[start : start + _MAX_EXAMPLE_FRAMES]), peak_energy)


def _collect_positives(training_set: TrainingSet, front_end: FrontEnd) -> list[_FoldSequence]:
    rng = np.random.default_rng(0)
    clips = training_set.clips
    copy_count = math.ceil(_MIN_AUGMENTED_EXAMPLES / (len(clips) or 1))
    positives = [(_augment_example(clip, front_end, rng), clip.fold) for clip in clips * copy_count]
    for recording in training_set.recordings:
        sequence = normalise_energy(recording.features)
        is_positive, _ = recording.compute_masks()
        positives += [
            (_tile_to_window(sequence[frames][is_positive[frames]]), fold)
            for frames, fold in recording.split_into_folds()
            if is_positive[frames].any()
        ]
    # A random sample, because a fixed stride could select a single fold.
    sampled = (positives[index] for index in np.sort(rng.permutation(len(positives))[:_MAX_SEQUENCES]))
    return [(sequence, fold % _FOLD_COUNT) for sequence, fold in sampled]


def _collect_negatives(training_set: TrainingSet, pack: Pack, label: str) -> list[Floats]:
    """Return the user's negatives, and the pack's stored windows except those of `label` itself."""
    negatives = [normalise_energy(each.features)[each.compute_masks()[1]] for each in training_set.recordings]
    if pack.folder and (pack.folder / NEGATIVES_FILE).exists():
        arrays = read_arrays(pack.folder / NEGATIVES_FILE)
        is_negative = ~arrays.get(f"is_{label}", np.zeros(len(arrays["windows"]))).astype(bool)
        negatives += list(append_gradients(arrays["windows"][is_negative].astype(np.float32)))
    if all(len(sequence) < WINDOW_FRAMES for sequence in negatives):
        raise UsageError(f"the pack {pack.name} has no {NEGATIVES_FILE}; add audio without {label} with --background")
    return negatives


def _compute_metrics(sound_class: SoundClass, within: Floats, outside: Floats) -> Metrics:
    ratio = LikelihoodRatio(sound_class)
    prior = sound_class.prior
    recall, false_alarm_rate = (float(np.mean(ratio(scores) >= sound_class.threshold)) for scores in (within, outside))
    return Metrics(recall, prior * recall / (prior * recall + (1 - prior) * false_alarm_rate or 1))


def _cross_validate(fit: Callable[[list[Floats]], Hmm], positives: Sequence[_FoldSequence]) -> Floats:
    """Return the window scores of each fold under an HMM that is fitted to the other folds."""
    scores = []
    for held_out in range(_FOLD_COUNT):
        hmm = fit([sequence for sequence, fold in positives if fold != held_out])
        scores.append(score_windows(hmm, (sequence for sequence, fold in positives if fold == held_out)))
    return np.concatenate(scores)


def _select_best(
    candidates: Iterable[tuple[SoundClass, Floats]], negatives: Sequence[Floats]
) -> tuple[SoundClass, Metrics]:
    """Fit the distributions of each (class, within-class scores) pair, and return the class with the highest F1."""
    results = []
    for candidate, within_scores in candidates:
        outside_scores = score_windows(candidate.hmm, negatives)
        # With few examples, the outlying held-out scores are the only evidence of how new examples will differ.
        within, outside = fit_distributions(within_scores, outside_scores, prune_within=False)
        if within.mean <= outside.mean:
            # One atypical example can score so low that it decides the mean.
            within, outside = fit_distributions(within_scores, outside_scores)
        if within.mean > outside.mean:
            fitted = replace(candidate, within=within, outside=outside)
            results.append((fitted, _compute_metrics(fitted, within_scores, outside_scores)))
    if not results:
        raise UsageError(
            f"{candidate.pack} cannot tell {candidate.label!r} from other sounds; add examples, or use the default pack"
        )
    return max(results, key=lambda result: result[1].f1)


def train_class(request: TrainingRequest) -> TrainingResult:
    """Train a new class, whose state count has the lowest BIC."""
    negatives = _collect_negatives(request.training_set, request.pack, request.label)
    positives = _collect_positives(request.training_set, request.front_end)
    hmm = fit_class_hmm([sequence for sequence, _ in positives], _STATE_COUNTS, _MAX_ITERATIONS)
    within_scores = _cross_validate(lambda sequences: fit_class_hmm(sequences, hmm.states, _MAX_ITERATIONS), positives)
    sound_class = SoundClass(
        request.label, hmm, pack=request.pack.name, front_end=request.front_end.name, prior=_DEFAULT_PRIOR
    )
    return TrainingResult(*_select_best([(sound_class, within_scores)], negatives))


def adapt_class(original: SoundClass, request: TrainingRequest) -> TrainingResult:
    """Estimate the distributions of `original` again, and adapt its HMM if that gives a higher F1.

    Baum-Welch can undo part of a bundled HMM's discriminative training.
    """
    negatives = _collect_negatives(request.training_set, request.pack, original.label)
    positives = _collect_positives(request.training_set, request.front_end)
    sequences = [sequence for sequence, _ in positives]
    adapt = partial(adapt_hmm, original.hmm, min_variance=_MIN_VARIANCE)
    original_scores = score_windows(original.hmm, sequences)
    candidates = [
        (original, original_scores),
        (replace(original, hmm=adapt(sequences)), _cross_validate(adapt, positives)),
    ]
    original_metrics = _compute_metrics(original, original_scores, score_windows(original.hmm, negatives))
    return TrainingResult(*_select_best(candidates, negatives), original_metrics)

"""Training a new class for the method `highlights`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fxplugins.methods.highlights.calibration import (
    PeakScores,
    ProjectedSegment,
    calibrate_scores,
    find_labelled_peaks,
    fit_scoring_models,
)
from fxplugins.methods.highlights.competitors import (
    find_confusions,
    find_same_sounds,
    get_other_class_segments,
    sample_example_features,
)
from fxplugins.methods.highlights.cross_validation import (
    FoldProjections,
    fit_fold_projections,
    sample_bundled_negatives,
    sample_positives,
    sample_user_negatives,
)
from fxplugins.methods.highlights.scoring import ScoringModels
from fxplugins.methods.tracking import EventTracker
from fxplugins.training.mixtures import augment_examples, augment_negatives
from fxplugins.training.negative_features import compute_negative_segments
from fxplugins.training.negatives import load_negatives
from fxplugins.training.segments import Segment, split_recordings
from fxregistry.contract.hmm import Projection
from fxregistry.contract.sound_classes import SoundClass
from fxregistry.contract.training import Metrics, TrainingRequest, TrainingResult
from fxregistry.errors import UsageError

_MIXTURE_COUNT = 160
# The L2 penalty equals the number of features, which overfit a few examples in proportion, or this minimum.
_MIN_L2_PENALTY = 60
# Unseen recordings score lower than the examples, so the presence logit is raised. The Bayes rule is unaffected.
_LOGIT_OFFSET = 0.5
_STATE_COUNTS = range(1, 5)
MAX_HMM_FRAMES = 2500
# A class is calibrated against its highest-scoring pieces of negative audio, and its sound is assumed to occur
# _OCCURRENCE_COUNT times for each occurrence of them all: about one sound in twenty.
_HARD_NEGATIVE_COUNT = 150
_OCCURRENCE_COUNT = 120
# Candidate windows, as fractions of the longest. The separation of each gains _WINDOW_PREFERENCE times its fraction.
_WINDOW_FRACTIONS = (1, 0.55, 0.25)
_WINDOW_PREFERENCE = 0.08
_SEPARATION_NEGATIVE_COUNT = 50
_MIN_SEPARABLE_FRACTION = 0.25
_REPORTED_NAME_COUNT = 3


@dataclass(frozen=True)
class TrainingSegments:
    """Everything that a new class is fitted to, and the names of the negatives that were omitted as the same sound."""

    mixtures: list[Segment]
    recorded: list[Segment]
    bundled: list[Segment]
    other_classes: list[Segment]
    same_categories: set[str]
    same_classes: set[str]

    def get_all(self) -> list[Segment]:
        return self.mixtures + self.recorded + self.bundled + self.other_classes


def train_class(request: TrainingRequest) -> TrainingResult:
    """Learn a class. Its HMMs and distributions are fitted to folds that the projection was not fitted to."""
    segments = collect_segments(request)
    projections = fit_presence_projections(segments, request.front_end.dimension)
    projected = projections.project_held_out(segments.get_all())
    models = fit_scoring_models(projected, request.front_end.grid.step, _STATE_COUNTS, MAX_HMM_FRAMES)
    return calibrate_class(request, segments, projections.final, projected, models)


def collect_segments(request: TrainingRequest) -> TrainingSegments:
    training_set, front_end = request.training_set, request.front_end
    same_categories = load_negatives().find_named_categories(request.label)
    mixtures = augment_examples(training_set.examples, front_end, _MIXTURE_COUNT, same_categories)
    bundled = compute_negative_segments(front_end)
    other_classes = get_other_class_segments(request)
    similar_categories, same_classes = find_same_sounds(mixtures, bundled, other_classes)
    same_categories |= similar_categories
    recorded = split_recordings(training_set, front_end.grid.rate)
    return TrainingSegments(
        mixtures,
        recorded + augment_negatives(training_set.hard_negatives, front_end, same_categories),
        [segment for segment in bundled if segment.name not in same_categories],
        [segment for segment in other_classes if segment.name not in same_classes],
        same_categories,
        same_classes,
    )


def fit_presence_projections(segments: TrainingSegments, dimension: int) -> FoldProjections:
    """Fit the logit that is above zero while the sound is present."""
    samples = [
        sample_positives(segments.mixtures + segments.recorded),
        sample_bundled_negatives(segments.mixtures + segments.bundled),
        sample_user_negatives(segments.recorded),
        sample_user_negatives(segments.other_classes),
    ]
    initial = Projection(np.zeros((dimension, 1)), np.zeros(1))
    return fit_fold_projections(samples, initial, max(dimension, _MIN_L2_PENALTY), _LOGIT_OFFSET)


def calibrate_class(
    request: TrainingRequest,
    segments: TrainingSegments,
    projection: Projection,
    projected: Sequence[ProjectedSegment],
    models: ScoringModels,
) -> TrainingResult:
    """Choose the window, fit the score distributions and measure the class. `projected` are the held-out segments."""
    hop_seconds = request.front_end.grid.step
    names = [segment.name for segment in segments.get_all()]
    models, positives, negatives = _select_window(models, projected, hop_seconds)
    hard_negatives = np.sort(negatives.scores)[-_HARD_NEGATIVE_COUNT:]
    # An example that scores below every hard negative is missed at any threshold, so it must not set the threshold.
    separable = positives.scores[positives.scores >= hard_negatives[0]]
    if len(separable) < _MIN_SEPARABLE_FRACTION * len(positives.scores) or separable.mean() <= hard_negatives.mean():
        similar = _list_commonest(names, negatives.segment_indices[negatives.scores >= hard_negatives[0]])
        raise UsageError(
            f"the examples of {request.label!r} cannot be separated from other sounds ({', '.join(similar)}); "
            "add more, and check that the sound is the loudest one in each clip"
        )
    within, outside, prior = calibrate_scores(separable, hard_negatives, _OCCURRENCE_COUNT / len(positives.scores))
    sound_class = SoundClass(
        request.label,
        models.hmm,
        pack=request.pack.name,
        front_end=request.front_end.name,
        projection=projection,
        background=models.background,
        settings={"window": models.window_frames},
        within=within,
        outside=outside,
        prior=prior,
        highlight=False,
        arrays=sample_example_features(segments.mixtures, hop_seconds),
    )
    min_score = EventTracker(sound_class, hop_seconds, 0).min_score
    is_missed, is_false_alarm = positives.scores < min_score, negatives.scores >= min_score
    recall = 1 - float(is_missed.mean())
    precision = recall * _OCCURRENCE_COUNT / (recall * _OCCURRENCE_COUNT + int(is_false_alarm.sum()) or 1)
    return TrainingResult(
        sound_class,
        Metrics(recall, precision),
        missed=_list_commonest(names, positives.segment_indices[is_missed]),
        confused=_list_commonest(names, negatives.segment_indices[is_false_alarm]),
        notes=_describe_omitted_negatives(segments),
        confusions=find_confusions(request, segments.same_classes),
    )


def _select_window(
    models: ScoringModels, segments: Sequence[ProjectedSegment], hop_seconds: float
) -> tuple[ScoringModels, PeakScores, PeakScores]:
    """Return `models` with the best window, and its peaks. A long window suits a siren, and a short one a knock."""
    candidates = []
    for fraction in _WINDOW_FRACTIONS:
        candidate = models._replace(window_frames=int(models.window_frames * fraction) | 1)
        positives, negatives = find_labelled_peaks(candidate, segments, hop_seconds)
        separation = np.mean(positives.scores[:, None] > np.sort(negatives.scores)[-_SEPARATION_NEGATIVE_COUNT:])
        candidates.append((separation + _WINDOW_PREFERENCE * fraction, (candidate, positives, negatives)))
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _list_commonest(names: Sequence[str], indices: Iterable[int]) -> list[str]:
    return [name for name, _ in Counter(names[index] for index in indices).most_common(_REPORTED_NAME_COUNT)]


def _describe_omitted_negatives(segments: TrainingSegments) -> list[str]:
    sources = {"the bundled negatives": segments.same_categories, "your classes": segments.same_classes}
    return [
        f"not used as negatives, since they seem to be the same sound: {', '.join(sorted(names))} (from {source})"
        for source, names in sources.items()
        if names
    ]

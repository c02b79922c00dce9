"""Fitting a class's projection, once to all segments and once without each fold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fxplugins.methods.highlights.calibration import ProjectedSegment
from fxplugins.methods.highlights.scoring import project_features
from fxplugins.parallel import get_default_worker_count, run_in_order
from fxplugins.training.logistic import fit_projection
from fxplugins.training.segments import Segment
from fxregistry.contract.arrays import Bools, Floats, Ints
from fxregistry.contract.hmm import Projection
from fxregistry.contract.training import FOLD_COUNT

# The weights of each set of frames in the logistic regression. The user's own negatives count for more than the
# bundled ones, up to a limit for each frame.
_POSITIVE_WEIGHT = 3000
_BUNDLED_WEIGHT = 40000
_USER_WEIGHT = 16000
_MAX_USER_FRAME_WEIGHT = 10
_MAX_POSITIVE_FRAMES = 3000
_MAX_NEGATIVE_FRAMES = 12000
_MIN_VARIANCE = 1e-12


@dataclass(frozen=True)
class FrameSample:
    """Frames drawn from segments, with the target probability, the weight and the fold of each."""

    features: Floats
    targets: Floats
    weights: Floats
    folds: Ints


@dataclass(frozen=True)
class FoldProjections:
    """`final` was fitted to every fold, and `held_out[fold]` to all but that fold."""

    final: Projection
    held_out: list[Projection]

    def project_held_out(self, segments: Sequence[Segment]) -> list[ProjectedSegment]:
        """Project each segment with the projection that was not fitted to it."""
        return [project_segment(segment, self.held_out[segment.fold]) for segment in segments]


def sample_positives(segments: Sequence[Segment]) -> FrameSample:
    """Draw positive frames. Each segment has the same total weight, so that long examples do not dominate."""
    segments = [segment for segment in segments if segment.is_positive.any()]
    rng = np.random.default_rng(0)
    max_count = math.ceil(_MAX_POSITIVE_FRAMES / len(segments))
    selected = [rng.permutation(np.flatnonzero(segment.is_positive))[:max_count] for segment in segments]
    counts = np.array(list(map(len, selected)))
    return _collect_frames(segments, selected, 1, np.repeat(_POSITIVE_WEIGHT / len(segments) / counts, counts))


def sample_bundled_negatives(segments: Sequence[Segment]) -> FrameSample:
    return _sample_negatives(segments, _BUNDLED_WEIGHT, math.inf)


def sample_user_negatives(segments: Sequence[Segment]) -> FrameSample:
    return _sample_negatives(segments, _USER_WEIGHT, _MAX_USER_FRAME_WEIGHT)


def fit_fold_projections(
    samples: Sequence[FrameSample], initial: Projection, l2_penalty: float, logit_offset: float = 0
) -> FoldProjections:
    """Fit projections by logistic regression from `initial`, and add `logit_offset` to their bias.

    `l2_penalty` is relative to the features' variances, so that it suits any front end.
    """
    columns = zip(*(vars(sample).values() for sample in samples if len(sample.features)), strict=True)
    features, targets, weights, folds = map(np.concatenate, columns)
    variances = features.var(axis=0)
    penalties = l2_penalty * (variances + np.median(variances) + _MIN_VARIANCE) / 2

    def fit_without_fold(fold: int | None) -> Projection:
        projection = fit_projection(features, targets, weights * (folds != fold), penalties, initial)
        return Projection(projection.weight, projection.bias + logit_offset)

    jobs = (partial(fit_without_fold, fold) for fold in (None, *range(FOLD_COUNT)))
    final, *held_out = run_in_order(jobs, get_default_worker_count())
    return FoldProjections(final, held_out)


def project_segment(segment: Segment, projection: Projection) -> ProjectedSegment:
    return ProjectedSegment(project_features(segment.features, projection), segment.is_positive, segment.is_negative)


def _sample_negatives(segments: Sequence[Segment], total_weight: float, max_weight: float) -> FrameSample:
    rng = np.random.default_rng(0)
    fraction = _MAX_NEGATIVE_FRAMES / max(sum(np.count_nonzero(segment.is_negative) for segment in segments), 1)
    masks = [segment.is_negative & (rng.random(len(segment.features)) < fraction) for segment in segments]
    count = sum(map(np.count_nonzero, masks))
    return _collect_frames(segments, masks, 0, np.full(count, min(total_weight / max(count, 1), max_weight)))


def _collect_frames(
    segments: Sequence[Segment], selected: Sequence[Ints | Bools], target: float, weights: Floats
) -> FrameSample:
    matrices = [segment.features[frames] for segment, frames in zip(segments, selected, strict=True)]
    features = np.concatenate(matrices or [np.empty(0)], dtype=np.float32)
    folds = np.repeat([segment.fold for segment in segments], list(map(len, matrices)))
    return FrameSample(features, np.full(len(features), float(target)), weights, folds)

"""How a new class relates to other sounds: the bundled negatives, and the user's other classes."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from fxplugins.media.audio.loading import features as compute_features
from fxplugins.methods.highlights.calibration import detect_events
from fxplugins.methods.highlights.scoring import count_window_frames, get_scoring_models, project_features
from fxplugins.training.segments import Segment
from fxregistry.contract.arrays import Arrays, Floats
from fxregistry.contract.training import FOLD_COUNT, Confusion, TrainingRequest

# The key in `SoundClass.arrays` of (windows, frames, dimension) features of the class's examples.
EXAMPLE_FEATURES = "example_features"
_STORED_WINDOW_COUNT = 30

_MAX_CHECKED_EXAMPLES = 30
# An installed class is confused with a new one if it detects at least this fraction of the new examples.
_MIN_CONFUSED_FRACTION = 0.2

# A segment's similarity to the examples is the mean over this many of its most similar frames.
_TOP_FRAME_COUNT = 3
_MIN_CATEGORY_SIZE = 3
_COVARIANCE_SHRINKAGE = 0.3
# A bundled category is the same sound if its similarity exceeds these multiples of the examples' own, and of the
# next category's. The user has declared that another class differs, so that takes stronger evidence.
_SAME_CATEGORY_SIMILARITY = 0.45
_SAME_CATEGORY_LEAD = 1.4
_SAME_CLASS_SIMILARITY = 0.9


def sample_example_features(mixtures: Sequence[Segment], hop_seconds: float) -> Arrays:
    """Return the arrays that let a class trained later use these examples as negatives."""
    window_frames = count_window_frames(hop_seconds)
    rng = np.random.default_rng(0)
    windows = []
    for mixture in mixtures[:_STORED_WINDOW_COUNT]:
        frames = mixture.features[mixture.is_positive]
        start = rng.integers(max(len(frames) - window_frames, 0) + 1)
        windows.append(np.resize(frames[start:], (window_frames, frames.shape[1])))
    limit = np.finfo(np.float16).max
    return {EXAMPLE_FEATURES: np.clip(windows, -limit, limit).astype(np.float16)}


def get_other_class_segments(request: TrainingRequest) -> list[Segment]:
    """Return the stored examples of the other classes that were trained on the same front end, named by label."""
    expected_shape = (count_window_frames(request.front_end.grid.step), request.front_end.dimension)
    return [
        Segment.from_negative_features(other.label, np.nan_to_num(window.astype(np.float32)), index % FOLD_COUNT)
        for other in request.other_classes
        if other.front_end == request.front_end.name and EXAMPLE_FEATURES in other.arrays
        if other.arrays[EXAMPLE_FEATURES].shape[1:] == expected_shape
        for index, window in enumerate(other.arrays[EXAMPLE_FEATURES])
    ]


def find_same_sounds(
    mixtures: Sequence[Segment], bundled: Sequence[Segment], other_classes: Sequence[Segment]
) -> tuple[set[str], set[str]]:
    """Return the names in `bundled`, and those in `other_classes`, that are the sound in `mixtures`.

    Similarity is the projection on a linear discriminant of the examples against the bundled negatives.
    """
    frames = np.array([segment.features[len(segment.features) // 2] for segment in bundled], np.float64)
    centre = frames.mean(axis=0)
    covariance = np.atleast_2d(np.cov(frames.T))
    covariance += (_COVARIANCE_SHRINKAGE * covariance.diagonal().mean() + 1e-12) * np.eye(len(covariance))
    means = np.array([mixture.features[mixture.is_positive].mean(axis=0) for mixture in mixtures])
    folds = np.array([mixture.fold for mixture in mixtures])
    axes = {fold: np.linalg.solve(covariance, means[folds != fold].mean(axis=0) - centre) for fold in set(folds)}
    mean_axis = np.mean(list(axes.values()), axis=0)

    def compute_similarity(features: Floats, axis: Floats) -> float:
        return float(np.sort(features @ axis.astype(np.float32))[-_TOP_FRAME_COUNT:].mean() - centre @ axis)

    def compute_median_similarities(segments: Sequence[Segment]) -> dict[str, float]:
        by_name = defaultdict(list)
        for segment in segments:
            by_name[segment.name].append(compute_similarity(segment.features, mean_axis))
        return {name: float(np.median(each)) for name, each in by_name.items() if len(each) >= _MIN_CATEGORY_SIZE}

    own = np.median([compute_similarity(mixture.features, axes[mixture.fold]) for mixture in mixtures])
    categories = compute_median_similarities(bundled)
    first, second, *_ = sorted(categories, key=categories.__getitem__, reverse=True)
    is_same = categories[first] > max(_SAME_CATEGORY_SIMILARITY * own, _SAME_CATEGORY_LEAD * categories[second])
    classes = compute_median_similarities(other_classes)
    same_classes = {label for label, similarity in classes.items() if similarity > _SAME_CLASS_SIMILARITY * own}
    return {first} if is_same else set(), same_classes


def find_confusions(request: TrainingRequest, ignored_labels: set[str]) -> list[Confusion]:
    """Return the other classes on the same front end that detect the new class's examples."""
    front_end = request.front_end
    examples = request.training_set.examples[:_MAX_CHECKED_EXAMPLES]
    matrices = [compute_features(example.samples, front_end) for example in examples]
    confusions = []
    for other in request.other_classes:
        if other.front_end == front_end.name and other.label not in ignored_labels:
            projection, _ = get_scoring_models(other, front_end.grid.step)
            projected = (project_features(features, projection) for features in matrices)
            count = sum(bool(detect_events(other, values, front_end.grid.step)) for values in projected)
            if count >= _MIN_CONFUSED_FRACTION * len(examples):
                confusions.append(Confusion(other.label, count, len(examples)))
    return confusions

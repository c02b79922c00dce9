"""From a class's projected features to its HMMs and score distributions."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, SupportsFloat

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import expit

from fxplugins.methods.highlights.scoring import (
    RatioScorer,
    ScoringModels,
    count_margin_frames,
    count_window_frames,
    get_scoring_models,
)
from fxplugins.methods.tracking import EventTracker, count_max_gap_frames, find_active_segments
from fxplugins.training.baum_welch import fit_hmm
from fxplugins.training.logistic import fit_projection
from fxregistry.contract.arrays import Bools, Floats, Ints
from fxregistry.contract.distributions import ScoreDistribution
from fxregistry.contract.hmm import Hmm, Projection
from fxregistry.contract.results import Event
from fxregistry.contract.sound_classes import SoundClass

# Wide states keep the score a smooth function of the projection.
MIN_VARIANCE = 1.0
_BAUM_WELCH_ITERATIONS = 8
_BACKGROUND_STATE_COUNT = 2
# A class's HMM is trained on its events with this much context on either side.
_EVENT_CONTEXT_SECONDS = 0.16
# Negative frames are grouped into pieces of this duration, each of which counts as one possible false alarm.
_NEGATIVE_PIECE_SECONDS = 4
# A candidate is false if more than this fraction of its frames are negative.
_FALSE_CANDIDATE_FRACTION = 0.7
_MIN_SLOPE = 1e-3
_MIN_PRIOR = 1e-6


@dataclass(frozen=True)
class ProjectedSegment:
    """(frames, dimension) projected features. A frame that is neither positive nor negative is ignored."""

    values: Floats
    is_positive: Bools
    is_negative: Bools


class PeakScores(NamedTuple):
    """The highest score of each of some intervals, and the index of the segment that contains each."""

    scores: Floats
    segment_indices: Ints


def fit_scoring_models(
    segments: Sequence[ProjectedSegment], hop_seconds: float, state_counts: int | Iterable[int], max_frames: int
) -> ScoringModels:
    """Fit a class's HMM and its background HMM, each to at most `max_frames` frames, for the longest window."""
    context_frames = round(_EVENT_CONTEXT_SECONDS / hop_seconds)
    events = [
        segment.values[max(start - context_frames, 0) : stop + context_frames]
        for segment in segments
        for start, stop in find_active_segments(segment.is_positive, count_max_gap_frames(hop_seconds))
    ]
    hmm = _fit_shuffled(events, state_counts, max_frames)
    return ScoringModels(hmm, fit_background_hmm(segments, hop_seconds, max_frames), count_window_frames(hop_seconds))


def fit_background_hmm(segments: Sequence[ProjectedSegment], hop_seconds: float, max_frames: int) -> Hmm:
    """Fit an HMM to at most `max_frames` of the negative frames."""
    frames = np.concatenate([segment.values[segment.is_negative] for segment in segments])
    pieces = np.array_split(frames, len(frames) // _count_piece_frames(hop_seconds) + 1)
    return _fit_shuffled(pieces, _BACKGROUND_STATE_COUNT, max_frames)


def compute_frame_scores(models: ScoringModels, values: Floats) -> Floats:
    """Return the score of the window centred on each frame of `values`."""
    margin_frames = models.window_frames // 2
    scores: Floats = RatioScorer([models], margin_frames)([_pad_edges(values, margin_frames)])[0]
    return scores


def detect_events(sound_class: SoundClass, values: Floats, hop_seconds: float) -> list[Event]:
    """Return the events of `sound_class` in its projected features `values`."""
    tracker = EventTracker(sound_class, hop_seconds, 0)
    tracker.push(values[:, 0], compute_frame_scores(get_scoring_models(sound_class, hop_seconds)[1], values))
    return tracker.finish(len(values) * hop_seconds)


def find_candidate_peaks(
    models: ScoringModels, segments: Iterable[ProjectedSegment], hop_seconds: float
) -> tuple[Floats, Floats]:
    """Return the highest score of each true candidate event, and of each false one."""
    true_peaks, false_peaks = [], []
    for segment in segments:
        scores = compute_frame_scores(models, segment.values)
        is_present = segment.values[:, 0] > 0
        for start, stop in find_active_segments(is_present, count_max_gap_frames(hop_seconds)):
            peak = scores[start:stop][is_present[start:stop]].max()
            if segment.is_negative[start:stop].mean() > _FALSE_CANDIDATE_FRACTION:
                false_peaks.append(peak)
            elif segment.is_positive[start:stop].any():
                true_peaks.append(peak)
    return np.array(true_peaks), np.array(false_peaks)


def find_labelled_peaks(
    models: ScoringModels, segments: Sequence[ProjectedSegment], hop_seconds: float
) -> tuple[PeakScores, PeakScores]:
    """Return the highest score of each labelled event, and of each piece of negative frames.

    Unlike `find_candidate_peaks`, this needs no false candidate, of which a distinctive sound may have none.
    """
    margin_frames = count_margin_frames(hop_seconds)
    piece_frames = _count_piece_frames(hop_seconds)
    # The segments are scored in one call, with margins that keep their windows apart.
    padded = [_pad_edges(segment.values, margin_frames) for segment in segments]
    offsets = np.cumsum([0, *map(len, padded)])[:-1] + margin_frames
    all_scores = compute_frame_scores(models, np.concatenate(padded))
    margin = np.zeros(margin_frames, bool)
    is_excluded = np.concatenate([mask for segment in segments for mask in (margin, ~segment.is_negative, margin)])
    is_excluded = maximum_filter1d(is_excluded, 2 * margin_frames + 1)
    positives, negatives = [], []
    for index, (segment, offset) in enumerate(zip(segments, offsets, strict=True)):
        frames = slice(offset, offset + len(segment.values))
        scores = all_scores[frames]
        if segment.is_positive.any():
            events = find_active_segments(segment.is_positive, count_max_gap_frames(hop_seconds))
            positives += [(scores[start:stop].max(), index) for start, stop in events]
        scores = scores[~is_excluded[frames]]
        negatives += [(scores[start:][:piece_frames].max(), index) for start in range(0, len(scores), piece_frames)]
    return _collect_peaks(positives), _collect_peaks(negatives)


def calibrate_scores(
    true_scores: Floats, false_scores: Floats, true_weight: float = 1.0
) -> tuple[ScoreDistribution, ScoreDistribution, float]:
    """Return the within- and outside-class distributions and the prior, given scores of true and false events.

    Each Gaussian has its scores' mean. Their shared deviation and the prior are those under which the
    posterior best predicts the outcomes, as in Platt scaling: plain moments are overconfident in the tails.
    """
    counts = [len(true_scores), len(false_scores)]
    true_total = true_weight * len(true_scores)
    # Platt's soft targets keep the slope finite when the two sets do not overlap.
    targets = np.repeat([(true_total + 1) / (true_total + 2), 1 / (len(false_scores) + 2)], counts)
    scores = np.concatenate([true_scores, false_scores])[:, None]
    weights = np.repeat([true_weight, 1], counts)
    line = fit_projection(scores, targets, weights, 0, Projection(np.zeros((1, 1)), np.zeros(1)))
    slope = max(line.weight.item(), _MIN_SLOPE)
    true_mean, false_mean = float(true_scores.mean()), float(false_scores.mean())
    deviation = math.sqrt((true_mean - false_mean) / slope)
    prior = float(np.clip(expit(line.bias.item() + slope * (true_mean + false_mean) / 2), _MIN_PRIOR, 1 - _MIN_PRIOR))
    within = ScoreDistribution("gaussian", true_mean, deviation)
    return within, ScoreDistribution("gaussian", false_mean, deviation), prior


def _count_piece_frames(hop_seconds: float) -> int:
    return math.ceil(_NEGATIVE_PIECE_SECONDS / hop_seconds)


def _fit_shuffled(sequences: Sequence[Floats], state_counts: int | Iterable[int], max_frames: int) -> Hmm:
    # hmmlearn's overhead for each sequence dominates its run time, so the sequences are concatenated.
    order = np.random.default_rng(0).permutation(len(sequences))
    frames = np.concatenate([sequences[index] for index in order])[:max_frames]
    return fit_hmm([frames], state_counts, 1, min_variance=MIN_VARIANCE, max_iterations=_BAUM_WELCH_ITERATIONS)


def _pad_edges(values: Floats, frame_count: int) -> Floats:
    """Repeat the first and the last frame `frame_count` times. `np.pad` is slow on thousands of short segments."""
    return values.take(np.arange(-frame_count, len(values) + frame_count), axis=0, mode="clip")


def _collect_peaks(pairs: Sequence[tuple[SupportsFloat, int]]) -> PeakScores:
    return PeakScores(np.array([score for score, _ in pairs]), np.array([index for _, index in pairs], int))

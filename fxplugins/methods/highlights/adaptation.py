"""Adapting a bundled class to the user's audio."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from fxplugins.methods.highlights.calibration import detect_events
from fxplugins.methods.highlights.cross_validation import (
    fit_fold_projections,
    sample_bundled_negatives,
    sample_positives,
    sample_user_negatives,
)
from fxplugins.methods.highlights.scoring import compute_logits, get_scoring_models, saturate_logits
from fxplugins.methods.highlights.verification import GATE_MARGIN_FRAMES, find_uncertain_frames, verify_logits
from fxplugins.methods.tracking import count_max_gap_frames, find_active_segments
from fxplugins.training.mixtures import augment_examples, augment_negatives
from fxplugins.training.negative_features import compute_negative_segments
from fxplugins.training.negatives import load_negatives
from fxplugins.training.segments import Segment, split_recordings
from fxregistry.contract.arrays import Bools, Floats
from fxregistry.contract.components import FrontEnd
from fxregistry.contract.hmm import Projection
from fxregistry.contract.sound_classes import SoundClass, Verifier
from fxregistry.contract.training import Metrics, TrainingRequest, TrainingResult

_MIXTURE_COUNT = 120
_L2_PENALTY = 100
# The verifier is not retrained. Its weight is multiplied by whichever of these agrees best with the user's labels.
_VERIFIER_WEIGHT_FACTORS = (1, 0.5, 0)
_IDENTITY = Projection(np.ones((1, 1)), np.zeros(1))


@dataclass(frozen=True)
class _VerifiedSegment:
    """A segment with (frames, 1) verifier logits, which are valid wherever a projection under test needs them."""

    segment: Segment
    verifier_logits: Floats


def adapt_class(original: SoundClass, request: TrainingRequest) -> TrainingResult:
    """Move the projection of `original` towards the user's labels, keeping its HMMs and score distributions."""
    training_set, front_end = request.training_set, request.front_end
    hop_seconds = front_end.grid.step
    initial, _ = get_scoring_models(original, hop_seconds)
    excluded = load_negatives().find_named_categories(request.label)
    recorded = split_recordings(training_set, front_end.grid.rate)
    mixtures = augment_examples(
        training_set.clips, front_end, _MIXTURE_COUNT, excluded, keep_audio=bool(original.verifier)
    )
    rejected = augment_negatives(training_set.hard_negatives, front_end, excluded)
    # On the bundled negatives the class should answer as before, which also preserves its calibration.
    anchors = sample_bundled_negatives(mixtures + compute_negative_segments(front_end))
    anchors = replace(anchors, targets=expit(compute_logits(anchors.features, initial)[:, 0]))
    samples = [sample_positives(recorded + mixtures), sample_user_negatives(recorded + rejected), anchors]
    projections = fit_fold_projections(samples, initial, _L2_PENALTY)

    segments = [
        _run_verifier(
            segment, original.verifier, request, [initial, projections.final, projections.held_out[segment.fold]]
        )
        for segment in recorded + mixtures
    ]
    variant = min(
        _list_variants(original), key=lambda each: _count_errors(each, projections.held_out, segments, hop_seconds)
    )
    adapted = replace(variant, projection=projections.final)
    notes = []
    weight = adapted.verifier.weight if adapted.verifier else 0
    if original.verifier and weight < original.verifier.weight:
        notes.append(f"the verifier disagreed with your labels, so its weight is now {weight:g}")
    held_out_classes = [replace(variant, projection=projection) for projection in projections.held_out]
    before = _measure_by_time((each.segment, _detect_frames(original, each, hop_seconds)) for each in segments)
    after = _measure_by_time(
        (each.segment, _detect_frames(held_out_classes[each.segment.fold], each, hop_seconds)) for each in segments
    )
    return TrainingResult(adapted, after, before, notes=notes)


def _run_verifier(
    segment: Segment, verifier: Verifier | None, request: TrainingRequest, projections: Sequence[Projection]
) -> _VerifiedSegment:
    """Compute the verifier's logits on the frames where any of `projections` is uncertain."""
    verifier_logits = np.zeros((len(segment.features), 1), np.float32)
    if verifier:
        front_end = request.front_ends[verifier.front_end]
        first_stages = (_pad_gate_margins(compute_logits(segment.features, each)[:, 0]) for each in projections)
        is_needed = np.any([find_uncertain_frames(logits, verifier) for logits in first_stages], axis=0)
        runs = find_active_segments(is_needed, count_max_gap_frames(front_end.grid.step)).tolist()
        for (start, stop), features in zip(runs, _compute_run_features(segment, runs, front_end), strict=True):
            verifier_logits[start:stop] = compute_logits(features, verifier.projection)
    return _VerifiedSegment(segment, verifier_logits)


def _compute_run_features(segment: Segment, runs: Sequence[tuple[int, int]], front_end: FrontEnd) -> Iterable[Floats]:
    grid = front_end.grid
    ranges = [(start * grid.hop - grid.before, stop * grid.hop + grid.after) for start, stop in runs]
    return map(front_end.compute, segment.load_samples(ranges) if ranges and segment.load_samples else ())


def _list_variants(original: SoundClass) -> list[SoundClass]:
    """Return `original`, then versions that rely less on its verifier."""
    if not (verifier := original.verifier):
        return [original]
    verifiers = (
        replace(verifier, weight=verifier.weight * each) if each else None for each in _VERIFIER_WEIGHT_FACTORS
    )
    return [replace(original, verifier=each) for each in verifiers]


def _count_errors(
    sound_class: SoundClass, held_out: Sequence[Projection], segments: Sequence[_VerifiedSegment], hop_seconds: float
) -> int:
    """Count missed and false events, each segment with the projection in `held_out` that was not fitted to it."""
    count = 0
    for each in segments:
        is_detected = _detect_frames(replace(sound_class, projection=held_out[each.segment.fold]), each, hop_seconds)
        labelled = find_active_segments(each.segment.is_positive, count_max_gap_frames(hop_seconds))
        count += sum(not is_detected[start:stop].any() for start, stop in labelled)
        detected = find_active_segments(is_detected, 0)
        count += sum(bool(each.segment.is_negative[start:stop].all()) for start, stop in detected)
    return count


def _detect_frames(sound_class: SoundClass, verified: _VerifiedSegment, hop_seconds: float) -> Bools:
    """Return the frames that lie in an event of `sound_class`."""
    logits = compute_logits(verified.segment.features, get_scoring_models(sound_class, hop_seconds)[0])
    if sound_class.verifier:
        [logits[:, 0]] = verify_logits(
            [_pad_gate_margins(logits[:, 0])],
            [replace(sound_class.verifier, projection=_IDENTITY)],
            lambda _, is_needed: verified.verifier_logits[is_needed],
        )
    times = np.arange(len(logits)) * hop_seconds
    is_detected = np.zeros(len(times), bool)
    for event in detect_events(sound_class, saturate_logits(logits), hop_seconds):
        is_detected[slice(*np.searchsorted(times, [event.start, event.end]))] = True
    return is_detected


def _pad_gate_margins(logits: Floats) -> Floats:
    return np.pad(logits, GATE_MARGIN_FRAMES, "edge")


def _measure_by_time(detections: Iterable[tuple[Segment, Bools]]) -> Metrics:
    hit_count = false_alarm_count = positive_count = 0
    for segment, is_detected in detections:
        hit_count += int(np.sum(is_detected & segment.is_positive))
        false_alarm_count += int(np.sum(is_detected & segment.is_negative))
        positive_count += int(segment.is_positive.sum())
    return Metrics(hit_count / max(positive_count, 1), hit_count / max(hit_count + false_alarm_count, 1))

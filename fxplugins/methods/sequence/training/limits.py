"""Learning the duration, pitch and voicing limits of each class (section 3)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fxplugins.frontends.mfcc import HOP_SECONDS
from fxplugins.frontends.pitch import MAX_PITCH, MIN_PITCH
from fxplugins.methods.sequence.decoding.decoder import Decoder
from fxplugins.methods.sequence.decoding.limits import (
    EventStatistics,
    find_permitted_events,
    measure_voicing,
    relabel_events,
)
from fxplugins.methods.sequence.decoding.segments import Segments
from fxplugins.methods.sequence.features import PITCH_COLUMN
from fxplugins.methods.sequence.training.loss import compute_loss, count_pairs
from fxplugins.methods.sequence.training.tracks import Track
from fxregistry.contract.arrays import Floats, Ints
from fxregistry.contract.sound_classes import Limits, Pack, SoundClass

# A class with fewer events gets no limits.
_MIN_EVENT_COUNT = 8
_RANGE_PERCENTILES = (1, 99)
# The percentages of a class's decoded events that a candidate limit excludes.
_CANDIDATE_PERCENTILES = (0.5, 1, 2, 4, 7, 10, 15, 20, 30, 40)
# A changed limit must lower the loss by this much, and a tighter one must relabel this many events.
_MIN_RELABELLED_EVENTS = 10
_MIN_LOSS_REDUCTION = 2e-4


def estimate_limits(events: Sequence[Track]) -> Limits:
    """Return limits around the labelled events, with margins that are wider for a class with few events."""
    if len(events) < _MIN_EVENT_COUNT:
        return Limits()
    segments = Segments(np.arange(len(events)), np.cumsum([0, *map(len, events)]))
    pitch = np.concatenate([block[:, PITCH_COLUMN].copy() for event in events for block in event.iter_blocks()])
    voiced_fractions, median_pitches = measure_voicing(segments, pitch)
    seconds = segments.frame_counts * HOP_SECONDS
    voicing_margin = 0.05 + 3 / len(events)
    min_voiced, max_voiced = np.percentile(voiced_fractions, _RANGE_PERCENTILES)
    limits = {
        "min_duration": np.percentile(seconds, 2) / 2,
        "max_duration": max(2 * seconds.max(), np.exp(np.log(seconds).mean() + 6 * np.log(seconds).std())),
        "min_voiced": max(min_voiced - voicing_margin, 0),
        "max_voiced": min(max_voiced + 2 * voicing_margin, 1),
    }
    if len(pitches := median_pitches[np.isfinite(median_pitches)]) >= _MIN_EVENT_COUNT:
        pitch_ratio = 1.1 + _MIN_EVENT_COUNT / len(pitches)
        lowest, highest = np.percentile(pitches, _RANGE_PERCENTILES)
        # A limit outside the pitch tracker's range could never apply.
        if (min_pitch := lowest / pitch_ratio) > MIN_PITCH:
            limits["min_pitch"] = min_pitch
        if (max_pitch := highest * pitch_ratio) < MAX_PITCH:
            limits["max_pitch"] = max_pitch
    return Limits(**{name: round(float(value), 3) for name, value in limits.items()})


def estimate_min_interval(tracks: Sequence[Track], class_index: int) -> float:
    """Return seconds safely below the shortest usual time between two onsets of a class, or 0 if it has few."""
    segmentations = (Segments.from_frame_classes(track.frame_classes) for track in tracks)
    intervals = np.concatenate([np.diff(each.boundaries[:-1][each.classes == class_index]) for each in segmentations])
    if len(intervals) < _MIN_EVENT_COUNT:
        return 0.0
    return round(min(0.75 * float(np.percentile(intervals, 2)) * HOP_SECONDS, 1), 2)


def _decode_events(decoder: Decoder, tracks: Sequence[Track]) -> tuple[EventStatistics, Ints]:
    """Return the decoded events of all tracks in sequence, and their (events, classes) reference frame counts."""
    decoded = []
    reference_counts = []
    for track in tracks:
        events, _ = decoder.search_events(map(decoder.score_frames, track.iter_blocks()))
        frame_counts = events.segments.frame_counts
        event_indices = np.repeat(np.arange(len(frame_counts)), frame_counts)
        decoded.append(events)
        reference_counts.append(count_pairs(event_indices, track.frame_classes, events.total_scores.shape))
    segments = Segments(
        np.concatenate([events.segments.classes for events in decoded]),
        np.cumsum(np.concatenate([[0], *(events.segments.frame_counts for events in decoded)])),
    )
    names = "acoustic_scores", "total_scores", "voiced_fractions", "median_pitches"
    arrays = {name: np.concatenate([getattr(events, name) for events in decoded]) for name in names}
    return EventStatistics(segments, **arrays), np.concatenate(reference_counts)


def _iter_candidate_limits(limits: Limits, bound: str, values: Floats) -> Iterator[Limits]:
    """Yield `limits` without `bound`, then with it moved inwards to between adjacent `values` at each percentile."""
    yield replace(limits, **{bound: getattr(Limits(), bound)})
    side, _, quantity = bound.partition("_")
    values = values[np.isfinite(values)]
    distinct = np.unique(values)
    if len(values) < _MIN_EVENT_COUNT or len(distinct) < 2:
        return
    midpoints = ((distinct[:-1] + distinct[1:]) / 2).round(3)
    if side == "min":
        indices = np.searchsorted(distinct, np.percentile(values, _CANDIDATE_PERCENTILES, method="lower"))
    else:
        indices = np.searchsorted(distinct, -np.percentile(-values, _CANDIDATE_PERCENTILES, method="lower")) - 1
    for value in dict.fromkeys(midpoints[indices.clip(0, len(midpoints) - 1)].tolist()):
        if getattr(limits, f"min_{quantity}") < value < getattr(limits, f"max_{quantity}"):
            yield replace(limits, **{bound: value})


def tune_limits(pack: Pack, classes: Sequence[SoundClass], tracks: Sequence[Track]) -> list[SoundClass]:
    """Tighten or remove each limit where that corrects the decoder's errors on `tracks`, by coordinate descent.

    Limits around the labelled events alone seldom apply, because labelled events overlap other sounds.
    """
    decoder = Decoder(pack, classes)
    settings = decoder.settings
    tuned = list(classes)
    events, reference_counts = _decode_events(decoder, tracks)
    is_permitted = np.column_stack(
        [find_permitted_events(events, index, each, settings) for index, each in enumerate(decoder.classes)]
    )
    statistics = {
        "duration": events.segments.frame_counts * HOP_SECONDS,
        "voiced": events.voiced_fractions,
        "pitch": events.median_pitches,
    }

    def compute_confusion(event_classes: Ints, indices: Ints | slice) -> Ints:
        confusion = np.zeros((len(decoder.classes),) * 2, np.int64)
        np.add.at(confusion, event_classes[indices], reference_counts[indices])
        return confusion

    def select_limits(class_index: int, candidates: Iterator[Limits]) -> SoundClass:
        current = relabel_events(events, is_permitted)
        confusion = compute_confusion(current, slice(None))
        best = tuned[class_index]
        max_loss = compute_loss(confusion) - _MIN_LOSS_REDUCTION
        permitted_count = np.count_nonzero(is_permitted[:, class_index])
        for limits in candidates:
            candidate = replace(best, limits=limits)
            is_permitted[:, class_index] = find_permitted_events(events, class_index, candidate, settings)
            relabelled = relabel_events(events, is_permitted)
            changed = np.flatnonzero(relabelled != current)
            loss = compute_loss(
                confusion + compute_confusion(relabelled, changed) - compute_confusion(current, changed)
            )
            is_looser = np.count_nonzero(is_permitted[:, class_index]) > permitted_count
            if loss < max_loss and (is_looser or len(changed) >= _MIN_RELABELLED_EVENTS):
                best, max_loss = candidate, loss
        is_permitted[:, class_index] = find_permitted_events(events, class_index, best, settings)
        return best

    for quantity, values in statistics.items():
        for class_index in (index for index, each in enumerate(classes) if each.label != settings.quiet):
            for side in ("min", "max"):
                class_values = values[events.segments.classes == class_index]
                candidates = _iter_candidate_limits(tuned[class_index].limits, f"{side}_{quantity}", class_values)
                tuned[class_index] = select_limits(class_index, candidates)
    return tuned

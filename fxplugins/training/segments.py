"""Labelled feature matrices, which a trainer fits a model to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from fxplugins.training.silence import mark_active_frames
from fxregistry.contract.arrays import Bools, Floats
from fxregistry.contract.training import SampleLoader, TrainingSet

# Within a labelled interval, frames this far below its maximum level are pauses, and are ignored.
_LABELLED_TOP_DB = 25


@dataclass(frozen=True)
class Segment:
    """(frames, dimension) features. A frame that is neither positive nor negative is ignored."""

    name: str
    features: Floats
    is_positive: Bools
    is_negative: Bools
    fold: int
    load_samples: SampleLoader | None = None

    @classmethod
    def from_negative_features(cls, name: str, features: Floats, fold: int) -> Self:
        is_negative = np.ones(len(features), bool)
        return cls(name, features, ~is_negative, is_negative, fold)


def split_recordings(training_set: TrainingSet, sample_rate: int) -> list[Segment]:
    """Return the user's recordings as segments of one fold each."""
    segments = []
    excerpts = iter(training_set.excerpts)
    for recording in training_set.recordings:
        is_positive, is_negative = recording.compute_masks()
        for interval, excerpt in zip(recording.positive_intervals, excerpts, strict=False):
            is_active = mark_active_frames(excerpt.samples, sample_rate, recording.hop_seconds, _LABELLED_TOP_DB)
            frames = is_positive[round(interval.start / recording.hop_seconds) :][: len(is_active)]
            frames &= is_active[: len(frames)]
        for part, fold in recording.split_into_folds():
            offset = round(part.start * recording.hop_seconds * sample_rate)
            load_samples = recording.load_samples and partial(_load_from_offset, recording.load_samples, offset)
            arrays = recording.features[part], is_positive[part], is_negative[part]
            segments.append(Segment("your recordings", *arrays, fold, load_samples))
    return segments


def slice_with_zeros(samples: Floats, start: int, stop: int) -> Floats:
    """Return `samples[start:stop]` as if `samples` continued with zeros in both directions."""
    padded = np.pad(samples[max(start, 0) : max(stop, 0)], (min(max(-start, 0), stop - start), 0))
    return np.pad(padded, (0, stop - start - len(padded)))


def _load_from_offset(load_samples: SampleLoader, offset: int, ranges: Sequence[tuple[int, int]]) -> Iterable[Floats]:
    return load_samples([(start + offset, stop + offset) for start, stop in ranges])

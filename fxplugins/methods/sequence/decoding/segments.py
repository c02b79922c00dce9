"""A segmentation of a track's frames into events."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fxregistry.contract.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Segments:
    """Event i has the class index `classes[i]`, and covers the frames `boundaries[i]` to `boundaries[i + 1]`."""

    classes: Ints
    boundaries: Ints

    @classmethod
    def from_boundaries(cls, classes: Ints, boundaries: Ints) -> Self:
        """Create segments without empty events, merging adjacent events of one class."""
        is_nonempty = np.diff(boundaries) > 0
        classes, starts = classes[is_nonempty], boundaries[:-1][is_nonempty]
        is_change = np.diff(classes, prepend=classes[:1] - 1) != 0
        return cls(classes[is_change], np.append(starts[is_change], boundaries[-1]))

    @classmethod
    def from_frame_classes(cls, frame_classes: Ints) -> Self:
        return cls.from_boundaries(frame_classes, np.arange(len(frame_classes) + 1))

    @property
    def frame_counts(self) -> Ints:
        return np.diff(self.boundaries)

    def to_frame_classes(self) -> Ints:
        return np.repeat(self.classes, self.frame_counts)

    def sum_by_event(self, blocks: Iterable[Floats]) -> Floats:
        """Sum consecutive (frames, columns) `blocks` over each event, giving (events, columns)."""
        sums_at_boundaries = []
        offset = 0
        total = np.zeros(1)
        for block in blocks:
            cumulative = total + np.cumsum(block, axis=0, dtype=np.float64)
            start, stop = np.searchsorted(self.boundaries, [offset, offset + len(block)], "right")
            sums_at_boundaries.append(cumulative[self.boundaries[start:stop] - offset - 1])
            offset += len(block)
            total = cumulative[-1].copy()
        return np.diff(np.concatenate(sums_at_boundaries), axis=0, prepend=0)

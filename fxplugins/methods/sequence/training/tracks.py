"""Labelled recordings for training. Their frames stay on disk, and their audio is not kept."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from fxplugins.frontends.mfcc import HOP_SECONDS
from fxplugins.media.audio.chunking import iter_chunks
from fxplugins.methods.sequence.decoding.segments import Segments
from fxplugins.methods.sequence.features import BLOCK_FRAMES, TrackMean, add_power_and_pitch, subtract_mean
from fxplugins.methods.sequence.settings import PackSettings
from fxplugins.methods.spool import Spool
from fxregistry.contract.arrays import Bools, Floats, Ints
from fxregistry.contract.components import FrontEnd
from fxregistry.contract.results import Event

IGNORED_CLASS = -1
_POINT_LABEL_SECONDS = 0.08


@dataclass(frozen=True, eq=False)
class Track:
    """The frames of `spool` from `offset`, which are normalised by `mean`.

    Each frame's class is the index of its label, the label count for the background, or IGNORED_CLASS.
    """

    spool: Spool
    offset: int
    frame_classes: Ints
    mean: Floats

    def __len__(self) -> int:
        return len(self.frame_classes)

    def iter_blocks(self) -> Iterator[Floats]:
        """Yield the normalised frames."""
        blocks = self.spool.iter_blocks(BLOCK_FRAMES, self.offset, self.offset + len(self))
        return (subtract_mean(block, self.mean) for block in blocks)

    def get_slice(self, start: int, stop: int) -> Track:
        return replace(self, offset=self.offset + start, frame_classes=self.frame_classes[start:stop])

    def split_into_events(self) -> Iterator[tuple[int, Track]]:
        """Yield the class and the slice of each run of one class, except ignored time."""
        segments = Segments.from_frame_classes(self.frame_classes)
        for class_index, frames in zip(segments.classes.tolist(), pairwise(segments.boundaries.tolist()), strict=True):
            if class_index != IGNORED_CLASS:
                yield class_index, self.get_slice(*frames)


class TrackStore:
    """Computes tracks through one front end, and keeps their frames in one temporary file."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end = add_power_and_pitch(front_end)
        self._spool = Spool(self._front_end.dimension)

    def add_track(self, blocks: Iterable[Floats], get_frame_classes: Callable[[int], Ints]) -> Track:
        """Add consecutive mono `blocks`. `get_frame_classes` receives their frame count, and may label fewer."""
        offset = len(self._spool)
        mean = TrackMean(PackSettings().normalised)
        for chunk in iter_chunks(blocks, self._front_end.grid):
            frames = self._front_end.compute(chunk)
            self._spool.append(frames)
            mean.update(frames)
        frame_count = len(self._spool) - offset
        return Track(self._spool, offset, get_frame_classes(frame_count)[:frame_count].astype(np.int8), mean.value)

    def add_samples(self, samples: Floats, frame_classes: Ints) -> Track:
        return self.add_track([samples], lambda _: frame_classes)


def label_frames(events: Iterable[Event], labels: Sequence[str], frame_count: int) -> Ints:
    """Return the class at the centre of each frame. Where events overlap, the shorter one counts."""
    class_indices = {label: index for index, label in enumerate(labels)}
    frame_classes = np.full(frame_count, len(labels), np.int8)
    for event in sorted(events, key=lambda event: -event.duration):
        end = event.end if event.duration else event.start + _POINT_LABEL_SECONDS
        start, stop = (max(int(np.ceil(time / HOP_SECONDS - 0.5 - 1e-6)), 0) for time in (event.start, end))
        frame_classes[start:stop] = class_indices.get(event.label, IGNORED_CLASS)
    return frame_classes


def read_frames(tracks: Iterable[Track], is_selected: Bools) -> Floats:
    """Return the normalised frames at which `is_selected` is true. It indexes the concatenation of `tracks`."""
    selected = []
    offset = 0
    for track in tracks:
        for block in track.iter_blocks():
            selected.append(block[is_selected[offset : offset + len(block)]])
            offset += len(block)
    return np.concatenate(selected)


def subsample_mask(is_eligible: Bools, max_count: int) -> Bools:
    """Return a mask of at most `max_count` of the eligible elements, evenly spaced."""
    indices = np.flatnonzero(is_eligible)
    is_selected = np.zeros(len(is_eligible), bool)
    is_selected[indices[:: max(-(-len(indices) // max_count), 1)]] = True
    return is_selected

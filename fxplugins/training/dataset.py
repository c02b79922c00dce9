"""Loading clips, labelled recordings and reviewed intervals into a training set."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from fxplugins.formats.review import LabelIntervals, read_review
from fxplugins.intervals import Interval, merge_intervals
from fxplugins.media.audio.loading import Warn, compute_block_features, iter_mono_blocks, load_intervals
from fxplugins.media.selection import AudioSelection
from fxplugins.times import format_time
from fxplugins.training.intervals import ExcerptCollector, select_intervals
from fxplugins.training.segments import slice_with_zeros
from fxplugins.training.sources import Paths, Source, check_durations, find_sources
from fxregistry.contract.arrays import Floats
from fxregistry.contract.components import FrontEnd
from fxregistry.contract.results import Event
from fxregistry.contract.training import BOUNDARY_MARGIN_SECONDS, FOLD_COUNT, Example, Recording, TrainingSet
from fxregistry.errors import UsageError
from fxregistry.registry import Registry

MIN_EXAMPLE_COUNT = 3
_MAX_SILENT_AMPLITUDE = 1e-4
_CACHED_CLIP_COUNT = 20
_MAX_LISTED_LABELS = 20
_MAX_LISTED_NOTES = 3
# Audio on either side of a reviewed interval, which the front end needs as context.
_CONTEXT_SECONDS = 3
# A longer negative interval is background, and not one rejected event.
_MAX_REJECTED_SECONDS = 10
# These limit the reviewed audio of all recordings together, so that training takes seconds.
_MAX_REVIEWED_EVENT_COUNT = 150
_MAX_REVIEWED_BACKGROUND_COUNT = 30
_BACKGROUND_PIECE_SECONDS = 30


def load_files(
    label: str, examples: Paths, background: Paths, front_end: FrontEnd, selection: AudioSelection, registry: Registry
) -> TrainingSet:
    """Load the `examples` and the `background`, or raise an FxError that says what to change."""
    loader = _Loader(label, front_end, selection)
    sources = find_sources(examples, background, registry, loader.training_set.notes.append)
    check_durations(sources)
    reviews = {}
    for source in sources:
        if source.review_path:
            reviews[source.path] = read_review(source.review_path).get_intervals(label)
        elif source.is_clip:
            loader.add_clip(source.path)
        else:
            loader.add_labelled_recording(source)
    loader.add_reviewed_intervals(reviews)
    loader.check_example_count({event.label for source in sources if source.labels for event in source.labels.events})
    return loader.training_set


def load_reviewed_intervals(
    label: str, intervals: Mapping[Path, LabelIntervals], front_end: FrontEnd, selection: AudioSelection
) -> TrainingSet:
    """Load the reviewed `intervals` of each recording. Other audio is neither decoded nor used as background."""
    loader = _Loader(label, front_end, selection)
    loader.add_reviewed_intervals(intervals)
    loader.check_example_count(set())
    return loader.training_set


class _Loader:
    def __init__(self, label: str, front_end: FrontEnd, selection: AudioSelection) -> None:
        self.training_set = TrainingSet()
        self._label = label
        self._front_end = front_end
        self._sample_rate = front_end.grid.rate
        self._selection = selection
        self._add_note = self.training_set.notes.append
        self._load_clip = lru_cache(_CACHED_CLIP_COUNT)(lambda path: self._decode_clip(path, lambda _: None))

    def add_clip(self, path: Path) -> None:
        if _is_silent(self._decode_clip(path, self._add_note)):
            self._add_note(f"{path} is silent, and was left out")
        else:
            self.training_set.clips.append(Example(path.name, partial(self._load_clip, path), self._get_next_fold()))

    def add_labelled_recording(self, source: Source) -> None:
        events = source.labels.events if source.labels else []
        is_blank_positive = not source.is_background and not any(event.label for event in events)
        positive, ignored = select_intervals(events, self._label, is_blank_positive=is_blank_positive)
        blocks = iter_mono_blocks(source.path, self._sample_rate, self._selection, self._add_note)
        self._add_recording(source.path, blocks, 0, positive, ignored)
        if source.labels and not is_blank_positive and (blank_count := sum(not event.label for event in events)):
            self._add_note(f"{source.labels.path}: the time under its blank labels ({blank_count}) was ignored")
        if source.labels and not positive and not source.is_background:
            self._add_note(f"{source.labels.path} has no {self._label!r}, so all of {source.path.name} is background")

    def add_reviewed_intervals(self, intervals: Mapping[Path, LabelIntervals]) -> None:
        accepted = [(path, interval) for path, own in intervals.items() for interval in own.positive]
        rejected, background = [], []
        for path, own in intervals.items():
            positive_boundaries = {time for interval in own.positive for time in interval}
            for start, end in own.negative:
                if end - start <= _MAX_REJECTED_SECONDS and not {start, end} & positive_boundaries:
                    rejected.append((path, (start, end)))
                else:
                    background += [(path, piece) for piece in _split_interval(start, end, _BACKGROUND_PIECE_SECONDS)]
        accepted = self._limit_count(accepted, _MAX_REVIEWED_EVENT_COUNT, "accepted events")
        rejected = self._limit_count(rejected, _MAX_REVIEWED_EVENT_COUNT, "rejected events")
        background = self._limit_count(background, _MAX_REVIEWED_BACKGROUND_COUNT, "pieces of reviewed background")
        for path in intervals:
            selected = (
                [each for source, each in group if source == path] for group in (accepted, rejected, background)
            )
            self._add_reviewed_regions(path, *selected)

    def check_example_count(self, labels_in_files: set[str]) -> None:
        count = len(self.training_set.examples)
        if count >= MIN_EXAMPLE_COUNT:
            return
        sentences = [
            f"found {count} {'example' if count == 1 else 'examples'} of {self._label!r}; add more clips or labelled "
            f"intervals, at least {MIN_EXAMPLE_COUNT} and preferably ten, from different recordings",
            "`fxplugins search --like FILE` finds more from one",
        ]
        if labels_in_files:
            listed = ", ".join(map(repr, sorted(labels_in_files)[:_MAX_LISTED_LABELS]))
            sentences.append(f"The label files contain: {listed}")
        raise UsageError(". ".join(sentences + self.training_set.notes[:_MAX_LISTED_NOTES]))

    def _add_reviewed_regions(
        self, path: Path, accepted: list[Interval], rejected: list[Interval], background: list[Interval]
    ) -> None:
        """Decode the reviewed intervals with their context, and add each contiguous region as a recording."""
        reviewed = sorted(accepted + rejected + background)
        if not reviewed:
            return
        regions = merge_intervals((max(start - _CONTEXT_SECONDS, 0), end + _CONTEXT_SECONDS) for start, end in reviewed)
        decoded = load_intervals(path, regions, self._sample_rate, self._selection)
        for region, samples in zip(regions, decoded, strict=True):
            offset = region[0]
            ignored = _find_unreviewed(region, _select_within(reviewed, region))
            fold = self._add_recording(path, [samples], offset, _select_within(accepted, region), ignored)
            for start, end in _select_within(rejected, region):
                excerpt = samples[
                    round((start - offset) * self._sample_rate) : round((end - offset) * self._sample_rate)
                ]
                if not _is_silent(excerpt):
                    self.training_set.hard_negatives.append(
                        Example(_name_excerpt(path, start), excerpt.copy().view, fold)
                    )

    def _add_recording(
        self, path: Path, blocks: Iterable[Floats], offset: float, positive: list[Interval], ignored: list[Interval]
    ) -> int:
        """Add the audio that starts `offset` seconds into `path`, and return its first fold.

        Only the features and the positive samples are kept, which take far less memory than the audio.
        """
        hop_seconds = self._front_end.grid.step
        first_fold = self._get_next_fold() if positive else len(self.training_set.recordings) % FOLD_COUNT
        excerpts = ExcerptCollector([(start - offset, end - offset) for start, end in positive], self._sample_rate)
        features = compute_block_features(excerpts.collect_from(blocks), self._front_end)
        audible = []
        for (start, end), samples in zip(positive, excerpts, strict=True):
            if start - offset >= len(features) * hop_seconds:
                raise UsageError(f"{path}: the label {self._label} at {format_time(start)} lies past the end")
            if _is_silent(samples):
                self._add_note(f"{_name_excerpt(path, start)} is silent, and was left out")
            else:
                audible.append((start, end))
                self.training_set.excerpts.append(
                    Example(_name_excerpt(path, start), samples.view, self._get_next_fold())
                )
        positive_events, ignored_events = (
            [Event(start - offset, end - offset, self._label) for start, end in each] for each in (audible, ignored)
        )
        load_samples = partial(self._load_samples, path, round(offset * self._sample_rate))
        self.training_set.recordings.append(
            Recording(features, hop_seconds, positive_events, ignored_events, first_fold, load_samples)
        )
        return first_fold

    def _decode_clip(self, path: Path, warn: Warn) -> Floats:
        return np.concatenate(list(iter_mono_blocks(path, self._sample_rate, self._selection, warn)))

    def _load_samples(self, path: Path, offset: int, ranges: Sequence[tuple[int, int]]) -> Iterator[Floats]:
        """Decode half-open `ranges` of samples, which count from sample `offset` of `path`."""
        intervals = (np.array(ranges) + offset) / self._sample_rate
        decoded = load_intervals(path, intervals.tolist(), self._sample_rate, self._selection)
        for (start, stop), samples in zip(ranges, decoded, strict=True):
            first_index = min(start + offset, 0)
            yield slice_with_zeros(samples, first_index, first_index + stop - start)

    def _get_next_fold(self) -> int:
        return (len(self.training_set.clips) + len(self.training_set.excerpts)) % FOLD_COUNT

    def _limit_count[T](self, items: list[T], max_count: int, description: str) -> list[T]:
        if len(items) <= max_count:
            return items
        self._add_note(f"{max_count} of the {len(items)} {description} were used, evenly spaced")
        return [items[index * len(items) // max_count] for index in range(max_count)]


def _is_silent(samples: Floats) -> bool:
    return not len(samples) or bool(np.ptp(samples) <= _MAX_SILENT_AMPLITUDE)


def _name_excerpt(path: Path, start: float) -> str:
    return f"{path.name} at {format_time(start)}"


def _split_interval(start: float, end: float, max_seconds: float) -> list[Interval]:
    times = np.linspace(start, end, math.ceil((end - start) / max_seconds) + 1).tolist()
    return list(pairwise(times))


def _select_within(intervals: list[Interval], region: Interval) -> list[Interval]:
    return [(start, end) for start, end in intervals if region[0] <= start < region[1]]


def _find_unreviewed(region: Interval, reviewed: list[Interval]) -> list[Interval]:
    """Return the gaps between sorted intervals, less the margin that `Recording` adds to an ignored interval."""
    starts = [region[0] - BOUNDARY_MARGIN_SECONDS, *(end for _, end in reviewed)]
    ends = [*(start for start, _ in reviewed), region[1] + BOUNDARY_MARGIN_SECONDS]
    gaps = (gap for gap in zip(starts, ends, strict=True) if gap[0] < gap[1])
    return [(start + BOUNDARY_MARGIN_SECONDS, end - BOUNDARY_MARGIN_SECONDS) for start, end in gaps]

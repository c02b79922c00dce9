"""The review file: an append-only log of the verdicts and moments of one recording, in JSON lines."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from fxplugins.formats.label_intervals import IGNORED_SUFFIX, normalise_label
from fxplugins.formats.limits import MAX_JSON_BYTES, MAX_SECONDS, check_size
from fxplugins.intervals import Interval
from fxregistry.contract.results import Event
from fxregistry.errors import LabelError

REVIEW_SUFFIX = ".review"
FORMAT_NAME = "fxplugins-review"
FORMAT_VERSION = 1
MAX_LABEL_LENGTH = 200
MAX_TITLE_LENGTH = 1000
_MAX_ID_LENGTH = 100

type _Role = Literal["positive", "negative", "ignored"]

Seconds = Annotated[float, msgspec.Meta(ge=0, le=MAX_SECONDS)]
Label = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_LABEL_LENGTH)]
ItemId = Annotated[str, msgspec.Meta(min_length=1, max_length=_MAX_ID_LENGTH)]


class TimedRecord(msgspec.Struct, frozen=True):
    """A record that covers `start` to `end`, in seconds on the media's timeline."""

    start: Seconds
    end: Seconds

    def __post_init__(self) -> None:
        if self.end < self.start:
            raise ValueError(f"end must be >= start, got start={self.start:g} and end={self.end:g}")


class Detection(TimedRecord, frozen=True):
    """A detection or search match, as it was before the user edited it."""

    label: Label


class ReviewedEvent(TimedRecord, frozen=True, tag="event"):
    """A verdict on an event. `detection` is None if the user drew the event."""

    label: Label
    verdict: Literal["accepted", "rejected", "unsure"]
    detection: Detection | None = None


class ReviewedRange(TimedRecord, frozen=True, tag="range"):
    """An interval that is completely labelled: time in it with no accepted event is background."""


class ReviewedMoment(TimedRecord, frozen=True, tag="moment"):
    """A moment of the edit. Moments are exported in ascending `position`."""

    label: Label
    position: float
    title: Annotated[str, msgspec.Meta(max_length=MAX_TITLE_LENGTH)] = ""
    score: float = 1.0
    kept: bool = True


type Item = ReviewedEvent | ReviewedRange | ReviewedMoment
type Changes = Mapping[str, Item | None]


class Header(msgspec.Struct, frozen=True):
    """The first line. `labels` are the classes that were shown when the review began."""

    format: str
    version: int
    recording: str = ""
    duration: Seconds = 0.0
    labels: tuple[str, ...] = ()


class _Action(msgspec.Struct):
    changes: dict[ItemId, Item | None]


@dataclass(frozen=True)
class LabelIntervals:
    """A partition of a recording for one label. Each list is sorted and disjoint."""

    positive: list[Interval]
    negative: list[Interval]
    ignored: list[Interval]


@dataclass
class Review:
    """The state after replaying a review file. `byte_count` is the length of the lines that were replayed."""

    header: Header
    items: dict[str, Item] = field(default_factory=dict)
    byte_count: int = 0

    @property
    def events(self) -> list[ReviewedEvent]:
        return [item for item in self.items.values() if isinstance(item, ReviewedEvent)]

    @property
    def ranges(self) -> list[ReviewedRange]:
        return [item for item in self.items.values() if isinstance(item, ReviewedRange)]

    @property
    def moments(self) -> list[ReviewedMoment]:
        """The kept moments, in the order of the edit."""
        kept = (item for item in self.items.values() if isinstance(item, ReviewedMoment) and item.kept)
        return sorted(kept, key=lambda moment: (moment.position, moment.start))

    def apply_changes(self, changes: Changes) -> None:
        """Replace each item by id, or delete it if its new value is None."""
        for item_id, item in changes.items():
            if item is None:
                self.items.pop(item_id, None)
            else:
                self.items[item_id] = item

    def get_accepted_events(self) -> list[Event]:
        """Return the accepted events in order of time."""
        return sorted(Event(e.start, e.end, e.label) for e in self.events if e.verdict == "accepted")

    def get_intervals(self, label: str) -> LabelIntervals:
        """Partition the recording into the positives, the negatives and the ignored time of `label`."""
        intervals: dict[_Role, list[Interval]] = {"positive": [], "negative": [], "ignored": []}
        for start, end, roles in self._iterate_segments():
            _append_interval(intervals[roles.get_role(normalise_label(label))], start, end)
        return LabelIntervals(**intervals)

    def get_label_events(self) -> list[Event]:
        """Return the accepted events, and "?" or "LABEL?" events over the time that has no verdict."""
        labels = {normalise_label(label): label for label in (*self.header.labels, *(e.label for e in self.events))}
        ignored: defaultdict[str, list[Interval]] = defaultdict(list)
        for start, end, roles in self._iterate_segments():
            ignored_labels = [label for key, label in labels.items() if roles.get_role(key) == "ignored"]
            for label in ignored_labels if roles.is_reviewed else [""]:
                _append_interval(ignored[label + IGNORED_SUFFIX], start, end)
        markers = (Event(start, end, label) for label, intervals in ignored.items() for start, end in intervals)
        return sorted([*self.get_accepted_events(), *markers])

    def correct_detections(self, detections: Iterable[Event]) -> list[Event]:
        """Return the accepted events, and the `detections` whose midpoints have no verdict, in order of time."""
        pending = sorted(detections, key=lambda event: event.start + event.end, reverse=True)
        unreviewed = []
        for _, end, roles in self._iterate_segments():
            while pending and (pending[-1].start + pending[-1].end) / 2 < end:
                detection = pending.pop()
                if roles.get_role(normalise_label(detection.label)) == "ignored":
                    unreviewed.append(detection)
        return sorted([*self.get_accepted_events(), *unreviewed, *pending])

    def _iterate_segments(self) -> Iterator[tuple[float, float, _ActiveRoles]]:
        """Yield (start, end, roles) between consecutive edges. `roles` is mutated by the next iteration."""
        edges: defaultdict[float, list[tuple[_Role, str | None, int]]] = defaultdict(list)
        edges.update({0.0: [], self.header.duration: []})
        for record, role, label in self._iterate_role_intervals():
            edges[record.start].append((role, label, 1))
            edges[record.end].append((role, label, -1))
        roles = _ActiveRoles()
        for start, end in pairwise(sorted(edges)):
            for role, label, increment in edges[start]:
                roles.counts[role, label] += increment
            yield start, end, roles

    def _iterate_role_intervals(self) -> Iterator[tuple[TimedRecord, _Role, str | None]]:
        """Yield each interval with its role and its normalised label, which is None for every label."""
        for reviewed_range in self.ranges:
            yield reviewed_range, "negative", None
        for event in self.events:
            yield event, _VERDICT_ROLES[event.verdict], normalise_label(event.label)
            if event.detection and event.verdict != "unsure":
                yield event.detection, "negative", normalise_label(event.detection.label)


_VERDICT_ROLES: dict[str, _Role] = {"accepted": "positive", "rejected": "negative", "unsure": "ignored"}


@dataclass
class _ActiveRoles:
    """The number of intervals that cover one instant, by role and label."""

    counts: Counter[tuple[_Role, str | None]] = field(default_factory=Counter)

    @property
    def is_reviewed(self) -> bool:
        return any(count for (role, _), count in self.counts.items() if role != "ignored")

    def get_role(self, label: str) -> _Role:
        if self.counts["positive", label]:
            return "positive"
        is_negative = self.counts["negative", label] or self.counts["negative", None]
        return "negative" if is_negative and not self.counts["ignored", label] else "ignored"


def _append_interval(intervals: list[Interval], start: float, end: float) -> None:
    """Append an interval, extending the last one if they are contiguous."""
    if intervals and intervals[-1][1] == start:
        start = intervals.pop()[0]
    intervals.append((start, end))


def get_review_path(recording: Path) -> Path:
    """Return `show.mp4.review` for `show.mp4`."""
    return recording.with_name(recording.name + REVIEW_SUFFIX)


def read_review(path: Path) -> Review:
    """Replay a review file. An incomplete last line, left by an interrupted write, is skipped."""
    with path.open("rb") as file:
        check_size(os.fstat(file.fileno()).st_size, MAX_JSON_BYTES, path)
        first_line = file.readline()
        review = Review(_decode_header(first_line, path), byte_count=len(first_line))
        decoder = msgspec.json.Decoder(_Action)
        for line_number, line in enumerate(file, 2):
            try:
                if line.strip():
                    review.apply_changes(decoder.decode(line).changes)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                if not line.endswith(b"\n") and not isinstance(error, msgspec.ValidationError):
                    break
                raise LabelError(f"{path}:{line_number}: invalid review action: {error}") from error
            review.byte_count += len(line)
    return review


def _decode_header(line: bytes, path: Path) -> Header:
    try:
        header = msgspec.json.decode(line.removeprefix(b"\xef\xbb\xbf"), type=Header)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise LabelError(f"{path}:1: invalid review header: {error}") from error
    if header.format != FORMAT_NAME:
        raise LabelError(f"{path}:1: format must be {FORMAT_NAME!r}, got {header.format!r}")
    if header.version > FORMAT_VERSION:
        raise LabelError(f"{path}: review format version {header.version} requires a newer fxplugins")
    return header


def read_review_labels(path: Path) -> list[Event]:
    """Read a review file as a label file. See `Review.get_label_events`."""
    return read_review(path).get_label_events()


def encode_header(header: Header) -> bytes:
    return msgspec.json.encode(header) + b"\n"


def encode_action(changes: Changes) -> bytes:
    """Return the line for one action. Its changes are replayed together or not at all."""
    return msgspec.json.encode(_Action(dict(changes))) + b"\n"

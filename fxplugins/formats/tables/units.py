"""Checks of a table's time unit, against the recording where it can be found."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

from fxplugins.formats.label_intervals import drop_ignored_events
from fxplugins.formats.recording_names import find_recording
from fxregistry.contract.results import Event
from fxregistry.errors import LabelError, MediaError
lazy from fxplugins.media.audio.decoding import open_media

# Hand-typed times may be rounded up past the end of the recording.
_ROUNDING_SECONDS = 1
_MAX_END_RATIO = 2
_MAX_MEDIAN_DURATION_SECONDS = 1800
_MAX_MEDIAN_GAP_SECONDS = 86400


class RecordingProperties(NamedTuple):
    path: Path
    sample_rate: int
    duration: float | None


def probe_recording(label_path: Path, name: str) -> RecordingProperties | None:
    """Return the properties of the recording that `find_recording` finds, or None if none can be opened."""
    if (path := find_recording(label_path, name)) is None:
        return None
    try:
        with open_media(path) as media:
            return RecordingProperties(path, media.sample_rate, media.duration)
    except MediaError:
        return None


def has_integer_times(events: Sequence[Event]) -> bool:
    return bool(events) and not any(event.start % 1 or event.end % 1 for event in events)


def check_times_are_seconds(events: Sequence[Event], label_path: Path, name: str) -> None:
    """Refuse integer times without a stated unit that do not fit the recording, or are implausible as seconds."""
    if not has_integer_times(events := drop_ignored_events(events)):
        return
    recording = probe_recording(label_path, name)
    if recording and recording.duration:
        max_start = recording.duration + _ROUNDING_SECONDS
        if late_ends := [
            event.end for event in events if event.start > max_start or event.end > _MAX_END_RATIO * max_start
        ]:
            raise build_unit_error(
                label_path,
                f"{max(late_ends):.0f} s lies past the end of {recording.path.name} ({recording.duration:.1f} s)",
            )
    elif len(events) > 1:
        gaps = (abs(later.start - earlier.start) for earlier, later in pairwise(events))
        if median(event.duration for event in events) > _MAX_MEDIAN_DURATION_SECONDS:
            raise build_unit_error(label_path, "most events would last over 30 minutes")
        if median(gaps) > _MAX_MEDIAN_GAP_SECONDS:
            raise build_unit_error(label_path, "most events would be over a day apart")


def build_unit_error(label_path: Path, evidence: str) -> LabelError:
    return LabelError(
        f"{label_path}: its integer times do not seem to be seconds, because {evidence}; state the unit in a "
        "header such as `start_ms,end_ms,label`, or export them in seconds"
    )

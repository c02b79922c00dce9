"""Deciding which time `cut` removes and mutes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fractions import Fraction

from fxplugins.formats.editors.edit_list import EditList, NamedInterval
from fxplugins.intervals import Interval, merge_intervals, subtract_intervals, sum_durations
from fxplugins.media.export.cuts import get_kept_segments
from fxplugins.media.properties import probe_file
from fxplugins.moments.speech import get_speech_labels
from fxregistry.contract.results import Event, Result

# A shorter remainder, of an event or between two, would be a click rather than an edit.
_MIN_REMAINDER_SECONDS = 0.1


@dataclass(frozen=True)
class CutPlan:
    """Sorted, disjoint intervals in seconds. `protected_seconds` of the events were kept because they hold speech."""

    removed: list[Interval]
    muted: list[Interval]
    markers: list[NamedInterval]
    protected_seconds: float


def plan_cut(
    result: Result, remove: Collection[str], mute: Collection[str], speech: Sequence[Interval] = ()
) -> CutPlan:
    """Plan the removal and muting of the events with these labels, except during the sorted, disjoint `speech`."""
    speech_labels = get_speech_labels(result.models)

    def get_parts(event: Event) -> list[Interval]:
        whole = (event.start, event.end)
        parts = [whole] if event.label in speech_labels else subtract_intervals([whole], speech)
        return [
            part for part in parts if part[1] - part[0] >= _MIN_REMAINDER_SECONDS or (part == whole and event.duration)
        ]

    events = [event for event in result.events if event.label in remove or event.label in mute]
    parts = [(event, part) for event in events for part in get_parts(event)]
    removed = merge_intervals((part for event, part in parts if event.label in remove), _MIN_REMAINDER_SECONDS)
    muted = merge_intervals((part for event, part in parts if event.label not in remove), _MIN_REMAINDER_SECONDS)
    muted = subtract_intervals(muted, removed)
    markers = [NamedInterval.from_event(Event(start, end, event.label)) for event, (start, end) in parts]
    unedited = subtract_intervals(merge_intervals((e.start, e.end) for e in events), sorted([*removed, *muted]))
    return CutPlan(removed, muted, sorted(markers, key=lambda marker: marker.start), sum_durations(unedited))


def create_cut_edit_list(result: Result, plan: CutPlan, frame_rate: Fraction | None = None) -> EditList:
    """Return the edit that keeps the same frames as `write_cut` does."""
    properties = probe_file(result.source)
    grid = properties.get_editing_grid(frame_rate)
    duration = properties.extend_to_all_streams(result.duration) if properties.video else result.duration
    segments = get_kept_segments(plan.removed, duration, grid)
    return EditList(
        source=result.source,
        duration=duration,
        clips=[NamedInterval(grid.get_time(frames.start), grid.get_time(frames.stop), "") for frames in segments],
        markers=plan.markers,
        muted=plan.muted,
        frame_rate=frame_rate,
    )

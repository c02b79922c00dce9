"""The edit list that every editor format is written from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
lazy from fractions import Fraction

from fxplugins.formats.text import replace_control_characters
from fxplugins.intervals import Interval, group_intervals
from fxregistry.contract.components import Writer
from fxregistry.contract.results import Event, Result


@dataclass(frozen=True, slots=True)
class NamedInterval:
    """A clip or a marker, in seconds on the source's timeline. `name` is plain text on one line."""

    start: float
    end: float
    name: str

    @classmethod
    def from_event(cls, event: Event) -> NamedInterval:
        return cls(event.start, event.end, replace_control_characters(event.title or event.label))

    @property
    def duration(self) -> float:
        return self.end - self.start


@dataclass(frozen=True, kw_only=True)
class EditList:
    """An edit of one recording. All times are seconds on the source's timeline.

    Attributes
    ----------
    source, duration
        The media file and its duration.
    clips
        The intervals that play end to end, in playback order.
    markers
        The moments or the events, in order of time. Timelines show those that start within a clip.
    events
        The detected sounds. They become captions.
    muted
        Sorted, disjoint intervals in which the audio is disabled.
    frame_rate
        The timeline's frame rate, or None for the media's own.
    """

    source: str
    duration: float
    clips: Sequence[NamedInterval]
    markers: Sequence[NamedInterval] = ()
    events: Sequence[Event] = ()
    muted: Sequence[Interval] = ()
    frame_rate: Fraction | None = None

    @classmethod
    def from_result(cls, result: Result) -> EditList:
        """Return the whole recording as one clip, with a marker for each event."""
        return cls(
            source=result.source,
            duration=result.duration,
            clips=(NamedInterval(0.0, result.duration, ""),),
            markers=tuple(map(NamedInterval.from_event, result.events)),
            events=result.events,
        )

    @classmethod
    def from_joined_events(cls, result: Result) -> EditList:
        """Return the events end to end. Events that overlap form one clip."""
        clips = []
        for events in group_intervals(result.events):
            name = replace_control_characters(", ".join(dict.fromkeys(event.label for event in events)))
            clips.append(NamedInterval(events[0].start, max(event.end for event in events), name))
        return replace(cls.from_result(result), clips=clips)


@dataclass(frozen=True)
class EditListWriter(Writer):
    """A writer that also renders an `EditList`.

    `is_timeline` formats count frames, `links_media` formats need the input to be a file, and `needs_events`
    formats list the sounds rather than the markers.
    """

    render_edit_list: Callable[[EditList], str] = field(kw_only=True)
    is_timeline: bool = field(default=False, kw_only=True)
    links_media: bool = field(default=False, kw_only=True)
    needs_events: bool = field(default=False, kw_only=True)

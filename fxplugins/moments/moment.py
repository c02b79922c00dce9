"""A ranked moment."""

from dataclasses import dataclass

from fxplugins.formats.editors.marker_names import format_ranked_name
from fxplugins.formats.text import replace_control_characters
from fxregistry.contract.results import Event


@dataclass(frozen=True, slots=True)
class Moment:
    """A reaction with its cause, in seconds on the media's timeline.

    The best moment has `rank` 1 and `score` 1. `label` is that of its strongest event. `events` are its
    reactions, or a rally and the crowd's response. `title` is the last line before the reaction, or a user's text.
    """

    start: float
    end: float
    label: str
    rank: int
    score: float
    events: tuple[Event, ...] = ()
    title: str = ""

    @property
    def duration(self) -> float:
        return self.end - self.start

    @property
    def confidence(self) -> float:
        return max((event.confidence for event in self.events), default=1.0)

    @property
    def name(self) -> str:
        """The text of a chapter or marker, on one line: the title, or else the label and the rank."""
        return replace_control_characters(self.title or format_ranked_name(self.label, self.rank))

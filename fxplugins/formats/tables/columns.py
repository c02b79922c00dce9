"""The meaning of a label table's columns."""

from dataclasses import dataclass, field
from enum import Enum


class TimeUnit(Enum):
    """Each value is the number of units in a second. That of SAMPLES depends on the recording."""

    SECONDS = 1.0
    MILLISECONDS = 1e3
    MICROSECONDS = 1e6
    MINUTES = 1 / 60
    HOURS = 1 / 3600
    SAMPLES = 0.0


@dataclass(frozen=True)
class Columns:
    """Column indices. With neither `end` nor `duration`, each row is a point.

    `selection` and `file_offset` are Raven's: an identifier that an event's views share, and the start within
    `file` when `start` counts through a file sequence. `units` maps a column to the unit that its header states.
    """

    start: int
    label: int | None = None
    end: int | None = None
    duration: int | None = None
    confidence: int | None = None
    file: int | None = None
    title: int | None = None
    selection: int | None = None
    file_offset: int | None = None
    sample_rate: int | None = None
    values: dict[str, int] = field(default_factory=dict)
    units: dict[int, TimeUnit] = field(default_factory=dict)

    @property
    def time_columns(self) -> list[int]:
        """The columns from which an event's start and end are computed."""
        return [
            column for column in (self.start, self.duration if self.end is None else self.end) if column is not None
        ]

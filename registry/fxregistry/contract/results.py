"""The results of an analysis. Times are seconds on the media's timeline."""

from dataclasses import dataclass, field
from typing import Any, Literal

from fxregistry.contract.arrays import Floats

type Role = Literal["stroke", "crowd", "speech", "quiet"]


@dataclass(frozen=True, slots=True, order=True)
class Event:
    """A labelled interval. `values` holds further metrics, such as a rally's stroke count; `title` is free text."""

    start: float
    end: float
    label: str
    confidence: float = 1.0
    values: dict[str, float] = field(default_factory=dict, compare=False)
    title: str = field(default="", compare=False)

    @property
    def duration(self) -> float:
        return self.end - self.start


@dataclass(frozen=True, slots=True)
class Change:
    """A live notification. For a start, `event` holds the end and the confidence so far."""

    kind: Literal["start", "end"]
    event: Event


@dataclass(frozen=True, slots=True, eq=False)
class Curve:
    """One class's `confidence` or `attention`, from 0 to 1. Value i belongs to time i * step."""

    label: str
    kind: str
    step: float
    values: Floats


@dataclass(frozen=True, slots=True)
class Findings:
    """The output of an analyser. `layers` holds events derived from the others, such as rallies."""

    events: tuple[Event, ...]
    curves: tuple[Curve, ...] = ()
    layers: dict[str, tuple[Event, ...]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Model:
    """A class as it was used in an analysis."""

    label: str
    colour: str
    instant: bool
    source: str
    front_end: str
    digest: str
    cost_ratio: float
    highlight: bool = True
    display_name: str = ""
    role: Role | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """Events sorted by start time, with the curves, models and settings that produced them.

    `sample_rate` is the audio's own. `level`, its mean square over time, comes with the curves.
    `notes` describe damage or anomalies in the input. `failures` has one message for each plugin that failed
    during the analysis; its classes have no events. `pack` holds the packs' names, separated by commas.
    """

    source: str
    duration: float
    sample_rate: int
    pack: str
    events: tuple[Event, ...]
    curves: tuple[Curve, ...] = ()
    level: Curve | None = None
    layers: dict[str, tuple[Event, ...]] = field(default_factory=dict)
    models: tuple[Model, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    failures: tuple[str, ...] = ()

    def curve(self, label: str, kind: str = "confidence") -> Curve:
        """Return one curve, or raise KeyError."""
        return {(curve.label, curve.kind): curve for curve in self.curves}[label, kind]

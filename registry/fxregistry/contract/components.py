"""The components, other than sound classes, that a plugin may register."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

lazy import typer

from fxregistry.contract.arrays import Floats
from fxregistry.contract.results import Change, Event, Findings, Result, Role
from fxregistry.contract.sound_classes import Pack, SoundClass

if TYPE_CHECKING:
    from fxregistry.contract.training import Trainer


@dataclass(frozen=True)
class Grid:
    """How mono audio at `rate` is divided into frames, in samples.

    To compute n frames, a function receives `before + n * hop + after` samples, with zeros beyond the
    recording. It keeps no state, so chunks can be computed in any order and on any thread.
    """

    rate: int
    hop: int
    before: int = 0
    after: int = 0

    @property
    def step(self) -> float:
        """The hop duration in seconds."""
        return self.hop / self.rate

    def steps_in(self, samples: Floats) -> int:
        """Return the number of frames in `samples`, which include the context."""
        return (len(samples) - self.before - self.after) // self.hop

    def narrowed(self, samples: Floats, inner: Grid) -> Floats:
        """Trim this grid's context from `samples`, down to what `inner` needs."""
        return samples[self.before - inner.before : len(samples) - self.after + inner.after]


@dataclass(frozen=True)
class FrontEnd:
    """Maps float32 samples to (frames, dimension) features. What a name computes must never change."""

    name: str
    dimension: int
    grid: Grid
    compute: Callable[[Floats], Floats]


@dataclass(frozen=True)
class Setup:
    """The input of a method: the enabled classes, with the user's cost ratios applied.

    With `fast`, the method skips the classes' verifiers.
    """

    pack: Pack
    classes: tuple[SoundClass, ...]
    front_ends: Mapping[str, FrontEnd]
    min_duration: float = 0.0
    curves: bool = True
    workers: int = 1
    fast: bool = False


class Analyser(Protocol):
    """One run of a method over one recording."""

    @property
    def grid(self) -> Grid: ...

    def measure(self, samples: Floats, /) -> Floats:
        """Return one row for each frame. Several threads call it, so it keeps no state.

        The rows must not depend on cost ratios, so that `tune` can reuse them.
        """

    def push(self, rows: Floats, /) -> list[Change]:
        """Take the next rows, in order. A live method returns the events that started or ended."""

    def finish(self, duration: float, /) -> Findings:
        """Return the findings for `duration` seconds of audio."""


@dataclass(frozen=True)
class Method:
    """An algorithm that detects a pack's classes.

    `check` raises PluginError for a class that the method cannot run. `curves` names the kinds of curve
    that each class gets. `layers` maps each derived layer of a pack to the names of its events' values.
    `roles` maps the labels of a pack to their roles in highlight ranking.
    `independent_classes` states that a class's events depend neither on other classes nor on the pack,
    so that one analyser can run the classes of several packs. Without `runs_verifiers`, a class that has
    a verifier is refused.
    """

    name: str
    _: KW_ONLY
    start: Callable[[Setup], Analyser]
    check: Callable[[Pack, SoundClass, FrontEnd], None]
    live: bool = False
    curves: tuple[str, ...] = ()
    layers: Callable[[Pack], Mapping[str, tuple[str, ...]]] = lambda _: {}
    roles: Callable[[Pack], Mapping[str, Role]] = lambda _: {}
    independent_classes: bool = False
    runs_verifiers: bool = False
    trainer: Trainer | None = None


@dataclass(frozen=True)
class Writer:
    """An output format. `render_many` puts several results in one file; `curves` requests curves."""

    name: str
    extension: str
    render: Callable[[Result], str]
    _: KW_ONLY
    render_many: Callable[[Sequence[Result]], str] | None = None
    curves: bool = False


@dataclass(frozen=True)
class LabelReader:
    """Reads the label files whose lower-case suffix, dot included, is in `suffixes`.

    For a file that covers several recordings, `read` returns the events by recording name.
    """

    name: str
    suffixes: tuple[str, ...]
    read: Callable[[Path], list[Event] | Mapping[str, list[Event]]]


@dataclass(frozen=True)
class Command:
    """A Typer command function, or a Typer app of subcommands. Its context's `obj` is the registry.

    With `takes_rest`, options that the function does not declare reach it among its arguments.
    """

    name: str
    run: Callable[..., Any]
    takes_rest: bool = False

    def add_to(self, app: typer.Typer, command_class: Any = None) -> None:
        """Add this command to `app`. `command_class` is a subclass of Typer's, for a command function."""
        if isinstance(self.run, typer.Typer):
            app.add_typer(self.run, name=self.name)
        else:
            context_settings = {"ignore_unknown_options": self.takes_rest}
            app.command(self.name, cls=command_class, context_settings=context_settings)(self.run)

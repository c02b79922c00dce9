"""The `[settings]` tables of a sequence pack's manifest and of its classes' manifests."""

from dataclasses import replace
from typing import Annotated, Any

import msgspec

from fxregistry.contract.sound_classes import Pack
from fxregistry.errors import PluginError

METHOD = "sequence"
# The size of the mapping model's table is the fourth power of the class count.
MAX_CLASSES = 48
# In the order in which the paper adds them. The last is its future work.
STAGES = ("trigram", "mapping", "max_entropy", "bigram", "duration_limits", "pitch_limits", "durations")

type _Factor = Annotated[float, msgspec.Meta(ge=0.01, le=100)]


class PackSettings(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """The settings of a pack.

    `labels` index the language models; the background class, if there is one, has the next index.
    `quiet` is the label of digital silence, or "" for the background. `off` lists the disabled stages.
    The acoustic scores are divided by `grammar_factor`. `event_factor` multiplies the event-level scores, and is
    the paper's grammar factor. The track's mean is subtracted from the first `normalised` features.
    """

    labels: Annotated[tuple[str, ...], msgspec.Meta(max_length=MAX_CLASSES)] = ()
    quiet: str = ""
    strokes: tuple[str, ...] = ()
    crowd: tuple[str, ...] = ()
    speech: tuple[str, ...] | None = None
    off: tuple[str, ...] = ()
    grammar_factor: _Factor = 1.0
    event_factor: _Factor = 1.0
    beam: Annotated[float, msgspec.Meta(ge=1)] = 18.0
    normalised: Annotated[int, msgspec.Meta(ge=0)] = 26

    def __post_init__(self) -> None:
        if unknown := [stage for stage in self.off if stage not in STAGES]:
            raise ValueError(f"there is no stage named {unknown[0]!r}; choose from {', '.join(STAGES)}")

    def is_enabled(self, stage: str) -> bool:
        return stage not in self.off


class ClassSettings(msgspec.Struct, frozen=True):
    """The settings of a class, in seconds.

    Durations are log-normal; `duration_spread` is the standard deviation of their logarithm.
    `min_interval` is the minimum time between two onsets.
    """

    median_duration: Annotated[float, msgspec.Meta(ge=0.001, le=1e6)] | None = None
    duration_spread: _Factor = 1.0
    min_interval: Annotated[float, msgspec.Meta(ge=0, le=60)] = 0.0


def parse_settings[T](settings: dict[str, Any], settings_type: type[T]) -> T:
    try:
        return msgspec.convert(settings, settings_type, strict=False)
    except msgspec.ValidationError as error:
        raise PluginError(f"settings: {error}") from error


def update_settings(pack: Pack, **settings: object) -> Pack:
    """Return a copy of `pack` with these settings replaced."""
    return replace(pack, settings=pack.settings | settings)

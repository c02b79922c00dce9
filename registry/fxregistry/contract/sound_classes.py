"""Sound classes and the packs that they join."""

import math
import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any
lazy import hashlib

from fxregistry.contract.arrays import Arrays
from fxregistry.contract.distributions import ScoreDistribution
from fxregistry.contract.hmm import Hmm, Projection
from fxregistry.errors import PluginError

DEFAULT_PACK = "highlights"
MAX_LABEL_LENGTH = 80
_FORMAT_2_DEFAULTS = {"highlight": True, "display_name": "", "verifier": None}


def check_label(label: str) -> None:
    """Raise PluginError for a label that label files cannot represent."""
    if not 0 < len(label) <= MAX_LABEL_LENGTH or label != label.strip() or not label.replace("\t", "").isprintable():
        raise PluginError(
            f"label {label!r} must be 1 to {MAX_LABEL_LENGTH} printable characters, with no space at either end"
        )
    if label.endswith("?"):
        raise PluginError(f"label {label!r} must not end in ?, which marks ignored intervals in label files")


def check_pack_name(name: str) -> None:
    """Raise PluginError for a name that could not be a Vamp identifier."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise PluginError(
            f"pack name {name!r} must be up to 64 letters, digits, - or _, and start with a letter or a digit"
        )


def check_cost_ratio(ratio: float) -> None:
    if not 0 < ratio < math.inf:
        raise PluginError(f"a cost ratio must be a finite number above 0, got {ratio}")


@dataclass(frozen=True)
class Limits:
    """Bounds on an event's duration in seconds, median pitch in hertz, and fraction of voiced frames."""

    min_duration: float = 0.0
    max_duration: float = math.inf
    min_pitch: float = 0.0
    max_pitch: float = math.inf
    min_voiced: float = 0.0
    max_voiced: float = 1.0

    def __post_init__(self) -> None:
        for name in ("duration", "pitch", "voiced"):
            minimum, maximum = getattr(self, f"min_{name}"), getattr(self, f"max_{name}")
            if not 0 <= minimum <= maximum:
                raise PluginError(f"min_{name} must be from 0 to max_{name} ({maximum}), got {minimum}")


@dataclass(frozen=True, eq=False)
class Verifier:
    """A second stage, which runs only where the class's first-stage logit lies between `lower` and `upper`.

    `projection` maps the features of `front_end` to the second-stage logit, and `weight` is the
    fraction that this logit contributes to the combined one.
    """

    front_end: str
    projection: Projection
    lower: float
    upper: float
    weight: float

    def __post_init__(self) -> None:
        if not isinstance(self.projection, Projection):
            raise PluginError(f"a verifier's projection must be a Projection, got {type(self.projection).__name__}")
        if not self.lower < self.upper:
            raise PluginError(f"a verifier's lower ({self.lower}) must be less than its upper ({self.upper})")
        if not 0 < self.weight <= 1:
            raise PluginError(f"a verifier's weight must be > 0 and <= 1, got {self.weight}")
        # The digest hashes repr(), which must not differ between 1, 1.0 and numpy's scalars.
        for name in ("lower", "upper", "weight"):
            object.__setattr__(self, name, float(getattr(self, name)))


@dataclass(frozen=True, eq=False)
class SoundClass:
    """One sound, as a plugin supplies it. The pack's method says which optional fields it needs.

    `hmm` and `background` also accept a fitted hmmlearn model. `cost_ratio` is the cost of a false
    alarm divided by the cost of a miss: a higher one lowers recall and reduces false alarms. `instant`
    marks a sound of which only the onset matters. `replaces` overrides an installed class of the same
    name. `highlight` states whether the events are candidates for highlight moments by default.
    `display_name` is the plural noun for counts of events, such as "laughs".
    """

    label: str
    hmm: Hmm
    _: KW_ONLY
    front_end: str
    pack: str = DEFAULT_PACK
    description: str = ""
    colour: str = "#8e6bbf"
    within: ScoreDistribution | None = None
    outside: ScoreDistribution | None = None
    cost_ratio: float = 1.0
    prior: float = 0.5
    limits: Limits = field(default_factory=Limits)
    projection: Projection | None = None
    background: Hmm | None = None
    instant: bool = False
    replaces: bool = False
    highlight: bool = True
    display_name: str = ""
    verifier: Verifier | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    arrays: Arrays = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_label(self.label)
        check_pack_name(self.pack)
        check_cost_ratio(self.cost_ratio)
        # JSON cannot encode numpy scalars. An int is kept, since stored digests hash its repr().
        if not isinstance(self.cost_ratio, int):
            object.__setattr__(self, "cost_ratio", float(self.cost_ratio))
        if not 0 < self.prior < 1:
            raise PluginError(f"prior must be > 0 and < 1, got {self.prior}")
        if not re.fullmatch(r"#[0-9a-fA-F]{6}", self.colour):
            raise PluginError(f'colour must have the form "#rrggbb", got {self.colour!r}')
        if not isinstance(self.hmm, Hmm):
            object.__setattr__(self, "hmm", Hmm.from_hmmlearn(self.hmm))
        if not isinstance(self.background, Hmm | None):
            object.__setattr__(self, "background", Hmm.from_hmmlearn(self.background))

    @property
    def name(self) -> str:
        return f"{self.pack}/{self.label}"

    @property
    def front_end_names(self) -> tuple[str, ...]:
        """The names of the front ends that the class needs: its own, then its verifier's."""
        return (self.front_end, self.verifier.front_end) if self.verifier else (self.front_end,)

    @property
    def threshold(self) -> float:
        """The log of the Bayes threshold on the likelihood ratio (eq. 9)."""
        return math.log(self.cost_ratio) + math.log((1 - self.prior) / self.prior)


@dataclass(frozen=True, eq=False)
class Pack:
    """Classes that one method decides together. New classes are trained on `front_end`."""

    name: str
    _: KW_ONLY
    method: str
    front_end: str
    description: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    arrays: Mapping[str, Any] = field(default_factory=dict)
    folder: Path | None = None

    def __post_init__(self) -> None:
        check_pack_name(self.name)


def get_format_2_fields(model: object) -> set[str]:
    """Return the fields that format 1 lacks and that `model` sets to other than their defaults."""
    return {name for name, default in _FORMAT_2_DEFAULTS.items() if getattr(model, name, default) != default}


def compute_digest(model: SoundClass | Pack) -> str:
    """Return a short hash that changes whenever the model does."""
    hasher = hashlib.sha256()

    def update(value: object) -> None:
        if isinstance(value, SoundClass | Pack | Hmm | Projection | Verifier):
            # Digests are stored, so fields that were added later count only when they are used.
            omitted = {"folder", *_FORMAT_2_DEFAULTS} - get_format_2_fields(value) | {"display_name"}
            update({name: part for name, part in vars(value).items() if name not in omitted})
        elif isinstance(value, Mapping):
            for name, part in sorted(value.items()):
                update(name)
                update(part)
        else:
            hasher.update(value.tobytes() if hasattr(value, "tobytes") else repr(value).encode())

    update(model)
    return hasher.hexdigest()[:12]

"""Describes a pack's Vamp outputs, for `collect`, Sonic Visualiser files and the native plugin."""

import re
import zlib
from collections.abc import Iterator, Mapping
from typing import Annotated, Literal

import msgspec

from fxplugins import Model, Result

CONFIDENCE = "confidence"


class Output(msgspec.Struct, frozen=True, kw_only=True):
    """One Vamp output.

    `labels` selects classes, or all of them if it is empty. `source` is a curve's kind, or the derived layer that
    supplies the regions. `step` is the time between a curve's values, in seconds. Installed manifests store the
    field names.
    """

    identifier: str
    name: str
    description: str
    shape: Literal["regions", "instants", "curve"]
    bin_names: tuple[str, ...] = ()
    unit: str = ""
    labels: tuple[str, ...] = ()
    source: str = ""
    step: Annotated[float, msgspec.Meta(ge=0.0001)] | None = None
    colour: str = "#8e6bbf"

    @property
    def sample_type(self) -> Literal["FixedSampleRate", "VariableSampleRate"]:
        return "FixedSampleRate" if self.step else "VariableSampleRate"

    @property
    def has_duration(self) -> bool:
        return self.shape == "regions"

    @property
    def is_fraction(self) -> bool:
        """Whether every value lies between 0 and 1."""
        return self.shape == "curve" or self.bin_names == (CONFIDENCE,)


EVENTS = Output(
    identifier="events",
    name="Events",
    description="Every event, labelled with its class",
    shape="regions",
    bin_names=(CONFIDENCE,),
)


def encode_identifier(*words: str) -> str:
    """Join `words` into a Vamp identifier. A word whose invalid characters are replaced gains a checksum."""
    safe_words = (re.sub(r"[^A-Za-z0-9_-]", "_", word) for word in words)
    return "-".join(
        safe if safe == word else f"{safe}_{zlib.crc32(word.encode()):08x}"
        for safe, word in zip(safe_words, words, strict=True)
    )


def iter_class_outputs(result: Result) -> Iterator[Output]:
    """Yield one output for each class: instants if the class is `instant`, and otherwise regions."""
    models = {model.label: model for model in result.models}
    for label in dict.fromkeys([*models, *(event.label for event in result.events)]):
        model = models.get(label)
        is_instant = model is not None and model.instant
        yield Output(
            identifier=encode_identifier(label, "hits" if is_instant else "events"),
            name=label,
            description=f"Each {'onset' if is_instant else 'event'} of {label}",
            shape="instants" if is_instant else "regions",
            bin_names=() if is_instant else (CONFIDENCE,),
            labels=(label,),
            colour=model.colour if model else EVENTS.colour,
        )


def iter_layer_outputs(layer: str, value_names: tuple[str, ...]) -> Iterator[Output]:
    """Yield one output for each value of a derived layer, since hosts draw regions of several values as notes."""
    for index, value in enumerate(value_names or (CONFIDENCE,)):
        yield Output(
            identifier=encode_identifier(layer, value) if index else encode_identifier(layer),
            name=f"{layer}: {value}" if index else layer,
            description=f"The {layer}, each with its {value}",
            shape="regions",
            bin_names=(value,),
            unit="" if value == CONFIDENCE else value,
            source=layer,
        )


def iter_result_layer_outputs(result: Result) -> Iterator[Output]:
    """Yield one output for each derived layer in `result`."""
    for layer, events in result.layers.items():
        yield next(iter_layer_outputs(layer, tuple(events[0].values) if events else ()))


def create_curve_output(model: Model, kind: str, step: float) -> Output:
    """Return the output for one class's curve of `kind`, which has a value every `step` seconds."""
    return Output(
        identifier=encode_identifier(model.label, kind),
        name=f"{model.label}: {kind}",
        description=f"The {kind} of {model.label}, from 0 to 1",
        shape="curve",
        bin_names=(model.label,),
        labels=(model.label,),
        source=kind,
        step=step,
        colour=model.colour,
    )


def iter_pack_outputs(
    result: Result, steps: Mapping[str, float], layers: Mapping[str, tuple[str, ...]], *, per_class: bool
) -> Iterator[Output]:
    """Yield the outputs for the classes in `result`, including each class's own if `per_class` is set.

    `steps` maps each kind of curve to its step in seconds, and `layers` each derived layer to its value names.
    """
    yield EVENTS
    if hit_labels := tuple(model.label for model in result.models if model.instant):
        yield Output(
            identifier="hits", name="Hits", description="The onset of each hit", shape="instants", labels=hit_labels
        )
    for layer, value_names in layers.items():
        yield from iter_layer_outputs(layer, value_names)
    if per_class:
        yield from iter_class_outputs(result)
    labels = tuple(model.label for model in result.models)
    for kind, step in steps.items():
        if per_class:
            yield from (create_curve_output(model, kind, step) for model in result.models)
        yield Output(
            identifier=encode_identifier(kind),
            name=f"{kind.capitalize()} of every class",
            description=f"The {kind} of each class, from 0 to 1",
            shape="curve",
            bin_names=labels,
            labels=labels,
            source=kind,
            step=step,
        )

"""Sonic Visualiser's XML for one output, and the `.svl` layer file writer."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape

import numpy as np

from fxplugins import Result, UsageError, replace_control_characters
from fxvamp.features import Features, extract_features
from fxvamp.outputs import EVENTS, Output

type Attributes = dict[str, object]

PROLOGUE = '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE sonic-visualiser>\n'
# Sonic Visualiser parses a point's frame as a signed 32-bit integer, and silently drops the point on overflow.
MAX_FRAME = 2**31 - 1
IDS_PER_LAYER = 3
_CURVE_DECIMALS = 3
# Values of Sonic Visualiser's enumerations, which differ between layer types.
_REGION_BARS = 0
_REGION_EQUAL_SPACING = 1
_REGION_LINEAR_SCALE = 2
_INSTANT_LINES = 0
_CURVE_LINES = 3
_CURVE_LINEAR_SCALE = 1
_MODEL_ATTRIBUTES: dict[str, Attributes] = {
    "regions": {"dimensions": 3, "subtype": "region"},
    "instants": {"dimensions": 1},
    "curve": {"dimensions": 2},
}
_LAYER_ATTRIBUTES: dict[str, Attributes] = {
    "regions": {"type": "regions", "plotStyle": _REGION_BARS, "verticalScale": _REGION_LINEAR_SCALE},
    "instants": {"type": "timeinstants", "plotStyle": _INSTANT_LINES},
    "curve": {"type": "timevalues", "plotStyle": _CURVE_LINES, "verticalScale": _CURVE_LINEAR_SCALE},
}


def render_tag(element: str, attributes: Attributes, *, self_closing: bool = True) -> str:
    text = " ".join(f'{name}="{escape(str(value))}"' for name, value in attributes.items())
    return f"<{element} {text}{'/' if self_closing else ''}>\n"


@dataclass(frozen=True)
class Layer:
    """An output as a model, a dataset and a layer, whose ids are consecutive from `model_id`."""

    output: Output
    model_id: int
    model_attributes: Attributes = field(default_factory=dict)
    layer_attributes: Attributes = field(default_factory=dict)

    def render_data(self, result: Result, sample_rate: int) -> Iterator[str]:
        """Yield the model and dataset elements, with times as frames at `sample_rate`."""
        output = self.output
        dataset_id = self.model_id + 1
        attributes: Attributes = {
            "id": self.model_id,
            "name": replace_control_characters(output.name),
            "type": "sparse",
            "dataset": dataset_id,
            "sampleRate": sample_rate,
            "resolution": 1,
            "units": replace_control_characters(output.unit),
        }
        if output.is_fraction:
            attributes |= {"minimum": 0, "maximum": 1}
        attributes |= _MODEL_ATTRIBUTES[output.shape] | self.model_attributes
        yield render_tag("model", attributes)
        yield render_tag("dataset", {"id": dataset_id, "dimensions": attributes["dimensions"]}, self_closing=False)
        features = extract_features(output, result)
        if output.step:
            yield from _render_curve_points(features, sample_rate)
        else:
            yield from _render_event_points(features, sample_rate, has_duration=output.has_duration)
        yield "</dataset>\n"

    def render_display(self) -> str:
        name = replace_control_characters(self.output.name)
        attributes: Attributes = {
            "id": self.model_id + 2,
            "model": self.model_id,
            "name": name,
            "presentationName": name,
            "colourName": self.output.colour,
            "colour": self.output.colour,
            "darkBackground": "false",
        }
        return render_tag("layer", attributes | _LAYER_ATTRIBUTES[self.output.shape] | self.layer_attributes)


def _render_event_points(features: Features, sample_rate: int, *, has_duration: bool) -> Iterator[str]:
    rows = zip(features.starts, features.durations, features.values, features.labels, strict=True)
    for start, duration, values, label in rows:
        start_frame = round(start * sample_rate)
        attributes: Attributes = {"frame": start_frame}
        if has_duration:
            attributes |= {"value": f"{values[0]:g}", "duration": round((start + duration) * sample_rate) - start_frame}
        yield render_tag("point", attributes | {"label": replace_control_characters(label)})


def _render_curve_points(features: Features, sample_rate: int) -> Iterator[str]:
    values = features.values[:, 0].round(_CURVE_DECIMALS)
    # Most of a curve is constant, and a point between two equal values does not change the line.
    is_required = np.ones(len(values), bool)
    is_required[1:-1] = (values[1:-1] != values[:-2]) | (values[1:-1] != values[2:])
    frames = np.rint(features.starts[is_required] * sample_rate).astype(int)
    for frame, value in zip(frames.tolist(), values[is_required].tolist(), strict=True):
        yield f'<point frame="{frame}" value="{value:g}"/>\n'


def render_svl(result: Result) -> str:
    """Return one region layer, in frames at the audio's sample rate, since a layer file is never rescaled."""
    max_seconds = MAX_FRAME / result.sample_rate
    if any(event.end > max_seconds for event in result.events):
        raise UsageError(
            f"an .svl file cannot hold events past 2^31 samples ({max_seconds / 3600:.1f} h at {result.sample_rate} "
            "Hz); use `fxplugins view`, or another --format"
        )
    layer = Layer(EVENTS, 1, layer_attributes={"verticalScale": _REGION_EQUAL_SPACING})
    data = "".join(layer.render_data(result, result.sample_rate))
    return f"{PROLOGUE}<sv>\n<data>\n{data}</data>\n<display>\n{layer.render_display()}</display>\n</sv>\n"

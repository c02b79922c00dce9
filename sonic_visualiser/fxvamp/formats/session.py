"""`.sv` sessions: the waveform under each class's regions, a spectrogram, and the attention curves."""

import bz2
import colorsys
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from fxplugins import Result, UsageError
from fxvamp.formats.svl import IDS_PER_LAYER, MAX_FRAME, PROLOGUE, Attributes, Layer, render_tag
from fxvamp.outputs import CONFIDENCE, Output, create_curve_output, iter_class_outputs, iter_result_layer_outputs

MAX_CLASS_LAYERS = 24
_REDUCED_SAMPLE_RATES = (48000, 32000, 24000, 16000, 8000)
_AUDIO_MODEL_ID, _RULER_ID, _WAVEFORM_ID, _SPECTROGRAM_ID, _FIRST_OUTPUT_ID = range(1, 6)
_PANE_WIDTH_PIXELS = 850
_WAVEFORM_HEIGHT_PIXELS = 300
_SPECTROGRAM_HEIGHT_PIXELS = 250
_OUTPUT_HEIGHT_PIXELS = 200
_MAX_VISIBLE_SECONDS = 600
# "Fruit Salad" maps a scale to the whole hue circle, descending from this hue.
_FIRST_HUE = 13 / 18
_HUE_SCALE_SPAN = 1000
# Sonic Visualiser 5 extends a model's value range by a tenth at each end, which is a twelfth of the total.
_HUE_SCALE_MARGIN = _HUE_SCALE_SPAN / 12
_MIN_SHADED_SATURATION = 0.15
_SHADED_ATTRIBUTES: Attributes = {"plotStyle": 1, "verticalScale": 0, "fillColourMap": "Fruit Salad"}
_RULER_ATTRIBUTES: Attributes = {"type": "timeruler", "name": "Ruler", "colourName": "Mist", "colour": "#90a4ae"}
_WAVEFORM_ATTRIBUTES: Attributes = {
    "type": "waveform",
    "name": "Waveform",
    "channelMode": 1,
    "autoNormalize": 1,
    "colourName": "Slate",
    "colour": "#37474f",
}
_SPECTROGRAM_ATTRIBUTES: Attributes = {
    "type": "spectrogram",
    "name": "Spectrogram",
    "maxFrequency": 8000,
    "colourMap": "Magma",
    "threshold": 0.00001,
}


def write_session(path: Path, result: Result, audio_path: Path) -> None:
    """Write a session that shows `result` over the file at `audio_path`, which must have the same timeline."""
    with bz2.open(path, "wt", compresslevel=1, encoding="utf-8") as file:
        file.writelines(_render_session(result, audio_path))


def select_sample_rate(sample_rate: int, duration: float) -> int:
    """Return `sample_rate`, or a lower one if `duration` seconds would exceed `MAX_FRAME` frames.

    Sonic Visualiser resamples the audio to a session's rate, so the layers stay aligned.
    """
    rates = [sample_rate, *(rate for rate in _REDUCED_SAMPLE_RATES if rate < sample_rate)]
    for rate in rates:
        if duration * rate < MAX_FRAME:
            return rate
    raise UsageError(
        f"a session is limited to 2^31 samples, which is {MAX_FRAME / rates[-1] / 3600:.1f} h at {rates[-1]} Hz, "
        f"and the recording lasts {duration / 3600:.1f} h; split it"
    )


def _select_class_outputs(result: Result) -> tuple[list[Output], list[Output]]:
    """Return the outputs of the classes that get their own layers, and at most one output for all other events.

    With more than `MAX_CLASS_LAYERS` classes, those with the greatest confidence-weighted duration are selected.
    """
    outputs = {output.labels[0]: output for output in iter_class_outputs(result)}
    if len(outputs) <= MAX_CLASS_LAYERS:
        return list(outputs.values()), []
    weights: Counter[str] = Counter()
    for event in result.events:
        weights.update({event.label: event.duration * event.confidence})
    labels = [label for label, _ in weights.most_common()]
    other = Output(
        identifier="other",
        name="Other classes",
        description="",
        shape="regions",
        bin_names=(CONFIDENCE,),
        labels=tuple(labels[MAX_CLASS_LAYERS:]),
    )
    return [outputs[label] for label in labels[:MAX_CLASS_LAYERS]], [other] if other.labels else []


def _select_curve_outputs(result: Result, labels: set[str]) -> Iterator[Output]:
    """Yield the attention curve of each class in `labels`, or its first curve if it has none."""
    for model in result.models:
        if model.label in labels and (curves := [curve for curve in result.curves if curve.label == model.label]):
            curve = next((curve for curve in curves if curve.kind == "attention"), curves[0])
            yield create_curve_output(model, curve.kind, curve.step)


def _create_class_layers(output: Output, ids: Iterator[int]) -> list[Layer]:
    """Return a class's layer, followed by the hidden, empty layer that sets its hue if it is shaded.

    Shading ignores a layer's colour, and maps each value to a hue on the scale of a layer with the same unit. The
    hidden layer's scale is so wide that all confidences map to the class's hue, so the values need not change.
    Version 4 reads that scale from the layer, and version 5 from its model.
    """
    hue, saturation, _ = colorsys.rgb_to_hsv(*bytes.fromhex(output.colour[1:]))
    # Instants have no duration to shade, and the colour map has no grey.
    if not output.has_duration or saturation < _MIN_SHADED_SATURATION:
        return [Layer(output, next(ids))]
    minimum = -min(round((_FIRST_HUE - hue) % 1 * _HUE_SCALE_SPAN), _HUE_SCALE_SPAN - 1)
    maximum = minimum + _HUE_SCALE_SPAN
    unit: Attributes = {"units": f"({output.identifier})"}
    model_range: Attributes = {"minimum": minimum + _HUE_SCALE_MARGIN, "maximum": maximum - _HUE_SCALE_MARGIN}
    layer_scale: Attributes = {"scaleMinimum": minimum, "scaleMaximum": maximum, "visible": "false"}
    hue_output = Output(identifier="hue", name=f"{output.name}: hue", description="", shape="curve", source="hue")
    return [
        Layer(output, next(ids), unit, _SHADED_ATTRIBUTES),
        Layer(hue_output, next(ids), unit | model_range, layer_scale),
    ]


def _render_audio_layer(layer_id: int, attributes: Attributes) -> str:
    return render_tag("layer", {"id": layer_id, "model": _AUDIO_MODEL_ID, "channel": -1, **attributes})


def _render_pane(visible_frames: int, height: int, layer_elements: list[str]) -> Iterator[str]:
    attributes: Attributes = {
        "type": "pane",
        "centre": visible_frames // 2,
        "zoom": max(visible_frames // _PANE_WIDTH_PIXELS, 1),
        "height": height,
        "followPan": 1,
        "followZoom": 1,
        "tracking": "page",
        "centreLineVisible": 0,
    }
    yield render_tag("view", attributes, self_closing=False)
    yield from layer_elements
    yield "</view>\n"


def _render_session(result: Result, audio_path: Path) -> Iterator[str]:
    sample_rate = select_sample_rate(result.sample_rate, result.duration)
    ids = count(_FIRST_OUTPUT_ID, IDS_PER_LAYER)
    class_outputs, other_outputs = _select_class_outputs(result)
    layer_groups = [_create_class_layers(output, ids) for output in class_outputs]
    class_layers = [group[0] for group in layer_groups] + [layer for group in layer_groups for layer in group[1:]]
    other_layers = [Layer(output, next(ids)) for output in other_outputs]
    derived_layers = [Layer(output, next(ids)) for output in iter_result_layer_outputs(result)]
    curve_outputs = _select_curve_outputs(result, {output.labels[0] for output in class_outputs})
    curve_layers = [Layer(output, next(ids)) for output in curve_outputs]

    yield f"{PROLOGUE}<sv>\n<data>\n"
    yield render_tag(
        "model",
        {"id": _AUDIO_MODEL_ID, "type": "wavefile", "file": audio_path, "sampleRate": sample_rate, "mainModel": "true"},
    )
    for layer in (*class_layers, *other_layers, *derived_layers, *curve_layers):
        yield from layer.render_data(result, sample_rate)

    yield "</data>\n<display>\n"
    visible_frames = round(min(result.duration, _MAX_VISIBLE_SECONDS) * sample_rate)
    ruler = _render_audio_layer(_RULER_ID, _RULER_ATTRIBUTES)
    waveform = _render_audio_layer(_WAVEFORM_ID, _WAVEFORM_ATTRIBUTES)
    spectrogram = _render_audio_layer(_SPECTROGRAM_ID, _SPECTROGRAM_ATTRIBUTES)
    yield from _render_pane(
        visible_frames, _WAVEFORM_HEIGHT_PIXELS, [ruler, *map(Layer.render_display, class_layers), waveform]
    )
    yield from _render_pane(visible_frames, _SPECTROGRAM_HEIGHT_PIXELS, [spectrogram])
    for layers in filter(None, (other_layers, derived_layers, curve_layers)):
        yield from _render_pane(visible_frames, _OUTPUT_HEIGHT_PIXELS, [ruler, *map(Layer.render_display, layers)])
    yield "</display>\n</sv>\n"

"""Converts a result to the JSON that the timeline's lanes draw."""

import base64
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from fxregistry.contract.arrays import Floats
from fxregistry.contract.results import Curve, Event, Result

LAYER_COLOUR = "#8e6bbf"
_CONFIDENCE_DIGITS = 2
_MAX_BYTE = 255


def encode_class_lanes(result: Result, curve_kind: str) -> list[dict[str, Any]]:
    """Return one lane for each class, with its curve of `curve_kind` if it has one.

    Attention curves share one scale, set by the strongest event, so that the classes can be compared.
    """
    curves = {curve.label: curve for curve in result.curves if curve.kind == curve_kind}
    full_scale = 1.0
    if curve_kind == "attention":
        full_scale = max((_get_peak(curves[e.label], e) for e in result.events if e.label in curves), default=0)
    lanes = []
    for model in result.models:
        lane = _encode_lane(model.label, model.colour, (event for event in result.events if event.label == model.label))
        if curve := curves.get(model.label):
            lane["curve"] = _encode_series(curve.step, curve.values, full_scale)
        lanes.append(lane)
    return lanes


def encode_layer_lanes(result: Result) -> list[dict[str, Any]]:
    """Return one lane for each derived layer."""
    return [_encode_lane(name, LAYER_COLOUR, events) for name, events in result.layers.items()]


def encode_level(result: Result) -> dict[str, Any] | None:
    """Return the amplitude envelope, if the result has one."""
    if result.level is None:
        return None
    amplitude = np.sqrt(result.level.values)
    return _encode_series(result.level.step, amplitude, float(amplitude.max(initial=0)))


def _get_peak(curve: Curve, event: Event) -> float:
    start_frame = round(event.start / curve.step)
    stop_frame = max(math.ceil(event.end / curve.step), start_frame + 1)
    return float(curve.values[start_frame:stop_frame].max(initial=0))


def _encode_lane(label: str, colour: str, events: Iterable[Event]) -> dict[str, Any]:
    rows = [(event.start, event.end, round(event.confidence, _CONFIDENCE_DIGITS)) for event in events]
    return {"label": label, "colour": colour, "events": rows}


def _encode_series(hop_seconds: float, values: Floats, full_scale: float) -> dict[str, Any]:
    """Quantise `values` to one byte each, clipping at `full_scale`."""
    quantised = np.rint(_MAX_BYTE * np.minimum(values / (full_scale or 1), 1)).astype(np.uint8)
    return {"hopSeconds": hop_seconds, "base64": base64.b64encode(quantised.tobytes()).decode()}

"""JAMS, the JSON annotation format of music information retrieval.

The `jams` library imports pandas and mir_eval, so it serves as a test oracle and msgspec validates here.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from fxplugins.formats.limits import check_count, read_json_text, validate_event
from fxplugins.version import VERSION
from fxregistry.contract.results import Event, Result
from fxregistry.errors import LabelError

_SCHEMA_VERSION = "0.3.5"
_EVENTS_OUTPUT = "events"
# Observations of these namespaces are instants without a text value. They take the namespace as their label.
_INSTANT_NAMESPACES = frozenset({"onset", "beat"})


class _Observation(msgspec.Struct):
    time: float
    duration: float
    value: Any = None
    confidence: Any = None


class _Annotation(msgspec.Struct):
    """Dense namespaces, such as pitch contours, store `data` as a dictionary of columns."""

    namespace: str
    data: list[_Observation] | dict[str, msgspec.Raw]
    annotation_metadata: dict[str, Any] = {}
    sandbox: dict[str, Any] = {}

    @property
    def is_derived_layer(self) -> bool:
        is_ours = str(self.annotation_metadata.get("annotation_tools")).startswith("fxplugins")
        return is_ours and self.sandbox.get("output", _EVENTS_OUTPUT) != _EVENTS_OUTPUT


class _Document(msgspec.Struct):
    annotations: list[_Annotation]


def render_jams(result: Result) -> str:
    """Return one `tag_open` annotation of the events, and one for each derived layer."""
    metadata = {"title": Path(result.source).name, "duration": result.duration, "jams_version": _SCHEMA_VERSION}
    outputs = [(_EVENTS_OUTPUT, result.events), *result.layers.items()]
    annotations = [_encode_annotation(name, events, result) for name, events in outputs]
    return json.dumps({"file_metadata": metadata, "annotations": annotations, "sandbox": {}}, indent=1) + "\n"


def read_jams(path: Path) -> list[Event]:
    """Return the observations that have a text value, from every annotation except our derived layers."""
    try:
        document = msgspec.json.decode(read_json_text(path), type=_Document, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise LabelError(f"{path}: it is not a JAMS file: {error}") from error
    events = []
    for number, annotation in enumerate(document.annotations, 1):
        if isinstance(annotation.data, list) and not annotation.is_derived_layer:
            decoded = (_decode_observation(observation, annotation.namespace) for observation in annotation.data)
            events += [validate_event(event, f"{path}: annotation {number}") for event in decoded if event]
    check_count(events, path)
    namespaces = {each.namespace for each in document.annotations if each.data and not each.is_derived_layer}
    if namespaces and not events:
        raise LabelError(f"{path}: it has no text labels, only the namespaces {', '.join(sorted(namespaces))}")
    return events


def _encode_annotation(name: str, events: Sequence[Event], result: Result) -> dict[str, Any]:
    sandbox: dict[str, Any] = {"output": name}
    if any(event.values for event in events):
        sandbox["values"] = [event.values for event in events]
    observations = [
        {
            "time": event.start,
            "duration": round(event.duration, 6),
            "value": event.label,
            "confidence": event.confidence,
        }
        for event in events
    ]
    return {
        "namespace": "tag_open",
        "time": 0,
        "duration": result.duration,
        "annotation_metadata": {
            "annotation_tools": f"fxplugins {VERSION}",
            "data_source": "program",
            "annotator": {"pack": result.pack, "models": {model.label: model.digest for model in result.models}},
        },
        "data": observations,
        "sandbox": sandbox,
    }


def _decode_observation(observation: _Observation, namespace: str) -> Event | None:
    # Scaper and `multi_segment` put the label in a dictionary.
    label = observation.value.get("label") if isinstance(observation.value, dict) else observation.value
    if not isinstance(label, str):
        if namespace not in _INSTANT_NAMESPACES:
            return None
        label = namespace
    confidence = observation.confidence if isinstance(observation.confidence, int | float) else 1.0
    return Event(observation.time, round(observation.time + observation.duration, 9), label, confidence)

"""The JSON and JSON lines of `detect`."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import msgspec

from fxplugins.formats.limits import check_count, read_json_text, validate_event
from fxregistry.contract.results import Change, Event, Model, Result
from fxregistry.errors import LabelError

JSON_FORMAT = 1
_CURVE_DECIMALS = 4


class _EventRecord(msgspec.Struct, gc=False):
    start: float
    label: str
    end: float | None = None
    confidence: float = 1.0
    values: dict[str, float] | None = None
    title: str = ""
    type: str = "end"
    source: str = ""


class _Document(msgspec.Struct):
    """Other keys, such as `curves`, are skipped without being decoded."""

    events: list[_EventRecord]
    format: int = JSON_FORMAT
    source: str = ""
    duration: float = 0.0


def render_json(result: Result) -> str:
    return json.dumps(_encode_result(result), indent=1) + "\n"


def render_json_array(results: Sequence[Result]) -> str:
    return json.dumps(list(map(_encode_result, results)), indent=1) + "\n"


def render_change(change: Change, source: str) -> str:
    """Return one line of `jsonl`. A start has no `end` key."""
    record = {"type": change.kind, "source": source} | _encode_event(change.event)
    if change.kind == "start":
        del record["end"]
    return json.dumps(record) + "\n"


def render_json_lines(results: Sequence[Result]) -> str:
    return "".join(
        render_change(Change(kind, event), result.source)
        for result in results
        for event in result.events
        for kind in ("start", "end")
    )


def read_json(path: Path) -> dict[str, list[Event]]:
    """Return the events of one result, or of an array of results, by source."""
    documents = _decode_documents(path)
    if any(document.format > JSON_FORMAT for document in documents):
        raise LabelError(f"{path}: it was written by a newer fxplugins; upgrade this one")
    if len({document.source for document in documents}) < len(documents):
        raise LabelError(f"{path}: it holds several recordings, and each needs a distinct `source`")
    records = [(document.source, record) for document in documents for record in document.events]
    return {document.source: [] for document in documents} | _decode_events(records, path)


def read_json_lines(path: Path) -> dict[str, list[Event]]:
    """Return the completed events by source."""
    try:
        records = msgspec.json.Decoder(_EventRecord, strict=False).decode_lines(read_json_text(path))
    except (msgspec.DecodeError, RecursionError) as error:
        raise LabelError(f"{path}: it is not the JSON lines of `fxplugins detect`: {error}") from error
    return _decode_events([(record.source, record) for record in records if record.type != "start"], path)


def read_durations(path: Path) -> dict[str, float]:
    """Return the seconds of each source in a JSON result, and nothing for any other label file."""
    if path.suffix.lower() == ".json":
        # A plugin's reader may handle other JSON.
        with suppress(LabelError):
            return {document.source: document.duration for document in _decode_documents(path)}
    return {}


def _decode_documents(path: Path) -> list[_Document]:
    try:
        decoded = msgspec.json.decode(read_json_text(path), type=_Document | list[_Document], strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise LabelError(f"{path}: it is not the JSON of `fxplugins detect`: {error}") from error
    return decoded if isinstance(decoded, list) else [decoded]


def _encode_event(event: Event) -> dict[str, Any]:
    record = {"start": event.start, "end": event.end, "label": event.label, "confidence": event.confidence}
    return record | {name: value for name in ("values", "title") if (value := getattr(event, name))}


def _encode_model(model: Model) -> dict[str, Any]:
    """Return the fields of `model`, without optional ones that have their default value."""
    return {field.name: value for field in fields(model) if (value := getattr(model, field.name)) != field.default}


def _encode_result(result: Result) -> dict[str, Any]:
    document = {
        "format": JSON_FORMAT,
        "source": result.source,
        "duration": round(result.duration, 3),
        "sample_rate": result.sample_rate,
        "pack": result.pack,
        "models": list(map(_encode_model, result.models)),
        "settings": result.settings,
        "notes": result.notes,
        "events": list(map(_encode_event, result.events)),
    }
    if result.failures:
        document["failures"] = result.failures
    if result.layers:
        document["layers"] = {name: list(map(_encode_event, events)) for name, events in result.layers.items()}
    if result.curves:
        document["curves"] = [
            {
                "label": curve.label,
                "kind": curve.kind,
                "step": curve.step,
                "values": curve.values.astype(float).round(_CURVE_DECIMALS).tolist(),
            }
            for curve in result.curves
        ]
    return document


def _decode_events(records: Sequence[tuple[str, _EventRecord]], path: Path) -> dict[str, list[Event]]:
    check_count(records, path)
    events_by_source: dict[str, list[Event]] = {}
    for number, (source, record) in enumerate(records, 1):
        location = f"{path}: event {number}"
        if record.end is None:
            raise LabelError(f"{location} has no end")
        event = Event(record.start, record.end, record.label, record.confidence, record.values or {}, record.title)
        events_by_source.setdefault(source, []).append(validate_event(event, location))
    return events_by_source

"""Limits and validation that every reader of label files shares."""

import codecs
import math
import sys
from collections.abc import Sized
from dataclasses import replace
from pathlib import Path

from fxregistry.contract.results import Event
from fxregistry.errors import LabelError

MAX_TABLE_BYTES = 32 << 20
MAX_JSON_BYTES = 128 << 20
MAX_XML_BYTES = 256 << 20
MAX_EVENTS = 500_000
MAX_SECONDS = 1000 * 3600
MAX_JSON_OBJECTS = 1_000_000
MAX_JSON_KEYS = 5_000_000


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """Return a file's content, or raise LabelError if it exceeds `max_bytes`."""
    with path.open("rb") as file:
        content = file.read(max_bytes + 1)
    check_size(len(content), max_bytes, path)
    return content


def read_text(path: Path, max_bytes: int, *, errors: str = "strict") -> str:
    """Return the text of a file in UTF-8, or in UTF-16 with a byte order mark. `errors` is as in `bytes.decode`."""
    content = read_bytes(path, max_bytes)
    try:
        return content.decode("utf-16" if content[:2] in {codecs.BOM_LE, codecs.BOM_BE} else "utf-8-sig", errors)
    except UnicodeDecodeError as error:
        line_number = content.count(b"\n", 0, error.start) + 1
        raise LabelError(f"{path}:{line_number}: this is not UTF-8 text; save the file as UTF-8") from error


def read_json_text(path: Path) -> str:
    """Return the text of a JSON file. Objects take far more memory than their text, so they are counted first."""
    text = read_text(path, MAX_JSON_BYTES)
    if text.count("{") > MAX_JSON_OBJECTS or text.count(":") > MAX_JSON_KEYS:
        raise LabelError(f"{path}: it is over the limit of {MAX_JSON_OBJECTS:,} objects and {MAX_JSON_KEYS:,} keys")
    return text


def check_size(byte_count: int, max_bytes: int, path: Path) -> None:
    if byte_count > max_bytes:
        raise LabelError(f"{path}: it is over the limit of {max_bytes >> 20} MB for such a label file")


def check_count(items: Sized, path: Path) -> None:
    if len(items) > MAX_EVENTS:
        raise LabelError(f"{path}: it is over the limit of {MAX_EVENTS:,} labels")


def validate_event(event: Event, location: str) -> Event:
    """Return `event` with a stripped label, times clipped at zero, and only its finite `values`.

    `location` starts any error message.
    """
    if not (abs(event.start) <= MAX_SECONDS and abs(event.end) <= MAX_SECONDS):
        raise LabelError(
            f"{location}: {event.start:g} to {event.end:g} is past the limit of {MAX_SECONDS // 3600} hours; "
            "times must be in seconds"
        )
    if event.end < event.start:
        raise LabelError(f"{location}: the end, {event.end:g}, comes before the start, {event.start:g}")
    # Unlike `math.isfinite`, a comparison accepts integers of any size.
    if not abs(event.confidence) <= sys.float_info.max:
        raise LabelError(f"{location}: confidence must be a finite number, got {str(event.confidence)[:40]}")
    if not all(map(math.isfinite, event.values.values())):
        event = replace(event, values={name: value for name, value in event.values.items() if math.isfinite(value)})
    if event.start >= 0 and event.label == event.label.strip():
        return event
    return replace(event, start=max(event.start, 0.0), end=max(event.end, 0.0), label=event.label.strip())

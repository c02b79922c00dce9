"""ELAN's annotation format, `.eaf`, whose times are whole milliseconds."""

import mimetypes
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pympi

from fxplugins.formats.limits import MAX_TABLE_BYTES, check_count, read_bytes, validate_event
from fxplugins.formats.text import replace_control_characters
from fxplugins.formats.tiers import assign_tiers, group_by_label
from fxregistry.contract.results import Event, Result
from fxregistry.errors import LabelError, format_error

# ELAN has no points, so a point is written as an annotation of this duration, and read back as a point.
_POINT_MILLISECONDS = 1
# The schema requires a date. A constant one keeps the output reproducible.
_DOCUMENT_DATE = "1970-01-01T00:00:00+00:00"


def render_elan(result: Result) -> str:
    """Return a document that links to the recording, with a tier for each class and derived layer."""
    document = pympi.Eaf(author="fxplugins")
    document.adocument["DATE"] = _DOCUMENT_DATE
    document.remove_tier("default")
    if result.source not in {"", "-"}:
        media_path = Path(result.source).absolute()
        relative_url = f"./{quote(media_path.name, errors='surrogateescape')}"
        document.add_linked_file(
            media_path.as_uri(), relative_url, mimetypes.guess_file_type(media_path)[0] or "unknown"
        )
    for name, events in (*group_by_label(result).items(), *result.layers.items()):
        for tier_name, tier_events in assign_tiers(replace_control_characters(name), map(_round_event, events)):
            while tier_name in document.tiers:
                tier_name += "+"
            document.add_tier(tier_name)
            for event in tier_events:
                label = replace_control_characters(event.label)
                document.add_annotation(tier_name, int(event.start), int(event.end), label)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{pympi.Elan.to_string(document, encoding="unicode").strip()}\n'


def read_elan(path: Path) -> list[Event]:
    """Return the annotations of every tier. A blank one takes its tier's name; a dependent one, its parent's time."""
    if b"<!ENTITY" in read_bytes(path, MAX_TABLE_BYTES).replace(b"\0", b""):
        raise LabelError(f"{path}: it declares entities, which ELAN never writes")
    try:
        document = pympi.Eaf(str(path.absolute()), suppress_version_warning=True)
        events = list(_extract_events(document))
    except Exception as error:
        # pympi reports malformed XML with a bare Exception, and a missing attribute with KeyError.
        raise LabelError(
            f"{path}: truncated or invalid ELAN file: {format_error(error.__context__ or error)}"
        ) from error
    if (unit := document.header.get("TIME_UNITS", "milliseconds")) != "milliseconds":
        raise LabelError(f"{path}: its TIME_UNITS is {unit!r}, and only milliseconds are supported")
    check_count(events, path)
    return [validate_event(event, str(path)) for event in events]


def _round_event(event: Event) -> Event:
    """Return `event` with its times in whole milliseconds."""
    start = round(event.start * 1000)
    return replace(event, start=start, end=max(round(event.end * 1000), start + _POINT_MILLISECONDS))


def _extract_events(document: Any) -> Iterator[Event]:
    origin = int(document.media_descriptors[0].get("TIME_ORIGIN", 0)) if document.media_descriptors else 0
    aligned = {key: item for tier in document.tiers.values() for key, item in tier[0].items()}
    parents = {key: item[0] for tier in document.tiers.values() for key, item in tier[1].items()}
    times = dict(document.timeslots)
    for tier_name, (aligned_items, dependent_items, *_) in document.tiers.items():
        _interpolate_time_slots(times, {start: end for start, end, *_ in aligned_items.values()})
        labels = {key: label.strip() or tier_name for key, (_, _, label, _) in aligned_items.items()}
        labels |= {key: label for key, (_, label, *_) in dependent_items.items() if label.strip()}
        for key, label in labels.items():
            # A chain of parents is no longer than the number of tiers.
            for _ in document.tiers:
                key = parents.get(key, key)
            start, end = (times[slot] + origin for slot in aligned[key][:2])
            yield Event(start / 1000, (start if end - start == _POINT_MILLISECONDS else end) / 1000, label)


def _interpolate_time_slots(times: dict[str, Any], next_slots: Mapping[str, str]) -> None:
    """Space unaligned time slots evenly between the aligned ones around them, as ELAN displays them."""
    for first_slot in next_slots:
        if times[first_slot] is None:
            continue
        chain = [next_slots[first_slot]]
        while times[chain[-1]] is None and len(chain) <= len(next_slots):
            chain.append(next_slots[chain[-1]])
        for index, slot in enumerate(chain[:-1], 1):
            times[slot] = times[first_slot] + (times[chain[-1]] - times[first_slot]) * index / len(chain)

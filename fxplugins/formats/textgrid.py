"""Praat's TextGrid: written in the long text form, and read in the long and short forms."""

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

lazy import pympi

from fxplugins.formats.limits import MAX_TABLE_BYTES, check_count, read_text, validate_event
from fxplugins.formats.text import replace_control_characters
from fxplugins.formats.tiers import assign_tiers, group_by_label
from fxregistry.contract.results import Event, Result
from fxregistry.errors import LabelError

type _Fields = dict[str, str | float]

_ITEM_NAMES = {"IntervalTier": "intervals", "TextTier": "points"}
# Praat refuses a grid of zero duration.
_MIN_GRID_SECONDS = 0.001
_MAX_POINT_SECONDS = 1e-6
_HEADER = re.compile(r'\s*File type = "ooTextFile(?: short)?"\s+(?:Object class = )?"TextGrid"')
# Praat's grammar: strings, flags and free-standing numbers are data. Indices, comments and field names are not.
_TOKEN = re.compile(
    r'(?P<text>"(?:[^"]|"")*+"|<exists>)|\[[^]\n]{0,16}\]|![^\n]*'
    r"|(?<![^\s=])(?P<number>[-+]?\d*[.,]?\d+(?:[eE][-+]?\d{1,3})?)(?!\S)"
)


class _Tier(NamedTuple):
    tier_class: str
    name: str
    items: list[_Fields]


def render_textgrid(result: Result) -> str:
    """Return a tier for each class and derived layer. Classes marked `instant` get point tiers."""
    event_ends = (event.end for events in (result.events, *result.layers.values()) for event in events)
    end = max(result.duration, _MIN_GRID_SECONDS, *event_ends)
    instant_labels = {model.label for model in result.models if model.instant}
    tiers = []
    for label, events in group_by_label(result).items():
        tiers += [_build_point_tier(label, events)] if label in instant_labels else _build_tiers(label, events, end)
    for name, layer_events in result.layers.items():
        tiers += _build_tiers(name, layer_events, end)
    extent: _Fields = {"xmin": 0, "xmax": end}
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *_format_fields(extent, 0)]
    lines += ["tiers? <exists> ", f"size = {len(tiers)} ", "item []: "]
    for number, (tier_class, name, items) in enumerate(tiers, 1):
        lines += [f"    item [{number}]:", *_format_fields({"class": tier_class, "name": name, **extent}, 2)]
        lines.append(f"        {_ITEM_NAMES[tier_class]}: size = {len(items)} ")
        for item_number, item in enumerate(items, 1):
            lines += [f"        {_ITEM_NAMES[tier_class]} [{item_number}]:", *_format_fields(item, 3)]
    return "\n".join(lines) + "\n"


def read_textgrid(path: Path) -> list[Event]:
    """Return the intervals that have text, and all points, of every tier. A blank point takes its tier's name."""
    text = read_text(path, MAX_TABLE_BYTES)
    if not (header := _HEADER.match(text)):
        raise LabelError(f"{path}: it is not a TextGrid in text form; in Praat, use `Save as text file`")
    tokens = list(_extract_tokens(text[header.end() :]))
    grid = pympi.TextGrid(xmax=0)
    try:
        grid.from_file(io.BytesIO("\n".join(["", "", "", *tokens]).encode()), "utf-8")
    except Exception as error:
        # pympi reports a missing token with StopIteration, AttributeError or a bare Exception.
        raise LabelError(f"{path}: the TextGrid is truncated or malformed") from error
    if _count_tokens(grid) != len(tokens):
        raise LabelError(f"{path}: the TextGrid's `size` fields do not match its tiers and intervals")
    events = []
    for tier in grid.get_tiers():
        for *times, label in tier.intervals:
            if label.strip() or tier.tier_type == "TextTier":
                event = Event(times[0], times[-1], label.strip() or tier.name)
                events.append(validate_event(event, f"{path}: tier {tier.name!r}"))
    check_count(events, path)
    return events


def _extract_tokens(text: str) -> Iterator[str]:
    """Yield the short form's lines. pympi drops the sign and exponent of a number, so both are resolved here."""
    for match in _TOKEN.finditer(text):
        if match["text"]:
            yield replace_control_characters(match["text"])
        elif match["number"]:
            yield f"{max(0.0, float(match['number'].replace(',', '.'))):.9f}".removesuffix(".000000000")


def _count_tokens(grid: pympi.TextGrid) -> int:
    grid_header_count = len(("xmin", "xmax", "<exists>", "size"))
    tier_header_count = len(("class", "name", "xmin", "xmax", "size"))
    return grid_header_count + sum(tier_header_count + sum(map(len, tier.intervals)) for tier in grid.get_tiers())


def _build_tiers(name: str, events: Sequence[Event], end: float) -> list[_Tier]:
    intervals = (event for event in events if event.duration > _MAX_POINT_SECONDS)
    tiers = [_build_interval_tier(*named_events, end) for named_events in assign_tiers(name, intervals)]
    if points := [event for event in events if event.duration <= _MAX_POINT_SECONDS]:
        tiers.append(_build_point_tier(f"{name} points", points))
    return tiers


def _build_interval_tier(name: str, events: Sequence[Event], end: float) -> _Tier:
    """Cover the whole recording, with empty intervals between events."""
    edges = [0.0, *(round(time, 6) for event in events for time in (event.start, event.end)), round(end, 6)]
    texts = [*(text for event in events for text in ("", event.label)), ""]
    intervals = zip(edges, edges[1:], texts, strict=False)
    items: list[_Fields] = [
        {"xmin": start, "xmax": stop, "text": text} for start, stop, text in intervals if stop > start
    ]
    return _Tier("IntervalTier", name, items)


def _build_point_tier(name: str, events: Sequence[Event]) -> _Tier:
    return _Tier("TextTier", name, [{"number": event.start, "mark": event.label} for event in events])


def _format_fields(fields: _Fields, depth: int) -> Iterator[str]:
    for name, value in fields.items():
        if isinstance(value, str):
            text = '"' + replace_control_characters(value).replace('"', '""') + '"'
        else:
            text = f"{value:.6f}"
        yield f"{'    ' * depth}{name} = {text} "

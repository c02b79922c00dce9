"""Matches as results, which every writer can render."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from fxplugins.media.properties import probe_file
from fxplugins.media.selection import AudioSelection
from fxplugins.search.query import Match
from fxplugins.version import VERSION
from fxregistry.contract.results import Event, Result


def group_by_source(matches: Sequence[Match], label: str, selection: AudioSelection) -> dict[str, Result]:
    """Return one result for each source, with its matches in order of time and their scores as confidences."""
    events = defaultdict(list)
    for match in matches:
        events[match.source].append(Event(match.start, match.end, label, match.score))
    return {source: _create_result(source, sorted(own), selection) for source, own in events.items()}


def split_in_rank_order(matches: Sequence[Match], results: dict[str, Result]) -> list[Result]:
    """Return a result for each run of `matches` from one source, so that the events are in the order of `matches`."""
    events = {(source, event.start): event for source, result in results.items() for event in result.events}
    return [
        replace(results[source], events=tuple(events[source, match.start] for match in run))
        for source, run in groupby(matches, lambda match: match.source)
    ]


def _create_result(source: str, events: list[Event], selection: AudioSelection) -> Result:
    properties = probe_file(source)
    track = next((track for track in properties.audio_tracks if track.is_default), properties.audio_tracks[0])
    return Result(
        source=source,
        duration=max(properties.duration or 0, events[-1].end),
        sample_rate=track.sample_rate,
        pack="search",
        events=tuple(events),
        settings={"version": VERSION} | selection.to_settings(),
    )

"""The layer `rallies`, derived from the events of the stroke and crowd classes."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from fxplugins.methods.sequence.settings import PackSettings
from fxregistry.contract.results import Event

RALLY_LAYER = "rallies"
RALLY_VALUES = ("strokes", "crowd_response")
# A high lob takes about 3 s from one racquet to the other.
_MAX_STROKE_INTERVAL_SECONDS = 3.5
_MIN_OVATION_SECONDS = 1.5
_FULL_RESPONSE_SECONDS = 6.0
_RESPONSE_WINDOW_SECONDS = 10.0
# Loudness is about this power of intensity (Stevens's law).
LOUDNESS_EXPONENT = 0.3


def _split_rallies(strokes: Sequence[Event], crowd_events: Sequence[Event]) -> list[list[Event]]:
    """Split `strokes` at every ovation and at every interval that is too long for the ball's flight."""
    ovation_starts = [event.start for event in crowd_events if event.duration >= _MIN_OVATION_SECONDS]
    rallies = [[strokes[0]]] if strokes else []
    for previous, stroke in pairwise(strokes):
        has_ovation = bisect_left(ovation_starts, previous.start) < bisect_left(ovation_starts, stroke.start)
        if has_ovation or stroke.start - previous.start > _MAX_STROKE_INTERVAL_SECONDS:
            rallies.append([])
        rallies[-1].append(stroke)
    return rallies


def find_rallies(events: Sequence[Event], powers: Sequence[float], settings: PackSettings) -> tuple[Event, ...]:
    """Return the rallies among sorted `events`, whose mean powers are `powers`.

    A single stroke is a rally only if the crowd responds, as it does to an ace. `crowd_response` is 1 for
    six seconds of crowd at the loudness of the recording's loudest ovation.
    """
    crowd_events = [event for event in events if event.label in settings.crowd]
    loudnesses = [
        power**LOUDNESS_EXPONENT for event, power in zip(events, powers, strict=True) if event.label in settings.crowd
    ]
    crowd = list(zip(crowd_events, loudnesses, strict=True))
    crowd_starts = [event.start for event in crowd_events]
    max_loudness = (
        max((level * min(event.duration / _MIN_OVATION_SECONDS, 1) for event, level in crowd), default=0) or 1
    )
    groups = _split_rallies([event for event in events if event.label in settings.strokes], crowd_events)
    rallies = []
    for strokes, next_strokes in pairwise([*groups, []]):
        end = strokes[-1].end
        window_end = end + _RESPONSE_WINDOW_SECONDS
        if len(next_strokes) > 1:
            window_end = min(window_end, next_strokes[0].start)
        response = crowd[bisect_left(crowd_starts, strokes[-1].start) : bisect_left(crowd_starts, window_end)]
        if len(strokes) > 1 or (response and response[0][0].start - end <= _MAX_STROKE_INTERVAL_SECONDS):
            weighted_seconds = sum(event.duration * min(level / max_loudness, 1) for event, level in response)
            crowd_response = round(min(weighted_seconds / _FULL_RESPONSE_SECONDS, 1.0), 3)
            values = dict(zip(RALLY_VALUES, (len(strokes), crowd_response), strict=True))
            rallies.append(Event(strokes[0].start, end, "rally", fmean(each.confidence for each in strokes), values))
    return tuple(rallies)

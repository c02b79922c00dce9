import pytest

from fxplugins import Event
from fxplugins.methods.sequence.rallies import find_rallies
from fxplugins.methods.sequence.settings import PackSettings


def test_rallies_have_a_stroke_count_and_a_crowd_response():
    hits = [Event(time, time + 0.1, "hit") for time in (1, 2, 3, 20, 21, 40, 60)]
    events = sorted([*hits, Event(4, 10, "crowd"), Event(22, 24, "crowd"), Event(41, 44, "crowd")])
    powers = [0.1 if event.start == 22 else 1 for event in events]
    rallies = find_rallies(events, powers, PackSettings(strokes=("hit",), crowd=("crowd",)))
    assert [(r.start, r.end, r.values["strokes"]) for r in rallies] == [(1, 3.1, 3), (20, 21.1, 2), (40, 40.1, 1)]
    assert [rally.values["crowd_response"] for rally in rallies] == pytest.approx([1, 0.167, 0.5], abs=0.001)

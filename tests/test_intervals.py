from fxplugins import Event
from fxplugins.intervals import group_intervals, merge_intervals


def test_overlapping_intervals_merge_and_touching_ones_do_not():
    assert merge_intervals([(4, 5), (0, 3), (1, 2), (2.5, 4), (7, 7), (7, 7)]) == [(0, 4), (4, 5), (7, 7)]


def test_intervals_closer_than_min_gap_are_grouped():
    events = [Event(-3, -2, "a"), Event(-1.5, 0, "b"), Event(1, 2, "c")]
    assert group_intervals(reversed(events), min_gap=1) == [events[:2], events[2:]]

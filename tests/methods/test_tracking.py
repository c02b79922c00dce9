from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fxplugins import Limits
from fxplugins.methods.tracking import EventTracker
from helpers.training import create_class

HOP_SECONDS = 0.08


def track_events(presence, scores, split_indices=(), hop_seconds=HOP_SECONDS, is_centred=True, **options):
    tracker = EventTracker(create_class(**options), hop_seconds, 0, is_centred=is_centred)
    chunks = zip(np.split(presence, split_indices), np.split(scores, split_indices), strict=True)
    changes = [change for chunk in chunks for change in tracker.push(*chunk)]
    return changes, tracker.finish(len(presence) * hop_seconds)


def track_intervals(run_lengths, **options):
    """Return the intervals for alternating runs of absent and present frames, all with a high score."""
    presence = np.repeat(np.resize([-1, 1], len(run_lengths)), run_lengths)
    return [(event.start, event.end) for event in track_events(presence, np.full(len(presence), 5.0), **options)[1]]


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.lists(st.integers(0, 300)).map(sorted))
def test_events_do_not_depend_on_chunk_boundaries(seed, split_indices):
    rng = np.random.default_rng(seed)
    presence, scores = np.append(rng.normal(-1.1, 1, 290), [-1] * 10), rng.normal(size=300)
    changes, events = track_events(presence, scores, split_indices)
    assert events == track_events(presence, scores)[1]
    assert [change.event for change in changes if change.kind == "end"] == events
    assert [change.event.start for change in changes if change.kind == "start"] == [event.start for event in events]
    assert all(later.start - earlier.end > 0.5 for earlier, later in pairwise(events))


def test_duration_limits_drop_short_events_and_truncate_long_ones():
    assert track_intervals([10, 3, 20, 50, 10], limits=Limits(0.5, 2)) == [(2.6, 4.6)]


def test_lag_moves_an_end_back_but_not_past_the_start():
    assert track_intervals([10, 1, 22, 50, 10], settings={"lag": 2}) == [(0.76, 0.84), (2.6, 6.44)]


@pytest.mark.parametrize(("hop_seconds", "max_gap_frames"), [(0.01, 48), (0.08, 6), (0.16, 3), (0.5, 0)])
def test_longest_merged_gap_follows_from_the_hop(hop_seconds, max_gap_frames):
    assert len(track_intervals([1, 5, max_gap_frames, 5], hop_seconds=hop_seconds)) == 1
    assert len(track_intervals([1, 5, max_gap_frames + 1, 5], hop_seconds=hop_seconds)) == 2


def test_frames_that_are_not_centred_start_at_their_index():
    assert track_intervals([2, 3, 1], hop_seconds=0.5, is_centred=False) == [(1, 2.5)]

import numpy as np
import pytest

from fxplugins import Limits
from fxplugins.methods.sequence.decoding.limits import apply_limits, measure_events
from fxplugins.methods.sequence.decoding.segments import Segments
from fxplugins.methods.sequence.settings import PackSettings


@pytest.mark.parametrize(
    ("limits", "stage"),
    [
        (Limits(min_duration=0.2), "duration_limits"),
        (Limits(max_duration=0.05), "duration_limits"),
        (Limits(max_pitch=150), "pitch_limits"),
        (Limits(min_pitch=250), "pitch_limits"),
        (Limits(max_voiced=0.5), "pitch_limits"),
    ],
)
def test_an_event_outside_its_limits_gets_the_best_permitted_class(create_class, limits, stage):
    segments, scores = Segments(np.array([0, 1, 0]), np.array([0, 10, 20, 30])), np.tile([-9.0, 0, -1, -2], (3, 1))
    events = measure_events(segments, scores, np.full(30, 200.0), np.zeros((4, 4)))
    classes = [create_class(), create_class(limits), create_class(limits), create_class()]
    assert apply_limits(events, classes, PackSettings()).tolist() == [0, 3, 0]
    assert apply_limits(events, classes, PackSettings(off=(stage,))).tolist() == [0, 1, 0]


def test_of_two_onsets_within_min_interval_the_higher_margin_is_kept(create_class):
    segments = Segments(np.array([0, 1, 0, 1, 0, 1, 0]), np.array([0, 10, 18, 30, 38, 130, 138, 200]))
    scores = np.array([[0, -9], [-3, 0], [0, -9], [-8, 0], [0, -9], [-1, 0], [0, -9]], float)
    events = measure_events(segments, scores, np.zeros(200), np.zeros((2, 2)))
    classes = [create_class(), create_class(min_interval=0.5)]
    assert apply_limits(events, classes, PackSettings()).tolist() == [0, 0, 0, 1, 0, 1, 0]

import math

import numpy as np

from fxplugins import Hmm, Limits, Pack, SoundClass
from fxplugins.methods.sequence.training.limits import estimate_limits, tune_limits
from fxplugins.methods.sequence.training.tracks import Track
from fxplugins.methods.sequence.training.tuning import compute_confusion
from fxplugins.methods.spool import Spool

LABELS = ["silence", "speech", "hiss"]
PACK = Pack("x", method="sequence", front_end="f", settings={"labels": LABELS, "quiet": "silence"})


def create_track(event_classes, pitch_by_class):
    """Return events of 30 frames whose one feature is 0 for silence and 9 for both other classes."""
    frame_classes, spool = np.repeat(event_classes, 30), Spool(3)
    powers = np.ones(len(frame_classes))
    spool.append(np.column_stack([9 * (frame_classes > 0), powers, np.take(pitch_by_class, frame_classes)]))
    return Track(spool, 0, frame_classes, np.zeros(1))


def create_classes():
    """The decoder always prefers speech to hiss."""
    hmms = (Hmm([1], [[1]], [[1]], [[[mean]]], [[[1]]]) for mean in (0, 9, 8))
    return [SoundClass(label, hmm, front_end="f") for label, hmm in zip(LABELS, hmms, strict=True)]


def test_a_voicing_limit_is_learnt_where_it_corrects_the_decoder():
    tracks = [create_track([0, 1, 0, 1, 0, 2] * 10, [0, 150, 0])]
    assert compute_confusion(PACK, create_classes(), tracks)[1, 2] == 300
    classes = tune_limits(PACK, create_classes(), tracks)
    assert [each.limits for each in classes] == [Limits(), Limits(min_voiced=0.5), Limits()]
    assert compute_confusion(PACK, classes, tracks).trace() == 1800


def test_a_pitch_limit_is_learnt_where_voicing_does_not_differ():
    classes = tune_limits(PACK, create_classes(), [create_track([0, 1, 0, 1, 0, 2] * 10, [0, 150, 450])])
    assert classes[1].limits == Limits(max_pitch=300)


def test_no_limit_is_tightened_if_the_decoder_is_right():
    track = create_track([0, 1] * 20, [0, 150, 0])
    assert [each.limits for each in tune_limits(PACK, create_classes(), [track])] == [Limits()] * 3


def test_estimated_pitch_limits_lie_inside_the_range_of_the_pitch_tracker():
    limits = estimate_limits([create_track([1], [0, 700])] * 100)
    assert 400 < limits.min_pitch < 700
    assert limits.max_pitch == math.inf

import pytest

from fxplugins import Event, UsageError
from fxplugins.evaluation.comparison import compare
from fxplugins.evaluation.frame_metrics import compute_confusion, compute_frame_error_rate
from fxplugins.evaluation.metrics import Counts, count_by_event, count_by_time, count_by_window


def build_events(*rows):
    return [Event(*row) for row in rows]


def test_time_excludes_collars_and_ignored_intervals():
    reference = build_events((1, 3, "a"), (0, 4, "a?"), (10, 11, "b?"))
    estimate = build_events((2, 5, "a"), (10, 11, "a"))
    assert count_by_time(reference, estimate, "a") == Counts(hits=75, false_alarms=200, misses=75)
    assert count_by_time(reference, estimate, "a", collar=0) == Counts(100, 200, 100)
    assert count_by_time([*reference, Event(9, 12, "?")], estimate, "a", collar=0) == Counts(100, 100, 100)


def test_window_takes_the_label_at_its_centre():
    # The centres are 1.5, 2, 2.5 and 3 in the reference, and 2.5 to 4.5 in the estimate.
    counts = count_by_window(build_events((1.2, 3.2, "a"), (4.4, 5, "a?")), build_events((2.3, 4.6, "a")), "a")
    assert counts == Counts(hits=2, false_alarms=2, misses=2)
    assert (counts.recall, counts.precision, counts.f1) == (0.5, 0.5, 0.5)


def test_events_are_paired_one_to_one():
    reference = build_events((0, 4, "a"), (10, 11, "a"), (12, 13, "a"), (20, 21, "a"), (30, 32, "a?"))
    estimate = build_events((0, 1, "a"), (2, 3, "a"), (9, 14, "a"), (20, 21, "b"), (30, 31, "a"))
    assert count_by_event(reference, estimate, "a") == Counts(hits=2, false_alarms=1, misses=2)


def test_onsets_must_come_within_the_tolerance():
    reference, estimate = build_events((1, 1, "a"), (2, 2.5, "a")), build_events((1.1, 1.2, "a"), (2.11, 2.5, "a"))
    assert count_by_event(reference, estimate, "a", onsets=True) == Counts(1, 1, 1)
    assert count_by_event(reference, estimate, "a", onsets=True, tolerance=0.2) == Counts(2, 0, 0)


def test_frames_are_pooled_over_recordings():
    first = (
        build_events((0, 1, "a"), (1, 2, "b"), (3, 4, "a"), (4, 9, "b?")),
        build_events((0, 1.5, "a"), (1.5, 3, "b"), (4, 9, "b")),
    )
    second = build_events((0, 6, "a")), build_events((0, 6, "a"), (5, 6, "b"))
    assert compute_frame_error_rate([first]) == 2.5 / 4
    assert compute_frame_error_rate([first, second]) == 3.5 / 10
    assert compute_frame_error_rate([]) == 0
    assert compute_confusion([first, second]) == {
        ("a", "a"): 7,
        ("b", "a"): 0.5,
        ("b", "b"): 0.5,
        (None, "b"): 2,
        ("a", None): 1,
    }


def test_a_class_that_was_never_detected_counts_as_zero():
    comparison = compare([(build_events((0, 5, "a"), (6, 6.1, "b")), build_events((0, 5, "a"), (20, 30, "c")))])
    assert [comparison.mean(measure) for measure in ("time", "window", "event", "onset")] == [0.5] * 4
    assert comparison.labels["c"].counts["event"] == Counts(false_alarms=1)


def test_events_shorter_than_the_collars_have_no_time_metric():
    hits = build_events((1, 1.1, "hit"))
    assert compare([(hits, hits)]).mean("time") is None


def test_case_matters_only_if_the_estimate_uses_both():
    assert (
        compare([(build_events((0, 5, "Cheer"), (5, 9, "CHEER ?")), build_events((0, 9, "cheer")))]).mean("time") == 1
    )
    assert compare([(build_events((0, 5, "A"), (5, 9, "a")), build_events((0, 5, "a"), (5, 9, "A")))]).mean("time") == 0


def test_group_members_count_as_one_label():
    estimate = build_events((0, 3, "cheer"), (2, 5, "applause"))
    assert compare([(build_events((0, 5, "reaction")), estimate)]).labels["reaction"].counts["event"] == Counts(hits=1)
    assert (
        compare([(build_events((0, 5, "cheer")), estimate)], groups={"crowd": ["cheer", "applause"]}).mean("time") == 1
    )
    both = build_events((0, 5, "reaction"), (2, 5, "applause"))
    assert compare([(both, estimate)], only=["applause"]).frame_error_rate == 0


def test_invalid_settings_are_refused():
    pairs = [(build_events((0, 1, "a")), [])]
    with pytest.raises(UsageError, match="neither side has the label 'b'"):
        compare(pairs, only=["b"])
    with pytest.raises(UsageError, match="collar must be a finite number"):
        compare(pairs, collar=float("nan"))
    with pytest.raises(UsageError, match="the limit is 200"):
        compare([([Event(n, n + 1, str(n)) for n in range(201)], [])])

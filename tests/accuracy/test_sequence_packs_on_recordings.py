import numpy as np
import pytest

import fxplugins
from fxplugins import Detector, Registry
from fxplugins.evaluation.frame_metrics import compute_frame_error_rate
from fxplugins.evaluation.metrics import Counts, count_by_event
from fxplugins.frontends.pitch import MAX_PITCH, MIN_PITCH


def detect_with_references(detector, paths):
    return [(fxplugins.read_labels(path.with_suffix(".txt")), detector.detect(path).events) for path in sorted(paths)]


def test_the_frame_error_on_finch_song_is_at_most_two_and_a_half_percent(data, home):
    trained = fxplugins.train_pack("finch", data / "finch/train")
    fxplugins.write_pack(trained.pack, trained.classes, home / "plugins/finch")
    pairs = detect_with_references(Detector("finch"), data.glob("finch/test/*.opus"))
    assert 0 < compute_frame_error_rate(pairs) <= 0.025


def test_tennis_has_every_stage_enabled_and_limits_that_can_apply():
    registry = Registry()
    limits = [entry.sound.limits for entry in registry.members("tennis")]
    assert registry.pack("tennis").settings["off"] == []
    assert any(each.min_voiced > 0 or each.max_voiced < 1 for each in limits)
    pitches = [hertz for each in limits for hertz in (each.min_pitch, each.max_pitch) if 0 < hertz < np.inf]
    assert MIN_PITCH < min(pitches) <= max(pitches) < MAX_PITCH


def test_hits_in_real_rallies_are_detected(data):
    pairs = detect_with_references(Detector("tennis"), data.glob("rallies/*.flac"))
    assert sum((count_by_event(*pair, "ball_hit", onsets=True) for pair in pairs), Counts()).f1 >= 0.95


def test_stage_recordings_have_at_most_one_false_hit_in_two_minutes(data):
    detector = Detector("tennis", only="ball_hit")
    results = [detector.detect(path) for path in data.glob("stage/*.opus")]
    assert sum(len(result.events) for result in results) <= sum(result.duration for result in results) / 120


def test_a_real_rally_has_its_stroke_count(data):
    result = Detector("tennis").detect(data / "rallies/melbourne_tsitsipas_djokovic.flac")
    assert [rally.values["strokes"] for rally in result.layers["rallies"]] == [pytest.approx(11, abs=1)]


def test_tennis_labels_every_frame(samples):
    events = Detector("tennis").detect(np.pad(samples, (0, 48000)), rate=16000).events
    assert [event.start for event in events] == [0, *(event.end for event in events[:-1])]
    assert (events[-1].label, events[-1].end) == ("silence", 33)
    assert [event.label for event in events if event.start < 22 < event.end] == ["crowd"]


def test_tennis_labels_digital_silence_as_silence():
    events = Detector("tennis").detect(np.zeros(80000, np.float32), rate=16000).events
    assert [(event.start, event.end, event.label) for event in events] == [(0, 5, "silence")]

import json

import numpy as np
import pytest
import soundfile

from fxplugins import Detector, Event, Registry, UsageError
from fxplugins.evaluation.metrics import Counts, count_by_event
from fxplugins.evaluation.sweep import CostRatioSweep
from fxplugins.evaluation.tuning import Objective, SweptRecording, tune_class
from helpers.commands import invoke_command

LEVEL_PLUGIN = """
import fxplugins

@fxplugins.hookimpl
def register_classifiers(register):
    register(fxplugins.Classifier("levels", ["tone"], lambda x: abs(x).max(axis=1, keepdims=True), 8000, 0.1, 0.1))
"""


def build_recording(hit_ratios, false_alarm_ratios):
    """Return a recording whose events are each detected at cost ratios up to the given one."""
    events = [(Event(10 * i, 10 * i + 2, "x"), ratio) for i, ratio in enumerate([*hit_ratios, *false_alarm_ratios])]
    detections = {ratio: [event for event, limit in events if ratio <= limit] for ratio in (0.25, 0.5, 1, 2, 4, 8)}
    return SweptRecording([event for event, _ in events[: len(hit_ratios)]], detections)


def tune_recordings(recordings, **targets):
    return tune_class("x", 1, recordings, Objective(**targets), "event", count_by_event)


@pytest.mark.parametrize(("targets", "expected"), [({}, 2), ({"min_recall": 1}, 0.25), ({"min_precision": 1}, 8)])
def test_ratio_follows_the_objective(targets, expected):
    tuned = tune_recordings([build_recording([8, 2, 2, 0.25], [4, 1, 1, 1])] * 5, **targets)
    assert (tuned.best_ratio, tuned.problem) == (expected, "")
    assert tuned.held_out == tuned.best


def test_gain_on_one_recording_does_not_survive_cross_validation():
    tuned = tune_recordings([build_recording([0.5] * 6, []), *[build_recording([8], [0.5])] * 4])
    assert (tuned.best, tuned.held_out) == (Counts(10, 4, 0), Counts(4, 4, 6))
    assert "better on held-out data" in tuned.problem


def test_single_recording_is_split_between_its_events():
    assert tune_recordings([build_recording([4] * 10, [1, 1])]).held_out == Counts(10, 2, 0)
    assert "at least two labelled events" in tune_recordings([build_recording([4], [1])]).problem


def test_unreachable_target_is_reported():
    assert "reaches the target" in tune_recordings([build_recording([4, 0], [])] * 5, min_recall=0.9).problem


@pytest.mark.parametrize("pack", ["highlights", "tennis"])
def test_sweep_gives_the_events_of_separate_detectors(wav, pack):
    registry = Registry()
    sound_class = registry.find("crowd" if pack == "tennis" else "applause", pack).sound
    sweep, label = CostRatioSweep(registry, [sound_class]), sound_class.label
    result = sweep.detector.detect(wav)
    ratios = sweep.ratios[label][0], sound_class.cost_ratio, sweep.ratios[label][-1]
    expected = [Detector(pack, only=[label], cost_ratios={label: ratio}).detect(wav).events for ratio in ratios]
    assert any(expected)
    assert [sweep.get_events(result, label, ratio) for ratio in ratios] == expected


@pytest.fixture
def labelled_directory(home, tmp_path):
    """Five recordings, in which the classifier gives 0.95 for labelled tones and 0.7 for others."""
    (home / "plugins/levels.py").write_text(LEVEL_PLUGIN)
    for index in range(5):
        soundfile.write(tmp_path / f"{index}.wav", np.repeat([0, 0.95, 0, 0.7, 0], 16000), 8000)
        (tmp_path / f"{index}.txt").write_text("2\t4\tTone\n0\t1\tspeech\n")
    return tmp_path


def test_ratio_is_saved_only_on_request(labelled_directory):
    report = json.loads(invoke_command("tune", labelled_directory, "--pack", "levels", "--json").stdout)["labels"][
        "tone"
    ]
    assert report["current"]["precision"] == pytest.approx(0.43, abs=0.02)
    assert report["cross_validated"]["f1"] == 1
    assert Registry().find("levels/tone").sound.cost_ratio == 1
    assert "cross-validated" in invoke_command("tune", labelled_directory, "--pack", "levels", "--save").stdout
    assert Registry().find("levels/tone").sound.cost_ratio == report["best"]["cost_ratio"]
    (event,) = Detector("levels").detect(labelled_directory / "0.wav").events
    assert (event.start, event.end) == pytest.approx((2, 4), abs=0.11)


def test_report_never_replaces_a_label_file(labelled_directory):
    with pytest.raises(UsageError, match=r"0\.txt is an input"):
        invoke_command("tune", labelled_directory, "--pack", "levels", "-o", labelled_directory / "0.txt")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], r"\(Tone, speech\) is a class to tune"),
        (["--recall", 90], "<= 1, got 90"),
        (["--recall", 0.5, "--precision", 0.5], "not both"),
    ],
)
def test_unusable_request_is_refused(labelled_directory, options, message):
    with pytest.raises(UsageError, match=message):
        invoke_command("tune", labelled_directory, *options)

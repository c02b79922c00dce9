"""Packs that are made from a `Classifier`."""

import json
import os
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import demo
import numpy as np
import pytest
import soundfile

import fxplugins
from fxplugins import Classifier, Detector, PluginError, Registry, UsageError
from helpers.commands import ROOT, find_program, invoke_command, run_command
from helpers.plugins import RATE, create_tone, install_classifier, install_tone_classifier, run_page_examples

# Each window's probability is its first sample, so that the audio states the probabilities.
RETURN_FIRST_SAMPLE = "return windows[:, :1]"


@pytest.fixture
def tones(home, tmp_path):
    install_tone_classifier(home)
    soundfile.write(tmp_path / "tones.wav", create_tone(20, 8, 10, 500) + create_tone(20, 14.5, 17, 2000), RATE)
    return tmp_path / "tones.wav"


def get_intervals(events):
    return [(event.start, event.end, event.label) for event in events]


def test_file_live_stream_and_batch_give_the_same_events(tones, tmp_path):
    result = fxplugins.detect(tones, pack="tones")
    assert get_intervals(result.events) == [(8, 10, "low"), (14.5, 17, "high")]
    changes = []
    Detector("tones").detect(tones, on_change=changes.append)
    assert [change.event for change in changes if change.kind == "end"] == list(result.events)
    tones.copy(tmp_path / "copy.wav")
    run_command("detect", tmp_path, "--pack", "tones", "--out-dir", tmp_path / "out", "--jobs", "2")
    assert get_intervals(fxplugins.read_labels(tmp_path / "out/copy.txt")) == get_intervals(result.events)


def test_highlights_and_view_accept_the_pack(tones, tmp_path):
    moments = json.loads(invoke_command("highlights", tones, "--pack", "tones", "--format", "json").stdout)["events"]
    assert any(moment["start"] <= 14.5 and moment["end"] >= 17 for moment in moments)
    assert {moment["label"] for moment in moments} == {"high"}
    invoke_command("view", tones, "--pack", "tones", "--no-open", "-o", tmp_path / "tones.sv")
    assert {event.label for event in fxplugins.read_labels(tmp_path / "tones.sv")} == {"low", "high"}


@pytest.mark.parametrize(
    ("cost_ratio", "expected"),
    [(1, [(1, 3, 0.95), (4, 5, 0.6)]), (4, [(1, 3, 0.95)]), (0.25, [(1, 3, 0.95), (4, 5, 0.6), (6, 7, 0.3)])],
)
def test_bayes_rule_accepts_candidates_by_their_highest_probability(home, cost_ratio, expected):
    install_classifier(home, RETURN_FIRST_SAMPLE, window_seconds=1, hop_seconds=1)
    probabilities = [0, 0.55, 0.95, 0, 0.6, 0.1, 0.3, 0]
    Registry().set_cost_ratio("model/a", cost_ratio)
    result = fxplugins.detect(np.repeat(probabilities, RATE), rate=RATE, pack="model")
    np.testing.assert_allclose([(each.start, each.end, each.confidence) for each in result.events], expected, atol=1e-3)
    np.testing.assert_allclose(result.curve("a").values, probabilities, atol=1e-6)


def test_predict_receives_centred_windows_in_bounded_batches(home):
    install_classifier(home, "calls.append(windows); return windows[:, :1]", hop_seconds=0.5, batch_size=3)
    detector = Detector("model")
    samples = np.linspace(0.1, 1, round(3.2 * RATE), dtype=np.float32)
    detector.detect(samples, rate=RATE)
    calls = sys.modules["fxplugins_user_model"].calls
    assert [(len(batch), batch.dtype) for batch in calls] == [(3, "float32"), (3, "float32"), (1, "float32")]
    padded = np.pad(samples, (RATE // 4, RATE))
    np.testing.assert_array_equal(np.concatenate(calls), [padded[i * RATE // 2 :][:RATE] for i in range(7)])


def test_classifiers_with_different_windows_run_together(home):
    install_classifier(home, RETURN_FIRST_SAMPLE, name="short", window_seconds=1, hop_seconds=1)
    install_classifier(home, RETURN_FIRST_SAMPLE, name="long", labels=["b"], window_seconds=3, hop_seconds=1)
    result = fxplugins.detect(np.repeat([0, 1.0, 0, 0], RATE), rate=RATE, pack="short,long")
    assert get_intervals(result.events) == [(1, 2, "a"), (2, 3, "b")]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("return windows[:, 0]", r"model\.py, line 3\) returned shape \(2,\); expected \(windows, labels\) = \(2, 1\)"),
        ("return windows[:, :1] - 3", r"model\.py, line 3\) returned values from -3 to -3; expected probabilities"),
        ("return windows[:, :1] * np.nan", "expected probabilities"),
        ("return {}['weights']", r"model\.py, line 4: KeyError"),
    ],
)
def test_bad_prediction_is_named_with_file_and_line(home, statement, message):
    install_classifier(home, statement, hop_seconds=1)
    with pytest.raises(PluginError, match=message):
        fxplugins.detect(np.zeros(2 * RATE), rate=RATE, pack="model")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"labels": "knock"}, "sequence of strings"),
        ({"labels": []}, "1 to 4096"),
        ({"labels": ["a", "a"]}, "'a' 2 times"),
        ({"predict": None}, "callable"),
        ({"sample_rate": 16}, "sample_rate"),
        ({"window_seconds": 1000}, "window_seconds"),
        ({"hop_seconds": 2}, "hop_seconds"),
        ({"hop_seconds": float("nan")}, "hop_seconds"),
        ({"highlights": ["b"]}, "highlights has 'b'"),
        ({"highlights": "abc"}, "highlights must be a sequence of strings"),
        ({"cost_ratios": {"a": 0}}, "cost ratio"),
    ],
)
def test_bad_field_is_named(changes, message):
    fields = {"labels": ["a"], "predict": abs, "sample_rate": RATE, "window_seconds": 1, "hop_seconds": 1}
    with pytest.raises(PluginError, match=message):
        Classifier("model", **fields | changes)


def test_labels_and_highlights_may_be_numpy_arrays():
    labels = np.array(["a", "b", "c"])
    classifier = Classifier("model", labels, abs, RATE, 1, 1, highlights=labels[1:])
    assert (classifier.labels, classifier.highlights) == (("a", "b", "c"), ("b", "c"))


def test_name_of_an_existing_pack_is_refused(home):
    install_classifier(home, RETURN_FIRST_SAMPLE, name="classic")
    registry = Registry()
    assert [failure.cause for failure in registry.failures] == ["there is already a Pack named 'classic'"]
    assert "classic/a" not in registry.classes


def test_pack_of_527_labels_is_summarised_and_selectable(home, wav):
    labels = [f"Sound {index}, variant" for index in range(527)]
    line_count = invoke_command("list").stdout.count("\n")
    install_classifier(home, "return np.ones((len(windows), 527))", labels=labels)
    invoke_command("disable", f"model/{labels[0]}")
    listing = invoke_command("list").stdout
    assert re.search(r"model +\(526 classes\) +enabled", listing)
    assert listing.count("\n") <= line_count + 4
    assert labels[526] in invoke_command("show", "model").stdout
    stdout = invoke_command("detect", wav, "--pack", "model", "--only", f"{labels[7]},{labels[300]}").stdout
    assert {line.split("\t")[2] for line in stdout.splitlines()} == {labels[7], labels[300]}
    with pytest.raises(UsageError, match=r"the closest of 527 are 'Sound 412, variant'.{,120}$"):
        Detector("model", only=["sound 412"])


def test_memory_does_not_grow_with_the_recording(home):
    install_classifier(home, "return np.zeros((len(windows), 527))", labels=list(map(str, range(527))))
    peaks = []
    with Detector("model", curves=False, workers=1).stream(RATE, live=False) as stream:
        tracemalloc.start()
        try:
            for _ in range(3):
                tracemalloc.reset_peak()
                for _ in range(10):
                    stream.push(np.zeros(60 * RATE, np.float32))
                peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert peaks[-1] < peaks[0] + (2 << 20)


def test_tutorial_runs_through_vamp_simple_host(home, wav, tmp_path):
    find_program("vamp-simple-host")
    plugin = re.search(r"# plugins/hall.py\n(.*?)```", (ROOT / "docs/classifiers.md").read_text(), re.DOTALL)[1]
    assert len(plugin.splitlines()) <= 10
    wav.copy(home / "show.wav")
    environment = os.environ | {"HOME": str(tmp_path), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    environment.pop("VAMP_PATH", None)

    def run_shell(code):
        return subprocess.check_output(["sh", "-ec", code], cwd=home, env=environment, text=True)

    regions = re.findall(r"(\S+), +(\S+): \S+ clapping", run_page_examples("classifiers.md", run_shell, home))
    host_intervals = [(float(start), float(start) + float(duration)) for start, duration in regions]
    np.testing.assert_allclose(host_intervals, demo.APPLAUSE, atol=0.3)
    detected_intervals = [(event.start, event.end) for event in fxplugins.read_labels(home / "hall.csv")]
    np.testing.assert_allclose(host_intervals, detected_intervals, atol=1e-3)
    assert "sklearn" not in run_shell("python -X importtime -m fxplugins list 2>&1")

from dataclasses import replace

import numpy as np
import pytest

import fxplugins
from fxplugins import Detector, Registry
from fxplugins.evaluation.frame_metrics import compute_frame_error_rate
from fxplugins.methods.sequence.settings import STAGES, update_settings
from helpers.commands import assert_same_events
from helpers.toy_sport import RATE, synthesise_game

SAMPLES, EVENTS = synthesise_game(9)


def detect_toy(samples, **options):
    return Detector("toy", **options).detect(samples, rate=RATE)


@pytest.mark.parametrize("gain", [1, 0.03])
def test_a_trained_pack_detects_every_event_and_reports_no_background(installed_pack, gain):
    assert_same_events(detect_toy(SAMPLES * gain).events, EVENTS, within=0.03)


def test_a_trained_pack_has_rallies_instants_and_roles(installed_pack):
    result = detect_toy(SAMPLES)
    assert [rally.values["strokes"] for rally in result.layers["rallies"]] == [2, 3, 4, 5]
    assert all(0.2 < rally.values["crowd_response"] < 0.5 for rally in result.layers["rallies"])
    assert [(model.label, model.instant, model.role) for model in result.models] == [
        ("ball_hit", True, "stroke"),
        ("crowd", False, "crowd"),
        ("whistle", False, None),
    ]


def test_attention_is_confidence_weighted_by_energy(installed_pack):
    crowds = [event for event in EVENTS if event.label == "crowd"]
    samples = SAMPLES.copy()
    samples[round(crowds[1].start * RATE) : round(crowds[1].end * RATE)] *= 1.5
    result = detect_toy(samples)

    def average_curve(kind, start, end):
        curve = result.curve("crowd", kind)
        return curve.values[round(start / curve.step) + 1 : round(end / curve.step) - 1].mean()

    assert average_curve("confidence", crowds[0].start, crowds[0].end) > 0.9 > 0.1 > average_curve("confidence", 0, 0.4)
    quiet, loud = (average_curve("attention", crowd.start, crowd.end) for crowd in crowds[:2])
    assert loud / quiet == pytest.approx(1.5**2, rel=0.15)


def test_block_size_and_thread_count_do_not_change_the_events(installed_pack):
    samples = np.tile(SAMPLES, 6)
    with Detector("toy", workers=2).stream(RATE, live=False) as stream:
        for start in range(0, len(samples), 70001):
            stream.push(samples[start : start + 70001])
        assert stream.result.events == detect_toy(samples, workers=1).events
    assert len(stream.result.events) == 6 * len(EVENTS)


def test_a_clip_under_one_second_gives_the_event_of_the_padded_clip():
    detector, clip = Detector("tennis", only="ball_hit"), SAMPLES[: round(0.9 * RATE)]
    padded_events = detector.detect(np.pad(clip, (0, 3 * RATE)), rate=RATE).events
    assert_same_events(detector.detect(clip, rate=RATE).events, padded_events, within=0.011)


@pytest.mark.parametrize("sample_count", [1, 159, 161, 5 * RATE])
def test_digital_silence_is_background(installed_pack, sample_count):
    assert detect_toy(np.zeros(sample_count, np.float32)).events == ()


def test_empty_audio_gives_empty_curves(installed_pack):
    result = Detector("toy").stream(RATE, live=False).result
    assert [(curve.step, len(curve.values)) for curve in result.curves] == [(0.05, 0)] * 6
    assert result.layers == {"rallies": ()}


@pytest.mark.parametrize("disabled_stages", [[stage] for stage in STAGES] + [list(STAGES)])
def test_each_stage_can_be_disabled(trained, home, disabled_stages):
    fxplugins.write_pack(update_settings(trained.pack, off=disabled_stages), trained.classes, home / "plugins/toy")
    assert compute_frame_error_rate([(EVENTS, detect_toy(SAMPLES).events)]) < 0.03


def test_a_cost_ratio_biases_the_search(installed_pack):
    def sum_crowd_seconds(ratio):
        return sum(event.duration for event in detect_toy(SAMPLES, cost_ratios={"crowd": ratio}, only="crowd").events)

    assert sum_crowd_seconds(1e200) < sum_crowd_seconds(1) < sum_crowd_seconds(1e-30)


def test_a_disabled_class_is_removed_from_the_search(installed_pack):
    Registry().set_enabled(["toy/whistle"], False)
    labels = [event.label for event in detect_toy(SAMPLES).events]
    assert "whistle" not in labels
    assert labels.count("crowd") >= 4


@pytest.mark.parametrize(
    ("settings", "arrays", "cause"),
    [
        ({"off": ["trigam"]}, {}, "no stage named 'trigam'"),
        ({"grammar_factor": 0}, {}, "grammar_factor"),
        ({"labels": ["crowd"]}, {}, "does not fit its labels"),
        ({}, {"trigram_counts": np.full((1, 4), 10**9)}, "trigram_counts"),
        ({}, {"max_entropy_pairs": np.full((2, 4, 4, 4), np.nan)}, "max_entropy_pairs"),
    ],
)
def test_an_invalid_pack_is_reported_with_the_cause(trained, home, settings, arrays, cause):
    invalid = replace(update_settings(trained.pack, **settings), arrays=trained.pack.arrays | arrays)
    fxplugins.write_pack(invalid, trained.classes, home / "plugins/toy")
    registry = Registry()
    assert cause in registry.failures[0].cause
    assert registry.members("highlights")

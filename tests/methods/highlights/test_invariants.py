"""Properties of the method `highlights` that hold for any model, on synthetic audio."""

from dataclasses import replace

import demo
import numpy as np
import pytest

import fxplugins
from fxplugins import Detector, Hmm, Projection, ScoreDistribution, SoundClass
from helpers.commands import ROOT

RATE = demo.RATE
LEVEL_FRONT_END = """
import numpy as np
import fxplugins

def compute_level(samples):
    return np.log10(samples.reshape(-1, {hop}).var(axis=1, keepdims=True) / 0.05 + 1e-3)

@fxplugins.hookimpl
def register_front_ends(register):
    register(fxplugins.FrontEnd("level", 1, fxplugins.Grid({rate}, {hop}), compute_level))
"""


@pytest.fixture
def stored_pack(home):
    """A copy of the released classes, for tests that need particular confidences."""
    return (ROOT / "tests/golden/fixtures/home/plugins/golden").copy_into(home / "plugins").name


@pytest.fixture(scope="module")
def fading_applause(samples):
    """Twelve short bursts of applause under the tune, each fainter than the one before."""
    rng = np.random.default_rng(0)
    audio = np.tile(samples[: 5 * RATE], 12)
    for index, amplitude in enumerate(np.geomspace(0.1, 0.004, 12)):
        burst = demo.synthesise_applause(rng.uniform(1, 2), rng)
        audio[(5 * index + 2) * RATE :][: len(burst)] += amplitude * burst
    return audio


def list_intervals(result):
    return [(event.start, event.end, event.label) for event in result.events]


def test_demo_applause_has_boundaries_within_two_frames(events):
    actual = [(event.start, event.end) for event in events if event.label == "applause"]
    np.testing.assert_allclose(actual, demo.APPLAUSE, atol=0.17)


@pytest.mark.parametrize("kind", ["confidence", "attention"])
def test_curves_are_high_in_an_event_and_low_elsewhere(wav, kind):
    curve = fxplugins.detect(wav).curve("applause", kind)
    assert len(curve.values) * curve.step == pytest.approx(demo.SECONDS)
    assert curve.values[round(14 / curve.step)] < 0.02 < 0.2 < curve.values[round(8 / curve.step)] <= 1


def test_cost_ratio_adds_or_drops_whole_events(fading_applause, stored_pack):
    def detect_applause(cost_ratio):
        detector = Detector(stored_pack, only=["applause"], cost_ratios={"applause": cost_ratio})
        return set(detector.detect(fading_applause, rate=RATE).events)

    all_events = detect_applause(1e-6)
    confidences = sorted(event.confidence for event in all_events)
    assert len(confidences) >= 4
    threshold = np.mean(confidences[1:3])
    accepted = detect_applause(threshold / (1 - threshold))
    assert accepted == {event for event in all_events if event.confidence > threshold}
    assert 0 < len(accepted) < len(all_events)


def test_events_need_at_most_two_seconds_of_look_ahead(fading_applause):
    detector = Detector()
    expected = detector.detect(fading_applause, rate=RATE).events
    assert len(expected) >= 2
    for event in expected[:4]:
        actual = detector.detect(fading_applause[: round((event.end + 2) * RATE)], rate=RATE).events
        assert replace(event, confidence=0) in [replace(each, confidence=0) for each in actual]


def test_results_do_not_depend_on_the_chunk_size(fading_applause, monkeypatch):
    expected = fxplugins.detect(fading_applause, rate=RATE)
    monkeypatch.setattr("fxplugins.media.audio.chunking.CHUNK_SECONDS", 1.7)
    actual = fxplugins.detect(fading_applause, rate=RATE)
    assert list_intervals(actual) == list_intervals(expected) != []
    for actual_curve, expected_curve in zip(actual.curves, expected.curves, strict=True):
        np.testing.assert_allclose(actual_curve.values, expected_curve.values, atol=1e-3)


@pytest.mark.parametrize("pack", ["highlights", "classic"])
@pytest.mark.parametrize("sample_count", [0, 100, 15000, 80000])
def test_digital_silence_has_no_events_and_curves_near_zero(pack, sample_count):
    result = fxplugins.detect(np.zeros(sample_count), rate=RATE, pack=pack)
    assert result.events == ()
    assert len(result.curves) == 6
    assert all(curve.values.max(initial=0) < 1e-3 for curve in result.curves)


def test_clip_under_one_second_gives_the_event_that_it_gives_when_padded(samples, stored_pack):
    clip = samples[7 * RATE :][: int(0.95 * RATE)]
    detector = Detector(stored_pack, only=["applause"], cost_ratios={"applause": 0.01})
    [actual], [expected] = (detector.detect(audio, rate=RATE).events for audio in (clip, np.pad(clip, (0, 3 * RATE))))
    assert (actual.start, actual.end) == (expected.start, min(expected.end, 0.95))
    assert actual.confidence == pytest.approx(expected.confidence, abs=0.01)


@pytest.mark.parametrize(("rate", "hop"), [(8000, 80), (44100, 2205), (16000, 16000)])
def test_class_on_any_grid_runs_beside_the_bundled_ones(rate, hop, samples, home):
    (home / "plugins/level.py").write_text(LEVEL_FRONT_END.format(rate=rate, hop=hop))
    loud = SoundClass(
        "loud",
        Hmm([1], [[1]], [[1]], [[[1]]], [[[1]]]),
        front_end="level",
        background=Hmm([1], [[1]], [[1]], [[[-1]]], [[[1]]]),
        projection=Projection(np.ones((1, 1)), np.zeros(1)),
        within=ScoreDistribution("gaussian", 1, 1),
        outside=ScoreDistribution("gaussian", -1, 1),
    )
    audio = samples.copy()
    audio[14 * RATE : 17 * RATE] = 0.9 * np.sin(np.arange(3 * RATE))
    expected = fxplugins.detect(audio, rate=RATE).events
    fxplugins.write_class(loud, home / "plugins/loud")
    actual = fxplugins.detect(audio, rate=RATE).events
    [event] = [event for event in actual if event.label == "loud"]
    assert (event.start, event.end) == pytest.approx((14, 17), abs=hop / rate)
    assert [each for each in actual if each != event] == list(expected) != []

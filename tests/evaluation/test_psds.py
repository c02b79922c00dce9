import json
from pathlib import Path

import pytest

from fxplugins import Event, compare
from helpers.oracle_cases import RECORDING_SECONDS, SEEDS, TOLERANCE, generate_case

ORACLE_METRICS = json.loads(Path(__file__).with_name("oracle_metrics.json").read_text())


@pytest.mark.parametrize("seed", SEEDS)
def test_psds_and_event_f1_equal_the_oracles(seed):
    pairs = [tuple([Event(*event) for event in side] for side in pair) for pair in generate_case(seed)]
    comparison = compare(pairs, tolerance=TOLERANCE, duration=RECORDING_SECONDS * len(pairs))
    assert comparison.psds == pytest.approx(ORACLE_METRICS[seed]["psds"], abs=1e-9)
    for measure in ("onset", "boundary"):
        actual = {label: scores.counts[measure].f1 for label, scores in comparison.labels.items()}
        assert actual == pytest.approx(ORACLE_METRICS[seed][measure], abs=1e-9)


def test_false_positive_above_the_hit_costs_its_rate():
    # One false positive in 6 minutes is 10 an hour, a tenth of the range.
    reference, estimate = [Event(10, 20, "a")], [Event(10, 20, "a", 0.6), Event(30, 40, "a", 0.9)]
    assert compare([(reference, estimate)], duration=360).psds["psds1"] == pytest.approx(0.9)
    assert compare([([*reference, Event(25, 45, "?")], estimate)], duration=360).psds["psds1"] == pytest.approx(1)


def test_points_have_no_psds_and_no_detections_score_zero():
    assert compare([([Event(1, 1, "a")], [Event(1, 2, "a")])]).psds == {"psds1": None, "psds2": None}
    assert compare([([Event(1, 2, "a")], [])]).psds == {"psds1": 0, "psds2": 0}

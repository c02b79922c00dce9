"""Lower bounds just under the figures in docs/benchmarks.md, so that a regression in code or weights fails."""

import hashlib
import re

import numpy as np
import pytest

import fxplugins
from benchmarks.accuracy import detect_set
from benchmarks.harness import run_scorer, score_presence
from fxplugins.evaluation.metrics import count_by_time
from helpers.commands import ROOT


def measure_set(data, set_name, pack, tmp_path):
    """Return the mean F1 by time or, for a set without events, the number of false alarms."""
    output = run_scorer(data, data / set_name, detect_set(data / set_name, tmp_path, "--pack", pack))
    return float(re.search(r"(?:mean F1|alarms:) ([\d.]+)", output)[1])


@pytest.mark.parametrize(
    ("pack", "set_name", "min_f1"),
    [
        ("highlights", "shows", 0.95),
        ("highlights", "stage", 0.94),
        ("highlights", "wild_timed", 0.67),
        ("classic", "shows", 0.5),
        ("classic", "stage", 0.83),
    ],
)
def test_f1_by_time(pack, set_name, min_f1, data, tmp_path):
    assert measure_set(data, set_name, pack, tmp_path) >= min_f1


@pytest.mark.parametrize(("set_name", "max_count"), [("quiet", 10), ("ambience", 6)])
def test_few_false_alarms(set_name, max_count, data, tmp_path):
    assert measure_set(data, set_name, "highlights", tmp_path) <= max_count


def test_laughter_and_speech_are_found_in_real_clips(data, tmp_path):
    estimates = detect_set(data / "wild", tmp_path, "--pack", "highlights,everyday")
    assert score_presence(data, data / "wild", estimates, "laughter").f1 >= 0.79
    assert score_presence(data, data / "wild", estimates, "speech").recall >= 0.9


def test_ten_examples_teach_a_sound_with_few_false_alarms(data, home):
    fxplugins.write_class(fxplugins.train("sheep", [data / "newclass/examples/sheep"]).sound, home / "plugins/sheep")
    detector = fxplugins.Detector(only="sheep")
    reference = fxplugins.read_labels(data / "newclass/mix.txt", detector.registry)
    assert count_by_time(reference, detector.detect(data / "newclass/mix.opus").events, "sheep").f1 > 0.7
    assert sum(len(detector.detect(path).events) for path in (data / "stage").glob("*.opus")) <= 1


@pytest.mark.parametrize("prefix", ["mel-cnn", "speech-encoder"])
def test_learned_front_end_is_named_after_its_weights(prefix):
    paths = list((ROOT / "models/fxmodels/front_ends").glob(f"{prefix}-*.npz"))
    assert set(fxplugins.Registry().find("laughter").sound.front_end_names) & {path.stem for path in paths}
    for path in paths:
        with np.load(path) as arrays:
            digest = hashlib.sha256(b"".join(values.tobytes() for values in arrays.values())).hexdigest()
        assert path.stem.endswith(f"-{digest[:8]}")


def test_classic_learns_a_sound_despite_atypical_examples(data):
    sound_class = fxplugins.train("siren", [data / "newclass/examples/siren"], pack="classic").sound
    assert sound_class.within.mean > sound_class.outside.mean

"""What release 0.1.0 computed and stored must not change.

These tests use only documented names and the command line, so they also pass on that release. They pin stored copies
of the models, because the bundled packs may be retrained.
"""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

import fxplugins

FIXTURES = Path(__file__).with_name("fixtures")
PROGRAMME = FIXTURES / "programme.flac"
FEATURE_STRIDE = 29
# Allows for another BLAS, whose float32 sums differ in their last bits.
TOLERANCE = 2e-3
STORED_PACKS = ["golden", "golden-classic", "golden-tennis", "toy"]


@pytest.fixture(autouse=True)
def stored_home(tmp_path, monkeypatch):
    directory = (FIXTURES / "home").copy(tmp_path / "home")
    monkeypatch.setenv("FXPLUGINS_HOME", str(directory))
    monkeypatch.chdir(tmp_path)
    PROGRAMME.copy_into(tmp_path)
    return directory


def run_fxplugins(*arguments):
    command = [sys.executable, "-m", "fxplugins", *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert process.returncode == 0, process.stderr
    return process


def read_stored_result(pack):
    return json.loads((FIXTURES / f"results/{pack}.json").read_text())


def assert_contains(actual, expected):
    """Compare JSON values. `actual` may have more keys, and its numbers may differ by TOLERANCE."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_contains(actual_item, expected_item)
    else:
        assert actual == (pytest.approx(expected, abs=TOLERANCE) if isinstance(expected, float) else expected)


@pytest.mark.parametrize("name", ["mel-cnn-989f16cc", "classic-1", "mfcc-1", "court-1+mel-cnn-989f16cc"])
def test_released_front_end_computes_the_same_features(name):
    front_end = fxplugins.Registry().front_ends[name]
    features = fxplugins.features(fxplugins.load_audio(PROGRAMME, front_end.grid.rate), front_end)
    with np.load(FIXTURES / "features.npz") as stored:
        np.testing.assert_allclose(features[::FEATURE_STRIDE], stored[name], rtol=TOLERANCE, atol=TOLERANCE)


@pytest.mark.parametrize("pack", ["highlights", *STORED_PACKS])
def test_stored_classes_give_the_same_digests_events_and_curves(pack):
    expected = read_stored_result(pack)
    detector = fxplugins.Detector(pack, only=[model["label"] for model in expected["models"]])
    result = detector.detect("programme.flac")
    curves = (result.curve(curve["label"], curve["kind"]) for curve in expected["curves"])
    curves = tuple(replace(curve, values=curve.values[:200]) for curve in curves)
    actual = json.loads(detector.registry.writers["json"].render(replace(result, curves=curves)))
    for model in expected["models"]:
        del model["source"]
    del expected["settings"]["version"]
    if pack not in STORED_PACKS:
        # A trained and an adapted class have joined the bundled pack, whose own digests are not pinned.
        del expected["settings"]
    for document in (actual, expected):
        document["models"].sort(key=lambda model: model["label"])
    assert expected["events"]
    assert_contains(actual, expected)


def test_stored_settings_apply_and_every_stored_plugin_loads():
    registry = fxplugins.Registry()
    assert registry.failures == []
    assert registry.classes["golden/applause"].sound.cost_ratio == 3
    assert [name for name, entry in registry.classes.items() if not entry.enabled] == ["golden/cheer"]


def test_stored_class_is_written_back_unchanged(stored_home, tmp_path):
    original = stored_home / "plugins/whistle"
    fxplugins.write_class(fxplugins.read_class(original), tmp_path / "copy")
    assert (tmp_path / "copy/plugin.toml").read_text() == (original / "plugin.toml").read_text()
    with np.load(tmp_path / "copy/arrays.npz") as actual, np.load(original / "arrays.npz") as expected:
        np.testing.assert_equal(dict(actual), dict(expected))


@pytest.mark.parametrize("pack", STORED_PACKS)
def test_stored_json_result_reads_back(pack):
    events = fxplugins.read_labels(FIXTURES / f"results/{pack}.json", fxplugins.Registry())
    expected = read_stored_result(pack)["events"]
    assert [(event.start, event.end, event.label, event.confidence) for event in events] == [
        (event["start"], event["end"], event["label"], event["confidence"]) for event in expected
    ]


@pytest.mark.parametrize("path", sorted((FIXTURES / "formats").iterdir()), ids=lambda path: path.name)
def test_writer_renders_the_same_text(path):
    name, _, extension = path.name.partition(".")
    detector = fxplugins.Detector("toy", curves=False)
    events = fxplugins.read_labels(FIXTURES / "results/toy.json", detector.registry)
    result = detector.detect("programme.flac")
    result = replace(
        result,
        events=tuple(events),
        layers={},
        models=tuple(replace(model, source="stored") for model in result.models),
    )
    writer = detector.registry.writers[name]
    actual = writer.render(result).replace(fxplugins.__version__, "0.1.0")
    assert writer.extension == extension
    if name in {"json", "jams"}:
        assert_contains(json.loads(actual), json.loads(path.read_text()))
    else:
        assert actual == path.read_bytes().decode()


@pytest.mark.parametrize(("edit", "outcome"), [("", "1 written"), ("1\t2\tmine\n", "1 kept")])
def test_stored_ledger_tells_unedited_results_from_edited_ones(edit, outcome, tmp_path):
    result_path = (FIXTURES / "archive").copy_into(tmp_path) / "programme.txt"
    result_path.write_text(expected := result_path.read_text() + edit)
    options = "--pack", "golden", "--format", "audacity", "--out-dir", "archive", "--force"
    assert outcome in run_fxplugins("detect", "programme.flac", *options).stderr
    assert result_path.read_text() == expected
    assert [path.name for path in result_path.parent.glob("[!.]*")] == ["programme.txt"]


def test_stored_vamp_manifest_starts_a_worker_that_gives_the_same_events(stored_home, tmp_path):
    run_fxplugins("vamp", "install", "--dir", tmp_path / "vamp")
    manifest = (FIXTURES / "fxplugins.manifest").read_bytes()
    manifest = manifest.replace(b"@PYTHON@", os.fsencode(sys.executable)).replace(b"@HOME@", bytes(stored_home))
    (tmp_path / "vamp/fxplugins.manifest").write_bytes(manifest)
    soundfile.write("programme.wav", *soundfile.read(PROGRAMME))
    output = subprocess.check_output(
        ["vamp-simple-host", "fxplugins:golden:events", "programme.wav"],
        env=os.environ | {"VAMP_PATH": str(tmp_path / "vamp")},
        text=True,
        timeout=300,
    )
    actual = [
        {"start": float(start), "end": float(start) + float(duration), "confidence": float(confidence), "label": label}
        for start, duration, confidence, label in re.findall(r"(\S+), +(\S+): (\S+) (.*)", output)
    ]
    assert_contains(actual, read_stored_result("golden")["events"])

"""Classifiers, verifiers and failing plugins in a real host."""

import shutil

import numpy as np
import pytest
import soundfile
import vamp
import vampyhost

import fxplugins
import fxvamp
from fxvamp.native.installation import Catalog
from fxvamp.native.manifest import encode_manifest, get_worker_command
from helpers.commands import assert_same_events
from helpers.vamp_hosts import add_classifier, add_verified_pack, convert_features, parse_host_events, run_simple_host

LEVELS = np.repeat(np.float32([0.1, 0.1, 0.5, 0.002]), 8000)
FAILING_FRONT_END = """
from dataclasses import replace
import fxplugins
from fxplugins_user_verified import APPLAUSE, BUNDLED

@fxplugins.hookimpl
def register_front_ends(register):
    register(replace(BUNDLED.front_ends[APPLAUSE.front_end], name="broken-1", compute=lambda samples: samples))

@fxplugins.hookimpl
def register_sound_classes(register):
    register(replace(APPLAUSE, label="broken", pack="verified", front_end="broken-1", verifier=None))
"""


@pytest.fixture
def install(vamp_directory, tmp_path, home, monkeypatch):
    """Return a function that installs descriptors with the session's library, and returns the plugin key.

    Each test has its own library name, since the `vamp` module caches paths by name.
    """
    name = f"fx{abs(hash(tmp_path))}"
    monkeypatch.setenv("VAMP_PATH", str(tmp_path))

    def install(descriptor):
        shutil.copy(vamp_directory / "fxplugins.so", tmp_path / f"{name}.so")
        (tmp_path / f"{name}.manifest").write_bytes(encode_manifest(get_worker_command(home), [descriptor]))
        return f"{name}:{descriptor.pack}"

    return install


def test_classifier_with_527_labels_has_two_outputs(install, home, tmp_path):
    add_classifier(home, 527)
    descriptor = fxvamp.describe("levels")
    assert [output.identifier for output in descriptor.outputs] == ["events", "confidence"]
    assert [each.identifier for each in descriptor.parameters] == ["cost-ratio-factor", "min-duration", "fast"]
    key = install(descriptor)
    soundfile.write(path := tmp_path / "levels.wav", LEVELS, 8000, "FLOAT")
    events = parse_host_events(run_simple_host(key, path))
    assert [event.label for event in events] == ["level 100", "level 500", "level 2"]
    assert_same_events(events, fxplugins.detect(path, pack="levels").events)
    _, probabilities = vamp.collect(LEVELS, 8000, key, "confidence")["matrix"]
    assert (probabilities.shape[1], probabilities.argmax(axis=1)[:4].tolist()) == (527, [100, 100, 500, 2])


def test_enabling_few_classes_of_a_large_classifier_lists_them(home):
    add_classifier(home, 527, "0.8 * np.eye(LABEL_COUNT)[indices]")
    for factor, event_count in ((1, 3), (100, 0)):
        features = fxvamp.collect(LEVELS, 8000, "levels", parameters={"cost-ratio-factor": factor})["list"]
        assert len(features) == event_count
    registry = fxplugins.Registry()
    registry.set_enabled(["levels"], False)
    registry.set_enabled(["levels/level 2"], True)
    (descriptor,) = (each for each in Catalog(registry).descriptors if each.pack == "levels")
    assert "level 2" in {output.name for output in descriptor.outputs}


def test_fast_parameter_is_a_checkbox_that_skips_the_verifier(install, home, samples):
    add_verified_pack(home)
    key = install(fxvamp.describe("verified"))
    plugin = vampyhost.load_plugin(key, 16000, vampyhost.ADAPT_NONE)
    (parameter,) = (each for each in plugin.parameters if each["identifier"] == "fast")
    plugin.unload()
    assert (parameter["isQuantized"], parameter["quantizeStep"], parameter["defaultValue"]) == (True, 1, 0)
    assert vamp.collect(samples, 16000, key)["list"] == []
    actual = convert_features(vamp.collect(samples, 16000, key, parameters={"fast": 1})["list"])
    assert_same_events(actual, fxplugins.detect(samples, rate=16000, pack="verified", fast=True).events)


def test_outdated_default_cost_ratio_does_not_override_the_current_one(court):
    descriptor = fxvamp.describe("court")
    registry = fxplugins.Registry()
    registry.set_cost_ratio("court/hit", 7)
    for value, expected in ((1.0, 7), (3.0, 3)):
        assert descriptor.create_detector(registry, {"hit-cost-ratio": value}).models[0].cost_ratio == expected


def test_failing_front_end_is_an_error_feature_beside_the_other_classes(install, home, wav):
    add_verified_pack(home)
    (home / "plugins/verified.py").write_text((home / "plugins/verified.py").read_text().replace("-1000.0", "1000.0"))
    (home / "plugins/with_failure.py").write_text(FAILING_FRONT_END)
    key = install(fxvamp.describe("verified"))
    process = run_simple_host(key, wav)
    error, *events = parse_host_events(process)
    assert error.label.startswith("ERROR: plugin ")
    assert "with_failure.py, line 8" in error.label
    assert "with_failure.py, line 8" in process.stderr
    assert_same_events(events, fxplugins.detect(wav, pack="verified", only=["applause"]).events)
    with pytest.warns(UserWarning, match="broken-1"):
        _, values = fxvamp.collect(wav, None, "verified", "confidence")["matrix"]
    assert np.isnan(values).all(axis=0).tolist() == [False, True]

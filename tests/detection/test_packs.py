"""Several packs in one run, and the options of `Detector`."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

import fxplugins
from fxplugins import Detector, Registry, UsageError
from helpers.plugins import RATE, copy_applause_class, install_class, install_tone_classifier


def install_pack(home, name, label):
    sound_class = copy_applause_class(label, pack=name)
    pack = fxplugins.Pack(name, method="highlights", front_end=sound_class.front_end)
    fxplugins.write_pack(pack, [sound_class], home / "plugins" / name)
    return sound_class


def test_packs_of_one_method_compute_their_front_end_once(home, samples):
    name = install_pack(home, "other", "clap").front_end
    registry = Registry()
    front_end = registry.front_ends[name]
    calls = []
    registry.front_ends[name] = replace(front_end, compute=lambda x: calls.append(len(x)) or front_end.compute(x))
    Detector(registry=registry).detect(samples, rate=RATE)
    single_pack_calls = calls.copy()
    calls.clear()
    result = Detector(["highlights", "other"], registry=registry).detect(samples, rate=RATE)
    assert calls == single_pack_calls != []
    assert {"applause", "clap"} <= {event.label for event in result.events}


def test_combined_run_equals_separate_runs_and_qualifies_shared_labels(home, wav):
    install_pack(home, "other", "applause")
    install_tone_classifier(home)
    packs = ["highlights", "classic", "other", "tones"]
    expected = [
        replace(event, label=event.label if pack == "tones" else f"{pack}/{event.label}")
        for pack in packs
        for event in fxplugins.detect(wav, pack=pack).events
    ]
    result = fxplugins.detect(wav, pack=",".join(packs))
    assert list(result.events) == sorted(expected)
    assert {"highlights/applause", "other/applause"} <= {event.label for event in expected}
    assert {curve.label for curve in result.curves} == {model.label for model in result.models}


def test_bare_label_selects_every_pack_and_a_full_name_selects_one():
    detector = Detector("highlights,classic", only=["cheer", "classic/applause"], cost_ratios={"classic/cheer": 7})
    ratios = {model.label: model.cost_ratio for model in detector.models}
    assert ratios.keys() == {"highlights/cheer", "classic/cheer", "classic/applause"}
    assert ratios["classic/cheer"] == 7 != ratios["highlights/cheer"]
    assert pickle.loads(pickle.dumps(detector)).models == detector.models


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pack": "highlights,nothing"}, "no pack named 'nothing'"),
        ({"only": ["ball_hit"]}, "add --pack tennis"),
        ({"only": ["laugh"]}, "no class named 'laugh' in the pack highlights; choose from .*laughter"),
        ({"only": []}, "at least one class"),
        ({"min_duration": np.nan}, "min_duration must be"),
    ],
)
def test_bad_option_names_its_cause(options, message):
    with pytest.raises(UsageError, match=message):
        Detector(**options)


def test_one_pack_that_is_not_live_prevents_a_live_run():
    with pytest.raises(UsageError, match="classic needs the whole recording"):
        Detector("highlights,classic").stream(RATE)


def test_fast_reaches_the_method_and_the_settings_only_with_a_verifier(home):
    plain = copy_applause_class("clap")
    verifier = fxplugins.Verifier(plain.front_end, plain.projection, lower=-2, upper=2, weight=0.5)
    install_class(home, verifier=verifier)
    registry = Registry()
    method = registry.methods["highlights"]
    setups = []
    registry.methods["highlights"] = replace(
        method, start=lambda setup: setups.append(setup) or method.start(setup), runs_verifiers=True
    )
    for fast in (False, True):
        result = Detector(fast=fast, registry=registry).stream(RATE).result
        assert setups.pop().fast == result.settings.get("fast", False) == fast
    assert Detector("classic", fast=True).settings == Detector("classic").settings


def test_audio_callback_receives_the_decoded_recording(wav):
    blocks = []
    Detector("classic").detect(wav, on_audio=lambda samples, rate: blocks.append((samples, rate)))
    assert {rate for _, rate in blocks} == {RATE}
    np.testing.assert_array_equal(np.concatenate([samples for samples, _ in blocks]), fxplugins.load_audio(wav, RATE))


@pytest.mark.parametrize("shape", [(0,), (2, 0), (0, 2)])
def test_empty_array_has_no_events(home, shape):
    install_tone_classifier(home)
    result = fxplugins.detect(np.empty(shape), rate=RATE, pack="tones")
    assert (result.duration, result.events) == (0, ())


def test_numpy_scalars_are_accepted_as_options(home):
    install_tone_classifier(home)
    registry = Registry()
    registry.set_cost_ratio("tones/low", np.float64(3))
    detector = Detector("tones", cost_ratios={"high": np.float32(2)}, min_duration=np.float32(0.5), registry=registry)
    document = json.loads(registry.writers["json"].render(detector.detect(np.zeros(RATE), rate=np.int64(RATE))))
    assert [model["cost_ratio"] for model in document["models"]] == [3, 2]
    assert (document["sample_rate"], document["settings"]["min_duration"]) == (RATE, 0.5)

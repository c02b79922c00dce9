"""`fxvamp.collect` and `describe`. native/test_hosts.py compares their shapes with the real host's."""

import re
import subprocess
import sys

import numpy as np
import pytest

import fxplugins
import fxvamp
from fxvamp.features import extract_features
from fxvamp.outputs import encode_identifier
from helpers.commands import ROOT, assert_same_events
from helpers.court_pack import ROAR
from helpers.vamp_hosts import HITS, convert_features, synthesise_match

pytestmark = pytest.mark.usefixtures("court")


def test_collect_reads_a_file_without_the_vamp_module(wav, events):
    assert_same_events(convert_features(fxvamp.collect(wav)["list"]), events)
    script = "import sys, fxvamp; fxvamp.collect([0.0], 8000); sys.exit('vampyhost' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_manual_example_runs(wav, tmp_path, monkeypatch, capsys):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/sonic-visualiser.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / "show.wav").symlink_to(wav)
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    assert " applause [" in capsys.readouterr().out


def test_hits_are_instants_and_rallies_have_values(match_wav):
    assert fxvamp.collect(match_wav, plugin_key="fxplugins:court:hits") == {
        "list": [{"timestamp": time, "label": "hit"} for time in HITS]
    }
    for output, value in [("rallies", 3), ("rallies-pace", 2)]:
        (rally,) = fxvamp.collect(match_wav, None, "court", output)["list"]
        assert (rally["timestamp"], rally["values"].tolist()) == (HITS[0], [value])


@pytest.mark.parametrize("parameters", [{"hit-cost-ratio": 20}, {"min-duration": np.float32(0.5)}])
def test_parameters_filter_events(parameters):
    actual = fxvamp.collect(synthesise_match(8000), 8000, "court", parameters=parameters)["list"]
    assert [feature["label"] for feature in actual] == [ROAR, ROAR]


def test_every_built_in_curve_keeps_its_own_step(wav):
    for pack in fxplugins.Registry().packs:
        result, descriptor = fxplugins.detect(wav, pack=pack), fxvamp.describe(pack)
        for curve in result.curves:
            output = descriptor.get_output(encode_identifier(curve.label, curve.kind))
            assert output.step == curve.step
            np.testing.assert_array_equal(extract_features(output, result).values[:, 0], curve.values)


def test_curve_is_resampled_to_the_descriptor_step():
    curve = fxplugins.Curve("hit", "confidence", 0.2, np.float32([0, 1, 0]))
    result = fxplugins.Result(source="", duration=0.4, sample_rate=8000, pack="court", events=(), curves=(curve,))
    actual = extract_features(fxvamp.describe("court").get_output("hit-confidence"), result)
    assert actual.values[:, 0] == pytest.approx([0, 0.5, 1, 0.5, 0])


def test_identifiers_are_valid_and_distinct():
    identifiers = [encode_identifier(label, "events") for label in ("a b", "a_b", "a/b", "笑", "哭", ROAR)]
    assert all(re.fullmatch(r"[A-Za-z0-9_-]+", name) for name in identifiers)
    assert len(set(identifiers)) == len(identifiers)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"plugin_key": "qm-vamp-plugins:qm-tempotracker"}, "not a key of this library"),
        ({"plugin_key": "fxplugins:golf"}, "no pack named 'golf'"),
        ({"output": "beats"}, "no output named 'beats'; choose from events"),
        ({"parameters": {"gain": 1}}, "no parameter named 'gain'"),
        ({"parameters": {"laughter-cost-ratio": 0}}, "above 0"),
    ],
)
def test_invalid_arguments_are_named(options, message):
    with pytest.raises(fxplugins.FxError, match=message):
        fxvamp.collect(np.zeros(100), 8000, **options)

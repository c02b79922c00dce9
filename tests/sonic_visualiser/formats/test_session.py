"""The `.sv` session writer."""

from dataclasses import replace

import numpy as np
import pytest

import fxplugins
from fxvamp.formats.session import MAX_CLASS_LAYERS, write_session
from helpers.vamp_hosts import add_classifier, read_session


@pytest.fixture
def render(wav, tmp_path):
    def render(result):
        write_session(path := tmp_path / "show.sv", result, wav)
        return read_session(path)

    return render


def test_each_class_has_its_colour_and_an_accurate_curve(render, wav):
    result = fxplugins.detect(wav)
    root = render(result)
    assert {"waveform", "spectrogram"} <= {layer.get("type") for layer in root.iter("layer")}
    colours = {layer.get("name"): layer.get("colour") for layer in root.iterfind(".//layer[@type='regions']")}
    assert colours == {model.label: model.colour for model in result.models}
    for label in colours:
        dataset = root.find(f"data/model[@name='{label}: attention']").get("dataset")
        points = [(point.get("frame"), point.get("value")) for point in root.find(f"data/dataset[@id='{dataset}']")]
        curve = result.curve(label, "attention")
        drawn = np.interp(np.arange(len(curve.values)) * curve.step * result.sample_rate, *np.array(points, float).T)
        assert drawn == pytest.approx(curve.values, abs=1e-3)


def test_hue_scale_is_the_same_in_sonic_visualiser_4_and_5(render, wav):
    root = render(fxplugins.detect(wav))
    layer = root.find(".//layer[@name='applause: hue']")
    model = root.find(f"data/model[@id='{layer.get('model')}']")
    minimum, maximum = float(model.get("minimum")), float(model.get("maximum"))
    # Version 5 extends the model's range by a tenth at each end. Version 4 reads the layer's scale.
    margin = (maximum - minimum) / 10
    layer_scale = float(layer.get("scaleMinimum")), float(layer.get("scaleMaximum"))
    assert (minimum - margin, maximum + margin) == pytest.approx(layer_scale)


def test_long_recording_gets_a_sample_rate_at_which_every_frame_fits(render):
    events = (fxplugins.Event(1, 2, "a"), fxplugins.Event(86_000, 86_002, "a"))
    result = fxplugins.Result(source="", duration=86_400, sample_rate=48000, pack="", events=events)
    root = render(result)
    assert {model.get("sampleRate") for model in root.iter("model")} == {"24000"}
    assert [int(point.get("frame")) for point in root.iter("point")] == [24000, 86_000 * 24000]
    with pytest.raises(fxplugins.UsageError, match=r"2\^31 samples, which is 74\.6 h"):
        render(replace(result, duration=75 * 3600))


def test_classifier_with_527_labels_has_few_layers_and_every_event(render, home):
    add_classifier(home, 527)
    samples = np.repeat(np.arange(1, 41, dtype=np.float32) / 1000, 8000)
    result = fxplugins.detect(samples, rate=8000, pack="levels")
    assert len(result.events) == 40
    root = render(result)
    assert len(root.findall(".//layer[@type='regions']")) == MAX_CLASS_LAYERS + 1
    assert len(root.findall(".//layer[@type='timevalues']")) <= 2 * MAX_CLASS_LAYERS
    labels = [point.get("label") for point in root.iter("point") if point.get("duration")]
    assert sorted(labels) == sorted(event.label for event in result.events)

from dataclasses import dataclass, replace

import demo
import pytest
import soundfile

from fxplugins import Registry
from fxplugins.methods.highlights.analyser import HIGHLIGHTS
from fxregistry.contract.training import TrainingResult, TrainingSet
from helpers.inputs import DURATION_SECONDS, INTERVALS, RATE, write_labels
from helpers.pack_training import PackTrainingInputs, stub_pack_training


@dataclass
class TrainingInputs(PackTrainingInputs):
    training_set: TrainingSet | None = None


@pytest.fixture(scope="session")
def show(samples):
    """The demo up to just after its first applause."""
    return samples[: DURATION_SECONDS * demo.RATE]


@pytest.fixture
def recording(show, tmp_path):
    """`show`, in its own directory with a label file."""
    path = tmp_path / "shows/show.wav"
    path.parent.mkdir()
    soundfile.write(path, show, RATE)
    write_labels(path, INTERVALS)
    return path


@pytest.fixture
def training_inputs(monkeypatch):
    """Records the input of `train` and of `train-pack`, and skips the model fitting, which takes seconds."""
    recorded = TrainingInputs()
    template = Registry().find("applause").sound

    def adapt_class(original, request):
        recorded.training_set = request.training_set
        return TrainingResult(replace(original, label=request.label), None)

    stub = replace(HIGHLIGHTS.trainer, train=lambda request: adapt_class(template, request), adapt=adapt_class)
    monkeypatch.setitem(vars(HIGHLIGHTS), "trainer", stub)
    return stub_pack_training(monkeypatch, recorded)

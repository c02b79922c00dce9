import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import demo
import pytest
import soundfile

import fxplugins
from helpers.commands import ROOT, skip_unavailable


@pytest.fixture(scope="session", autouse=True)
def _session_home(tmp_path_factory):
    """Isolates module and session fixtures from the real user's plugins and Vamp directory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FXPLUGINS_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A fresh FXPLUGINS_HOME, with an empty plugins directory."""
    directory = tmp_path_factory.mktemp("home")
    (directory / "plugins").mkdir()
    monkeypatch.setenv("FXPLUGINS_HOME", str(directory))
    return directory


@pytest.fixture(scope="session")
def data():
    """The directory of real recordings, which is not part of the project."""
    directory = ROOT.parent / "shared/data"
    return directory if directory.is_dir() else skip_unavailable(f"{directory} is missing")


@pytest.fixture(scope="session")
def samples():
    """Thirty seconds at 16 kHz, with applause at demo.APPLAUSE."""
    return demo.synthesise_programme()


@pytest.fixture(scope="session")
def wav(samples, tmp_path_factory):
    path = tmp_path_factory.mktemp("audio") / "demo.wav"
    soundfile.write(path, samples, demo.RATE)
    return path


@pytest.fixture(scope="session")
def events(wav):
    """The default pack's events in `wav`."""
    return fxplugins.detect(wav).events

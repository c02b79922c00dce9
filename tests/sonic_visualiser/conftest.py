import pytest
import soundfile

from helpers.commands import find_program, run_command
from helpers.vamp_hosts import add_court_pack, synthesise_match


@pytest.fixture(autouse=True)
def user_home(tmp_path_factory, monkeypatch):
    """A home directory in place of the real one, which holds the real ~/vamp."""
    directory = tmp_path_factory.mktemp("user_home")
    monkeypatch.setenv("HOME", str(directory))
    monkeypatch.delenv("VAMP_PATH", raising=False)
    return directory


@pytest.fixture(scope="session")
def vamp_directory(tmp_path_factory):
    find_program("cc")
    home, directory = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("vamp")
    add_court_pack(home)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FXPLUGINS_HOME", str(home))
        run_command("vamp", "install", "--dir", directory)
    return directory


@pytest.fixture
def installed(vamp_directory, user_home, monkeypatch):
    """A plugin with the built-in packs and the court pack, where hosts find it. Tests must not change it."""
    monkeypatch.setenv("VAMP_PATH", str(vamp_directory))
    return vamp_directory


@pytest.fixture
def court(home):
    add_court_pack(home)


@pytest.fixture(scope="session")
def match_wav(tmp_path_factory):
    path = tmp_path_factory.mktemp("audio") / "match.wav"
    soundfile.write(path, synthesise_match(22050), 22050, "FLOAT")
    return path

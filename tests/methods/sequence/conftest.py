import pytest

import fxplugins
from helpers.toy_sport import synthesise_game, write_recording


@pytest.fixture(scope="session")
def games_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("games")
    for seed in range(3):
        write_recording(directory, f"game {seed}", *synthesise_game(seed))
    return directory


@pytest.fixture(scope="session")
def trained(games_directory):
    return fxplugins.train_pack("toy", games_directory)


@pytest.fixture
def installed_pack(trained, home):
    fxplugins.write_pack(trained.pack, trained.classes, home / "plugins/toy")
    return home / "plugins/toy"


@pytest.fixture
def create_class():
    def create(limits=None, **settings):
        hmm = fxplugins.Hmm([1], [[1]], [[1]], [[[0]]], [[[1]]])
        return fxplugins.SoundClass("x", hmm, front_end="f", limits=limits or fxplugins.Limits(), settings=settings)

    return create

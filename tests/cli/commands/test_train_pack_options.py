"""The options of `train-pack` that the command resolves itself."""

import pytest

from fxplugins import Registry, UsageError
from fxplugins.cli.commands import train_pack
from helpers.commands import invoke_command


@pytest.mark.parametrize("name", ["classic", "classic-1"])
def test_front_end_is_named_directly_or_by_a_pack(tmp_path, monkeypatch, name):
    def report_front_end(*_, front_end, **__):
        raise UsageError(front_end)

    monkeypatch.setattr(train_pack, "train_pack", report_front_end)
    with pytest.raises(UsageError, match=f"^{Registry().pack('classic').front_end}$"):
        invoke_command("train-pack", "toy", tmp_path, "--front-end", name)

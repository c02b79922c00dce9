"""Broken plugins, an unwritable home and a failed write, through each command."""

import errno
import os
from pathlib import Path

import pytest

from fxplugins import FxError, PluginError, Registry, write_class
from fxregistry.storage.staging import STAGING_PREFIX
from helpers.commands import invoke_command
from helpers.inputs import create_commands, snapshot_files

OUTPUT_FILES = ("reel.wav", "page.html", "show.sv", "scores.json")
OUTPUT_NAMES = {*OUTPUT_FILES, "class", "pack", "package"}


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def commands(recording, training_inputs, output_directory, tmp_path):
    """Command lines by command name. Each writes in `output_directory`."""
    labels = recording.with_suffix(".txt")
    write_class(Registry().find("applause").sound, tmp_path / "plugin")
    return create_commands(recording, output_directory) | {
        "evaluate": ["evaluate", "-o", output_directory / "scores.json", labels, labels],
        "package": ["package", "--out", output_directory / "package", tmp_path / "plugin"],
    }


def test_broken_plugins_are_named_and_stop_no_command(commands, output_directory, home):
    (home / "plugins/raises.py").write_text("raise RuntimeError('no licence')")
    write_class(Registry().find("applause").sound, newer := home / "plugins/newer")
    (newer / "plugin.toml").write_text("format = 99")
    for command, arguments in commands.items():
        warnings = invoke_command(*arguments).stderr
        # `evaluate` uses no sound class.
        if command != "evaluate":
            assert warnings.count("raises.py: RuntimeError: no licence") == 1, command
            assert warnings.count("newer: it has format 99") == 1, command
    assert {path.name for path in output_directory.iterdir()} == OUTPUT_NAMES
    with pytest.raises(PluginError, match="upgrade fxplugins"):
        invoke_command("package", newer)


def test_unwritable_home_stops_only_installation(commands, output_directory, recording, monkeypatch):
    # Permissions do not apply to root, but nobody can create a directory below a file.
    monkeypatch.setenv("FXPLUGINS_HOME", str(recording / "home"))
    for arguments in commands.values():
        invoke_command(*arguments)
    assert {path.name for path in output_directory.iterdir()} == OUTPUT_NAMES
    with pytest.raises((OSError, FxError), match="home"):
        invoke_command("train", "clapping", recording)


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))])
def test_failed_write_leaves_the_previous_files(error, commands, output_directory, monkeypatch):
    for command in commands.keys() - {"package"}:
        invoke_command(*commands[command])
    for name in OUTPUT_FILES:
        (output_directory / name).write_text("previous")
    for path in output_directory.rglob("*.toml"):
        path.write_text(path.read_text() + "# previous\n")
    previous_files = snapshot_files(output_directory)
    original_replace = Path.replace
    failed_targets = []

    def fail_final_rename(source, target):
        if Path(target).is_relative_to(output_directory) and STAGING_PREFIX not in str(target):
            failed_targets.append(target)
            raise error
        return original_replace(source, target)

    monkeypatch.setattr(Path, "replace", fail_final_rename)
    for command, (_, *arguments) in commands.items():
        options = ["--replace"] if command.startswith("train") else []
        # After Ctrl-C, `invoke_command` fails its assertion on the exit status.
        with pytest.raises(OSError if isinstance(error, OSError) else AssertionError):
            invoke_command(command, *options, *arguments)
    assert len(failed_targets) == len(commands)
    assert snapshot_files(output_directory) == previous_files

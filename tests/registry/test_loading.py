"""Discovery, broken plugins, and front ends old and new."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import fxplugins
from fxplugins import Registry
from helpers.commands import assert_same_events, run_command
from helpers.plugins import RATE, copy_applause_class, install_class, install_keypad_plugin

HOOK = "import fxplugins\n@fxplugins.hookimpl\ndef {}:\n    {}\n"
BROKEN_PLUGINS = {
    "raises": ("raise RuntimeError('no licence')", "RuntimeError: no licence"),
    "exits": ("print('bye'); raise SystemExit(3)", "SystemExit"),
    "syntax": ("def", "SyntaxError"),
    "no_hook": ("x = 1", "implements no hook"),
    "misspelt": (HOOK.format("register_sounds(register)", "pass"), "unknown hook 'register_sounds'"),
    "signature": (HOOK.format("register_writers(add)", "pass"), "add"),
    "hook_raises": (HOOK.format("register_front_ends(register)", "1 / 0"), "ZeroDivisionError"),
    "wrong_type": (HOOK.format("register_sound_classes(register)", "register('a')"), "a str; expected a SoundClass"),
    "duplicate_name": (
        HOOK.format("register_writers(register)", "register(fxplugins.Writer('csv', 'csv', str))"),
        "already a Writer named 'csv'",
    ),
    "no_method": (
        HOOK.format("register_packs(register)", "register(fxplugins.Pack('p', method='m', front_end='f'))"),
        "no method named 'm'",
    ),
    "bad_command": (
        "def invalid(value: complex | dict): pass\n"
        + HOOK.format("register_commands(register)", "register(fxplugins.Command('invalid', invalid))"),
        "Error",
    ),
}


def get_unlabelled_events(events, label):
    return [replace(event, label="") for event in events if event.label == label]


def test_broken_plugins_are_named_and_the_rest_work(home, wav):
    plugins = home / "plugins"
    for name, (code, _) in BROKEN_PLUGINS.items():
        (plugins / f"{name}.py").write_text(code)
    (plugins / "empty").mkdir()
    (plugins / "plugin.toml").touch()
    (plugins / "shared.zip").touch()
    for skipped in ("_private.py", ".hidden.py", "notes.txt"):
        (plugins / skipped).write_text("raise RuntimeError")
    install_class(home)
    causes = {each["source"]: each["cause"] for each in json.loads(run_command("list", "--json").stdout)["failures"]}
    expected = {f"{name}.py": cause for name, (_, cause) in BROKEN_PLUGINS.items()}
    expected |= {"empty": "contains no plugin.toml", "plugin.toml": "directory of its own", "shared.zip": "unpack"}
    assert causes.keys() == {str(plugins / name) for name in expected}
    for name, cause in expected.items():
        assert cause in causes[str(plugins / name)]
    process = run_command("detect", wav, "--format", "json")
    assert {"applause", "clap"} <= {event["label"] for event in json.loads(process.stdout)["events"]}
    assert "raises.py: RuntimeError: no licence" in process.stderr


def write_entry_point(directory, target):
    (directory / "other-1.dist-info").mkdir()
    (directory / "other-1.dist-info/METADATA").write_text("Name: other\nVersion: 1\n")
    (directory / "other-1.dist-info/entry_points.txt").write_text(f"[fxplugins]\nother = {target}\n")


def test_broken_package_is_named(tmp_path, monkeypatch):
    write_entry_point(tmp_path, "no_such_module")
    monkeypatch.syspath_prepend(tmp_path)
    (failure,) = Registry().failures
    assert (failure.source, failure.cause) == ("package other", "ModuleNotFoundError: No module named 'no_such_module'")


def test_directory_file_and_package_give_the_same_events(home, tmp_path, monkeypatch, wav):
    install_class(home, "directory")
    for label in ("file", "package"):
        fxplugins.write_class(copy_applause_class(label), tmp_path / f"{label}_data")
    hook = "register_sound_classes(register)", f"register(fxplugins.read_class(Path({str(tmp_path / 'file_data')!r})))"
    (home / "plugins/file.py").write_text("from pathlib import Path\n" + HOOK.format(*hook))
    (tmp_path / "package_plugin.py").write_text(
        "import pathlib, fxplugins\nPLUGIN = fxplugins.DataFolder(pathlib.Path(__file__).with_name('package_data'))"
    )
    write_entry_point(tmp_path, "package_plugin:PLUGIN")
    monkeypatch.syspath_prepend(tmp_path)
    result = fxplugins.detect(wav)
    sources = {model.label: model.source for model in result.models}
    expected = {
        "directory": str(home / "plugins/mine"),
        "file": str(home / "plugins/file.py"),
        "package": "package other",
    }
    for label, source in expected.items():
        assert sources[label] == source
        assert_same_events(
            get_unlabelled_events(result.events, label), get_unlabelled_events(result.events, "applause")
        )


def test_nothing_is_loaded_from_the_working_directory(tmp_path):
    (tmp_path / "plugins").mkdir()
    for path in ("local_plugin.py", "plugins/local_plugin.py"):
        (tmp_path / path).write_text("open('ran', 'w')")
    write_entry_point(tmp_path, "local_plugin")
    subprocess.run([sys.executable, "-m", "fxplugins", "list"], cwd=tmp_path, check=True, capture_output=True)
    assert not (tmp_path / "ran").exists()


def test_each_class_keeps_the_front_end_that_it_was_trained_on(home, samples, events):
    """The second front end reverses the features and asks for more context, so using the wrong one would fail."""
    built_in = copy_applause_class("clap")
    (home / "plugins/other.py").write_text(f"""
from dataclasses import replace
import fxmodels, fxplugins

@fxplugins.hookimpl
def register_front_ends(register):
    bundled = []
    fxmodels.register_front_ends(bundled.append)
    first = next(each for each in bundled if each.name == {built_in.front_end!r})
    grid = replace(first.grid, before=first.grid.before + 700, after=first.grid.after + 300)
    register(fxplugins.FrontEnd("other", first.dimension, grid, lambda x: first.compute(x[700:-300])[:, ::-1]))
""")
    reversed_projection = fxplugins.Projection(built_in.projection.weight[::-1], built_in.projection.bias)
    install_class(home, front_end="other", projection=reversed_projection)
    install_keypad_plugin(home)
    result = fxplugins.detect(samples, rate=RATE)
    assert len({model.front_end for model in result.models}) == 3
    assert_same_events(
        get_unlabelled_events(result.events, "applause"), get_unlabelled_events(events, "applause"), within=0.1
    )
    assert_same_events(get_unlabelled_events(result.events, "clap"), get_unlabelled_events(result.events, "applause"))
    np.testing.assert_allclose(result.curve("clap").values, result.curve("applause").values, atol=1e-3)


def test_class_with_replaces_overrides_the_bundled_one(home):
    install_class(home, "applause", replaces=True, cost_ratio=7.0)
    entry = Registry().find("applause")
    assert (entry.sound.cost_ratio, entry.replaced.source.kind) == (7, "built-in")


@pytest.mark.parametrize("label", ["../../up", "a/b", "classic/cheer", "<b>&'\"", "=1+1", "a\tb", ".", "_x", "🎉" * 80])
def test_unusual_labels_stay_inside_their_directory(home, label):
    sound_class = copy_applause_class(label, pack="odd")
    pack = fxplugins.Pack("odd", method="highlights", front_end=sound_class.front_end)
    fxplugins.write_pack(pack, [sound_class], home / "plugins/odd")
    assert [path.parent.parent for path in home.rglob("plugin.toml")] == [home / "plugins/odd"]
    registry = Registry()
    assert registry.find(f"odd/{label}").sound.label == label
    assert registry.find("classic/cheer", "odd").sound.pack == "classic"


def test_detection_reads_only_the_arrays_of_its_packs(home, wav):
    directory = install_class(home, pack="classic", verifier=None)
    (directory / "arrays.npz").write_text("damaged")
    registry = Registry()
    fxplugins.Detector(registry=registry).detect(wav)
    assert registry.known_failures == []
    assert [failure.path for failure in registry.failures] == [directory]


def test_lazy_imports_of_a_plugin_stay_unresolved(home):
    code = "lazy import no_such_module\n" + HOOK.format(
        "register_writers(register)", "register(fxplugins.Writer('a', 'a', str))"
    )
    (home / "plugins/lazy_plugin.py").write_text(code)
    registry = Registry()
    assert registry.failures == []
    assert registry.get_source(registry.writers["a"]) == fxplugins.PluginSource(
        "file", path=home / "plugins/lazy_plugin.py"
    )


def test_unsaved_classes_exist_only_in_the_new_registry(home):
    registry = Registry()
    registry.set_enabled(["cheer"], False)
    changed = registry.with_classes([copy_applause_class("cheer", colour="#010203"), copy_applause_class("clap")])
    colours = {model.label: model.colour for model in fxplugins.Detector(registry=changed).models}
    assert (colours["cheer"], "clap" in colours) == ("#010203", True)
    assert "highlights/clap" not in registry.classes
    assert not list((home / "plugins").iterdir())

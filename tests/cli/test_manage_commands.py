"""list, show, enable, disable, configure and remove, and the settings behind them."""

import errno
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import fxplugins
from fxplugins import Registry, UsageError
from fxplugins.evaluation.score_plot import draw_scores, plot_scores
from fxplugins.methods.bayes import LikelihoodRatio
from fxregistry.storage.installation import remove_plugin
from helpers.commands import invoke_command, run_command
from helpers.plugins import copy_applause_class, install_class, install_keypad_plugin


def get_disabled_names():
    return {name for name, entry in Registry().classes.items() if not entry.enabled}


def test_list_shows_pack_state_cost_ratio_source_and_failures(home):
    directory = install_class(home, "a\t[b]", cost_ratio=2.5)
    (home / "plugins/bad.py").write_text("raise ValueError('two\\nlines')")
    run_command("disable", "a\t[b]")
    listing = run_command("list").stdout
    assert re.search(rf"highlights +a \[b\] +disabled +2\.5 +{re.escape(str(directory))}\n", listing)
    assert re.search(r"classic +cheer +enabled +\S+ +built-in\n", listing)
    assert re.search(r"Failed to load:\n.*bad\.py +ValueError: two lines \(line 1\)\n", listing)


def test_concurrent_changes_are_all_kept():
    names = set(Registry().classes)
    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(lambda name: Registry().set_enabled([name], False), names))
    assert get_disabled_names() == names


def test_disabling_persists_and_is_per_user(wav, tmp_path):
    run_command("disable", "applause", "classic")
    assert get_disabled_names() == {"highlights/applause", "classic/applause", "classic/cheer", "classic/laughter"}
    assert "applause" not in {event.label for event in fxplugins.detect(wav).events}
    assert Registry(tmp_path).find("applause").enabled
    run_command("enable", "highlights/applause", "classic/cheer")
    assert get_disabled_names() == {"classic/applause", "classic/laughter"}


def test_unknown_name_changes_nothing():
    assert "no class named 'laugh'; choose from" in run_command("disable", "cheer", "laugh", status=1).stderr
    assert get_disabled_names() == set()


def test_cost_ratio_is_saved_and_reset():
    default_ratio = Registry().find("cheer").sound.cost_ratio
    run_command("configure", "cheer", "--cost-ratio", "3.5")
    assert "above 0" in run_command("configure", "cheer", "--cost-ratio", "0", status=1).stderr
    assert re.search(r"cost ratio +3\.5\n", run_command("show", "cheer").stdout)
    run_command("configure", "cheer", "--reset")
    assert Registry().find("cheer").sound.cost_ratio == default_ratio


@pytest.mark.parametrize(
    ("text", "message"),
    [("{", "delete it"), ('{"cost_ratios": {"a": -1}}', "delete it"), ('{"format": 2}', "newer fxplugins")],
)
def test_bad_settings_are_named_and_kept(home, text, message):
    (home / "settings.json").write_text(text)
    with pytest.raises(UsageError, match=rf"settings\.json.*{message}"):
        Registry().set_enabled(["cheer"], False)
    assert (home / "settings.json").read_text() == text


def test_failing_plugins_changed_hook_does_not_undo_a_change(home):
    (home / "plugins/a.py").write_text("import fxplugins\n@fxplugins.hookimpl\ndef plugins_changed(): 1 / 0")
    assert "a.py: ZeroDivisionError" in run_command("disable", "cheer").stderr
    assert get_disabled_names() == {"highlights/cheer"}


def test_show_reports_the_cause_of_a_refused_plugin(home):
    install_class(home, front_end="future")
    assert "front end 'future'" in run_command("show", "clap", status=1).stderr


def test_show_describes_a_pack_and_plots_it(tmp_path):
    assert re.search(r"method +classic\n", run_command("show", "classic", "--plot", tmp_path / "a.SVG").stdout)
    assert "classic/cheer" in (tmp_path / "a.SVG").read_text()


def test_plot_marks_the_threshold_that_detection_uses(tmp_path):
    sound_class = copy_applause_class("$a^$ 笑", cost_ratio=3.0)
    outside, within, threshold = draw_scores([sound_class]).axes[0].lines
    assert LikelihoodRatio(sound_class)(threshold.get_xdata()[0]) == pytest.approx(sound_class.threshold)
    for line, scores in ((outside, sound_class.outside), (within, sound_class.within)):
        assert line.get_xdata() @ line.get_ydata() / line.get_ydata().sum() == pytest.approx(
            scores.mean, abs=scores.deviation / 5
        )
    plot_scores([sound_class], tmp_path / "a.png")
    with pytest.raises(UsageError, match=r"extension must be one of \.png, \.svg, \.pdf"):
        plot_scores([sound_class], tmp_path / "a.txt")
    with pytest.raises(UsageError, match="names a recording"):
        plot_scores([sound_class], tmp_path / "a.wav")
    with pytest.raises(UsageError, match="no score distributions"):
        plot_scores([copy_applause_class("a", within=None)], tmp_path / "b.png")
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]


def test_remove_keeps_every_copy_and_clears_the_settings(home):
    for _ in range(2):
        fxplugins.write_class(copy_applause_class("clap"), home / "plugins/group/mine")
        assert get_disabled_names() == set()
        Registry().set_enabled(["clap"], False)
        run_command("remove", "clap")
    assert not list((home / "plugins").iterdir())
    assert [fxplugins.read_class(directory).label for directory in (home / "removed").iterdir()] == ["clap", "clap"]


def test_removing_an_adapted_class_restores_the_built_in_one(home):
    install_class(home, "cheer", replaces=True)
    run_command("remove", "cheer")
    assert Registry().find("cheer").source.is_built_in
    assert "`fxplugins disable` turns it off" in run_command("remove", "cheer", status=1).stderr


def test_files_packs_and_refused_plugins_can_be_removed(home):
    install_keypad_plugin(home)
    install_class(home, front_end="future")
    sound_class = copy_applause_class("a", pack="own")
    fxplugins.write_pack(
        fxplugins.Pack("own", method="highlights", front_end=sound_class.front_end), [sound_class], home / "plugins/p"
    )
    for name in ("keypad", "mine", "own"):
        remove_plugin(Registry(), name)
    assert {path.name for path in (home / "removed").iterdir()} == {"tones.py", "mine", "p"}


def test_home_that_cannot_be_written_still_allows_detection(tmp_path, wav):
    # Permissions do not apply to root, but nobody can create a directory below a file.
    (tmp_path / "file").touch()
    options = {"env": os.environ | {"FXPLUGINS_HOME": str(tmp_path / "file/home")}}
    assert json.loads(run_command("list", "--json", **options).stdout)["failures"] == []
    assert "applause" in run_command("detect", wav, **options).stdout
    assert re.fullmatch(
        r"error: .*file/home: Not a directory\n", run_command("disable", "cheer", status=1, **options).stderr
    )


def test_reading_plugins_writes_nothing_in_the_home(home, wav):
    install_class(home)
    before = set(home.rglob("*"))
    fxplugins.detect(wav)
    assert set(home.rglob("*")) == before


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_interrupted_write_leaves_the_previous_settings_and_plugin(home, monkeypatch, error):
    directory = install_class(home)
    Registry().set_enabled(["cheer"], False)
    before = {path: path.is_file() and path.read_bytes() for path in home.rglob("*")}

    def write_partially(path, *_, **__):
        with path.open("w") as file:
            file.write("half")
        raise error

    monkeypatch.setattr(Path, "write_text", write_partially)
    monkeypatch.setattr(Path, "write_bytes", write_partially)
    with pytest.raises(type(error)):
        Registry().set_enabled(["laughter"], False)
    with pytest.raises(type(error)):
        fxplugins.write_class(copy_applause_class("other"), directory)
    assert {path: path.is_file() and path.read_bytes() for path in home.rglob("*")} == before


def test_plugin_with_only_a_front_end_is_listed_and_removed_by_its_file_name(home):
    (home / "plugins/encoder.py").write_text(
        "import fxplugins\n@fxplugins.hookimpl\ndef register_front_ends(register):\n"
        "    register(fxplugins.FrontEnd('encoder-1', 1, fxplugins.Grid(8000, 80), abs))"
    )
    assert re.search(r"encoder-1 +.*encoder\.py", invoke_command("list").stdout)
    invoke_command("remove", "encoder")
    assert "encoder-1" not in Registry().front_ends
    assert (home / "removed/encoder.py").exists()

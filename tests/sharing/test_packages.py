"""Installs the project and plugin packages in a clean environment, and follows the manual there."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
import tomllib
import venv
from pathlib import Path

import demo
import joblib
import numpy as np
import pytest
import soundfile
from packaging.requirements import Requirement
from sklearn.linear_model import LogisticRegression

import fxplugins
from helpers.commands import ROOT, find_program, invoke_command, run_command
from helpers.plugins import EXAMPLES, RATE, add_tones, copy_applause_class, install_class, run_page_examples
from helpers.toy_sport import synthesise_game, synthesise_tone, write_recording


def create_environment(directory):
    """Return a shell in a new virtual environment, which links to every installed library except the project."""
    venv.create(directory, symlinks=True)
    (shared_libraries := directory / "shared_libraries").mkdir()
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if "fxplugins" not in path.name and path.suffix != ".pth":
            (shared_libraries / path.name).symlink_to(path)
    (next(directory.glob("lib/*/site-packages")) / "shared_libraries.pth").write_text(str(shared_libraries))

    def shell(script, cwd):
        variables = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYTEST"))}
        # pip reads "0" here as "no isolation", so it builds with the linked hatchling and fetches nothing.
        variables |= {"PATH": f"{directory / 'bin'}:{os.defpath}", "PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_INDEX": "1"}
        shell_functions = 'pip() { python -m pip -q "$@"; }; pytest() { python -m pytest "$@"; }\n'
        process = subprocess.run(
            ["bash", "-ec", shell_functions + script],
            cwd=cwd,
            env=variables,
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        assert process.returncode == 0, process.stdout + process.stderr
        assert "warning: plugin" not in process.stderr
        return process.stdout

    return shell


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A shell where the project is installed from a wheel that was built from its source distribution."""
    directory = tmp_path_factory.mktemp("wheel")
    shell = create_environment(directory / "venv")
    shell(f"python -m hatchling build -t sdist -d '{directory}'", ROOT)
    shell("pip wheel --no-deps *.tar.gz; pip install --no-compile *.whl", directory)
    return shell


@pytest.fixture
def shell(installed, tmp_path, wav):
    shutil.copy(wav, tmp_path / "show.wav")
    return lambda script: installed(script, tmp_path)


def parse_events(text):
    return [(float(start), float(end), label) for start, end, label in (row.split("\t") for row in text.splitlines())]


def assert_applause(text, label):
    times = [time for *interval, name in parse_events(text) if name == label for time in interval]
    assert times == pytest.approx(np.ravel(demo.APPLAUSE), abs=1)


def get_class_sources(shell):
    listing = json.loads(shell("fxplugins list --json"))
    assert listing["failures"] == []
    return {entry["name"]: entry["source"] for entry in listing["classes"]}


def test_wheel_is_complete_and_detects_outside_the_checkout(shell):
    assert "/venv/" in shell("python -c 'import fxmodels; print(fxmodels.__file__)'")
    assert get_class_sources(shell).keys() == fxplugins.Registry().classes.keys()
    assert_applause(shell("fxplugins detect show.wav"), "applause")


def test_install_from_git_detects_outside_the_checkout(tmp_path, wav):
    shell, git = create_environment(tmp_path / "venv"), find_program("git")
    # A new repository of the files in the working tree, so that the test needs no history and sees uncommitted work.
    shell(
        f"""'{git}' init -q repository; cd repository
        '{git}' --work-tree '{ROOT}' add -A
        '{git}' -c user.name=test -c user.email=test@example.org -c commit.gpgsign=false commit -qm test
        pip install --no-compile git+file://$PWD; cd ..; rm -rf repository""",
        tmp_path,
    )
    assert_applause(shell(f"fxplugins detect '{wav}'", tmp_path), "applause")


def test_third_party_package_from_install_to_removal(shell, samples, tmp_path):
    soundfile.write(tmp_path / "call.wav", add_tones(samples, 2, 2.4, 770, 1336), RATE)
    shell(f"pip install '{EXAMPLES / 'fxplugins-keypad'}'")
    assert get_class_sources(shell)["highlights/keypad"] == "package fxplugins-keypad"
    lyrics = shell("fxplugins detect call.wav --format lrc")
    assert re.match(r"\[00:01\.9\d\]keypad\n\[00:02\.[34]\d\]\n", lyrics)
    assert "pip uninstall fxplugins-keypad" in shell("! fxplugins remove keypad 2>&1")
    labels = {label for *_, label in parse_events(shell("fxplugins disable keypad; fxplugins detect call.wav"))}
    assert labels & {"applause", "keypad"} == {"applause"}
    shell("pip uninstall --yes fxplugins-keypad")
    assert "highlights/keypad" not in get_class_sources(shell)


def test_pack_with_special_characters_in_a_label_installs_and_passes_its_tests(shell, tmp_path):
    label = '../"""$name\\ <ø>'
    sound_class = copy_applause_class(label, pack="mine")
    pack = fxplugins.Pack("mine", method="highlights", front_end=sound_class.front_end)
    fxplugins.write_pack(pack, [sound_class], tmp_path / "trained")
    (tmp_path / "trained/private.wav").touch()
    (tmp_path / ".gitignore").write_text("*.npz\n")
    shell("fxplugins package trained --name Json --version 2.0 --example show.wav --out source; pip install ./source")
    assert not list((tmp_path / "source").rglob("private.wav"))
    assert "3 passed" in shell("pytest source")
    assert_applause(shell("fxplugins detect show.wav --pack mine; pip uninstall --yes Json"), label)


def test_trained_pack_is_packaged_with_the_classes_added_to_it(shell, tmp_path):
    write_recording(tmp_path / "games", "one", *synthesise_game(0))
    (tmp_path / "beeps").mkdir()
    for index in range(5):
        beep = np.pad(synthesise_tone(0.6, 1500 + 10 * index), RATE // 4)
        beep += np.random.default_rng(index).normal(0, 0.002, len(beep))
        soundfile.write(tmp_path / f"beeps/{index}.wav", beep, RATE)
    soundfile.write(tmp_path / "match.wav", np.append(synthesise_game(9, point_count=2)[0], beep), RATE)
    shell("fxplugins train-pack toy games --grammar-factor 2; fxplugins train toy/beep beeps")
    before = shell("fxplugins detect match.wav --pack toy")
    assert {label for *_, label in parse_events(before)} == {"ball_hit", "beep", "crowd", "whistle"}
    assert "only where the pack toy is installed" in shell("fxplugins package toy/beep 2>&1")

    removal = shell("fxplugins package toy --example match.wav 2>&1").rpartition("your own copy: ")[2]
    assert "3 passed" in shell(f"{removal}pip install ./fxplugins-toy; pytest fxplugins-toy")
    assert shell("fxplugins detect match.wav --pack toy; pip uninstall --yes fxplugins-toy") == before


def test_plugin_tutorial_runs(shell, samples, tmp_path, home):
    rng = np.random.default_rng(0)

    def synthesise_whistle():
        time = np.arange(int(rng.uniform(0.8, 1.2) * RATE)) / RATE
        trill = 6 * np.sin(2 * np.pi * rng.uniform(25, 35) * time)
        return 0.3 * np.sin(2 * np.pi * rng.uniform(2800, 3200) * time + trill) * np.hanning(len(time)) ** 0.2

    (tmp_path / "whistles").mkdir()
    for index in range(10):
        clip = np.pad(synthesise_whistle(), RATE // 2)
        soundfile.write(tmp_path / f"whistles/{index}.wav", clip + rng.normal(0, 0.001, len(clip)), RATE)
    match, whistle_samples = add_tones(samples, 2, 3, 1000), synthesise_whistle()
    match[12 * RATE : 17 * RATE] = rng.normal(0, 0.001, 5 * RATE)
    match[14 * RATE :][: len(whistle_samples)] += whistle_samples
    soundfile.write(tmp_path / "match.wav", match, RATE)

    (tmp_path / "examples").symlink_to(EXAMPLES)
    stdout = run_page_examples("plugins.md", shell, home)
    assert parse_events((tmp_path / "match.txt").read_text()) == [
        (pytest.approx(14, abs=0.5), pytest.approx(15, abs=0.7), "whistle")
    ]
    assert (tmp_path / "whistle.png").read_bytes().startswith(b"\x89PNG")
    assert "3 passed" in stdout
    assert re.search(r"whistle +enabled +\S+ +package fxplugins-whistle", stdout)
    assert "highlights/whistle" not in get_class_sources(shell)
    assert parse_events((tmp_path / "bleeps.txt").read_text()) == [
        (pytest.approx(2, abs=0.1), pytest.approx(3, abs=0.1), "bleep")
    ]


def test_hook_reference_runs(shell, samples, tmp_path, home):
    soundfile.write(tmp_path / "show.wav", np.append(samples[6 * RATE : 8 * RATE], np.zeros(RATE)), RATE)
    run_page_examples("hooks.md", shell, home)
    levels = parse_events((tmp_path / "levels.txt").read_text())
    assert levels == [(0, pytest.approx(2, abs=0.11), "sound"), (pytest.approx(2, abs=0.11), 3, "dead_air")]
    assert json.loads((tmp_path / "scores.json").read_text())["mean"]["time"]["f1"] == 1
    assert (tmp_path / "count.txt").read_text() == "1\n"
    assert (home / "disabled.txt").read_text() == "levels/sound"


def test_default_name_follows_the_label_and_existing_directory_is_kept(home, tmp_path):
    install_class(home, "Café Clap")
    (tmp_path / "Café Clap").mkdir()
    run_command("package", "Café Clap", cwd=tmp_path)
    project = tomllib.loads((tmp_path / "fxplugins-cafe-clap/pyproject.toml").read_text())["project"]
    assert project["entry-points"] == {"fxplugins": {"fxplugins_cafe_clap": "fxplugins_cafe_clap:PLUGIN"}}
    assert "already exists" in run_command("package", "Café Clap", cwd=tmp_path, status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["laughter"], "laughter is not in"),
        (["笑"], "give one with --name"),
        (["笑", "--name", "../a"], "cannot name a package"),
        (["笑", "--name", "a", "--version", "one"], "not a version"),
        (["笑", "--name", "a", "--example", "missing.wav"], "missing.wav: No such file"),
    ],
)
def test_invalid_arguments_write_nothing(home, tmp_path, arguments, message):
    install_class(home, "笑")
    assert message in run_command("package", *arguments, cwd=tmp_path, status=1).stderr
    assert not list(tmp_path.iterdir())


DOORS_PLUGIN = """
from pathlib import Path
import joblib
import fxplugins

try:
    import an_optional_module
except ImportError:
    pass

SCALE = float((Path(__file__).parent / "_doors" / "scale.txt").read_text())

def predict(windows):
    model = joblib.load(Path(__file__).with_name("doors.joblib"))
    return model.predict_proba(SCALE * windows.std(axis=1, keepdims=True))[:, 1:]

@fxplugins.hookimpl
def register_classifiers(register):
    register(fxplugins.Classifier("doors", ["knock"], predict, sample_rate=16000, window_seconds=1, hop_seconds=0.5))
"""


def write_doors_plugin(directory):
    joblib.dump(LogisticRegression().fit([[0], [1], [20], [30]], [0, 0, 1, 1]), directory / "doors.joblib")
    (directory / "_doors").mkdir()
    (directory / "_doors/scale.txt").write_text("1000")
    (directory / "_doors/private.wav").touch()
    (directory / "doors.py").write_text(DOORS_PLUGIN)


def read_project(directory):
    return tomllib.loads((directory / "pyproject.toml").read_text())["project"]


def get_requirement_names(directory):
    return [Requirement(text).name for text in read_project(directory)["dependencies"]]


def test_python_plugin_is_packaged_with_its_data_and_dependencies(shell, tmp_path, home):
    write_doors_plugin(home / "plugins")
    (tmp_path / ".gitignore").write_text("*.joblib\n")
    expected = shell("fxplugins detect show.wav --pack doors")
    assert "knock" in expected
    remove_command = shell("fxplugins package doors --example show.wav 2>&1").rpartition("your own copy: ")[2]
    assert get_requirement_names(tmp_path / "fxplugins-doors") == ["fxplugins", "joblib", "numpy", "scikit-learn"]
    assert not list((tmp_path / "fxplugins-doors").rglob("private.wav"))
    assert "3 passed" in shell(f"{remove_command}pip install ./fxplugins-doors; pytest fxplugins-doors")
    assert shell("fxplugins detect show.wav --pack doors; pip uninstall --yes fxplugins-doors") == expected


def test_python_plugin_without_classes_has_a_passing_test(shell, tmp_path):
    shutil.copy(EXAMPLES / "fxplugins-keypad/fxplugins_keypad/lyrics.py", tmp_path / "my-lyrics.py")
    assert "1 passed" in shell("fxplugins package my-lyrics.py --out source; pip install ./source; pytest source")
    assert "applause" in shell("fxplugins detect show.wav --format lrc; pip uninstall --yes fxplugins-my-lyrics")


def test_package_that_supplies_a_front_end_or_a_verifier_is_a_requirement(shell, tmp_path):
    shell(f"pip install '{EXAMPLES / 'fxplugins-keypad'}'")
    script = """
import dataclasses, numpy as np, fxplugins
registry = fxplugins.Registry()
keypad = registry.find("keypad").sound
fxplugins.write_class(dataclasses.replace(keypad, label="dial"), "dial")
projection = fxplugins.Projection(np.zeros((registry.front_ends[keypad.front_end].dimension, 1)), [0.0])
verifier = fxplugins.Verifier(keypad.front_end, projection, -1, 1, 0.5)
fxplugins.write_class(dataclasses.replace(registry.find("applause").sound, label="clap", verifier=verifier), "clap")
"""
    (tmp_path / "write_classes.py").write_text(script)
    shell("python write_classes.py; fxplugins package dial; fxplugins package clap; pip uninstall -y fxplugins-keypad")
    for name in ("dial", "clap"):
        assert get_requirement_names(tmp_path / f"fxplugins-{name}") == ["fxplugins", "fxplugins-keypad"]


def test_missing_data_file_is_an_error_until_it_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_doors_plugin(tmp_path)
    code = DOORS_PLUGIN.replace('"doors.joblib"', '"doors" + ".joblib"') + "\ndef unused():\n    import not_installed\n"
    Path("doors.py").write_text(code)
    with pytest.raises(fxplugins.PluginError, match=r"doors\.joblib.*--data"):
        invoke_command("package", "doors.py")
    process = invoke_command("package", "doors.py", "--data", "doors.joblib", "--require", "Scikit_Learn<3")
    assert "it imports not_installed" in process.stderr
    assert read_project(tmp_path / "fxplugins-doors")["dependencies"][3:] == ["Scikit_Learn<3"]
    assert (tmp_path / "fxplugins-doors/fxplugins_doors/doors.joblib").exists()


@pytest.mark.parametrize("file_name", ["doors.py", "_doors/convert.py"])
def test_syntax_error_is_named_with_file_and_line(tmp_path, monkeypatch, file_name):
    monkeypatch.chdir(tmp_path)
    write_doors_plugin(tmp_path)
    Path(file_name).write_text("import sys\ndef\n")
    with pytest.raises(fxplugins.PluginError, match=re.escape(f"{file_name}, line 2: invalid syntax")):
        invoke_command("package", "doors.py", "--data", "_doors")


HUB_PLUGIN = """
from pathlib import Path
import fxplugins

@fxplugins.hookimpl
def register_classifiers(register):
    model = fxplugins.HubModel(source="a/b", revision={revision!r}, digest="0", directory=Path(__file__).parents[1])
    options = dict(highlights=None, activation="sigmoid", sample_rate=16000, window_seconds=1, hop_seconds=1)
    register(model.create_classifier("hub", labels=["a"], **options))
"""


def test_hub_plugin_requires_the_extra_and_a_local_model_is_refused(tmp_path, home, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (home / "plugins/hub.py").write_text(HUB_PLUGIN.format(revision=""))
    with pytest.raises(fxplugins.UsageError, match="local directory"):
        invoke_command("package", "hub")
    (home / "plugins/hub.py").write_text(HUB_PLUGIN.format(revision="0" * 40))
    invoke_command("package", "hub")
    assert read_project(tmp_path / "fxplugins-hub")["dependencies"] == [f"fxplugins[models]>={fxplugins.__version__}"]

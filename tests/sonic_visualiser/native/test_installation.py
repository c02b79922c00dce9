"""`fxplugins vamp install`, `status` and `uninstall`, and keeping the plugin current."""

import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import fxplugins
from fxvamp.native import build, installation
from fxvamp.native.directories import get_default_directory
from helpers.commands import FXPLUGINS, find_program, run_command
from helpers.vamp_hosts import add_court_pack, parse_host_events, run_simple_host, wait_until


def list_outputs(**environment):
    return run_simple_host("--list-outputs", **environment).stdout.split()


def test_installation_tracks_class_changes_until_uninstalled(user_home, home, match_wav):
    assert "not installed" in run_command("vamp", "status").stdout
    (user_home / "vamp").mkdir()
    (user_home / "vamp/another.cat").touch()
    assert "VAMP_PATH" not in run_command("vamp", "install").stderr
    assert {"vamp:fxplugins:highlights:events", "vamp:fxplugins:classic:events"} <= set(list_outputs())

    add_court_pack(home)
    assert "out of date" in run_command("vamp", "status", status=1).stdout
    run_command("disable", "court/hit", "classic")
    assert "vamp:fxplugins:court:events" in list_outputs()
    assert not [name for name in list_outputs() if ":court:hit" in name or ":classic:" in name]

    run_command("enable", "court/hit")
    assert "vamp:fxplugins:court:hits" in list_outputs()
    run_command("configure", "court/hit", "--cost-ratio", "500")
    assert "hit" not in {event.label for event in parse_host_events(run_simple_host("fxplugins:court", match_wav))}
    assert "fxplugins:court:rallies" in run_command("vamp", "status").stdout

    run_command("vamp", "uninstall")
    fxplugins.Registry().reload_plugins()
    assert [path.name for path in (user_home / "vamp").iterdir()] == ["another.cat"]


def test_trained_class_appears_in_the_host(tmp_path):
    run_command("vamp", "install")
    time = np.arange(16000) / 16000
    for frequency in range(2000, 2500, 100):
        soundfile.write(tmp_path / f"{frequency}.wav", 0.3 * np.sin(2 * np.pi * frequency * time), 16000)
    run_command("train", "whistle", tmp_path)
    assert "vamp:fxplugins:highlights:whistle-events" in list_outputs()


def test_custom_directory_and_each_problem_that_status_reports(tmp_path, home, user_home):
    directory = tmp_path / "my plugins ø.d"
    assert f"VAMP_PATH='{directory}'" in run_command("vamp", "install", "--dir", directory).stderr
    assert "vamp:fxplugins:highlights:events" in list_outputs(VAMP_PATH=str(directory))
    assert not (user_home / "vamp").exists()
    catalog = installation.Catalog(fxplugins.Registry())
    own_installation, manifest = installation.Installation(directory, home), directory / "fxplugins.manifest"
    assert own_installation.find_problem(catalog) is None
    assert str(home) in installation.Installation(directory, tmp_path).find_problem(catalog)

    # Another home directory has installed over it, so this one's changes must not modify it.
    original = manifest.read_bytes()
    manifest.write_bytes(other_manifest := original.replace(os.fsencode(home), b"/another/home"))
    fxplugins.Registry().reload_plugins()
    assert manifest.read_bytes() == other_manifest

    manifest.write_bytes(original.replace(os.fsencode(sys.executable), b"/no/such/python"))
    assert "/no/such/python, does not exist" in own_installation.find_problem(catalog)
    own_installation.library_path.unlink()
    assert "missing" in own_installation.find_problem(catalog)
    assert fxplugins.Registry().reload_plugins() == []
    assert own_installation.find_problem(catalog) is None
    shutil.rmtree(directory)
    fxplugins.Registry().reload_plugins()
    assert not directory.exists()


def test_broken_pack_is_named_and_the_others_are_installed(court, monkeypatch):
    monkeypatch.setenv("COURT_FAULT", "start:raise")
    catalog = installation.Catalog(fxplugins.Registry())
    assert "highlights" in {plugin.pack for plugin in catalog.descriptors}
    assert catalog.errors == ["the pack court is omitted from the Vamp plugin: ValueError: injected failure"]


def test_vamp_path_sets_the_default_directory(user_home, tmp_path, monkeypatch):
    monkeypatch.setenv("VAMP_PATH", str(tmp_path))
    assert get_default_directory() == tmp_path
    monkeypatch.setenv("VAMP_PATH", f"{tmp_path}:{user_home}/vamp")
    assert get_default_directory() == user_home / "vamp"


def test_failed_build_names_the_cause_and_keeps_the_previous_library(tmp_path, monkeypatch):
    (library := tmp_path / "fxplugins.so").write_text("previous")
    monkeypatch.setenv("CC", "cc -include no-such.h")
    with pytest.raises(fxplugins.UsageError, match=r"no-such\.h"):
        build.build_library(library)
    monkeypatch.setenv("CC", "sh -c 'echo ld: No space left on device >&2; exit 1'")
    with pytest.raises(OSError, match=r"No space left on device: .*fxplugins\.so"):
        build.build_library(library)
    monkeypatch.setenv("CC", "missing-compiler -O1")
    with pytest.raises(fxplugins.UsageError, match="CC is 'missing-compiler', which is not an executable"):
        build.build_library(library)
    monkeypatch.delenv("CC")
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(build, "find_spec", lambda _: None)
    with pytest.raises(fxplugins.UsageError, match=r"no C compiler.*fxplugins\[zig\]"):
        build.build_library(library)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["previous"]


def test_zig_builds_where_there_is_no_compiler(tmp_path, monkeypatch):
    # The real package takes 400 MB, so this one passes the arguments after `cc` to the system's compiler.
    mock_script = (
        f"import os, sys; os.environ['PATH'] = {os.environ['PATH']!r}; os.execv({find_program('cc')!r}, sys.argv[1:])"
    )
    (tmp_path / "ziglang.py").write_text(mock_script)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PATH", "")
    build.build_library(library := tmp_path / "fxplugins.so")
    assert b"vampGetPluginDescriptor" in library.read_bytes()


def test_install_on_windows_suggests_view(tmp_path, home, monkeypatch):
    target = installation.Installation(tmp_path, home)
    with monkeypatch.context() as patch, pytest.raises(fxplugins.UsageError, match="fxplugins view"):  # noqa: PT012
        patch.setattr(sys, "platform", "win32")
        target.install(None)


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_killed_install_leaves_nothing_loadable(tmp_path, signal_number):
    directory = tmp_path / "vamp"
    # This compiler writes its output and then blocks.
    script = f'while [ "$1" != -o ]; do shift; done; echo partial > "$2"; touch {tmp_path}/started; exec sleep 100'
    (tmp_path / "compiler.sh").write_text(script)
    environment = os.environ | {"CC": f"sh {tmp_path}/compiler.sh"}
    command = [FXPLUGINS, "vamp", "install", "--dir", directory]
    with subprocess.Popen(command, env=environment, start_new_session=True) as process:
        assert wait_until((tmp_path / "started").exists)
        os.killpg(process.pid, signal_number)
    assert list(directory.rglob("*.so")) == []
    assert signal_number == signal.SIGKILL or list(directory.iterdir()) == []
    # Release 0.1.0 left its temporary library under such a name.
    (directory / ".0123456789ab.so").touch()
    run_command("vamp", "install", "--dir", directory)
    assert {path.name for path in directory.iterdir()} == {
        f"fxplugins.{suffix}" for suffix in ("so", "manifest", "cat", "n3")
    }

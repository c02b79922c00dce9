"""The process runner."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fxplugins import Registry, UsageError
from fxplugins.batch.jobs import JobFailure
from fxplugins.batch.processes import count_processes
from fxplugins.batch.runners import create_runner
from fxplugins.batch.start_method import is_local_batch
from helpers.batch import FileSizeJob
from helpers.commands import FXPLUGINS

UNGUARDED_SCRIPT = """
import fxplugins
print(*(outcome.state for outcome in fxplugins.Archive(["in"], "out", fxplugins.Detector(), force=True).update(jobs=2)))
"""


@pytest.fixture
def sources(wav, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    return [shutil.copyfile(wav, f"in/{name}.wav") for name in "ab"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_any_job_runs_with_the_user_registry(sources, wav, home, jobs):
    outputs = dict(create_runner(Registry(), jobs).run(FileSizeJob(), [*sources, "missing"]))
    expected = (wav.stat().st_size, home, jobs == 1)
    assert [(size, job_home, pid == os.getpid()) for size, job_home, pid in (outputs[0], outputs[1])] == [expected] * 2
    assert outputs[2] == JobFailure("missing: missing: No such file or directory")


def test_error_in_creating_the_task_stops_the_run(sources):
    with pytest.raises(UsageError, match="no pack named 'golf'"):
        list(create_runner(Registry(), 2).run(FileSizeJob("golf"), sources))


def test_script_needs_no_main_guard(sources):
    Path("script.py").write_text(UNGUARDED_SCRIPT)
    for argument in ("script.py", "-"):
        stdout = subprocess.check_output([sys.executable, argument], input=UNGUARDED_SCRIPT, text=True, timeout=120)
        assert stdout == "written written\n"


def test_workers_do_not_import_from_the_working_directory(sources):
    for name in ("signal", "socket", "multiprocessing", "numpy"):
        Path(f"{name}.py").write_text("open('imported', 'w')")
    subprocess.run([FXPLUGINS, "detect", "in", "--out-dir", "out", "--jobs", "2"], check=True, timeout=120)
    assert not Path("imported").exists()


def test_windows_has_at_most_61_processes(monkeypatch):
    sources = [f"{index}.wav" for index in range(200)]
    assert count_processes(128, sources) == 128
    monkeypatch.setattr(sys, "platform", "win32")
    assert count_processes(128, sources) == 61


def test_archive_does_not_need_getuid(sources):
    script = f"import os; del os.getuid, os.geteuid\n{UNGUARDED_SCRIPT.replace('jobs=2', 'jobs=1')}"
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120) == "written written\n"


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("detect in", True),
        ("detect --fast in/a.wav in/b.wav --jobs 2", True),
        ("detect in/a.wav --out-dir in", False),
        ("detect in/a.wav --out-dir=in", False),
        ("detect in --jobs=1", False),
        ("detect in --scheduler tcp://127.0.0.1:1", False),
        ("train in", False),
        ("", False),
    ],
)
def test_fork_server_is_prestarted_only_for_a_local_batch(sources, command_line, expected):
    assert is_local_batch(command_line.split()) == expected


def test_preloaded_modules_exist_and_start_no_thread():
    script = "import psutil, fxplugins.batch.preload; print(psutil.Process().num_threads())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n"

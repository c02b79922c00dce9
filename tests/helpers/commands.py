"""Helpers that tests import. Fixtures are in conftest.py."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from fxplugins import Registry
from fxplugins.cli.app import build_app

ROOT = Path(__file__).parents[2]
FXPLUGINS = str(Path(sys.executable).with_name("fxplugins"))


def skip_unavailable(reason):
    """Skip when data or a program is missing, except in CI, where everything must run."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def find_program(name):
    return shutil.which(name) or skip_unavailable(f"{name} is not installed")


def run_command(*arguments, status=0, **options):
    """Run the installed command, and check its exit status."""
    options = {"capture_output": True, "text": True, "timeout": 300} | options
    process = subprocess.run([FXPLUGINS, *map(str, arguments)], check=False, **options)
    assert process.returncode == status, process.stderr
    assert "Traceback" not in str(process.stderr)
    return process


def run_ffmpeg(*arguments):
    """Run ffmpeg, and return its last argument, the output."""
    subprocess.run([find_program("ffmpeg"), "-nostdin", "-v", "error", "-y", *map(str, arguments)], check=True)
    return arguments[-1]


def assert_same_events(actual, expected, within=0.0, shift=0.0):
    assert expected, "there must be events to compare"
    assert [event.label for event in actual] == [event.label for event in expected]
    times = [time + shift for event in expected for time in (event.start, event.end)]
    assert [time for event in actual for time in (event.start, event.end)] == pytest.approx(times, abs=within + 1e-6)


def invoke_command(*arguments, **options):
    """Run a command in this process, which is faster. What `main` would print as an error is raised."""
    process = CliRunner().invoke(build_app(Registry()), list(map(str, arguments)), catch_exceptions=False, **options)
    assert process.exit_code == 0, process.output
    return process


def restore_default_signals():
    """Pass as `preexec_fn`: a test run in the background ignores SIGINT, and its children would inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)

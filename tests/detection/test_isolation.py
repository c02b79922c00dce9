"""A plugin that fails during analysis does not stop the other classes."""

import json
import re

import numpy as np
import pytest

import fxplugins
from fxplugins import Detector, PluginError, Projection
from helpers.commands import run_command
from helpers.plugins import RATE, install_class

FRONT_END = """import numpy as np, fxplugins
def compute(samples):
    {}
@fxplugins.hookimpl
def register_front_ends(register):
    register(fxplugins.FrontEnd("broken", 1, fxplugins.Grid(16000, 1280), compute))
"""
METHOD = """import fxplugins
class Analyser:
    grid = fxplugins.Grid(8000, 800)
    def __init__(self, setup): {start}
    def measure(self, samples): {measure}
    def push(self, rows): {push}
    def finish(self, duration): {finish}
@fxplugins.hookimpl
def register_methods(register):
    register(fxplugins.Method("broken", start=Analyser, check=lambda *_: None, runs_verifiers=True))
@fxplugins.hookimpl
def register_packs(register):
    register(fxplugins.Pack("broken", method="broken", front_end="classic-1"))
"""


def install_broken_front_end(home, statement):
    (home / "plugins/broken.py").write_text(FRONT_END.format(statement))
    # With this bias, features of zero would give an event.
    install_class(home, front_end="broken", projection=Projection(np.ones((1, 1)), np.full(1, 9)), verifier=None)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("return samples[::1280]", r"line 2\) returned shape \((\d+),\); expected \(frames, dimension\) = \(\1, 1\)"),
        ("return samples[::1280, None] * np.nan", r"line 2\) returned NaN"),
        ("samples[:] = 0; np.linalg.inv([[0]])", "line 3: LinAlgError"),
        ("raise SystemExit(3)", "line 3: SystemExit"),
    ],
)
def test_failed_front_end_drops_only_its_classes(home, wav, events, statement, message):
    install_broken_front_end(home, statement)
    result = fxplugins.detect(wav)
    assert result.events == events
    (failure,) = result.failures
    assert re.search(rf"broken\.py, {message}", failure)
    assert "clap" not in {curve.label for curve in result.curves}


def test_command_writes_the_other_events_and_exits_with_status_1(home, wav):
    install_broken_front_end(home, "print('debugging'); 1 / 0")
    process = run_command("detect", wav, "--format", "json", status=1)
    assert "applause" in {event["label"] for event in json.loads(process.stdout)["events"]}
    assert re.fullmatch(r"debugging\nerror: .*broken\.py, line 3: ZeroDivisionError: .*\n", process.stderr)


def test_live_stream_reports_no_change_of_a_failed_class(home, samples):
    install_broken_front_end(home, "1 / 0")
    with Detector(only=["applause", "clap"]).stream(RATE) as stream:
        changes = [change for block in samples.reshape(10, -1) for change in stream.push(block)]
    assert {change.event.label for change in changes} == {"applause"}


def test_error_is_raised_when_no_class_is_left(home, wav):
    install_broken_front_end(home, "1 / 0")
    with pytest.raises(PluginError, match=r"broken\.py, line 3"):
        fxplugins.detect(wav, only=["clap"])


@pytest.mark.parametrize(("stage", "line"), [("start", 4), ("measure", 5), ("push", 6), ("finish", 7)])
def test_failed_method_drops_only_its_pack(home, wav, events, stage, line):
    bodies = {"start": "pass", "measure": "return samples", "push": "return []", "finish": "pass", stage: "1 / 0"}
    (home / "plugins/broken.py").write_text(METHOD.format(**bodies))
    install_class(home, pack="broken")
    result = fxplugins.detect(wav, pack="broken,highlights")
    assert result.events == events
    assert [f"broken.py, line {line}: ZeroDivisionError" in failure for failure in result.failures] == [True]

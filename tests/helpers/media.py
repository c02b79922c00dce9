"""Analysing one file through every interface."""

import json
import os
import threading
from contextlib import contextmanager, suppress

import demo
import pytest
from typer.testing import CliRunner

from fxplugins import Detector, Event, Registry
from fxplugins.cli.app import build_app
from helpers.commands import assert_same_events

DURATION_SECONDS = 14
START, END = demo.APPLAUSE[0]
VIDEO_INPUT = ("-f", "lavfi", "-i", f"color=size=32x32:rate=25:duration={DURATION_SECONDS}")


@contextmanager
def open_named_pipe(path):
    """Yield a named pipe that delivers the file in blocks of an odd size."""
    pipe = path.with_name("pipe")
    os.mkfifo(pipe)

    def write_blocks():
        data = path.read_bytes()
        with suppress(BrokenPipeError), pipe.open("wb", buffering=0) as file:
            for start in range(0, len(data), 3001):
                file.write(data[start : start + 3001])

    writer = threading.Thread(target=write_blocks, daemon=True)
    writer.start()
    yield pipe
    writer.join()
    pipe.unlink()


def detect_through_all_interfaces(path, *, pipe=True, track=None, channel=None):
    """Return the API's result, having checked that the command line and a live pipe agree with it."""
    registry = Registry()
    detector = Detector(only="applause", curves=False, registry=registry)
    result = detector.detect(path, track=track, channel=channel)
    options = ["--only", "applause", "--format", "json"]
    options += [f"--{name}={value}" for name, value in (("track", track), ("channel", channel)) if value]
    process = CliRunner().invoke(build_app(registry), ["detect", *options, "--", str(path)], catch_exceptions=False)
    assert [Event(**fields) for fields in json.loads(process.stdout)["events"]] == list(result.events)
    assert [line.split(": ", 2)[2] for line in process.stderr.splitlines()] == list(result.notes)
    if pipe:
        changes = []
        with open_named_pipe(path) as source:
            live = detector.detect(source, track=track, channel=channel, on_change=changes.append)
        assert [(e.start, e.end) for e in live.events] == [(e.start, e.end) for e in result.events]
        assert [change.event for change in changes if change.kind == "end"] == list(live.events)
        assert (live.duration, live.notes) == (pytest.approx(result.duration, abs=0.05), result.notes)
    return result


def assert_applause(result, shift=0.0):
    assert_same_events(result.events, [Event(START, END, "applause")], within=0.35, shift=shift)

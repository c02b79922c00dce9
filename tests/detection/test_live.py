"""Live detection: latency, the end of the stream and interruption."""

import json
import select
import signal
import subprocess
from contextlib import suppress

import numpy as np
import pytest

from fxplugins import Detector, UsageError
from helpers.commands import FXPLUGINS, restore_default_signals, run_command, run_ffmpeg

LIVE_COMMAND = [FXPLUGINS, "detect", "-", "--format", "jsonl", "--only", "applause"]
MAX_LATENCY_SECONDS = 2.5


def get_evidence_times(wav):
    """Return (kind, start of the event, time of its last evidence) for each change."""
    result = Detector(only="applause").detect(wav)
    curve = result.curve("applause")
    confident_times = np.flatnonzero(curve.values >= 0.5) * curve.step
    return [
        (kind, event.start, time)
        for event in result.events
        for kind, time in (("start", confident_times[confident_times >= event.start][0]), ("end", event.end))
    ]


def read_json_line(process):
    assert select.select([process.stdout], [], [], 120)[0], "timed out waiting for a line"
    return json.loads(process.stdout.readline())


def start_live_process():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(LIVE_COMMAND, bufsize=0, preexec_fn=restore_default_signals, **pipes)


@pytest.mark.parametrize("encoding", ["wav", "wav -ar 48000 -ac 2", "mp3 -b:a 64k"])
def test_each_line_comes_before_more_audio_is_sent(wav, tmp_path, encoding):
    suffix, *options = encoding.split()
    path = run_ffmpeg("-i", wav, *options, tmp_path / f"x.{suffix}")
    data = path.read_bytes()
    changes = get_evidence_times(path)
    sent_bytes = 0
    assert len(changes) == 4
    with start_live_process() as process:
        for kind, start, time in changes:
            allowed_bytes = int(len(data) * (time + MAX_LATENCY_SECONDS) / 30)
            process.stdin.write(data[sent_bytes:allowed_bytes])
            sent_bytes = allowed_bytes
            line = read_json_line(process)
            assert (line["type"], line["start"]) == (kind, start)
        assert process.communicate(data[sent_bytes:]) == (b"", b"")


def test_pushed_blocks_are_reported_in_time(wav, samples):
    with Detector(only="applause").stream(16000) as stream:
        reports = [(change, stream.seconds) for block in samples.reshape(-1, 3200) for change in stream.push(block)]
    for (change, seconds), (kind, start, time) in zip(reports, get_evidence_times(wav), strict=True):
        assert (change.kind, change.event.start) == (kind, start)
        assert seconds <= time + MAX_LATENCY_SECONDS
    with pytest.raises(UsageError, match="finished"):
        stream.finish() or stream.push(samples)


def test_open_event_ends_with_the_stream(wav):
    lines = run_command(*LIVE_COMMAND[1:], input=wav.read_bytes()[: 44 + 10 * 32000], text=False).stdout.splitlines()
    start, end = map(json.loads, lines)
    assert (start["type"], end["type"]) == ("start", "end")
    assert 9.7 < end["end"] <= 10


@pytest.mark.parametrize("cause", ["interrupt", "closed output"])
def test_stops_without_a_traceback(wav, cause):
    # A header with no length, as a live source writes it.
    data = subprocess.check_output(["ffmpeg", "-v", "error", "-i", wav, "-f", "wav", "-"])
    with start_live_process() as process:
        process.stdin.write(data[: 10 * 32000])
        read_json_line(process)
        if cause == "interrupt":
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
            with suppress(BrokenPipeError):
                process.stdin.write(data[10 * 32000 :])
        assert process.wait(120) != 0
        assert process.stderr.read() == b""


def test_pack_that_needs_the_whole_recording_is_refused(wav):
    process = run_command("detect", "-", "--format", "jsonl", "--pack", "classic", input=b"", text=False, status=1)
    assert b"classic needs the whole recording" in process.stderr
    with pytest.raises(UsageError, match="needs the whole recording"):
        Detector("classic").stream(16000)

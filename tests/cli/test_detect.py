"""The options and output paths of `detect`."""

import json
import os
import signal
import subprocess

import numpy as np
import pytest
import soundfile

import fxplugins
from fxplugins import UsageError
from fxplugins.cli.options import split_names
from helpers.commands import FXPLUGINS, invoke_command, restore_default_signals, run_command
from helpers.plugins import RATE, create_tone, install_tone_classifier


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "keep.m4a"], "--reel"),
        (["-o", "keep.m4a", "--format", "csv"], "--reel"),
        (["-o", "out.parquet"], r"no format has the extension \.parquet.* csv \(\.csv\)"),
        (["--track", "first"], "track must be"),
    ],
)
def test_bad_option_is_refused_before_the_input_is_opened(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=message):
        invoke_command("detect", "missing.wav", *arguments)
    assert not list(tmp_path.iterdir())


def test_format_overrides_an_unknown_extension(wav, tmp_path):
    invoke_command("detect", wav, "--format", "json", "-o", tmp_path / "out.data")
    assert json.loads((tmp_path / "out.data").read_text())["events"]


def test_dialogue_subtitles_survive_and_a_rerun_is_silent(wav, tmp_path):
    dialogue = "1\n00:00:01,000 --> 00:00:02,000\nGood evening\n"
    (tmp_path / "show.srt").write_text(dialogue)
    assert "show.srt.bak" in invoke_command("detect", wav, "-o", tmp_path / "show.srt").stderr
    assert invoke_command("detect", wav, "--min-duration", "5.5", "-o", tmp_path / "show.srt").stderr == ""
    assert (tmp_path / "show.srt.bak").read_text() == dialogue
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("signal_number", "is_fifo"), [(signal.SIGINT, False), (signal.SIGTERM, False), (signal.SIGTERM, True)]
)
def test_signal_on_a_pipe_writes_the_events_so_far(wav, tmp_path, signal_number, is_fifo):
    os.mkfifo(fifo := tmp_path / "fifo")
    command = [FXPLUGINS, "detect", fifo if is_fifo else "-", "--only", "applause", "-o", tmp_path / "live.csv"]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, preexec_fn=restore_default_signals) as process,
        fifo.open("wb") if is_fifo else process.stdin as pipe,
    ):
        # The write returns once all but a pipe buffer, about 2 s, has been read.
        pipe.write(wav.read_bytes()[: 17 * 2 * RATE])
        pipe.flush()
        process.send_signal(signal_number)
        assert process.wait(120) == 128 + signal_number
    (event,) = fxplugins.read_labels(tmp_path / "live.csv")
    assert event.start == pytest.approx(fxplugins.detect(wav, only=["applause"]).events[0].start)


def test_sigterm_removes_the_temporary_file(home, tmp_path):
    (home / "plugins/stall.py").write_text("""
import os, signal, time, fxplugins

def stall(path: str):
    with fxplugins.replace_output(path) as temporary_path:
        temporary_path.write_text("partial")
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(60)

@fxplugins.hookimpl
def register_commands(register):
    register(fxplugins.Command("stall", stall))
""")
    run_command("stall", tmp_path / "out.txt", status=128 + signal.SIGTERM)
    assert not list(tmp_path.iterdir())


def test_channel_option_selects_the_audio_of_one_file_and_of_a_batch(home, tmp_path):
    install_tone_classifier(home)
    stereo = np.column_stack([create_tone(4, 1, 2, 500), create_tone(4, 2, 3, 2000)])
    soundfile.write(path := tmp_path / "stereo.wav", stereo, RATE)
    command = ["detect", path, "--pack", "tones", "--channel", "2", "--format", "audacity"]
    assert invoke_command(*command).stdout == "2.000000\t3.000000\thigh\n"
    invoke_command(*command, "--out-dir", tmp_path / "out")
    assert (tmp_path / "out/stereo.txt").read_text() == "2.000000\t3.000000\thigh\n"
    assert [event.label for event in fxplugins.detect(stereo, rate=RATE, pack="tones", channel=1).events] == ["low"]
    with pytest.raises(UsageError, match="channel must be from 1 to 2"):
        fxplugins.detect(stereo, rate=RATE, channel=3)


@pytest.mark.parametrize("packs", [["--pack", "highlights,tones"], ["--pack", "highlights", "--pack", "tones"]])
def test_pack_option_takes_a_list_or_is_repeated(home, wav, packs):
    install_tone_classifier(home)
    document = json.loads(invoke_command("detect", wav, *packs, "--only", "applause,low", "--format", "json").stdout)
    assert (document["pack"], [model["label"] for model in document["models"]]) == (
        "highlights,tones",
        ["applause", "low"],
    )


def test_comma_within_a_known_name_does_not_split():
    names = split_names("Speech, Baby cry, infant cry,Dog,", "Cat", known_names={"Baby cry, infant cry"})
    assert names == ["Speech", "Baby cry, infant cry", "Dog", "Cat"]

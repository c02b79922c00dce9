"""Unusual media through `highlights`, `view`, `train` and `train-pack`. tests/media covers `detect`."""

import base64
import os
import random
import re
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
import soundfile
import soxr

from fxplugins import FxError, MediaError, UsageError, load_audio, read_labels
from helpers.commands import invoke_command, run_ffmpeg
from helpers.inputs import (
    DURATION_SECONDS,
    END,
    INTERVALS,
    RATE,
    START,
    assert_holds_applause,
    create_commands,
    read_page_data,
    read_session_audio_path,
    write_labels,
)

VIDEO_INPUT = f"-f lavfi -i color=size=16x16:rate=5:duration={DURATION_SECONDS}"


@dataclass
class Case:
    """`create_file` maps (samples, a WAV file of them, a directory) to a file that delays them by `shift` seconds."""

    create_file: object
    shift: float = 0
    note: str = ""
    options: tuple = ()


def write_with_soundfile(change=lambda samples: samples, rate=RATE, subtype="PCM_16", name="in.wav"):
    def create_file(samples, source, directory):
        soundfile.write(directory / name, change(samples), rate, subtype)
        return directory / name

    return create_file


def encode_with_ffmpeg(recipe, suffix):
    def create_file(samples, source, directory):
        return run_ffmpeg(*(source if word == "IN" else word for word in recipe.split()), directory / f"in.{suffix}")

    return create_file


def edit_bytes(create_file, edit):
    def create_edited_file(*arguments):
        path = create_file(*arguments)
        path.write_bytes(edit(path.read_bytes()))
        return path

    return create_edited_file


def move_applause_to_surrounds(samples):
    is_audience = np.abs(np.arange(len(samples)) / RATE - (START + END) / 2) < (END - START) / 2
    return samples[:, None] * np.where(is_audience[:, None], [0, 0, 0, 0, 1, 1], [0, 0, 1, 0, 0, 0])


def insert_nan(samples):
    return np.concatenate([samples[:RATE], [np.nan, np.inf], samples[RATE + 2 :]])


def create_chained_ogg(samples, source, directory):
    first = run_ffmpeg("-i", source, "-t", 3, "-ar", 48000, "-ac", 2, "-c:a", "flac", source.with_name("1.ogg"))
    second = run_ffmpeg("-i", source, "-ss", 3, "-c:a", "flac", source.with_name("2.ogg"))
    (directory / "in.ogg").write_bytes(first.read_bytes() + second.read_bytes())
    return directory / "in.ogg"


def insert_junk(data):
    offset = len(data) // 7
    return data[:offset] + random.Random(1).randbytes(600) + data[offset + 600 :]


SILENT_TRACK = f"-f lavfi -i anullsrc=r=8000:d={DURATION_SECONDS} -i IN -map 0 -map 1 -c:a flac"
CASES = {
    "30 dB quieter": Case(write_with_soundfile(lambda samples: samples * 10**-1.5)),
    **{
        f"{r} Hz": Case(write_with_soundfile(lambda x, r=r: soxr.resample(x, RATE, r), r)) for r in (8000, 22050, 96000)
    },
    "inverted channel": Case(write_with_soundfile(lambda samples: np.outer(samples, [1, -1]))),
    "silent channel": Case(write_with_soundfile(lambda samples: np.outer(samples, [0, 1]))),
    "surrounds": Case(write_with_soundfile(move_applause_to_surrounds)),
    **{variant: Case(write_with_soundfile(subtype=variant)) for variant in ("PCM_U8", "PCM_24", "PCM_32")},
    "planar": Case(encode_with_ffmpeg("-i IN -ac 2 -c:a pcm_s16le_planar", "nut")),
    "NaN": Case(write_with_soundfile(insert_nan, subtype="FLOAT"), note="NaN or infinite samples, first at 0:01.0"),
    "late audio": Case(encode_with_ffmpeg(f"{VIDEO_INPUT} -itsoffset 2.5 -i IN -c:a flac", "mkv"), shift=2.5),
    "early audio, variable frame rate": Case(
        encode_with_ffmpeg(f"-itsoffset 3 {VIDEO_INPUT} -i IN -vf select=mod(n\\,3) -vsync vfr -c:a flac", "mkv")
    ),
    "gap": Case(
        encode_with_ffmpeg("-i IN -af asetpts=PTS+gte(T\\,3)*4/TB -c:a flac", "mka"), shift=4, note="missing at 0:03"
    ),
    "default track": Case(
        encode_with_ffmpeg(f"{SILENT_TRACK} -disposition:a:0 0 -disposition:a:1 default", "mka"),
        note="also has track 1",
    ),
    "another track": Case(encode_with_ffmpeg(SILENT_TRACK, "mka"), options=("--track", 2)),
    "format change": Case(create_chained_ogg),
    "truncated": Case(edit_bytes(write_with_soundfile(), lambda data: data[: -RATE - 1]), note="ends early, at 0:12.5"),
    "junk": Case(edit_bytes(write_with_soundfile(name="in.flac"), insert_junk), note="at 0:0[12]"),
    "Latin-1 tags": Case(
        edit_bytes(encode_with_ffmpeg("-i IN -metadata title=Bj@rn", "flac"), lambda d: d.replace(b"j@r", b"j\xf8r"))
    ),
    "special characters": Case(write_with_soundfile(name="-ø 語: [a] <b>.wav")),
}


@pytest.mark.parametrize("name", CASES)
def test_commands_find_the_applause_at_the_players_time(name, show, recording, training_inputs, tmp_path):
    case, directory, output_directory = CASES[name], tmp_path / "in", tmp_path / "out"
    directory.mkdir()
    media = case.create_file(show, recording, directory)
    # NUT alone has planar PCM, and a directory's files are found by their suffix.
    media = media.rename(media.with_suffix(".wav")) if media.suffix == ".nut" else media
    write_labels(media, INTERVALS, shift=case.shift)
    applause, invocations = pytest.approx([START + case.shift, END + case.shift], abs=0.35), {}
    for command, (_, *arguments) in create_commands(media, output_directory).items():
        only = ["--only", "applause"] * (command in {"highlights", "view"})
        invocations[command] = invocation = invoke_command(command, *case.options, *only, *arguments)
        messages = invocation.stderr.replace("note: the report will play", "")
        assert re.search(case.note, messages) if case.note else not re.search("warning|note:", messages)

    start, end, _ = invocations["highlights"].stdout.split("\t")
    reel = load_audio(output_directory / "reel.wav", RATE)
    assert len(reel) / RATE == pytest.approx(float(end) - float(start), abs=0.21)
    assert_holds_applause(reel, show, START + case.shift - float(start))
    [[event]] = (lane["events"] for lane in read_page_data(output_directory / "page.html")["lanes"])
    assert event[:2] == applause

    [region] = read_labels(output_directory / "show.sv")
    assert [region.start, region.end] == applause
    assert_holds_applause(
        load_audio(read_session_audio_path(output_directory / "show.sv"), RATE), show, START + case.shift
    )

    assert_holds_applause(
        np.concatenate([example.samples for example in training_inputs.training_set.examples]), show, 0
    )
    [(samples, frames)] = training_inputs.tracks
    assert_holds_applause(samples, show, np.argmax(frames == 0) / 100)


def test_embedded_audio_survives_an_inverted_channel(show, tmp_path):
    soundfile.write(tmp_path / "in.wav", np.outer(show, [1, -1]), RATE)
    invoke_command("highlights", tmp_path / "in.wav", "--report", tmp_path / "page.html", "--embed-audio")
    (tmp_path / "audio.opus").write_bytes(base64.b64decode(read_page_data(tmp_path / "page.html")["audio"]))
    samples = load_audio(tmp_path / "audio.opus", RATE)
    assert samples.std() == pytest.approx(show.std(), rel=0.3)
    assert_holds_applause(samples, show, START)


@pytest.mark.parametrize("variant", ["silence", "fade", "short"])
def test_silence_a_fade_and_a_short_file_show_no_events(variant, show, tmp_path):
    fade = show[: 5 * RATE] * np.linspace(1, -1, 5 * RATE).clip(0)
    samples = {"silence": 0 * fade, "fade": fade, "short": show[7 * RATE :][:100]}[variant]
    soundfile.write(media := tmp_path / "in.wav", samples, RATE)
    commands = create_commands(media, tmp_path)
    assert invoke_command(*commands["highlights"]).stdout == ""
    assert not any(lane["events"] for lane in read_page_data(tmp_path / "page.html")["lanes"])
    assert "warning" not in invoke_command(*commands["view"]).stderr
    assert read_labels(tmp_path / "show.sv") == []


@pytest.mark.parametrize(("seconds", "message"), [(0, "there are no samples"), (2, "in.wav is silent")])
def test_silence_is_not_trained_on(seconds, message, tmp_path):
    soundfile.write(media := tmp_path / "in.wav", np.zeros(seconds * RATE), RATE)
    with pytest.raises(UsageError, match=f"found 0 examples.*{message}"):
        invoke_command("train", "clapping", media)


UNREADABLE = {
    "no audio track": lambda path: run_ffmpeg(*VIDEO_INPUT.split(), "-f", "mp4", path),
    "not audio or video": lambda path: path.write_text("Not a sound.\n" * 500),
    "the file is empty": lambda path: path.touch(),
    "No such file": lambda path: path.symlink_to("missing"),
    # If the playlist were followed, the command would succeed.
    "playlist|not audio": lambda path: path.write_text("ffconcat version 1.0\nfile other\n"),
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_unreadable_file_is_named_and_nothing_is_written(cause, recording, tmp_path):
    recording.rename(recording.with_name("other"))
    UNREADABLE[cause](recording)
    for arguments in create_commands(recording, tmp_path / "out").values():
        with pytest.raises(MediaError, match=f"^{re.escape(str(recording))}: .*({cause})"):
            invoke_command(*arguments)
    assert not (tmp_path / "out").exists()


def test_name_with_a_leading_dash_is_a_file(recording, training_inputs, monkeypatch):
    monkeypatch.chdir(recording.parent)
    for path in (recording, recording.with_suffix(".txt")):
        path.rename(f"-h{path.suffix}")
    assert "applause" in invoke_command("highlights", "--", "-h.wav").stdout
    invoke_command("view", "--no-open", "-o", "../show.sv", "--", "-h.wav")
    assert read_session_audio_path(recording.parent.with_name("show.sv")).samefile("-h.wav")
    invoke_command("train", "clapping", "--", "-h.wav")
    assert len(training_inputs.training_set.examples) == 3
    assert "clapping" in invoke_command("evaluate", "--", "-h.txt", "-h.txt").stdout


def test_two_recordings_of_one_stem_are_trained_on_once(recording, show, training_inputs, tmp_path):
    soundfile.write(recording.with_suffix(".flac"), show, RATE)
    for command in ("train", "train-pack"):
        arguments = create_commands(recording, tmp_path)[command]
        assert "show.flac shares show.txt with show.wav" in invoke_command(*arguments[:-1], recording.parent).stderr
    assert (len(training_inputs.training_set.examples), len(training_inputs.tracks)) == (3, 1)


def test_train_does_not_wait_for_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for source in ("-", tmp_path / "pipe"):
        with pytest.raises(FxError, match="not a pipe"):
            invoke_command("train", "clapping", "--", source)


@pytest.mark.parametrize("command", ["highlights", "view", "train"])
def test_memory_is_flat_with_length(command, recording, show, training_inputs, tmp_path, monkeypatch):
    monkeypatch.setattr("fxplugins.media.audio.chunking.CHUNK_SECONDS", 10)
    # Sonic Visualiser cannot open this type, so `view` extracts it.
    media, peaks = recording.with_suffix(".w64"), []
    for repeats in (1, 6, 24):
        soundfile.write(media, np.tile(show, repeats), RATE)
        tracemalloc.start()
        invoke_command(*create_commands(media, tmp_path / str(repeats))[command])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 18 * show.nbytes / 2

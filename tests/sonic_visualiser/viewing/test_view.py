"""`fxplugins view`, without Sonic Visualiser itself."""

import bz2
import os
import resource
import shutil
import wave
from pathlib import Path

import numpy as np
import pytest
import soundfile

import fxplugins
from fxvamp.viewing.audio import can_open_directly
from fxvamp.viewing.launch import launch_viewer
from helpers.commands import assert_same_events, invoke_command, run_command, run_ffmpeg
from helpers.vamp_hosts import add_classifier, add_verified_pack, read_session, wait_until

VIEW = "view", "--pack", "court", "--no-open"


def get_audio_path(session_path):
    return Path(read_session(session_path).find("data/model[@type='wavefile']").get("file"))


def get_labels(session_path):
    return {point.get("label") for point in read_session(session_path).iter("point")} - {None}


@pytest.fixture
def recording(court, match_wav, tmp_path):
    return shutil.copy(match_wav, tmp_path / "-a: ø笑 & <b>.wav")


@pytest.fixture
def two_tracks(recording, tmp_path):
    """Track 1 is the match, and track 2 is silent."""
    inputs = "-i", recording, "-f", "lavfi", "-i", "anullsrc=d=10:r=22050:cl=mono"
    return run_ffmpeg(*inputs, "-map", 0, "-map", 1, "-c:a", "flac", tmp_path / "show.mka")


def test_saved_session_is_not_replaced(recording):
    session = recording.with_suffix(".sv")
    for _ in range(2):
        invoke_command(*VIEW, recording)
    assert (set(recording.parent.iterdir()), get_audio_path(session)) == ({recording, session}, recording)
    session.write_bytes(edited := bz2.compress(b"<sv/>"))
    invoke_command(*VIEW, recording)
    assert session.read_bytes() == edited
    assert get_audio_path(recording.with_name(f"{recording.stem}-2.sv")) == recording


def test_named_output_moves_a_saved_session_to_a_backup(recording, tmp_path):
    (session := tmp_path / "mine.sv").write_bytes(edited := bz2.compress(b"<sv/>"))
    assert "mine.sv.bak" in invoke_command(*VIEW, recording, "-o", session).stderr
    assert "bak" not in invoke_command(*VIEW, recording, "-o", session).stderr
    assert (tmp_path / "mine.sv.bak").read_bytes() == edited
    assert get_audio_path(session) == recording


def test_session_saved_under_another_name_keeps_its_audio(two_tracks, tmp_path):
    invoke_command(*VIEW, two_tracks)
    saved = shutil.copy(tmp_path / "show.sv", tmp_path / "saved.sv")
    expected = get_audio_path(saved).read_bytes()
    for output in ([], ["-o", tmp_path / "show.sv"]):
        invoke_command(*VIEW, two_tracks, "--track", 2, *output)
        assert get_audio_path(saved).read_bytes() == expected
        assert not soundfile.read(get_audio_path(tmp_path / "show.sv"))[0].any()
    assert {path.name for path in tmp_path.glob("*.sv.wav")} == {"show.sv.wav", "show.2.sv.wav"}


def test_extracted_audio_is_not_an_input_of_an_archive(two_tracks, recording, tmp_path):
    for track in (1, 2):
        invoke_command(*VIEW, two_tracks, "--track", track)
    archive = fxplugins.Archive([tmp_path], tmp_path / "out", fxplugins.Detector("court"))
    assert {Path(media_input.source) for media_input in archive.inputs} == {recording, two_tracks}


def test_sessions_of_other_inputs_and_of_pipes_are_not_replaced(recording, tmp_path):
    invoke_command(*VIEW, recording)
    invoke_command(*VIEW, run_ffmpeg("-i", recording, "-t", 1, recording.with_suffix(".flac")))
    assert get_audio_path(recording.with_suffix(".sv")) == recording
    for _ in range(2):
        run_command(*VIEW, "-", input=recording.read_bytes(), text=False, cwd=tmp_path)
    assert {path.name for path in tmp_path.glob("stdin*.sv")} == {"stdin.sv", "stdin-2.sv"}
    extracted, original = (soundfile.read(path)[0] for path in (get_audio_path(tmp_path / "stdin.sv"), recording))
    np.testing.assert_allclose(extracted, original, atol=2e-5)


def test_delayed_track_is_extracted_on_the_video_timeline(recording, tmp_path):
    inputs = "-f", "lavfi", "-i", "color=s=32x32:r=5:d=13", "-f", "lavfi", "-i", "anullsrc=d=1", "-itsoffset", 2, "-i"
    video = run_ffmpeg(
        *inputs, recording, "-map", 0, "-map", 1, "-map", 2, "-ac", 2, "-c:a", "aac", tmp_path / "show.mp4"
    )
    (tmp_path / "show.wav").write_text("the user's own")
    invoke_command(*VIEW, video, "--track", 2)
    assert (tmp_path / "show.wav").read_text() == "the user's own"
    extracted = get_audio_path(tmp_path / "show.sv")
    assert soundfile.info(extracted).samplerate == 22050
    actual, expected = (fxplugins.detect(path, pack="court").events[:4] for path in (extracted, recording))
    assert_same_events(actual, expected, shift=2)


def test_track_list_and_channel_select_the_audio_and_the_events(two_tracks, recording, tmp_path):
    invoke_command(*VIEW, two_tracks, "--track", "2,1")
    assert "hit" in get_labels(tmp_path / "show.sv")
    samples, rate = soundfile.read(recording)
    soundfile.write(stereo := tmp_path / "stereo.wav", np.column_stack([samples, 0 * samples]), rate)
    for channel, is_silent in ((1, False), (2, True)):
        invoke_command(*VIEW, stereo, "--channel", channel)
        assert bool(get_labels(tmp_path / "stereo.sv")) != is_silent
        assert soundfile.read(get_audio_path(tmp_path / "stereo.sv"))[0].any() != is_silent


def test_several_packs_share_one_session(recording, home):
    add_classifier(home, 3)
    invoke_command("view", "--no-open", "--pack", "court,levels", recording)
    session = recording.with_suffix(".sv")
    assert {"hit", "rally", "level 0"} <= get_labels(session)
    layer_names = {layer.get("name") for layer in read_session(session).iter("layer")}
    assert "hit: confidence" in layer_names
    assert {"level 0: confidence", "level 0: attention"} & layer_names


def test_fast_skips_the_verifier(wav, home, tmp_path):
    add_verified_pack(home)
    for options, expected in (([], set()), (["--fast"], {"applause"})):
        invoke_command("view", "--no-open", "--pack", "verified", wav, "-o", tmp_path / "show.sv", *options)
        assert get_labels(tmp_path / "show.sv") == expected


def test_plugin_failure_is_named_and_other_packs_are_shown(recording, home):
    add_classifier(home, 3, expression="1 / 0")
    process = run_command("view", "--no-open", "--pack", "court,levels", recording, status=1)
    assert "levels.py, line" in process.stderr
    assert "hit" in get_labels(recording.with_suffix(".sv"))


def test_damaged_file_is_extracted_with_one_warning(recording):
    recording.write_bytes(recording.read_bytes()[:400_000])
    assert invoke_command(*VIEW, recording).stderr.count("warning:") == 1
    assert soundfile.info(get_audio_path(recording.with_suffix(".sv"))).subtype == "PCM_16"


@pytest.mark.parametrize(("max_bytes", "options", "name"), [(100_000, ["--channel", 1], "a.sv.wav"), (300, [], "a.sv")])
def test_full_disk_is_one_line_with_the_output_path(recording, tmp_path, max_bytes, options, name):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))

    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    process = run_command(
        *VIEW, recording, "-o", tmp_path / "a.sv", *options, status=1, preexec_fn=limit_file_size, env=environment
    )
    assert process.stderr.removeprefix("a plugin that prints") == f"error: {tmp_path / name}: File too large\n"
    assert list(tmp_path.iterdir()) == [recording]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("a.WAV", ["-f", "wav"], True),
        ("a.mp3", [], True),
        ("a.flac", [], True),
        ("a.opus", [], True),
        ("a.m4a", [], False),
        ("adpcm.wav", ["-c:a", "adpcm_ms"], False),
        ("misnamed.mp3", ["-f", "adts"], False),
    ],
)
def test_formats_that_sonic_visualiser_opens_directly(match_wav, tmp_path, name, options, expected):
    path = run_ffmpeg("-i", match_wav, "-t", 1, *options, tmp_path / name)
    assert can_open_directly(path, fxplugins.probe_media(path)) == expected


def test_errors_write_nothing(recording, tmp_path):
    with wave.open(str(empty := tmp_path / "empty.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
    misnamed = shutil.copy(recording, tmp_path / "audio.sv")
    for arguments, message in [
        ([misnamed, "-o", misnamed], "is an input"),
        ([recording, "-o", recording], r"ends in \.sv"),
        ([empty], "no audio to show"),
        ([tmp_path / "missing.mp4"], r"missing\.mp4: No such file"),
    ]:
        with pytest.raises(fxplugins.FxError, match=message):
            invoke_command(*VIEW, *arguments)
    assert set(tmp_path.iterdir()) == {empty, recording, misnamed}


def test_viewer_is_launched_or_the_reason_is_given(recording, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "sonicvisualiser.org" in launch_viewer(tmp_path / "show.sv")
    (executable := tmp_path / "sonic-visualiser").write_text(f'#!/bin/sh\nprintf %s "$1" > {tmp_path}/opened\n')
    executable.chmod(0o755)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    assert "no display" in launch_viewer(tmp_path / "show.sv")
    run_command("view", "--pack", "court", recording, env=os.environ | {"DISPLAY": "unused"})
    opened = tmp_path / "opened"
    assert wait_until(lambda: opened.exists() and opened.read_text()) == str(recording.with_suffix(".sv"))

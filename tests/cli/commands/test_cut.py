from pathlib import Path

import numpy as np
import pytest
import soundfile

import fxplugins
from fxplugins import FxError, read_labels
from fxplugins.formats.review import FORMAT_NAME, Header, ReviewedEvent, encode_action, encode_header
from helpers.commands import invoke_command, run_ffmpeg
from helpers.moments import install_tone_pack, write_tone_recording
from helpers.plugins import install_classifier

EVENTS = [(1, 3, "speech"), (4, 5, "cough"), (6, 8, "giggle"), (10, 13, "cough"), (12, 15, "speech")]


@pytest.fixture(autouse=True)
def _create_show(home, tmp_path, monkeypatch):
    install_tone_pack(home)
    monkeypatch.chdir(tmp_path)
    write_tone_recording("show.wav", 16, EVENTS)


def assert_events(path, *expected):
    events = fxplugins.detect(path, pack="tones").events
    assert sorted((event.label, round(event.start), round(event.end)) for event in events) == sorted(expected)


def test_events_are_removed_and_muted_except_under_speech():
    process = invoke_command("cut", "show.wav", "--remove", "tones/cough", "--mute", "giggle", "-o", "out.flac")
    assert soundfile.info("out.flac").duration == pytest.approx(13, abs=0.1)
    assert_events("out.flac", ("speech", 1, 3), ("cough", 9, 10), ("speech", 9, 12))
    assert "muted 2.0 s" in process.stderr
    assert "s with speech" in process.stderr


def test_no_keep_speech_removes_whole_events():
    invoke_command("cut", "show.wav", "--pack", "tones", "--remove", "cough", "--no-keep-speech", "-o", "out.wav")
    assert soundfile.info("out.wav").duration == pytest.approx(12, abs=0.01)
    assert_events("out.wav", ("speech", 1, 3), ("giggle", 5, 7), ("speech", 9, 11))


def test_speech_itself_can_be_muted():
    invoke_command("cut", "show.wav", "--pack", "tones", "--mute", "speech", "-o", "out.wav")
    assert_events("out.wav", ("cough", 4, 5), ("giggle", 6, 8), ("cough", 10, 12))


def test_label_file_gives_events_and_speech():
    Path("labels.txt").write_text("0\t2\tUm\n6\t9\tum\n8\t9\tspeech\n14\t15\tum?\n")
    invoke_command("cut", "show.wav", "--pack", "tones", "--events", "labels.txt", "--remove", "um", "-o", "out.otio")
    assert [(clip.start, clip.end) for clip in read_labels("out.otio")] == [(2, 6), (8, 16)]


@pytest.mark.parametrize(("reviewed_label", "packs"), [("cough", "tones,other"), ("tones/cough", "tones")])
def test_rejected_event_stays_whichever_packs_share_its_label(home, reviewed_label, packs):
    install_tone_pack(home, "other")
    action = encode_action({"e": ReviewedEvent(4, 5, reviewed_label, "rejected")})
    Path("show.wav.review").write_bytes(encode_header(Header(FORMAT_NAME, 1, duration=16)) + action)
    options = "--pack", packs, "--events", "show.wav.review", "--no-keep-speech"
    invoke_command("cut", "show.wav", *options, "--remove", "cough", "-o", "out.wav")
    assert_events("out.wav", ("speech", 1, 3), ("cough", 4, 5), ("giggle", 6, 8), ("speech", 10, 12))


@pytest.mark.parametrize("name", ["out.fcpxml", "out.xml", "out.otio", "out.edl"])
def test_timeline_has_as_many_frames_as_the_rendered_video(name):
    run_ffmpeg("-f", "lavfi", "-i", "color=s=16x16:r=30000/1001:d=16", "-i", "show.wav", "-c:a", "copy", "show.mov")
    for output in (name, "out.mov"):
        invoke_command("cut", "show.mov", "--pack", "tones", "--remove", "cough,giggle", "-o", output)
    clips = read_labels(name)
    assert len(clips) == 4
    assert sum(clip.duration for clip in clips) == pytest.approx(fxplugins.probe_media("out.mov").duration, abs=0.034)


def test_resolve_markers_show_what_would_be_edited():
    invoke_command("cut", "show.wav", "--pack", "tones", "--remove", "giggle", "-o", "out.markers.edl")
    assert [(event.start, event.end, event.label) for event in read_labels("out.markers.edl")] == [(6, 8, "giggle")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("show.wav -o out.wav", "--remove LABEL"),
        ("show.wav --remove cough --mute cough -o out.wav", "both --remove and --mute"),
        ("show.wav --remove coff -o out.wav", "no class named 'coff'"),
        ("show.wav --remove cough -o show.wav", "is an input"),
        ("show.wav --remove cough -o out.csv", "one of the timelines"),
        ("show.wav --remove cough -o out.mp4 --format otio", "names a recording"),
        ("show.wav --remove all --events all.txt --no-keep-speech -o out.wav", "nothing of show.wav would remain"),
        ("- --remove cough -o out.wav", "needs a file"),
    ],
)
def test_invalid_request_is_refused(arguments, message):
    Path("all.txt").write_text("0\t16.0\tall\n")
    with pytest.raises(FxError, match=message):
        invoke_command("cut", *arguments.split(), "--pack", "tones")
    assert not list(Path().glob("out.*"))


@pytest.mark.parametrize(("label", "expected"), [("music", [(0, 6), (8, 16)]), ("speech/music", [(0, 2), (4, 16)])])
def test_slash_within_a_label_is_not_a_pack_prefix(label, expected):
    Path("labels.txt").write_text("2\t4\tspeech/music\n6\t8\tmusic\n")
    options = "--pack", "tones", "--events", "labels.txt", "--no-keep-speech"
    invoke_command("cut", "show.wav", *options, "--remove", label, "-o", "out.otio")
    assert [(clip.start, clip.end) for clip in read_labels("out.otio")] == expected


@pytest.mark.parametrize("name", ["Cry, sob", "model/Cry, sob", "model/Cry, sob,tones/giggle"])
def test_comma_within_a_class_name_does_not_split(home, name):
    install_classifier(home, "return np.ones((len(windows), 1))", labels=["Cry, sob"])
    invoke_command("cut", "show.wav", "--mute", name, "--no-keep-speech", "-o", "out.wav")
    assert np.abs(soundfile.read("out.wav")[0]).max() == 0

"""Damaged files, files that are not media, and unusual names."""

import http.server
import os
import random
import re
import shutil
import threading

import pytest

from fxplugins import Detector, MediaError, detect
from helpers.commands import assert_same_events, run_command, run_ffmpeg
from helpers.media import VIDEO_INPUT, assert_applause, detect_through_all_interfaces, open_named_pipe

ID3V2 = b"ID3\4\0\0\0\0\x20\0" + bytes(4096)


def parse_note_times(notes):
    return [60 * int(minutes) + float(seconds) for minutes, seconds in re.findall(r"(\d+):(\d\d\.\d)", " ".join(notes))]


def encode_source(source, recipe):
    suffix, *options = recipe.split()
    video = VIDEO_INPUT if suffix in {"mp4", "mkv", "avi", "flv", "ts"} else ()
    return run_ffmpeg("-i", source, *video, *options, source.with_name(f"x.{suffix}"))


@pytest.mark.parametrize(
    "recipe",
    [
        "wav",
        "aiff",
        "w64",
        "flac",
        "mp3",
        "ogg",
        "mp4 -movflags faststart",
        "mkv -c:a mp2",
        "avi",
        "flv -c:a aac",
        "ts",
    ],
)
def test_truncated_file_is_read_with_a_note(wav, tmp_path, recipe):
    path = encode_source(shutil.copyfile(wav, tmp_path / "source.wav"), recipe)
    data = path.read_bytes()
    path.write_bytes(data[: len(data) * 11 // 20 + 1])
    result = detect_through_all_interfaces(path, pipe=not recipe.startswith(("mkv", "flv")))
    assert_applause(result)
    assert 12 < result.duration < 19
    assert "cut off" in result.notes[-1]
    assert parse_note_times(result.notes)[-1] == pytest.approx(result.duration, abs=0.06)


@pytest.mark.parametrize(
    "recipe", ["mp3", "aac", "m4a", "flac", "opus", "mka -c:a aac", "ts -c:a aac", "ac3 -ar 32000"]
)
def test_junk_is_skipped_with_a_note(source, recipe):
    path = encode_source(source, recipe)
    data = bytearray(path.read_bytes())
    start, size = len(data) // 7, len(data) // 100
    data[start : start + size] = random.Random(1).randbytes(size)
    path.write_bytes(data)
    result = detect_through_all_interfaces(path)
    assert_applause(result)
    assert result.notes
    assert all(0.5 < time < 4.5 for time in parse_note_times(result.notes))


@pytest.mark.parametrize(("junk", "within"), [(bytes, 0.1), (random.Random(1).randbytes, 0.4)])
def test_seconds_of_junk_in_an_mp3_do_not_move_later_events(source, junk, within):
    path = encode_source(source, "mp3 -ar 44100 -b:a 128k")
    intact, data = detect(path, only="applause"), path.read_bytes()
    path.write_bytes(data[:32000] + junk(24000) + data[56000:])
    result = detect_through_all_interfaces(path)
    assert_same_events(result.events, intact.events, within=within)
    assert parse_note_times(result.notes)[0] == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize("junk", [bytes, random.Random(1).randbytes])
@pytest.mark.parametrize("prefix", [b"", ID3V2])
def test_seconds_of_junk_in_raw_aac_do_not_move_later_events(source, junk, prefix):
    path = encode_source(source, "aac -aac_coder fast -b:a 48k")
    intact = detect(path, only="applause")
    data = path.read_bytes()
    path.write_bytes(prefix + data[:9000] + junk(15000) + data[24000:])
    result = detect_through_all_interfaces(path)
    assert_same_events(result.events, intact.events, within=0.2)
    assert parse_note_times(result.notes) == pytest.approx([1.5], abs=0.3)


def test_tags_between_raw_aac_frames_take_no_time(source):
    path = encode_source(source, "aac -aac_coder fast")
    duration = detect(path).duration
    data = path.read_bytes()
    path.write_bytes(data + ID3V2 + data + b"TAG".ljust(128) + data)
    result = detect_through_all_interfaces(path)
    assert (result.duration, result.notes) == (pytest.approx(3 * duration), ())


@pytest.mark.parametrize("recipe", ["wav", "mp3", "aac", "flac", "opus", "mp4", "mkv", "ts"])
def test_random_damage_gives_a_result_or_a_message(clip, write_audio, recipe):
    path, detector = encode_source(write_audio(clip[:24000]), f"{recipe} -shortest"), Detector(curves=False)
    intact, rng, read_count = path.read_bytes(), random.Random(recipe), 0
    for _ in range(12):
        data = bytearray(intact)
        for _ in range(rng.choice([1, 3, 30])):
            data[int(len(data) * rng.random() ** 3)] = rng.randrange(256)
        path.write_bytes(data)
        try:
            assert detector.detect(path).duration < 100
            read_count += 1
        except MediaError as error:
            assert str(error).startswith(f"{path}: ")  # noqa: PT017
    assert read_count


@pytest.mark.parametrize(
    ("name", "create_file", "cause"),
    [
        ("silent.mp4", lambda path: run_ffmpeg(*VIDEO_INPUT, path), "there is no audio track"),
        ("text.wav", lambda path: path.write_text("Not a sound.\n" * 500), "not audio or video"),
        ("text.mp3", lambda path: path.write_text("Not a sound.\n" * 500), "not audio or video"),
        ("text.flac", lambda path: path.write_text("Not a sound.\n" * 500), "not audio or video"),
        ("empty.wav", lambda path: path.touch(), "the file is empty"),
        ("missing.wav", lambda path: None, "No such file"),
        ("cut.mp4", lambda path: os.truncate(run_ffmpeg(*VIDEO_INPUT, path), 3000), "its index is missing"),
    ],
)
def test_unreadable_file_gets_one_line(tmp_path, name, create_file, cause):
    path = tmp_path / name
    create_file(path)
    with pytest.raises(MediaError, match=re.escape(f"{path}: {cause}")) as caught:
        detect(path)
    if name.endswith(("silent.mp4", ".wav")):
        process = run_command("detect", path, status=1)
        assert (process.stdout, process.stderr) == ("", f"error: {caught.value}\n")


@pytest.mark.parametrize(("text", "cause"), [("", "nothing arrived"), ("Not a sound.\n" * 500, "not audio or video")])
def test_unreadable_pipe_gets_one_line(text, cause):
    assert run_command("detect", "-", input=text, status=1).stderr.startswith(f"error: standard input: {cause}")


@pytest.fixture
def server():
    """A web server on loopback, and the list of its clients."""
    clients = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def handle(self):
            clients.append(self.client_address)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{listening.server_port}/x.ts", clients
        listening.shutdown()


@pytest.mark.parametrize("name", ["list.m3u8", "list.wav"])
@pytest.mark.parametrize(
    "template",
    ["#EXTM3U\n#EXT-X-TARGETDURATION:14\n#EXTINF:14,\n{}\n#EXT-X-ENDLIST\n", "ffconcat version 1.0\nfile '{}'\n"],
)
def test_playlists_are_not_followed(source, server, monkeypatch, name, template):
    url, clients = server
    named, playlist = run_ffmpeg("-i", source, source.with_name("x.ts")), source.with_name(name)
    monkeypatch.chdir(source.parent)
    for target in (named.name, named, url):
        playlist.write_text(template.format(target))
        with pytest.raises(MediaError, match="this is a playlist"):
            detect(playlist)
        with open_named_pipe(playlist) as pipe, pytest.raises(MediaError, match="this is a playlist"):
            detect(pipe)
    assert clients == []


def test_url_is_only_a_file_name(server):
    url, clients = server
    assert "No such file" in run_command("detect", url, status=1).stderr
    assert clients == []


def test_special_characters_in_file_names(source, tmp_path):
    names = ["two words", "Tromsø", "拍手", "concat:a", "12:30", "-dash", "100%d", "[a]*", os.fsdecode(b"Bl\xe5")]
    files = [shutil.copyfile(source, tmp_path / f"{name}.wav") for name in names]
    detector = Detector(only="applause")
    for file in files:
        assert_applause(detector.detect(file))
    run_command("detect", "--only", "applause", "--out-dir", "out", "--", *(file.name for file in files), cwd=tmp_path)
    assert all((tmp_path / "out" / f"{name}.txt").read_text().count("applause") == 1 for name in names)
    assert run_command("detect", "--out-dir", "out", "--only", "applause", *files, cwd=tmp_path).stderr == "9 current\n"


def test_output_never_replaces_the_input(source):
    before, link = source.read_bytes(), source.with_name("link.txt")
    link.symlink_to(source)
    assert "names a recording" in run_command("detect", source, "-o", link, status=1).stderr
    source = source.rename(source.with_suffix(".csv"))
    with source.open("rb") as file:
        assert "is an input" in run_command("detect", "-", "-o", source, stdin=file, status=1).stderr
    assert source.read_bytes() == before


def test_detection_needs_no_writable_home(source, monkeypatch):
    # Not even root can create a directory inside a file.
    monkeypatch.setenv("HOME", str(source / "home"))
    monkeypatch.delenv("FXPLUGINS_HOME")
    for name in [name for name in os.environ if name.startswith("XDG_")]:
        monkeypatch.delenv(name)
    process = run_command("detect", source)
    assert ("applause" in process.stdout, process.stderr) == (True, "")

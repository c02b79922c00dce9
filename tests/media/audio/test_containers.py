"""Intact files of every common format give the same events and no notes."""

import struct
import subprocess

import numpy as np
import pytest

from fxplugins import load_audio
from helpers.commands import find_program, run_ffmpeg
from helpers.media import DURATION_SECONDS, VIDEO_INPUT, assert_applause, detect_through_all_interfaces

ID3V1 = b"TAG" + b"Title".ljust(125, b"\0")
AAC = "-c:a aac -aac_coder fast"
AUDIO_RECIPES = [
    *(f"wav -c:a pcm_{recipe}" for recipe in ("u8", "s24le", "s32le", "s64le", "f32le", "f64le", "mulaw")),
    "wav -c:a adpcm_ms",
    "wav -rf64 always -write_bext 1",
    "w64",
    "aiff",
    "au",
    "caf",
    "nut -c:a pcm_s16le_planar -ac 2",
    "flac -sample_fmt s32",
    "wv",
    "mp3 -ar 44100 -ac 2",
    "mp3 -q:a 5 -write_xing 0",
    "mp2 -ar 48000",
    "ac3 -ar 48000",
    f"aac {AAC}",
    f"m4a {AAC}",
    "m4a -c:a alac",
    "ogg",
    "ogg -ar 44100",
    "oga -c:a flac",
    "opus -compression_level 0",
    "wma -ar 44100",
]
VIDEO_RECIPES = [
    f"mp4 {AAC}",
    f"mp4 {AAC} -movflags faststart",
    f"mp4 {AAC} -movflags frag_keyframe+empty_moov -g 25",
    "mov -c:a pcm_s24be",
    "mkv -c:a libvorbis",
    "webm -c:v libvpx -compression_level 0",
    "avi -c:a libmp3lame",
    f"flv {AAC}",
    f"ts {AAC}",
    "m2ts -c:a ac3 -ar 48000",
    "mpg -ar 44100",
    "ogv",
    "wmv -ar 44100",
    "mxf -ar 48000",
]


@pytest.mark.parametrize("recipe", AUDIO_RECIPES + VIDEO_RECIPES)
def test_intact_file_gives_the_events(source, recipe):
    suffix, *options = recipe.split()
    path = run_ffmpeg(
        "-i", source, *(VIDEO_INPUT if recipe in VIDEO_RECIPES else ()), *options, source.with_name(f"x.{suffix}")
    )
    result = detect_through_all_interfaces(path)
    assert_applause(result)
    assert result.notes == ()
    assert result.duration == pytest.approx(DURATION_SECONDS, abs=0.25)


@pytest.mark.parametrize("muxer", ["wav", "flac", "mp3", "matroska", "avi", "au"])
def test_streamed_file_with_a_placeholder_header_is_intact(source, muxer):
    path = source.with_name("streamed")
    path.write_bytes(subprocess.check_output([find_program("ffmpeg"), "-v", "error", "-i", source, "-f", muxer, "-"]))
    result = detect_through_all_interfaces(path)
    assert_applause(result)
    assert result.notes == ()


@pytest.mark.parametrize("size", [0, 0x7FFFF000])
def test_wav_with_a_placeholder_size_is_intact(source, size):
    data = bytearray(source.read_bytes())
    data[4:8] = data[40:44] = size.to_bytes(4, "little")
    source.write_bytes(data)
    result = detect_through_all_interfaces(source)
    assert_applause(result)
    assert result.notes == ()


@pytest.mark.parametrize("suffix", ["mkv", "flv", "wmv", "mp4"])
def test_video_longer_than_audio_is_not_damage(source, suffix):
    video = ("-f", "lavfi", "-i", "color=size=32x32:rate=5:duration=20")
    result = detect_through_all_interfaces(
        run_ffmpeg("-i", source, *video, "-ar", 22050, source.with_name(f"x.{suffix}"))
    )
    assert_applause(result)
    assert result.notes == ()


@pytest.mark.parametrize("suffix", ["mp3", "opus", "ogg", "ts"])
def test_concatenated_files_play_in_sequence(source, suffix):
    path = run_ffmpeg("-i", source, "-metadata", "title=One", source.with_name(f"x.{suffix}"))
    second = run_ffmpeg("-i", source, "-metadata", "title=Two", source.with_name(f"y.{suffix}"))
    path.write_bytes(path.read_bytes() + second.read_bytes())
    result = detect_through_all_interfaces(path)
    assert len(result.events) == 2
    assert result.events[1].start - result.events[0].start == pytest.approx(DURATION_SECONDS, abs=0.35)
    assert result.notes == ()


def test_covers_and_tags_between_mp3_files_take_no_time(source):
    noise = ("-f", "lavfi", "-i", "color=gray:size=200x200,noise=alls=99", "-frames:v", 1)
    cover = run_ffmpeg(*noise, source.with_name("cover.png"))
    path = run_ffmpeg("-i", source, "-i", cover, "-map", 0, "-map", 1, source.with_name("x.mp3"))
    ape = b"APETAGEX" + struct.pack("<II", 2000, 3000) + bytes(16) + cover.read_bytes()[:3000]
    path.write_bytes(path.read_bytes() + ID3V1 + path.read_bytes() + ape + ID3V1)
    result = detect_through_all_interfaces(path)
    assert (len(result.events), result.notes) == (2, ())
    assert result.duration == pytest.approx(2 * DURATION_SECONDS, abs=0.25)


@pytest.mark.parametrize("suffix", ["flac", "aac", "wav"])
def test_trailing_id3_tag_is_ignored(source, suffix):
    path = run_ffmpeg("-i", source, source.with_name(f"x.{suffix}"))
    path.write_bytes(path.read_bytes() + ID3V1)
    result = detect_through_all_interfaces(path)
    assert_applause(result)
    assert result.notes == ()


def test_invalid_utf8_in_tags_is_ignored(source):
    path = run_ffmpeg("-i", source, "-metadata", "title=Bl@b@r", "-metadata:s:a", "t@=@", source.with_name("x.flac"))
    path.write_bytes(path.read_bytes().replace(b"Bl@b@r", b"Bl\xe5b\xe6r"))
    assert_applause(detect_through_all_interfaces(path))


@pytest.mark.parametrize(
    "recipe",
    ["flac", "wv", "m4a -c:a alac", "aiff", "wav -c:a pcm_s32le", "wav -c:a pcm_s64le -ac 1", "mka -c:a pcm_f64le"],
)
def test_lossless_files_give_identical_samples(source, recipe):
    suffix, *options = recipe.split()
    path = run_ffmpeg("-i", source, *options, source.with_name(f"x.{suffix}"))
    np.testing.assert_array_equal(load_audio(path, 16000), load_audio(source, 16000))

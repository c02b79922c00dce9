"""Frame rates, timecodes and geometry are read from the stream."""

from fractions import Fraction

import pytest

from fxplugins.media.properties import probe_media
from helpers.commands import run_ffmpeg
from helpers.rendering import create_lavfi_inputs

VARIABLE = ",select='gte(t,3)+not(mod(n,30))'"


def encode_video(path, rate, *options, filters=""):
    inputs = create_lavfi_inputs(f"testsrc=s=32x16:r={rate}:d=6{filters}", "sine=r=48000:d=1")
    return run_ffmpeg(*inputs, "-fps_mode", "vfr", "-c:v", "h264", *options, path)


@pytest.mark.parametrize("rate", ["24000/1001", "25", "30000/1001", "30", "60000/1001", "120", "25/2"])
@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_constant_frame_rate_is_read_exactly(rate, suffix, tmp_path):
    assert probe_media(encode_video(tmp_path / f"x.{suffix}", rate)).video.grid.rate == Fraction(rate)


@pytest.mark.parametrize("rate", ["30", "30000/1001", "60"])
def test_variable_frame_rate_is_the_nominal_rate(rate, tmp_path):
    mp4 = encode_video(tmp_path / "x.mp4", rate, filters=VARIABLE)
    mkv = run_ffmpeg("-i", mp4, "-c", "copy", tmp_path / "x.mkv")
    assert [probe_media(path).video.grid.rate for path in (mp4, mkv)] == [Fraction(rate)] * 2


@pytest.mark.parametrize(
    ("rate", "timecode", "expected_rate", "expected_timecode"),
    [
        ("25", "10:00:00:05", "25", "10:00:00:05"),
        ("30000/1001", "01:01:00;02", "30000/1001", "01:01:00;02"),
        ("120", "01:00:00:110", "60", "01:00:00:55"),
    ],
)
def test_editing_grid_has_the_start_timecode(rate, timecode, expected_rate, expected_timecode, tmp_path):
    grid = probe_media(encode_video(tmp_path / "x.mov", rate, "-timecode", timecode)).get_editing_grid()
    assert (grid.rate, grid.format_timecode(grid.start_frame)) == (Fraction(expected_rate), expected_timecode)


@pytest.mark.parametrize(
    ("sample_count", "rate", "timecode", "offset"),
    [
        (1728000000, None, "10:00:00:00", 0),
        (1728000000, Fraction(30), "10:00:00:00", 0),
        (1728002400, None, "10:00:00:01", -0.01),
        (1729728000, Fraction(24000, 1001), "10:00:00:00", 0),
    ],
)
def test_broadcast_wav_starts_at_its_time_reference(sample_count, rate, timecode, offset, tmp_path):
    options = ["-write_bext", 1, "-metadata", f"time_reference={sample_count}"]
    path = run_ffmpeg(*create_lavfi_inputs("sine=r=48000:d=1"), *options, tmp_path / "x.wav")
    grid = probe_media(path).get_editing_grid(rate)
    assert (grid.format_timecode(grid.start_frame), grid.offset) == (timecode, pytest.approx(offset, abs=1e-6))


def test_displayed_geometry_tracks_and_duration_are_read(tmp_path):
    upright = encode_video(tmp_path / "upright.mov", 25, "-ac", 6, "-metadata:s:a", "language=nor", filters=",setsar=2")
    properties = probe_media(run_ffmpeg("-i", upright, "-c", "copy", "-metadata:s:v", "rotate=90", tmp_path / "x.mov"))
    video = properties.video
    assert (video.width, video.height, video.pixel_aspect_ratio) == (16, 32, Fraction(1, 2))
    assert [track.describe() for track in properties.audio_tracks] == ["1 (aac, 5.1, nor)"]
    assert properties.duration == pytest.approx(6)


def test_pipe_and_samples_have_no_properties():
    assert (probe_media("-"), probe_media("")) == (None, None)

"""Which files browsers play as analysed, and previews of the others."""

from fractions import Fraction

import numpy as np
import pytest

from benchmarks.rendering import measure_audio_leads
from fxplugins import load_audio
from fxplugins.media.export.preview import describe_playback_problem, write_preview
from fxplugins.media.selection import AudioSelection
from helpers.commands import run_ffmpeg
from helpers.rendering import (
    create_lavfi_inputs,
    decode_audio,
    decode_video,
    find_peak_frequency,
    list_streams,
    read_ffmpeg_output,
)

BURSTS = "anoisesrc=r=48000:d=3:seed=1,volume='lt(mod(t,1),0.5)':eval=frame"


def encode_source(directory, options):
    suffix, *arguments = options.split()
    video = ["testsrc=s=32x32:d=3,format=yuv420p"] if suffix in {"mp4", "mov", "mkv", "webm", "ts"} else []
    return run_ffmpeg(*create_lavfi_inputs(BURSTS, *video), *arguments, directory / f"in.{suffix}")


@pytest.mark.parametrize("options", ["wav", "flac", "opus", "ogg", "m4a", "mp3 -b:a 96k -ar 44100", "mp4", "webm"])
def test_common_files_are_playable(options, tmp_path):
    assert describe_playback_problem(encode_source(tmp_path, options)) is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("ts", "mpegts container"),
        ("mkv -c:a ac3", "ac3 audio"),
        ("mov -c:v prores", "prores video"),
        ("mp4 -pix_fmt yuv444p", "yuv444p"),
        ("webm -output_ts_offset 20", "start at 20.0 s"),
        ("mp3 -q:a 4", "variable-bit-rate"),
        ("wav -ac 4", "omit channels"),
        ("wav -rf64 always", "RF64"),
    ],
)
def test_unplayable_files_have_a_reason(options, cause, tmp_path):
    assert cause in describe_playback_problem(encode_source(tmp_path, options))


def test_other_track_or_channel_is_not_playable(tmp_path):
    source = encode_source(tmp_path, "m4a -map 0 -map 0 -ac 2")
    assert describe_playback_problem(source, AudioSelection.parse(1)) is None
    assert "track" in describe_playback_problem(source, AudioSelection.parse(2))
    assert "channels" in describe_playback_problem(source, AudioSelection.parse(channel=1))


@pytest.mark.parametrize("suffix", [".mp4", ".opus", ".flac"])
def test_preview_is_playable_and_on_the_analysed_timeline(suffix, tmp_path):
    video, audio = create_lavfi_inputs("testsrc=s=32x32:d=4"), create_lavfi_inputs(BURSTS)
    options = ["-c:a", "ac3", "-output_ts_offset", 20]
    source = run_ffmpeg(*video, "-itsoffset", 0.7, *audio, *options, tmp_path / "in.mkv")
    write_preview(source, preview := tmp_path / f"preview{suffix}")
    assert describe_playback_problem(preview) is None
    expected = load_audio(source, 8000)
    actual = load_audio(preview, 8000)
    assert len(actual) == pytest.approx(len(expected), abs=600)
    assert np.corrcoef(actual[:28000], expected[:28000])[0, 1] > 0.9


def test_h264_is_copied_in_sync(numbered_video, tmp_path):
    source = run_ffmpeg("-i", numbered_video, "-t", 9, "-c", "copy", "-output_ts_offset", 20, tmp_path / "in.mkv")
    write_preview(source, preview := tmp_path / "preview.mp4")
    assert describe_playback_problem(preview) is None
    extract = ("-map", "0:v", "-fps_mode", "passthrough", "-f", "md5")
    assert read_ffmpeg_output(preview, *extract) == read_ffmpeg_output(source, *extract)
    assert abs(measure_audio_leads(preview, Fraction(30000, 1001))).max() < 0.002


def test_preview_has_the_selected_track(two_track_video, tmp_path):
    write_preview(two_track_video, tmp_path / "preview.mp4", AudioSelection.parse(2))
    assert find_peak_frequency(decode_audio(tmp_path / "preview.mp4")[0]) == 700


def test_preview_video_is_small_with_square_pixels(tmp_path):
    inputs = create_lavfi_inputs("smptebars=s=720x576:r=50:d=0.2,setdar=16/9", "sine=d=0.2")
    source = run_ffmpeg(*inputs, "-c:v", "prores", "-c:a", "pcm_s16le", tmp_path / "in.mov")
    write_preview(source, preview := tmp_path / "preview.mp4")
    assert list_streams(preview, "video")[0]["r_frame_rate"] == "25/1"
    assert abs(decode_video(preview) - decode_video(source, "scale=854:480,fps=25")).mean() < 3

"""Times are those that a player shows."""

import math

import numpy as np
import pytest

from fxplugins import MediaError, detect, load_audio
from fxplugins.media.audio.packets import FrameBatch
from fxplugins.media.audio.timeline import Timeline
from fxplugins.media.timestamps import RestartRule
from helpers.commands import run_ffmpeg
from helpers.media import DURATION_SECONDS, VIDEO_INPUT, assert_applause, detect_through_all_interfaces, open_named_pipe

AAC = ("-c:a", "aac", "-aac_coder", "fast")


@pytest.mark.parametrize(("suffix", "delay"), [("mp4", 2.5), ("mkv", 2.5), ("mkv", 9), ("ts", 9), ("flv", 9)])
def test_late_audio_is_preceded_by_silence(source, suffix, delay):
    result = detect_through_all_interfaces(
        run_ffmpeg(*VIDEO_INPUT, "-itsoffset", delay, "-i", source, *AAC, source.with_suffix(f".{suffix}"))
    )
    assert_applause(result, shift=delay)
    assert result.notes == ()


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_early_audio_sets_time_zero(source, suffix):
    path = run_ffmpeg(
        "-itsoffset", 3, *VIDEO_INPUT, "-i", source, *AAC, "-vsync", "vfr", source.with_suffix(f".{suffix}")
    )
    assert_applause(detect_through_all_interfaces(path))


def test_edit_list_hides_the_start(source):
    whole = run_ffmpeg(*VIDEO_INPUT, "-i", source, *AAC, source.with_name("whole.mp4"))
    result = detect_through_all_interfaces(
        run_ffmpeg("-ss", 3, "-i", whole, "-c", "copy", source.with_name("trimmed.mp4"))
    )
    assert_applause(result, shift=-3)
    assert result.notes == ()


@pytest.mark.parametrize("suffix", ["ts", "mkv"])
def test_large_first_timestamp_is_time_zero(source, suffix):
    result = detect_through_all_interfaces(
        run_ffmpeg(*VIDEO_INPUT, "-i", source, "-output_ts_offset", 36000, source.with_suffix(f".{suffix}"))
    )
    assert_applause(result)
    assert result.notes == ()


def test_variable_frame_rate_does_not_move_events(source):
    uneven = ("-vf", "select='gt(random(0),0.7)+eq(n,0)'", "-vsync", "vfr")
    assert_applause(
        detect_through_all_interfaces(run_ffmpeg(*VIDEO_INPUT, "-i", source, *uneven, *AAC, source.with_suffix(".mp4")))
    )


@pytest.mark.parametrize("suffix", ["mkv", "ts", "mp4"])
def test_timestamp_gap_is_filled_with_silence(source, suffix):
    path = run_ffmpeg("-i", source, "-af", "asetpts='PTS+gte(T,3)*4/TB'", *AAC, source.with_suffix(f".{suffix}"))
    result = detect_through_all_interfaces(path)
    assert_applause(result, shift=4)
    (note,) = result.notes
    assert note.startswith("audio is missing at 0:03.")


def test_late_start_is_exact_to_the_millisecond(source):
    path = run_ffmpeg(*VIDEO_INPUT, "-itsoffset", 0.02, "-i", source, "-c:a", "flac", source.with_suffix(".mkv"))
    np.testing.assert_array_equal(load_audio(path, 16000)[320:], load_audio(source, 16000))


def align_frames(timestamps, sizes, end=math.inf):
    """Align frames of ten samples at 100 Hz, each filled with its number from 1, in batches of `sizes` frames."""
    timeline = Timeline(1, 0, RestartRule(60, end))
    blocks = []
    first = 0
    for size in sizes:
        samples = np.repeat(np.arange(first, first + size, dtype=np.float32) + 1, 10)[None]
        batch = FrameBatch(samples, 100, ("FC",), np.arange(size) * 10, np.array(timestamps[first : first + size]))
        blocks += timeline.align_batch(batch)
        first += size
    return np.concatenate([block.samples[0] for block in (*blocks, *timeline.flush())])


@pytest.mark.parametrize("sizes", [(5,), (1, 1, 1, 1, 1), (3, 2), (2, 3)])
@pytest.mark.parametrize(
    ("timestamps", "expected"),
    [
        ((0, 0.11, 0.19, 0.3, math.nan), [1, 2, 3, 4, 5]),
        ((0, 0.1, 0.4, 0.5, 0.6), [1, 2, 0, 0, 3, 4, 5]),
        ((0, 0.1, 0.1, 0.2, 0.3), [1, 2, 4, 5]),
        ((0, 0.1, 30, 0.3, 0.4), [1, 2, 3, 4, 5]),
        ((0, 0.1, -30, 0.3, 0.4), [1, 2, 3, 4, 5]),
        ((0, 0.1, 900, 900.1, 900.2), [1, 2, 3, 4, 5]),
        ((0, 0.1, -9, -8.9, -8.8), [1, 2, 3, 4, 5]),
    ],
    ids=["jitter", "gap", "overlap", "late outlier", "early outlier", "forward restart", "backward restart"],
)
def test_timestamp_jumps_do_not_depend_on_batching(timestamps, sizes, expected):
    np.testing.assert_array_equal(align_frames(timestamps, sizes), np.repeat(expected, 10))


def test_jump_past_the_stated_end_is_not_filled():
    assert len(align_frames((0, 0.1, 30, 30.1), (4,), end=2)) == 40


@pytest.mark.parametrize("suffix", ["mkv", "mp4"])
def test_default_track_is_analysed_unless_another_is_selected(source, suffix):
    tracks = ("-filter_complex", "adelay=2000[late]", "-map", "[late]", "-map", "0:a", *AAC)
    default = ("-disposition:a:0", 0, "-disposition:a:1", "default")
    path = run_ffmpeg("-i", source, *tracks, *default, source.with_suffix(f".{suffix}"))
    assert_applause(detect_through_all_interfaces(path))
    assert_applause(detect_through_all_interfaces(path, track=1), shift=2)
    for track in (0, 3):
        with pytest.raises(MediaError, match=f"no audio track {track}; it has 2"):
            detect(path, track=track)


@pytest.mark.parametrize("suffix", ["mp3", "aac", "ts", "ogg", "opus"])
@pytest.mark.parametrize(("rate", "channels"), [(24000, 2), (48000, 1)])
def test_rate_or_channel_change_keeps_the_events(source, suffix, rate, channels):
    path = run_ffmpeg("-t", 4, "-i", source, "-ar", 24000, source.with_name(f"x.{suffix}"))
    rest = run_ffmpeg("-ss", 4, "-i", source, "-ar", rate, "-ac", channels, source.with_name(f"y.{suffix}"))
    path.write_bytes(path.read_bytes() + rest.read_bytes())
    chained = suffix in {"ogg", "opus"}
    result = detect_through_all_interfaces(path, pipe=not chained)
    if chained:
        with open_named_pipe(path) as pipe:
            piped_result = detect(pipe)
        assert piped_result.duration == result.duration or "ends early, at 0:04.0" in piped_result.notes[0]
    assert_applause(result)
    assert result.duration == pytest.approx(DURATION_SECONDS, abs=0.25)
    assert result.notes == ()

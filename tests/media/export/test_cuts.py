"""Removing and muting intervals of a whole recording."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
import soundfile

from benchmarks.rendering import create_noise, create_removed_intervals, measure_audio_leads, read_frame_indices
from fxplugins import UsageError
from fxplugins.media.export.cuts import write_cut
from fxplugins.media.selection import AudioSelection
from helpers.commands import run_ffmpeg
from helpers.rendering import (
    ORACLE_RATE,
    create_lavfi_inputs,
    decode_audio,
    list_streams,
    measure_amplitude,
    read_ffmpeg_output,
    run_ffprobe,
)

RATE = Fraction(30000, 1001)


def test_three_hundred_removals_stay_in_sync(numbered_video, tmp_path):
    removed = create_removed_intervals()
    progress = []
    kept = write_cut(numbered_video, tmp_path / "cut.mp4", remove=removed, progress=lambda *step: progress.append(step))
    removed_frames = {index for start, end in removed for index in range(round(start * RATE), round(end * RATE))}
    indices = read_frame_indices(tmp_path / "cut.mp4")[1]
    assert indices[:-2].tolist() == [index for index in range(1800) if index not in removed_frames][: len(indices) - 2]
    assert abs(measure_audio_leads(tmp_path / "cut.mp4", RATE)).max() < 0.001
    assert len(kept) == 301
    assert sum(end - start for start, end in kept) == pytest.approx(len(indices) / RATE)
    assert progress == sorted(progress)
    assert progress[-1] == pytest.approx((len(indices) / RATE,) * 2)


def test_audio_outside_the_crossfades_is_unchanged(noise_path, tmp_path):
    kept = write_cut(noise_path, tmp_path / "cut.wav", remove=[(59, 99), (-1, 1), (10, 50), (9, 12), (55, 55)])
    assert kept == [(1, 9), (50, 59)]
    samples, rate = soundfile.read(tmp_path / "cut.wav")
    expected = np.concatenate([create_noise()[rate : 9 * rate], create_noise()[50 * rate : 59 * rate]])
    is_changed = abs(samples - expected) > 1e-6
    assert np.flatnonzero(is_changed)[[0, -1]] / rate == pytest.approx([7.99, 8.01], abs=0.0005)


def test_join_has_no_click_no_dropout_and_no_removed_audio(tmp_path):
    times = np.arange(3 * ORACLE_RATE) / ORACLE_RATE
    samples = 0.3 * np.cos(2 * np.pi * 200 * times) * np.sign(1.5 - times)
    samples[ORACLE_RATE : 2 * ORACLE_RATE] = 0.9 * (-1) ** np.arange(ORACLE_RATE)
    soundfile.write(tmp_path / "in.wav", samples, ORACLE_RATE, "FLOAT")
    write_cut(tmp_path / "in.wav", tmp_path / "cut.wav", remove=[(1, 2)])
    [cut] = decode_audio(tmp_path / "cut.wav")
    max_tone_step = 0.3 * 2 * np.pi * 200 / ORACLE_RATE
    assert abs(np.diff(cut)).max() < 1.5 * max_tone_step
    assert cut[ORACLE_RATE - 480 : ORACLE_RATE + 480].std() > 0.5 * cut.std()


def test_mute_has_ramps_and_leaves_other_channels_unchanged(tmp_path):
    soundfile.write(tmp_path / "in.wav", np.full((3 * ORACLE_RATE, 2), 0.5), ORACLE_RATE)
    write_cut(tmp_path / "in.wav", tmp_path / "cut.wav", mute=[(1, 2)], selection=AudioSelection.parse(channel=2))
    left, right = decode_audio(tmp_path / "cut.wav")
    assert left.tolist() == [0.5] * 3 * ORACLE_RATE
    expected = np.interp(np.arange(len(right)) / ORACLE_RATE, [0.99, 1, 2, 2.01], [0.5, 0, 0, 0.5])
    np.testing.assert_allclose(right, expected, atol=1e-5)


def test_other_tracks_are_cut_but_not_muted(two_track_video, tmp_path):
    path = tmp_path / "cut.mkv"
    write_cut(two_track_video, path, remove=[(0, 1)], mute=[(2, 3)], selection=AudioSelection.parse(2))
    assert [stream["tags"]["language"] for stream in list_streams(path, "audio")] == ["eng", "fra"]
    for track, frequency, expected in ((1, 300, [1, 1, 1]), (2, 700, [1, 0, 1])):
        [samples] = decode_audio(path, track)
        assert len(samples) / ORACLE_RATE == pytest.approx(3, abs=0.01)
        seconds = samples[: 3 * ORACLE_RATE].reshape(3, -1)
        assert 8 * measure_amplitude(seconds, frequency) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(("suffix", "layout"), [(".m4a", "5.1"), (".opus", "5.1"), (".flac", "5.1(side)")])
def test_surround_layout_is_kept(suffix, layout, tmp_path):
    source = run_ffmpeg(*create_lavfi_inputs("sine=440:r=48000:d=2,pan=5.1(side)|SL=c0"), tmp_path / "in.wav")
    write_cut(source, path := tmp_path / f"cut{suffix}", remove=[(0, 1)])
    assert list_streams(path, "audio")[0]["channel_layout"] == layout
    assert 8 * measure_amplitude(decode_audio(path), 440) == pytest.approx([0, 0, 0, 0, 1, 0], abs=0.05)


def test_channels_without_a_layout_are_kept_in_wav(tmp_path):
    soundfile.write(tmp_path / "in.wav", np.tile(np.arange(10) / 16, (ORACLE_RATE, 1)), ORACLE_RATE)
    write_cut(tmp_path / "in.wav", tmp_path / "cut.wav", remove=[(0, 0.5)])
    assert soundfile.read(tmp_path / "cut.wav")[0].tolist() == [(np.arange(10) / 16).tolist()] * (ORACLE_RATE // 2)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".webm"])
def test_chapters_subtitles_and_tags_follow_the_cut(suffix, tmp_path):
    cues = [("0,200", "0,800", "Première"), ("1,200", "1,800", "Removed"), ("2,500", "3,500", "<i>Last</i>")]
    subtitles = "".join(f"1\n00:00:0{start} --> 00:00:0{end}\n{text}\n\n" for start, end, text in cues)
    (tmp_path / "in.srt").write_text(subtitles, "utf-8")
    chapters = "".join(
        f"[CHAPTER]\nTIMEBASE=1/1\nSTART={start}\nEND={end}\ntitle={title}\n"
        for start, end, title in ((0, 3, "One"), (3, 4, "Two"))
    )
    (tmp_path / "in.txt").write_text(f";FFMETADATA1\ntitle=Show\n{chapters}")
    inputs = [
        *create_lavfi_inputs("testsrc=s=32x32:d=4", "sine=d=4"),
        "-i",
        tmp_path / "in.srt",
        "-i",
        tmp_path / "in.txt",
    ]
    source = run_ffmpeg(*inputs, "-map_metadata", 3, "-c:a", "flac", "-c:s", "srt", tmp_path / "in.mkv")
    write_cut(source, path := tmp_path / f"cut{suffix}", remove=[(1, 2)])
    probe = run_ffprobe(path)
    assert probe["format"]["tags"]["title"] == "Show"
    assert [(c["tags"]["title"], float(c["end_time"])) for c in probe["chapters"]] == [("One", 2), ("Two", 3)]
    lines = read_ffmpeg_output(path, "-copyts", "-f", "webvtt").decode().split()
    assert lines[1:] == ["00:00.200", "-->", "00:00.800", "Première", "00:01.500", "-->", "00:02.500", "<i>Last</i>"]


@pytest.mark.parametrize("suffix", [".mp3", ".m4a", ".flac"])
def test_cover_art_is_kept(suffix, tmp_path):
    inputs = create_lavfi_inputs("sine=d=2", "testsrc=s=16x16:d=0.04")
    source = run_ffmpeg(*inputs, "-map", 0, "-map", 1, tmp_path / "in.mp3")
    write_cut(source, path := tmp_path / f"cut{suffix}", remove=[(0, 1)])
    extract = ("-map", "0:v", "-c", "copy", "-f", "image2pipe")
    assert read_ffmpeg_output(path, *extract) == read_ffmpeg_output(source, *extract)


def test_video_that_is_longer_than_its_audio_keeps_its_end(tmp_path):
    source = run_ffmpeg(*create_lavfi_inputs("testsrc=s=32x32:d=4", "sine=d=2"), tmp_path / "in.mp4")
    assert write_cut(source, tmp_path / "cut.mp4", remove=[(0, 1)], duration=2) == [(1, 4)]


@pytest.mark.parametrize(
    ("interval", "message"), [((0, 60), "cover the whole recording"), ((2, 1), "start <= end"), ((0, np.nan), "finite")]
)
def test_invalid_removals_are_refused(noise_path, interval, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        write_cut(noise_path, tmp_path / "cut.wav", remove=[interval])
    assert list(tmp_path.iterdir()) == [noise_path]


def test_memory_is_flat_with_length(tmp_path):
    def measure_peak_bytes(minutes):
        def record_peak(seconds, total):
            peaks.append(tracemalloc.get_traced_memory()[1])

        peaks = []
        soundfile.write(source := tmp_path / "in.wav", np.tile(create_noise(), minutes), 16000)
        tracemalloc.start()
        write_cut(source, tmp_path / f"{minutes}.wav", remove=[(1, 2)], mute=[(3, 4)], progress=record_peak)
        tracemalloc.stop()
        return peaks[-1]

    assert measure_peak_bytes(10) < measure_peak_bytes(2) + create_noise().nbytes

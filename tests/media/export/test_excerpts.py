"""Reels: frame accuracy, sync, fades, tracks and errors."""

from fractions import Fraction

import av
import numpy as np
import pytest
import soundfile

from benchmarks.rendering import create_noise, create_reel_intervals, measure_audio_leads, read_frame_indices
from fxplugins.media.export.file_types import FILE_TYPES
from helpers.commands import run_ffmpeg
from helpers.rendering import (
    create_lavfi_inputs,
    create_reel,
    decode_audio,
    find_peak_frequency,
    list_streams,
    measure_amplitude,
)

RATE = Fraction(30000, 1001)
FRAME_SECONDS = float(1 / RATE)


def list_expected_frames(intervals):
    ranges = [round(start * RATE) + np.arange(int((end - start) * RATE)) for start, end in intervals]
    return np.concatenate(ranges).tolist()


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".webm"])
def test_twenty_cuts_keep_every_frame_and_stay_in_sync(numbered_video, suffix):
    reel = create_reel(numbered_video, create_reel_intervals(), suffix)
    times, indices = read_frame_indices(reel)
    assert indices.tolist() == list_expected_frames(create_reel_intervals())
    assert np.diff(times) == pytest.approx(FRAME_SECONDS, abs=0.0011)
    assert abs(measure_audio_leads(reel, RATE)).max() < FRAME_SECONDS / 10


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("copy.ts", "-c copy"),
        ("copy.flv", "-c copy"),
        ("open-gop.ts", "-c:v mpeg2video -bf 2 -q:v 2 -c:a mp2 -ar 44100 -ac 2"),
        ("old.avi", "-c:v mpeg4 -q:v 2 -c:a pcm_s16le"),
        ("late-origin.mkv", "-c copy -output_ts_offset 100"),
        ("variable.mp4", r"-vf select=lt(mod(n\,10)\,7) -fps_mode vfr -preset ultrafast -c:a copy"),
    ],
)
def test_other_containers_stay_in_sync(numbered_video, name, options, tmp_path):
    intervals = create_reel_intervals()[::3]
    reel = create_reel(run_ffmpeg("-i", numbered_video, *options.split(), tmp_path / name), intervals)
    leads = measure_audio_leads(reel, RATE)
    if name.startswith("variable"):
        # A frame is repeated over up to three missing frames.
        assert -0.002 < leads.min() <= np.median(leads) < 0.002 < leads.max() < 3.1 * FRAME_SECONDS
    else:
        assert abs(leads).max() < FRAME_SECONDS / 2
    assert len(read_frame_indices(reel)[1]) == len(list_expected_frames(intervals))


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_intervals_play_in_the_given_order(numbered_video, suffix, tmp_path):
    intervals = [(50.2, 51), (3, 4.1), (3.5, 4.5), (45, 46), (44, 45.3)]
    source = run_ffmpeg("-i", numbered_video, "-c", "copy", tmp_path / f"copy{suffix}")
    reel = create_reel(source, intervals)
    # Remuxing exposes the audio encoder's delay, which shifts the video by up to two frames.
    assert read_frame_indices(reel)[1] == pytest.approx(list_expected_frames(intervals), abs=2 * (suffix != ".mp4"))
    assert abs(measure_audio_leads(reel, RATE)).max() < FRAME_SECONDS / 10


@pytest.mark.parametrize("delay", [0.4, -0.4])
def test_audio_offset_against_video_is_kept(numbered_video, delay, tmp_path):
    inputs = ["-itsoffset", max(-delay, 0), "-i", numbered_video, "-itsoffset", max(delay, 0), "-i", numbered_video]
    source = run_ffmpeg(*inputs, "-map", "0:v", "-map", "1:a", "-c", "copy", tmp_path / "shifted.mkv")
    assert measure_audio_leads(create_reel(source, [(5, 6), (30, 31)]), RATE) == pytest.approx(-delay, abs=0.003)


def test_video_follows_a_timestamp_restart(numbered_video, tmp_path):
    part = run_ffmpeg("-i", numbered_video, "-t", 10.24, "-preset", "ultrafast", tmp_path / "part.ts").read_bytes()
    (tmp_path / "twice.ts").write_bytes(part * 2)
    reel = create_reel(tmp_path / "twice.ts", [(15, 17)])
    assert read_frame_indices(reel)[1][0] == pytest.approx((15 - 10.24) * float(RATE), abs=5)
    assert abs(measure_audio_leads(reel, RATE)).max() < 3 * FRAME_SECONDS


@pytest.mark.parametrize("intervals", [[(10, 25), (30, 31), (55, 56)], [(55, 56), (30, 31), (56, 57)]])
def test_damaged_and_truncated_video_is_rendered(numbered_video, intervals, tmp_path):
    path = run_ffmpeg("-i", numbered_video, "-c", "copy", "-movflags", "faststart", tmp_path / "bad.mp4")
    content = bytearray(path.read_bytes())
    content[len(content) // 3 : len(content) // 3 + 3000] = bytes(3000)
    path.write_bytes(content[: len(content) * 2 // 3])
    indices = read_frame_indices(create_reel(path, intervals))[1]
    assert len(indices) == len(list_expected_frames(intervals))
    assert indices[-58:-29].tolist() == list_expected_frames([(30, 31)])


def test_audio_is_cut_to_the_sample_and_fades_at_each_cut(noise_path):
    samples, rate = soundfile.read(create_reel(noise_path, [(1.5, 2.5), (40, 45)], ".wav"))
    assert (rate, len(samples)) == (16000, 6 * 16000)
    assert samples[1000:15000] == pytest.approx(create_noise()[25000:39000], abs=1e-5)
    assert samples[17000:95000] == pytest.approx(create_noise()[641000:719000], abs=1e-5)
    for edge in (samples[:50], samples[15950:16050], samples[-50:]):
        assert abs(edge).max() < 0.2 * samples.std()


@pytest.mark.parametrize("suffix", FILE_TYPES)
def test_every_type_is_written_from_surround_audio_at_an_unusual_rate(suffix, tmp_path):
    inputs = create_lavfi_inputs("testsrc=s=33x17:d=3", "sine=r=37800:d=3")
    source = run_ffmpeg(*inputs, "-ac", 6, "-c:v", "png", "-c:a", "pcm_s16le", tmp_path / "unusual.mov")
    with av.open(create_reel(source, [(0.5, 2.5)], suffix)) as reel:
        assert len(reel.streams.video) == bool(FILE_TYPES[suffix].video_codec)
        frames = list(reel.decode(audio=0))
    assert sum(frame.samples / frame.rate for frame in frames) == pytest.approx(2, abs=0.05)
    assert frames[0].layout.nb_channels == 2


def test_cover_art_is_not_video(noise_path, tmp_path):
    cover = [*create_lavfi_inputs("color=s=16x16:d=0.04"), "-map", 0, "-map", 1]
    source = run_ffmpeg("-t", 3, "-i", noise_path, *cover, tmp_path / "song.mp3")
    assert list_streams(create_reel(source, [(1, 2)]), "video") == []


def test_analysed_track_comes_first_and_the_other_is_kept(two_track_video):
    reel = create_reel(two_track_video, [(0.5, 1.5)], track=2)
    streams = list_streams(reel, "audio")
    assert [(stream["tags"]["language"], stream["disposition"]["default"]) for stream in streams] == [
        ("fra", 1),
        ("eng", 0),
    ]
    assert [find_peak_frequency(decode_audio(reel, track)[0]) for track in (1, 2)] == [700, 300]


def test_single_track_type_gets_the_analysed_tracks(two_track_video):
    assert find_peak_frequency(decode_audio(create_reel(two_track_video, [(1, 2)], ".wav", track=2))[0]) == 700
    [mix] = decode_audio(create_reel(two_track_video, [(1, 2)], ".wav", track="all"))[:, 4800:-4800]
    assert [measure_amplitude(mix, frequency) for frequency in (300, 700)] == pytest.approx([1 / 16] * 2, rel=0.02)


def test_interrupted_reel_leaves_the_previous_file(noise_path, tmp_path):
    def interrupt_halfway(seconds, total):
        if seconds > total / 2:
            raise KeyboardInterrupt

    (tmp_path / "reel.mp3").write_text("previous")
    with pytest.raises(KeyboardInterrupt):
        create_reel(noise_path, [(0, 20)], ".mp3", progress=interrupt_halfway)
    assert (tmp_path / "reel.mp3").read_text() == "previous"
    assert {path.name for path in tmp_path.iterdir()} == {"noise.wav", "reel.mp3"}


def test_full_disk_is_reported_with_the_output_path(noise_path, tmp_path):
    (tmp_path / "reel.wav").symlink_to("/dev/full")
    with pytest.raises(OSError, match=r"No space left.*reel\.wav"):
        create_reel(noise_path, [(0, 20)], ".wav")

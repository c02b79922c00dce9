"""Moments as reels and clips: order, chapters, subtitles, names and stale files."""

import pytest
import soundfile

from benchmarks.rendering import SAMPLE_RATE, create_noise
from fxplugins import MediaError, Moment, Result, UsageError, export_moments, write_clips, write_reel
from fxplugins.media.export.clip_files import get_clip_tag
from fxplugins.outputs import write_text_output
from fxplugins.transcripts.transcript import TimedText, Transcript
from helpers.commands import run_ffmpeg
from helpers.rendering import create_lavfi_inputs, read_ffmpeg_output, run_ffprobe

LONG_STEM = "The Long Running Comedy Podcast - Episode "


def create_result(source):
    return Result(source=str(source), duration=60, sample_rate=SAMPLE_RATE, pack="highlights", events=())


def create_moment(start, end, rank=1, label="applause", title=""):
    return Moment(start, end, label, rank, 1.0, (), title)


def write_recording(path, offset_seconds=0):
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, create_noise()[offset_seconds * SAMPLE_RATE :][: 10 * SAMPLE_RATE], SAMPLE_RATE, "PCM_24")
    return create_result(path)


def read_second(path, second):
    """Return the middle of one second of a file, which no fade reaches."""
    return soundfile.read(path)[0][second * SAMPLE_RATE :][2000:14000]


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


@pytest.fixture
def result(tmp_path):
    return write_recording(tmp_path / "show.wav")


@pytest.mark.parametrize(("keep_order", "seconds"), [(False, [1, 5, 8]), (True, [8, 1, 5])])
def test_reel_plays_in_order_of_time_unless_keep_order_is_set(result, keep_order, seconds, tmp_path):
    moments = [create_moment(start, start + 1) for start in (8, 1, 5)]
    intervals = write_reel(result, moments, tmp_path / "reel.wav", keep_order=keep_order)
    assert intervals == [(second, second + 1) for second in seconds]
    for index, second in enumerate(seconds):
        assert read_second(tmp_path / "reel.wav", index) == pytest.approx(read_second(result.source, second), abs=1e-6)


def test_adjacent_and_overlapping_moments_play_once_without_a_fade(result, tmp_path):
    moments = [create_moment(2, 3.5), create_moment(1, 2), create_moment(3, 4)]
    assert write_reel(result, moments, tmp_path / "reel.flac") == [(1, 2), (2, 3), (3, 4)]
    assert soundfile.read(tmp_path / "reel.flac")[0][1000:47000] == pytest.approx(create_noise()[17000:63000], abs=1e-4)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".webm", ".m4a", ".mp3", ".opus"])
def test_reel_has_a_chapter_for_each_moment(result, suffix, tmp_path):
    moments = [create_moment(6, 8, title="Où; est=<b>?"), create_moment(1, 2, 2)]
    write_reel(result, moments, tmp_path / f"reel{suffix}", keep_order=True)
    chapters = run_ffprobe(tmp_path / f"reel{suffix}")["chapters"]
    assert [chapter["tags"]["title"] for chapter in chapters] == ["Où; est=<b>?", "applause (no. 2)"]
    assert [float(chapter["start_time"]) for chapter in chapters] == pytest.approx([0, 2], abs=0.01)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".webm"])
def test_reel_has_retimed_subtitles(suffix, tmp_path):
    source = run_ffmpeg(*create_lavfi_inputs("testsrc=s=32x32:d=8", "sine=d=8"), tmp_path / "show.mp4")
    cues = [TimedText(0.5, 1.4, "First"), TimedText(3, 4, "Omitted"), TimedText(6.2, 7, "Two\nlines, here")]
    path = tmp_path / f"reel{suffix}"
    moments = [create_moment(6, 8), create_moment(1, 2)]
    write_reel(create_result(source), moments, path, keep_order=True, transcript=Transcript.from_cues(cues))
    assert list(filter(None, read_ffmpeg_output(path, "-copyts", "-f", "webvtt").decode().splitlines()))[1:] == [
        "00:00.200 --> 00:01.000",
        "Two",
        "lines, here",
        "00:02.000 --> 00:02.400",
        "First",
    ]


@pytest.mark.parametrize(
    ("suffix", "expected"),
    [
        (".mp4", "<b>{\u2060\\\u2060an8}\\\u2060N"),
        (".mkv", "<b>\\{\\\u2060an8}\\\u2060N"),
        (".webm", "&lt;b&gt;{\u2060\\\u2060an8}\\\u2060N"),
    ],
)
def test_subtitle_text_is_not_markup(result, suffix, expected, tmp_path):
    transcript = Transcript.from_cues([TimedText(1, 2, r"<b>{\an8}\N")])
    write_reel(result, [create_moment(1, 2)], tmp_path / f"reel{suffix}", transcript=transcript)
    assert expected.encode() in (tmp_path / f"reel{suffix}").read_bytes()


def test_clips_are_named_by_rank_label_and_title(result, tmp_path):
    moments = [
        create_moment(1, 3, 2, "../up"),
        create_moment(2, 4, 1, title="So I said: “Don't/ever” do that again, not in this kitchen of mine"),
        create_moment(5, 6, 3, title="拍手" * 40),
        create_moment(7, 8, 3, title="拍手" * 40),
    ]
    paths = write_clips(result, moments, tmp_path / "a: ø")
    assert [path.name for path in paths] == [
        "show-02-%2E%2E%2Fup.wav",
        "show-01-applause-so-i-said-dont-ever-do-that-again-not-in-this.wav",
        f"show-03-applause-{'拍手' * 8}.wav",
        f"show-03-applause-{'拍手' * 8}+2.wav",
    ]
    for path, moment in zip(paths, moments, strict=True):
        assert read_second(path, 0) == pytest.approx(read_second(result.source, moment.start), abs=1e-6)


@pytest.mark.parametrize(
    "names",
    [
        [f"{LONG_STEM}1.wav", f"{LONG_STEM}2.wav"],
        ["s1/show.wav", "s2/show.wav"],
        ["show.wav", "show.flac", "show.aiff"],
        [f"{'x' * 240}{number}.wav" for number in range(3)],
    ],
)
def test_clips_of_several_recordings_do_not_overwrite_each_other(names, tmp_path):
    results = [write_recording(tmp_path / name, 10 * index) for index, name in enumerate(names)]
    first_run, second_run = (
        [write_clips(result, [create_moment(1, 2)], tmp_path / "clips", suffix="wav")[0] for result in ordered]
        for ordered in (results, results[::-1])
    )
    assert second_run[::-1] == first_run
    assert len(list_names(tmp_path / "clips")) == len(names)
    for path, result in zip(first_run, results, strict=True):
        assert read_second(path, 0) == pytest.approx(read_second(result.source, 1), abs=1e-6)


def test_rerun_removes_only_its_own_unedited_clips(result, tmp_path):
    directory = tmp_path / "clips"
    moments = [create_moment(rank, rank + 1, rank) for rank in (1, 2, 3)]
    first, _, edited = write_clips(result, moments, directory)
    write_text_output(first.with_suffix(".srt"), "subtitles", tag=get_clip_tag(result.source))
    edited.write_bytes(b"edited")
    (directory / "show-04-mine.wav").write_bytes(b"mine")
    write_clips(write_recording(tmp_path / "show-01.wav"), moments[:1], directory)
    write_clips(result, [create_moment(5, 6, 1, "laughter")], directory, suffix="flac")
    assert list_names(directory) == [
        "show-01-01-applause.wav",
        "show-01-laughter.flac",
        "show-03-applause.wav",
        "show-04-mine.wav",
    ]


def test_invalid_requests_are_refused(result, tmp_path):
    source = tmp_path / "show.wav"
    moments = [create_moment(1, 2)]
    for name, chosen_moments, path, error, message in [
        (source, moments, source, UsageError, "is an input"),
        (source, [], tmp_path / "reel.wav", UsageError, "no moments"),
        (source, moments, tmp_path / "reel.avi", UsageError, "cannot write this type"),
        ("", moments, tmp_path / "reel.wav", UsageError, "needs a file"),
        (tmp_path / "missing.wav", moments, tmp_path / "reel.wav", MediaError, "missing.wav: No such file"),
    ]:
        with pytest.raises(error, match=message):
            write_reel(create_result(name), chosen_moments, path)
    assert list(tmp_path.iterdir()) == [source]


def test_a_format_name_as_export_target_is_refused(result, tmp_path):
    with pytest.raises(UsageError, match=r"target must be .* got 'otio'"):
        export_moments(result, [create_moment(1, 2)], tmp_path / "best.otio", "otio")
    assert list_names(tmp_path) == ["show.wav"]

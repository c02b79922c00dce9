import csv
import io
import os

import numpy as np
import pytest
import soundfile

import fxplugins
from fxplugins import Registry, UsageError
from fxplugins.search.embedding import Whitening
from fxplugins.search.index import IndexingJob
from fxplugins.search.query import find_similar
from helpers.commands import invoke_command, run_command
from helpers.training import SAMPLE_RATE, SOUND_INTERVALS, insert_sounds, synthesise_whistle

BLOCK_SECONDS = 0.48


@pytest.fixture(scope="module")
def whitening_cache(tmp_path_factory):
    directory = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FXPLUGINS_HOME", str(directory))
        registry = Registry()
        Whitening.load(registry.front_ends[registry.pack().front_end])
    return directory / "cache"


@pytest.fixture(autouse=True)
def archive(samples, whitening_cache, home, tmp_path, monkeypatch):
    """The working directory has `example.wav`, and `archive/` with three whistles in one file and one in another."""
    whitening_cache.copy_into(home)
    monkeypatch.chdir(tmp_path)
    (directory := tmp_path / "archive").mkdir()
    soundfile.write("example.wav", synthesise_whistle(np.random.default_rng(7)), SAMPLE_RATE)
    soundfile.write(directory / "match.wav", insert_sounds(samples), SAMPLE_RATE)
    soundfile.write(directory / "match.flac", insert_sounds(samples)[: 12 * SAMPLE_RATE], SAMPLE_RATE)
    soundfile.write(directory / "tune.wav", samples, SAMPLE_RATE)
    return directory


def search_archive(*arguments, **options):
    return find_similar(["archive"], *arguments or ["example.wav"], jobs=1, **options)


def assert_intervals(matches, expected):
    np.testing.assert_allclose(
        sorted((match.start, match.end) for match in matches), expected, atol=BLOCK_SECONDS + 0.1
    )


def test_every_occurrence_ranks_above_all_other_audio():
    matches = search_archive()
    assert_intervals([match for match in matches[:4] if match.source.endswith("match.wav")], SOUND_INTERVALS)
    assert_intervals([match for match in matches[:4] if match.source.endswith("match.flac")], SOUND_INTERVALS[:1])
    scores = [match.score for match in matches]
    assert scores == sorted(scores, reverse=True)
    assert 1 >= scores[3] > scores[4] + 0.2 >= 0.2
    for match in matches:
        others = [other for other in matches if other is not match and other.source == match.source]
        assert all(other.end <= match.start or match.end <= other.start for other in others)


def test_interval_of_an_input_finds_the_other_occurrences(archive):
    (archive / "match.flac").unlink()
    assert_intervals(search_archive("archive/match.wav", 14, 15.5, top=2), SOUND_INTERVALS[::2])
    assert_intervals(search_archive("archive/match.wav", 14, 15.5, top=3, include_example=True), SOUND_INTERVALS)


def test_only_new_changed_or_damaged_entries_are_indexed_again(archive, home, monkeypatch):
    expected = search_archive()
    indexed, compute_index = [], IndexingJob._compute_index
    monkeypatch.setattr(
        IndexingJob, "_compute_index", lambda *arguments: indexed.append(arguments[2]) or compute_index(*arguments)
    )
    assert (search_archive(), indexed) == (expected, [])
    os.utime(archive / "tune.wav", (0, 0))
    assert (search_archive(), indexed) == (expected, ["archive/tune.wav"])
    entries = list(home.glob("cache/**/index/*"))
    assert len(entries) == 3
    assert sum(path.stat().st_size for path in entries) / 72 * 3600 < 20e6
    for path, length in zip(entries, (0, 9, -1), strict=True):
        path.write_bytes(path.read_bytes()[:length])
    assert (search_archive(), len(indexed)) == (expected, 4)


def test_each_channel_has_its_own_index(samples, archive):
    soundfile.write(path := archive / "stereo.wav", np.column_stack([samples, insert_sounds(samples)]), SAMPLE_RATE)
    left, right = (find_similar([path], "example.wav", top=1, channel=channel)[0].score for channel in (1, 2))
    assert right > left + 0.2


def test_search_works_when_the_index_cannot_be_saved(home):
    next(home.glob("cache/features/*")).joinpath("index").touch()
    warnings = []
    assert len(search_archive(top=4, warn=warnings.append)) == 4
    assert ["index cannot be saved" in message for message in warnings] == [True]


def test_worker_processes_write_csv_best_first_and_report_a_bad_file(archive, home):
    (archive / "broken.wav").write_text("not audio")
    process = run_command("search", "archive", "--like", "example.wav", "--top", 6, "--jobs", 2, status=1)
    assert "broken.wav" in process.stderr
    rows = list(csv.DictReader(io.StringIO(process.stdout)))
    assert list(rows[0]) == ["file", "start", "end", "label", "confidence"]
    next(home.glob("cache/**/index")).move(home / "old")
    expected = search_archive(top=6, warn=lambda _: None)
    assert [(row["file"], float(row["start"])) for row in rows] == [(match.source, match.start) for match in expected]


@pytest.mark.parametrize("name", ["audacity", "csv", "elan", "jams", "json", "jsonl", "raven", "svl", "textgrid"])
def test_label_formats_read_back(name, tmp_path):
    path = tmp_path / f"matches.{Registry().writers[name].extension}"
    options = "--top", 3, "--label", "whistle", "--format", name, "-o", path
    invoke_command("search", "archive/match.wav", "--like", "example.wav", *options)
    events = fxplugins.read_labels(path)
    assert {event.label for event in events} == {"whistle"}
    assert_intervals(events, SOUND_INTERVALS)


def test_every_writer_renders_matches():
    for name in Registry().writers:
        output = invoke_command("search", "archive/match.wav", "--like", "example.wav", "--format", name).stdout
        assert "match" in output, name


def test_clips_and_result_files_of_recordings_with_one_stem_all_survive(tmp_path):
    options = "--top", 4, "--jobs", 1, "--clips", "clips", "--out-dir", "labels"
    invoke_command("search", "archive", "--like", "example.wav", *options)
    assert sorted(path.name for path in (tmp_path / "labels").glob("[!.]*")) == ["match.txt", "match.wav.txt"]
    clips = list((tmp_path / "clips").glob("[!.]*"))
    assert len(clips) == 4
    for path in clips:
        audio, sample_rate = soundfile.read(path)
        assert 2300 < np.abs(np.fft.rfft(audio, 4 * sample_rate)).argmax() / 4 < 3300


def test_a_second_query_keeps_the_clips_of_the_first(tmp_path):
    for label in ("first", "second"):
        options = "--top", 1, "--jobs", 1, "--label", label, "--clips", "clips"
        invoke_command("search", "archive", "--like", "example.wav", *options)
    assert sorted(path.stem.rpartition("-")[2] for path in (tmp_path / "clips").glob("[!.]*")) == ["first", "second"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("archive --like example.wav --start 2 --end 1", "end must be after start"),
        ("archive --like example.wav --start nan", "start must be a finite number"),
        ("archive --like example.wav --start 2", "has no audio from 2 s on"),
        ("archive --like example.wav --top 0", "top must be from 1"),
        ("archive --like silence.wav --end 5", "is silent"),
        ("archive --like silence.wav", "longer than 60 s"),
        ("archive --like missing.wav", "missing.wav"),
        ("silence.wav --like example.wav", "no input has any audible sound"),
        ("- --like example.wav", "not a pipe"),
        ("archive --like example.wav --format audacity", "add --out-dir"),
        ("archive --like example.wav -o example.wav", "example.wav"),
        ("archive --like example.wav --front-end nothing", "no front end named 'nothing'"),
    ],
)
def test_bad_arguments_are_refused(words, message):
    soundfile.write("silence.wav", np.zeros(70 * 8000), 8000)
    with pytest.raises((UsageError, fxplugins.MediaError), match=message):
        invoke_command("search", *words.split())

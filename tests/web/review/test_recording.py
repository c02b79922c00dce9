import os
import shutil

import pytest

from fxplugins.formats.review import ReviewedMoment, ReviewedRange, read_review
from fxplugins.web.review.editing import export_edit
from fxplugins.web.review.log import Change
from fxplugins.web.review.recording import evict_previews
from helpers.commands import run_ffmpeg
from helpers.web import create_session


def test_unreviewed_time_is_ignored_to_the_end_of_a_file_that_states_no_duration(wav, tmp_path):
    path = run_ffmpeg("-i", wav, "-c:a", "pcm_s16le", "-live", "1", tmp_path / "live.mka")
    [recording] = create_session([path]).recordings.values()
    recording.log.append_action({"a": Change(None, ReviewedRange(0, 1))})
    assert read_review(recording.log.path).get_intervals("laughter").ignored == [(1, pytest.approx(30, abs=0.1))]


def test_names_that_differ_only_in_non_utf8_bytes_have_distinct_names_and_exports(wav, tmp_path):
    paths = [tmp_path / shutil.copy(wav, tmp_path / os.fsdecode(name)) for name in (b"\xe8.wav", b"\xe9.wav")]
    session = create_session(paths)
    assert [recording.name for recording in session.recordings.values()] == [r"\xe8.wav", r"\xe9.wav"]
    for recording in session.recordings.values():
        recording.log.append_action({"a": Change(None, ReviewedMoment(2, 5, "laughter", 0))})
        export_edit(session, recording, "csv", lambda *_: None)
    assert len(list(session.output_directory.glob("*/moments.csv"))) == 2


def test_least_recently_accessed_previews_are_evicted_over_the_limit(tmp_path):
    for index in range(5):
        path = tmp_path / f"{index}.flac"
        path.write_bytes(b"0" * 10)
        os.utime(path, (index, 100 - index))
    evict_previews(tmp_path, 35)
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["2", "3", "4"]
    evict_previews(tmp_path, 0)
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["3", "4"]

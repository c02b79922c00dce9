"""The output policy."""

import errno
import os
from pathlib import Path

import pytest

from fxplugins import (
    UsageError,
    check_distinct_outputs,
    check_output,
    check_output_directory,
    is_own_output,
    outputs,
    remove_own_output,
    replace_output,
    write_text_output,
)


def read_directory(directory):
    return {path.name: path.read_text() for path in directory.iterdir()}


def test_rerun_over_own_output_is_silent(tmp_path, capsys):
    write_text_output(tmp_path / "a.txt", "first")
    write_text_output(tmp_path / "a.txt", "second")
    assert read_directory(tmp_path) == {"a.txt": "second"}
    assert capsys.readouterr().err == ""


def test_user_content_and_edits_are_each_backed_up(tmp_path, capsys):
    path = tmp_path / "a.txt"
    path.write_text("user")
    write_text_output(path, "first")
    assert str(tmp_path / "a.txt.bak") in capsys.readouterr().err
    status = path.stat()
    path.write_text("FIRST")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    write_text_output(path, "second")
    assert read_directory(tmp_path) == {"a.txt": "second", "a.txt.bak": "user", "a.txt.2.bak": "FIRST"}


@pytest.mark.parametrize("content", ["", "same"])
def test_empty_or_identical_content_needs_no_backup(tmp_path, content):
    (tmp_path / "a.txt").write_text(content)
    write_text_output(tmp_path / "a.txt", "same")
    assert read_directory(tmp_path) == {"a.txt": "same"}


def test_output_with_another_tag_is_neither_replaced_nor_removed(tmp_path):
    path = tmp_path / "a.srt"
    write_text_output(path, "dialogue", tag="captions")
    assert not remove_own_output(path)
    write_text_output(path, "events")
    assert remove_own_output(path)
    assert read_directory(tmp_path) == {"a.srt.bak": "dialogue"}


def test_large_output_is_recognised_by_size_and_time(tmp_path, monkeypatch):
    monkeypatch.setattr(outputs, "_MAX_HASHED_BYTES", 1)
    write_text_output(tmp_path / "a.txt", "large")
    assert is_own_output(tmp_path / "a.txt")
    os.utime(tmp_path / "a.txt", (0, 0))
    assert not is_own_output(tmp_path / "a.txt")


def test_symbolic_link_and_mode_survive_a_backup(tmp_path):
    (tmp_path / "real.txt").write_text("user")
    (tmp_path / "real.txt").chmod(0o600)
    (tmp_path / "link.txt").symlink_to("real.txt")
    write_text_output(tmp_path / "link.txt", "new")
    assert read_directory(tmp_path) == {"link.txt": "new", "real.txt": "new", "real.txt.bak": "user"}
    assert (tmp_path / "link.txt").is_symlink()
    assert (tmp_path / "real.txt").stat().st_mode & 0o777 == 0o600


def test_failed_replacement_restores_the_file_and_names_its_path(tmp_path, monkeypatch, capsys):
    def fail(source, _):
        raise OSError(errno.ENOSPC, "No space left on device", str(source))

    (tmp_path / "a.txt").write_text("user")
    monkeypatch.setattr(Path, "replace", fail)
    with pytest.raises(OSError, match="No space") as raised, replace_output(tmp_path / "a.txt") as temporary_path:
        temporary_path.write_text("new")
    assert raised.value.filename == str(tmp_path / "a.txt")
    assert read_directory(tmp_path) == {"a.txt": "user"}
    assert capsys.readouterr().err == ""


def test_unwritable_home_only_causes_backups(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("FXPLUGINS_HOME", str(tmp_path / "file/home"))
    for text in ("first", "second"):
        write_text_output(tmp_path / "out/a.txt", text)
    assert read_directory(tmp_path / "out") == {"a.txt": "second", "a.txt.bak": "first"}


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("new.MP4", {}, "--reel"),
        ("link.txt", {}, "--reel"),
        ("hard-link.wav", {"media": True}, "is an input"),
        (".", {}, "is a directory"),
        ("in.wav/a.txt", {}, "in.wav is not a directory"),
        ("a.txt", {"suffixes": [".html"]}, r"one of \.html"),
    ],
)
def test_unsafe_path_is_refused(tmp_path, name, options, message):
    for recording in ("in.wav", "other.mp4"):
        (tmp_path / recording).touch()
    (tmp_path / "link.txt").symlink_to("other.mp4")
    (tmp_path / "hard-link.wav").hardlink_to(tmp_path / "in.wav")
    with pytest.raises(UsageError, match=message):
        check_output(tmp_path / name, [tmp_path / "in.wav"], **options)


def test_read_only_directory_and_duplicate_outputs_are_refused(tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="two outputs"):
        check_distinct_outputs(tmp_path / "a", None, tmp_path / "b/../a")
    # Permissions do not apply to root.
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(UsageError, match=r"cannot write .*clips: .* is read-only"):
        check_output_directory(tmp_path / "clips")

"""Atomic writes, staging directories and file names."""

import subprocess
import sys

import pytest

from fxregistry.storage.files import encode_file_name, replace_atomically, write_text

WRITER = """
import pathlib, sys
from fxregistry.storage.files import replace_atomically
with replace_atomically(pathlib.Path(sys.argv[1])) as path:
    path.write_text("partial")
    print(flush=True)
    sys.stdin.read()
"""
KILLED_BETWEEN_RENAMES = """
import os, pathlib, sys
from fxregistry.storage.files import replace_atomically
pathlib.Path.replace = lambda *_: os._exit(9)
with replace_atomically(pathlib.Path(sys.argv[1])) as path:
    path.mkdir()
"""


@pytest.fixture
def writer(tmp_path):
    """A process that is in the middle of writing `plugin.so`."""
    command = [sys.executable, "-c", WRITER, tmp_path / "plugin.so"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


def test_killed_writer_leaves_nothing_loadable_and_the_next_write_cleans_up(writer, tmp_path):
    writer.kill()
    writer.wait()
    (leftover,) = tmp_path.iterdir()
    assert leftover.is_dir()
    assert not leftover.name.endswith(".so")
    write_text(tmp_path / "next.txt", "")
    assert [path.name for path in tmp_path.iterdir()] == ["next.txt"]


def test_concurrent_writer_is_not_disturbed(writer, tmp_path):
    write_text(tmp_path / "next.txt", "")
    writer.communicate()
    assert (tmp_path / "plugin.so").read_text() == "partial"


def test_directory_is_restored_after_a_kill_between_renames(tmp_path):
    (tmp_path / "plugin").mkdir()
    (tmp_path / "plugin/model").write_text("trained")
    assert subprocess.call([sys.executable, "-c", KILLED_BETWEEN_RENAMES, tmp_path / "plugin"]) == 9
    assert not (tmp_path / "plugin").exists()
    write_text(tmp_path / "next.txt", "")
    assert (tmp_path / "plugin/model").read_text() == "trained"


def test_replacement_keeps_links_and_modes_and_swaps_whole_directories(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    write_text(tmp_path / "link", "new")
    assert ((tmp_path / "real").read_text(), (tmp_path / "real").stat().st_mode & 0o777) == ("new", 0o600)
    write_text(tmp_path / "directory/old", "")
    with replace_atomically(tmp_path / "directory") as temporary_path:
        write_text(temporary_path / "new", "")
    assert {path.name for path in tmp_path.rglob("*")} == {"real", "link", "directory", "new"}


def test_encoded_file_names_are_distinct():
    labels = ["a/b", "a%2Fb", "a.b", "_a", "%5Fa", "笑" * 79 + "a", "笑" * 79 + "b"]
    assert len(set(map(encode_file_name, labels))) == len(labels)

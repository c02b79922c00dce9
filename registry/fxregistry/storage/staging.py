"""Hidden staging directories for atomic writes, and the removal of those that a killed process left.

A temporary file keeps its final name, since libraries choose a format by suffix. It is inside a hidden
directory, where neither Vamp hosts nor plugin and media discovery look.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
lazy import fcntl
lazy import shutil

STAGING_PREFIX = ".fxplugins-staging-"
_LOCK_NAME = f"{STAGING_PREFIX}lock"
_PREVIOUS_NAME = f"{STAGING_PREFIX}previous"
# A batch writes many files to one directory, and listing it for each would take quadratic time.
_MIN_SCAN_INTERVAL_SECONDS = 1.0
_last_scan: tuple[Path, float] = (Path(), 0.0)


@contextmanager
def create_staging_directory(parent: Path) -> Iterator[Path]:
    """Yield a new directory in `parent`, which is locked while in use and removed afterwards."""
    _remove_stale_directories(parent)
    directory = parent / f"{STAGING_PREFIX}{os.urandom(6).hex()}"
    lock_path = directory / _LOCK_NAME
    try:
        directory.mkdir()
        with (lock_path if sys.platform == "win32" else directory / STAGING_PREFIX).open("wb", 0) as lock:
            if sys.platform != "win32":
                # The file gets its name only once it is locked, so a directory in use never appears stale.
                with suppress(OSError):
                    fcntl.flock(lock, fcntl.LOCK_EX)
                    Path(lock.name).rename(lock_path)
            yield directory
    finally:
        try:
            # After a file has been renamed into place, only the lock is left.
            lock_path.unlink()
            directory.rmdir()
        except OSError:
            _remove_directory(directory)


def move_aside(path: Path, staging_directory: Path) -> None:
    """Move a directory that is about to be replaced. Cleanup restores it if `path` does not exist."""
    (staging_directory / _PREVIOUS_NAME).mkdir()
    path.rename(staging_directory / _PREVIOUS_NAME / path.name)


def _remove_stale_directories(parent: Path) -> None:
    global _last_scan
    if _last_scan[0] == parent and time.monotonic() - _last_scan[1] < _MIN_SCAN_INTERVAL_SECONDS:
        return
    _last_scan = parent, time.monotonic()
    for directory in parent.glob(f"{STAGING_PREFIX}*"):
        with suppress(OSError):
            _check_unlocked(directory / _LOCK_NAME)
            _remove_directory(directory)


def _check_unlocked(lock_path: Path) -> None:
    """Raise OSError if a process holds the lock, or has yet to take it."""
    if sys.platform == "win32":
        # Windows refuses to delete an open file.
        lock_path.unlink()
    else:
        with lock_path.open("r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove_directory(directory: Path) -> None:
    for path in (directory / _PREVIOUS_NAME).glob("*"):
        if not (directory.parent / path.name).exists():
            path.rename(directory.parent / path.name)
    shutil.rmtree(directory, ignore_errors=True)

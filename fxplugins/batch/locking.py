"""Excludes concurrent runs from one output directory."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

LOCK_NAME = ".fxplugins-lock"


@contextmanager
def lock_directory(directory: Path, warn: Callable[[str], None]) -> Iterator[None]:
    """Hold the lock of `directory`, waiting with a warning if another run has it. A killed run releases its lock."""
    if not os.access(directory, os.W_OK):
        # A run can still report that the results in a read-only directory are current.
        yield
        return
    lock = FileLock(directory / LOCK_NAME, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        warn(f"another run is writing to {directory}; waiting for it to finish")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()

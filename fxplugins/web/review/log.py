"""Appends actions to a review file durably, with conflict detection between tabs and between servers."""

import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import msgspec
from filelock import FileLock

from fxplugins.formats.limits import MAX_JSON_BYTES, check_size
from fxplugins.formats.review import (
    FORMAT_NAME,
    FORMAT_VERSION,
    Header,
    Item,
    Review,
    encode_action,
    encode_header,
    read_review,
)
from fxregistry.errors import FxError
from fxregistry.storage.files import replace_atomically

_NO_FILE_REVISION = "none"
_EMPTY_HEADER = Header(FORMAT_NAME, FORMAT_VERSION)


class Change(msgspec.Struct, frozen=True):
    """An item as the client last saw it, and as it is to become. None means that it does not exist."""

    before: Item | None
    after: Item | None


class ConflictError(FxError):
    """An item is no longer as the client last saw it."""


class ReviewLog:
    """One review file, and its replayed state. The file is created by the first action."""

    def __init__(self, path: Path, lock_path: Path, create_header: Callable[[], Header]) -> None:
        self.path = path
        self._create_header = create_header
        self._thread_lock = threading.Lock()
        self._process_lock = FileLock(lock_path)
        self._revision = ""
        self._review: Review | None = None

    def read_snapshot(self) -> tuple[str, Review]:
        """Return the file's revision, which changes whenever the file does, and a copy of its state."""
        with self._thread_lock:
            review = self._load_review()
            return self._revision, replace(review, items=dict(review.items))

    def append_action(self, changes: Mapping[str, Change]) -> tuple[str, str]:
        """Save all of `changes` durably or none, and return the revisions before and after.

        Repeating a saved action does nothing, so a client may resend one whose response was lost.
        """
        with self._thread_lock, self._process_lock:
            review = self._load_review()
            previous_revision = self._revision
            pending = {key: change for key, change in changes.items() if review.items.get(key) != change.after}
            if any(review.items.get(key) != change.before for key, change in pending.items()):
                raise ConflictError("Another tab changed this first, so its version was kept and is shown now.")
            if pending:
                new_items = {key: change.after for key, change in pending.items()}
                self._write_line(review, encode_action(new_items))
                review.apply_changes(new_items)
                self._revision = self._get_file_revision()
            return previous_revision, self._revision

    def _get_file_revision(self) -> str:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return _NO_FILE_REVISION
        return f"{status.st_size}-{status.st_mtime_ns}"

    def _load_review(self) -> Review:
        revision = self._get_file_revision()
        if self._review is None or revision != self._revision:
            self._review = Review(_EMPTY_HEADER) if revision == _NO_FILE_REVISION else read_review(self.path)
            self._revision = revision
        return self._review

    def _write_line(self, review: Review, line: bytes) -> None:
        check_size(review.byte_count + len(line), MAX_JSON_BYTES, self.path)
        if self._revision == _NO_FILE_REVISION:
            review.header = self._create_header()
            with replace_atomically(self.path) as temporary_path:
                review.byte_count = temporary_path.write_bytes(encode_header(review.header))
        with self.path.open("r+b") as file:
            # This drops an incomplete last line, and ends one that an editor left without a line break.
            file.truncate(review.byte_count)
            file.seek(review.byte_count - 1)
            separator = b"" if file.read(1) == b"\n" else b"\n"
            file.write(separator + line)
            file.flush()
            os.fsync(file.fileno())
            review.byte_count = file.tell()

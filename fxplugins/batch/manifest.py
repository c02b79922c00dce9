"""The manifest of an output directory, which records the input and configuration behind each result file."""

import json
import os
from contextlib import suppress
from pathlib import Path

import msgspec

from fxplugins.batch.jobs import compute_checksum
from fxregistry.storage.files import write_text

MANIFEST_NAME = ".fxplugins-ledger"
_SAMPLE_BYTES = 1 << 14


class InputFingerprint(msgspec.Struct, frozen=True):
    """Identifies an input and its contents. The `name` of each field is its key in the manifest.

    `relative_path` starts at the output directory, so it is unchanged when both are copied or moved together.
    `sample_checksum` covers `_SAMPLE_BYTES` from the middle of the file.
    """

    path: str
    relative_path: str = msgspec.field(name="route")
    size: int = 0
    sample_checksum: str = msgspec.field(name="sample", default="")
    mtime_ns: int = msgspec.field(name="modified", default=0)

    def has_same_contents(self, other: InputFingerprint) -> bool:
        """Return whether both describe one unmodified file, at any path."""
        return (
            self.size > 0
            and self.size == other.size
            and self.sample_checksum == other.sample_checksum
            and self.mtime_ns == other.mtime_ns
        )


class ResultRecord(msgspec.Struct, frozen=True):
    """One result file. `config_hash` covers the models and options, and `checksum` the bytes that were written."""

    name: str = msgspec.field(name="result")
    fingerprint: InputFingerprint = msgspec.field(name="origin")
    config_hash: str = msgspec.field(name="recipe")
    checksum: str


def compute_fingerprint(source: str, output_directory: Path) -> InputFingerprint:
    """Fingerprint `source` without reading all of it. A pipe or an unreadable file has only its paths."""
    if source == "-":
        return InputFingerprint(source, source)
    path = Path(os.path.realpath(source))
    is_on_same_drive = path.anchor == output_directory.anchor
    relative_path = os.path.relpath(path, output_directory) if is_on_same_drive else str(path)
    with suppress(OSError):
        if path.is_file():
            status = path.stat()
            with path.open("rb") as file:
                file.seek(status.st_size // 2)
                sample_checksum = compute_checksum(file.read(_SAMPLE_BYTES))
            return InputFingerprint(str(path), relative_path, status.st_size, sample_checksum, status.st_mtime_ns)
    return InputFingerprint(str(path), relative_path)


class ResultManifest:
    """One line of JSON for each result. Lines are appended, so a killed run loses no record."""

    def __init__(self, output_directory: Path) -> None:
        self._path = output_directory / MANIFEST_NAME
        self.records: dict[str, ResultRecord] = {}
        self._written_checksums: set[tuple[str, str]] = set()
        self._line_count = 0
        with suppress(FileNotFoundError):
            for line in self._path.read_bytes().splitlines():
                self._line_count += 1
                with suppress(ValueError, msgspec.ValidationError):
                    self._index_record(msgspec.convert(json.loads(line), ResultRecord))

    def is_generated(self, name: str, data: bytes) -> bool:
        """Return whether a run wrote `data` to the result file `name`, so that replacing it loses nothing."""
        return (name, compute_checksum(data)) in self._written_checksums

    def check_writable(self) -> None:
        """Raise OSError if the manifest cannot be written. Call it before the analysis."""
        self._path.open("a").close()

    def append_record(self, record: ResultRecord) -> None:
        with self._path.open("a", encoding="ascii") as file:
            file.write(_encode_record(record))
        self._line_count += 1
        self._index_record(record)

    def compact_file(self) -> None:
        """Remove superseded lines, once they outnumber the current ones."""
        if self._line_count > 2 * len(self.records) + 1:
            write_text(self._path, "".join(map(_encode_record, self.records.values())))

    def _index_record(self, record: ResultRecord) -> None:
        self.records[record.name] = record
        self._written_checksums.add((record.name, record.checksum))


def _encode_record(record: ResultRecord) -> str:
    # The newline comes first, so that a line truncated by a full disk cannot corrupt the next.
    return "\n" + json.dumps(msgspec.to_builtins(record))

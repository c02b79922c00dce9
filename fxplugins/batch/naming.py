"""Assigns each input a unique result file name, which is stable across runs."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from fxplugins.batch.manifest import InputFingerprint, ResultManifest
from fxplugins.media.discovery import Input


def get_default_name(media_input: Input, extension: str) -> str:
    return f"{media_input.relative.with_suffix('').as_posix()}.{extension}"


def assign_result_names(
    inputs: Sequence[Input],
    fingerprints: Sequence[InputFingerprint],
    output_directory: Path,
    extension: str,
    manifest: ResultManifest,
) -> list[str]:
    """Return each result's relative path: `show.txt`, or on a collision `show.wav.txt`, `show.wav-2.txt`."""
    records = {_normalise_name(name): record for name, record in manifest.records.items()}
    input_file_ids = {_get_file_id(media_input.source) for media_input in inputs} - {None}
    reserved_names: set[str] = set()

    def reserve_name(name: str, fingerprint: InputFingerprint) -> bool:
        path = output_directory / name
        key = _normalise_name(name)
        if key in reserved_names or path.is_dir() or _get_file_id(path) in input_file_ids:
            return False
        record = records.get(key)
        if record and not _is_same_input(record.fingerprint, fingerprint) and (output_directory / record.name).exists():
            return False
        reserved_names.add(key)
        return True

    pairs = list(zip(inputs, fingerprints, strict=True))
    # Default names are reserved first, so that a fallback name never displaces another input's default.
    default_names = [
        name if reserve_name(name := get_default_name(media_input, extension), fingerprint) else None
        for media_input, fingerprint in pairs
    ]
    return [
        default_name
        or next(name for name in _iter_fallback_names(media_input, extension) if reserve_name(name, fingerprint))
        for default_name, (media_input, fingerprint) in zip(default_names, pairs, strict=True)
    ]


def _iter_fallback_names(media_input: Input, extension: str) -> Iterator[str]:
    yield f"{media_input.relative.as_posix()}.{extension}"
    for number in count(2):
        yield f"{media_input.relative.as_posix()}-{number}.{extension}"


def _is_same_input(recorded: InputFingerprint, current: InputFingerprint) -> bool:
    has_same_sample = (recorded.size, recorded.sample_checksum) == (current.size, current.sample_checksum)
    was_moved = has_same_sample and not Path(recorded.path).exists()
    return recorded.path == current.path or recorded.relative_path == current.relative_path or was_moved


def _normalise_name(name: str) -> str:
    """Return a key that is equal for names that differ only in case or Unicode form, as on some file systems."""
    return unicodedata.normalize("NFC", name).casefold()


def _get_file_id(path: str | os.PathLike[str]) -> tuple[int, int] | None:
    with suppress(OSError):
        status = Path(path).stat()
        return status.st_dev, status.st_ino
    return None

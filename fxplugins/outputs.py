"""The policy for every output path that a user names.

`check_output` refuses a path before any work is done. `replace_output` writes it atomically, and first moves
existing content to a backup unless it is our own unedited output. To tell the two apart, a fingerprint of each
output is recorded in `outputs/` in the user's fxplugins home.
"""

import os
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
lazy import filecmp
lazy import hashlib
lazy import shutil

from fxregistry.errors import UsageError
from fxregistry.storage.files import is_stream, replace_atomically
from fxregistry.storage.settings import get_user_home
lazy from fxplugins.media.discovery import MEDIA_SUFFIXES

type OutputPath = str | os.PathLike[str]

# A larger file is identified by its size and modification time alone.
_MAX_HASHED_BYTES = 32 << 20


def check_output(
    path: OutputPath | None,
    inputs: Iterable[OutputPath] = (),
    *,
    media: bool = False,
    suffixes: Collection[str] | None = None,
) -> None:
    """Raise UsageError unless a file may be written at `path`. None, "-" and devices always pass.

    `path` must not be one of `inputs`, a directory, or unwritable. Unless the output is `media`, it must not
    have a media suffix. If `suffixes` (lower case, with the dot) is given, it must have one of them.
    """
    if path is None or os.fspath(path) == "-" or is_stream(Path(path)):
        return
    path = Path(path)
    if path.is_dir():
        raise UsageError(f"{path} is a directory; name a file to write")
    input_paths = (Path("/dev/stdin" if name == "-" else name) for name in inputs)
    if path.exists() and any(other.exists() and path.samefile(other) for other in input_paths):
        raise UsageError(f"{path} is an input; choose another file to write to")
    if not media and {path.suffix.lower(), path.resolve().suffix.lower()} & MEDIA_SUFFIXES:
        raise UsageError(f"{path} names a recording, and this output is not media; `highlights --reel` writes media")
    if suffixes is not None and path.suffix.lower() not in suffixes:
        raise UsageError(f"{path}: the extension must be one of {', '.join(suffixes)}")
    _check_writable(path, path.resolve().parent)


def check_output_directory(path: OutputPath | None) -> None:
    """Raise UsageError unless `path` is None, a writable directory, or can be created as one."""
    if path is not None:
        _check_writable(Path(path), Path(path).resolve())


def check_distinct_outputs(*paths: OutputPath | None) -> None:
    """Raise UsageError if two of a command's outputs are the same path."""
    seen = set()
    for path in map(Path, filter(None, paths)):
        if path.resolve() in seen and not is_stream(path):
            raise UsageError(f"{path} is named for two outputs; give each its own path")
        seen.add(path.resolve())


@contextmanager
def replace_output(path: OutputPath, *, tag: str = "") -> Iterator[Path]:
    """Yield a temporary path, with the same name, for a file that replaces `path` on success.

    Existing content is moved to `NAME.bak`, with a message on standard error, unless it is empty, identical to the
    new content, or our own unedited output with the same `tag`.
    """
    path = Path(path)
    if is_stream(path):
        with replace_atomically(path) as stream_path:
            yield stream_path
        return
    backup_path = None
    try:
        with replace_atomically(path) as temporary_path:
            yield temporary_path
            if _needs_backup(path, temporary_path, tag):
                shutil.copymode(path, temporary_path)
                backup_path = _get_backup_path(path)
                path.resolve().rename(backup_path)
    finally:
        if backup_path and not path.exists():
            backup_path.rename(path.resolve())
        elif backup_path and backup_path.exists():
            print(f"note: the previous content of {path} is now in {backup_path}", file=sys.stderr)
    # Without a record, the next run makes a backup, which is safe.
    with suppress(OSError):
        record_path = _get_record_path(path)
        record_path.parent.mkdir(parents=True, exist_ok=True)
        record_path.write_bytes(_compute_fingerprint(path, tag))


def write_text_output(path: OutputPath, text: str, *, tag: str = "") -> None:
    """Write UTF-8 text through `replace_output`."""
    with replace_output(path, tag=tag) as temporary_path:
        temporary_path.write_text(text, "utf-8", "replace", newline="")


def is_own_output(path: OutputPath, *, tag: str = "") -> bool:
    """Return whether `replace_output` wrote the file at `path` with `tag`, and it is unchanged since."""
    path = Path(path)
    try:
        return path.is_file() and _get_record_path(path).read_bytes() == _compute_fingerprint(path, tag)
    except OSError:
        return False


def remove_own_output(path: OutputPath, *, tag: str = "") -> bool:
    """Delete the file at `path` if `is_own_output` holds, and return whether it did."""
    if is_removable := is_own_output(path, tag=tag):
        _get_record_path(Path(path)).unlink()
        Path(path).unlink()
    return is_removable


def _check_writable(path: Path, directory: Path) -> None:
    existing = next(each for each in (directory, *directory.parents) if each.exists())
    if not existing.is_dir():
        raise UsageError(f"cannot write {path}: {existing} is not a directory")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise UsageError(f"cannot write {path}: the directory {existing} is read-only")


def _needs_backup(path: Path, new_path: Path, tag: str) -> bool:
    if not path.is_file() or not path.stat().st_size or is_own_output(path, tag=tag):
        return False
    return not filecmp.cmp(path, new_path, shallow=False)


def _get_backup_path(path: Path) -> Path:
    """Return an unused path. Its suffix keeps it from being discovered as a recording or a label file."""
    target = path.resolve() if path.is_symlink() else path
    suffixes = (f".{number}.bak" if number > 1 else ".bak" for number in count(1))
    candidates = (target.with_name(target.name + suffix) for suffix in suffixes)
    return next(candidate for candidate in candidates if not candidate.exists(follow_symlinks=False))


def _get_record_path(path: Path) -> Path:
    return get_user_home() / "outputs" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]


def _compute_fingerprint(path: Path, tag: str) -> bytes:
    status = path.stat()
    if status.st_size > _MAX_HASHED_BYTES:
        content_id = f"{status.st_size}:{status.st_mtime_ns}"
    else:
        with path.open("rb") as file:
            content_id = hashlib.file_digest(file, "sha256").hexdigest()
    return os.fsencode(f"{content_id} {tag}")

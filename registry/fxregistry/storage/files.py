"""Atomic writes of files and directories, and file names for arbitrary labels."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
lazy import hashlib
lazy import shutil
lazy from urllib.parse import quote

from fxregistry.storage.staging import STAGING_PREFIX, create_staging_directory, move_aside

# File systems allow 255 bytes, and callers add prefixes and suffixes.
_MAX_NAME_BYTES = 160
_HASH_LENGTH = 12


def encode_file_name(text: str) -> str:
    """Return one path component for any label, distinct for distinct labels."""
    name = "".join(
        char if char.isalnum() or char in "-_ " else quote(char, safe="").replace(".", "%2E") for char in text
    )
    if name.startswith("_"):
        name = name.replace("_", "%5F", 1)
    if len(name.encode()) > _MAX_NAME_BYTES:
        prefix = name.encode()[: _MAX_NAME_BYTES - _HASH_LENGTH - 1].decode(errors="ignore")
        return f"{prefix}+{hashlib.sha256(name.encode()).hexdigest()[:_HASH_LENGTH]}"
    return name


def is_stream(path: Path) -> bool:
    """Return whether `path` is a device or a pipe, such as /dev/stdout, which is written to and never replaced."""
    return path.exists() and not (path.is_file() or path.is_dir())


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, with `path`'s name, for a file or a directory that replaces `path` on success.

    An OSError names `path`, not the temporary path.
    """
    target = path.resolve()
    try:
        if is_stream(path):
            yield path
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with create_staging_directory(target.parent) as staging_directory:
            temporary_path = staging_directory / (target.name if path.name in {"", ".."} else path.name)
            yield temporary_path
            if temporary_path.is_dir() and target.is_dir():
                move_aside(target, staging_directory)
            elif target.is_file():
                shutil.copymode(target, temporary_path)
            temporary_path.replace(target)
    except OSError as error:
        if error.errno and (error.filename is None or STAGING_PREFIX in str(error.filename)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replace_atomically(path) as temporary_path:
        temporary_path.write_text(text, "utf-8", "replace", newline="")

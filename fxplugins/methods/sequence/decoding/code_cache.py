"""A disk cache for machine code, which also works where the installation and the home directory are read-only."""

import hashlib
import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

lazy import platformdirs

from fxregistry.storage.files import replace_atomically

_CHECKSUM_SIZE = hashlib.sha256().digest_size


def _get_package_directory() -> Path:
    return Path(__file__).with_name("__pycache__")


def _get_user_directory() -> Path:
    return platformdirs.user_cache_path("fxplugins") / "code"


def _create_private_directory() -> Path:
    """Return a temporary directory that only this user can write to, or raise OSError."""
    if os.name == "nt":
        return Path(tempfile.gettempdir(), "fxplugins-code")
    directory = Path(tempfile.gettempdir(), f"fxplugins-code-{os.getuid()}")
    directory.mkdir(0o700, exist_ok=True)
    status = directory.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(directory)
    return directory


def load_or_build(file_name: str, build: Callable[[], bytes]) -> bytes:
    """Return the cached code named `file_name`. If no intact copy exists, call `build` and try to cache its result."""
    directory_getters = _get_package_directory, _get_user_directory, _create_private_directory
    for get_directory in directory_getters:
        with suppress(OSError):
            content = (get_directory() / file_name).read_bytes()
            if hashlib.sha256(code := content[_CHECKSUM_SIZE:]).digest() == content[:_CHECKSUM_SIZE]:
                return code
    code = build()
    for get_directory in directory_getters:
        with suppress(OSError):
            with replace_atomically(get_directory() / file_name) as temporary_path:
                temporary_path.write_bytes(hashlib.sha256(code).digest() + code)
            break
    return code

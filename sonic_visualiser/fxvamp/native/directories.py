"""The directories that Vamp hosts search, and the record of those in which the plugin is installed."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from fxplugins import replace_atomically

_RECORD_NAME = "vamp-folders.txt"


def _get_standard_directories() -> list[Path]:
    if sys.platform == "darwin":
        return [root / "Library/Audio/Plug-Ins/Vamp" for root in (Path.home(), Path("/"))]
    return [Path.home() / "vamp", Path.home() / ".vamp", Path("/usr/local/lib/vamp"), Path("/usr/lib/vamp")]


def get_search_path() -> list[Path]:
    """Return the directories that a host with this process's environment searches."""
    vamp_path = filter(None, os.environ.get("VAMP_PATH", "").split(os.pathsep))
    return [directory.resolve() for directory in list(map(Path, vamp_path)) or _get_standard_directories()]


def get_default_directory() -> Path:
    """Return the user's Vamp directory, unless VAMP_PATH omits it and has another that is writable."""
    user_directory = _get_standard_directories()[0].resolve()
    search_path = get_search_path()
    writable = (directory for directory in search_path if not directory.exists() or os.access(directory, os.W_OK))
    return user_directory if user_directory in search_path else next(writable, user_directory)


def read_installed_directories(home: Path) -> list[Path]:
    record_path = home / _RECORD_NAME
    return list(map(Path.from_uri, record_path.read_text("utf-8").split())) if record_path.exists() else []


def write_installed_directories(home: Path, directories: Iterable[Path]) -> None:
    if lines := "".join(f"{directory.as_uri()}\n" for directory in dict.fromkeys(directories)):
        with replace_atomically(home / _RECORD_NAME) as temporary_path:
            temporary_path.write_text(lines, "utf-8")
    else:
        (home / _RECORD_NAME).unlink(missing_ok=True)

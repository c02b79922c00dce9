"""The per-user home directory and the settings stored in it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import msgspec
lazy import platformdirs
lazy from filelock import FileLock

from fxregistry.errors import UsageError
from fxregistry.storage.files import write_text

FORMAT = 1


class Settings(msgspec.Struct):
    """Classes are named as `pack/label`."""

    format: int = FORMAT
    disabled: set[str] = msgspec.field(default_factory=set)
    cost_ratios: dict[str, Annotated[float, msgspec.Meta(gt=0)]] = msgspec.field(default_factory=dict)


def get_user_home() -> Path:
    """Return the directory that contains the settings and `plugins/`."""
    override = os.environ.get("FXPLUGINS_HOME")
    return (
        Path(override).expanduser().absolute()
        if override
        else platformdirs.user_data_path("fxplugins", appauthor=False)
    )


def get_cache_directory() -> Path:
    """Return the directory for data that can be recomputed: `cache/` in FXPLUGINS_HOME, or the platform's cache."""
    if os.environ.get("FXPLUGINS_HOME"):
        return get_user_home() / "cache"
    return platformdirs.user_cache_path("fxplugins", appauthor=False)


def read_settings(home: Path) -> Settings:
    path = home / "settings.json"
    if not path.exists():
        return Settings()
    try:
        settings = msgspec.json.decode(path.read_text("utf-8-sig"), type=Settings)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"{path}: {error}; correct the file, or delete it to return to the defaults") from error
    if settings.format > FORMAT:
        raise UsageError(f"{path} was written by a newer fxplugins; upgrade this one")
    return settings


@contextmanager
def edit_settings(home: Path) -> Iterator[Settings]:
    """Yield the settings and save them afterwards, under a lock, so that concurrent changes are not lost."""
    with FileLock(home / ".settings.lock"):
        settings = read_settings(home)
        yield settings
        text = msgspec.json.format(msgspec.json.encode(settings, order="sorted").decode())
        write_text(home / "settings.json", f"{text}\n")

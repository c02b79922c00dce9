"""Where a plugin comes from, and why one could not be used."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class PluginSource:
    """`package` is set for the kind `package`. `path`, in the plugins directory, is set for `file` and `directory`."""

    kind: Literal["built-in", "package", "file", "directory"]
    package: str = ""
    path: Path | None = None

    def __str__(self) -> str:
        if self.path:
            return str(self.path)
        return f"package {self.package}" if self.package else self.kind

    @property
    def is_built_in(self) -> bool:
        return self.kind == "built-in"


@dataclass(frozen=True)
class Failure:
    """A plugin, or a part of one, that could not be used. `path` is set if it is in the plugins directory."""

    source: str
    cause: str
    path: Path | None = None

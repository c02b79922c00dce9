"""Finds installed packages, `.py` files and data directories, and presents each as a pluggy plugin."""

import site
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from fxregistry.contract.sources import PluginSource
from fxregistry.errors import PluginError
from fxregistry.hookspecs import PROJECT, Register, hookimpl
from fxregistry.storage.directories import CLASS_MANIFEST, PACK_MANIFEST

_MAX_MANIFEST_DEPTH = 2
_MISPLACED_FILE_MESSAGES = {
    ".toml": "a plugin needs a directory of its own; move its files into one",
    ".zip": "unpack it here",
    ".whl": "a package is installed with `pip install`",
}


@dataclass(frozen=True)
class Candidate:
    """A plugin that has been found and not yet imported."""

    name: str
    source: PluginSource
    load: Callable[[], object]


class DataFolder:
    """A plugin that supplies the packs and classes in a directory, up to two levels down."""

    def __init__(self, path: Path) -> None:
        self._root = path

    @hookimpl
    def register_packs(self, register: Register[Path]) -> None:
        for directory in self._find_directories(PACK_MANIFEST):
            register(directory)

    @hookimpl
    def register_sound_classes(self, register: Register[Path]) -> None:
        directories = self._find_directories(CLASS_MANIFEST)
        if not directories and not self._find_directories(PACK_MANIFEST):
            raise PluginError(f"the directory contains no {CLASS_MANIFEST} or {PACK_MANIFEST}")
        for directory in directories:
            register(directory)

    def _find_directories(self, manifest_name: str) -> list[Path]:
        patterns = ("*/" * depth + manifest_name for depth in range(_MAX_MANIFEST_DEPTH + 1))
        directories = (path.parent for pattern in patterns for path in sorted(self._root.glob(pattern)))
        return [path for path in directories if not any(map(_is_ignored, path.relative_to(self._root).parts))]


def find_candidates(plugins_directory: Path) -> Iterator[Candidate]:
    """Yield built-ins, then packages, then the user's own plugins. The first to register a name keeps it."""
    installed = [point for point in entry_points(group=PROJECT) if not _is_in_working_directory(point)]
    # Reading a package's name imports `email` and parses all of its metadata, so our own is known by its entry point.
    own_distributions = {point.dist for point in installed if point.module.partition(".")[0] == PROJECT}
    distributions = {point.dist for point in installed if point.dist}
    names = {dist: PROJECT if dist in own_distributions else dist.name for dist in distributions}
    points = [(names[point.dist] if point.dist else point.name, point) for point in installed]
    for package, point in sorted(points, key=lambda pair: (pair[0] != PROJECT, pair[0])):
        source = PluginSource("built-in") if package == PROJECT else PluginSource("package", package)
        yield Candidate(f"{package}:{point.name}", source, point.load)
    for path in sorted(plugins_directory.glob("*")):
        if _is_ignored(path.name):
            continue
        if path.is_dir():
            yield Candidate(str(path), PluginSource("directory", path=path), partial(DataFolder, path))
        elif path.suffix in {".py", *_MISPLACED_FILE_MESSAGES}:
            yield Candidate(str(path), PluginSource("file", path=path), partial(_import_file, path))


def _is_in_working_directory(point: EntryPoint) -> bool:
    """`python -m` and `python -c` also search the working directory, whose packages were never installed."""
    if point.dist is None:
        return False
    install_directories = [*site.getsitepackages(), site.getusersitepackages(), str(Path(__file__).parents[1])]
    directory = Path(str(point.dist.locate_file("")))
    if not _is_same_file(directory, Path()):
        return False
    return not any(_is_same_file(directory, Path(each)) for each in install_directories)


def _is_same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)


def _is_ignored(name: str) -> bool:
    return name.startswith((".", "_"))


def _import_file(path: Path) -> object:
    if path.suffix in _MISPLACED_FILE_MESSAGES:
        raise PluginError(_MISPLACED_FILE_MESSAGES[path.suffix])
    spec = spec_from_file_location(f"fxplugins_user_{path.stem}", path)
    if spec is None:
        raise PluginError("Python cannot import it")
    module = sys.modules[spec.name] = module_from_spec(spec)
    # Cached bytecode would miss an edit that keeps the file's size and is made within the same second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module

"""Collects the files and classes of a plugin that is to be packaged."""

import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fxplugins.sharing.dependencies import Dependencies, find_class_dependencies, find_module_dependencies
from fxplugins.sharing.source_analysis import find_data_files, find_hub_revisions, find_imports, list_files
from fxplugins.sharing.trial_run import run_trial
from fxplugins.version import VERSION
from fxregistry.contract.sound_classes import Pack, SoundClass
from fxregistry.errors import FxError, PluginError, UsageError
from fxregistry.registry import Registry
from fxregistry.storage.arrays import read_arrays
from fxregistry.storage.directories import CLASS_MANIFEST, PACK_MANIFEST, read_class, read_pack
from fxregistry.storage.installation import get_plugin_source

_DATA_DIRECTORY = Path("sounds")


@dataclass(frozen=True)
class PackageContents:
    """The files, classes and dependencies of a plugin that is to be packaged.

    `files` maps paths in the package's module to their sources, starting with the code of a Python plugin. No other
    file is copied. `installed_names` has the arguments of `fxplugins remove` for the user's own copy.
    """

    kind: Literal["data", "python"]
    path: Path
    title: str
    classes: list[SoundClass]
    files: dict[Path, Path]
    dependencies: Dependencies
    installed_names: list[str]


def read_plugin(name_or_path: str, registry: Registry, data_paths: Sequence[Path] = ()) -> PackageContents:
    """Read the plugin at a path, or the user's plugin that supplies the named class or pack."""
    path = _find_plugin(name_or_path, registry)
    if path.is_file():
        return _read_python_plugin(path, data_paths)
    if data_paths:
        raise UsageError(f"--data applies to a .py plugin, and {path} is a trained one")
    return _read_data_plugin(path, registry)


def _find_plugin(name_or_path: str, registry: Registry) -> Path:
    path = Path(name_or_path)
    # A directory of training clips often has the same name as the class, so only a manifest marks a plugin.
    if any((path / manifest).exists() for manifest in (CLASS_MANIFEST, PACK_MANIFEST)):
        return path
    if path.suffix == ".py":
        for candidate in (path, registry.plugins_directory / path):
            if candidate.is_file():
                return candidate
        raise UsageError(f"{path}: no such file, here or in {registry.plugins_directory}")
    source = get_plugin_source(registry, name_or_path)
    if source.path is None:
        raise UsageError(f"{name_or_path} is not in {registry.plugins_directory}; it is already supplied ({source})")
    return source.path


def _read_data_plugin(directory: Path, registry: Registry) -> PackageContents:
    """Read a class's or a pack's directory. An installed pack includes the classes trained for it later.

    Raises PluginError unless every class can run with `registry`.
    """
    try:
        pack = read_pack(directory) if (directory / PACK_MANIFEST).exists() else None
        manifests = sorted(directory.glob(f"[!._]*/{CLASS_MANIFEST}")) if pack else [directory / CLASS_MANIFEST]
        added_directories = _find_added_classes(pack, directory, registry) if pack else []
        added_classes = list(map(read_class, added_directories))
        classes = [*(read_class(manifest.parent) for manifest in manifests), *added_classes]
        if not classes:
            raise PluginError("the pack has no classes")
        for sound_class in classes:
            registry.check(sound_class, pack if pack and pack.name == sound_class.pack else None)
        if pack:
            manifests.append(directory / PACK_MANIFEST)
        files = {path.relative_to(directory): path for manifest in manifests for path in _list_model_files(manifest)}
        for index, added_directory in enumerate(added_directories, 1):
            paths = _list_model_files(added_directory / CLASS_MANIFEST)
            files |= {Path(f"added.{index}", path.name): path for path in paths}
    except FxError as error:
        raise PluginError(f"{directory}: {error}") from error
    return PackageContents(
        "data",
        directory,
        pack.name if pack else classes[0].label,
        list({sound_class.name: sound_class for sound_class in classes}.values()),
        {_DATA_DIRECTORY / relative_path: path for relative_path, path in files.items()},
        find_class_dependencies(classes, pack, registry, directory),
        [*(sound_class.name for sound_class in added_classes), pack.name if pack else classes[0].name],
    )


def _read_python_plugin(path: Path, data_paths: Sequence[Path]) -> PackageContents:
    """Read a `.py` plugin, with the data files that it refers to and those in `data_paths`.

    A copy of these files is run without the user's other plugins, so a missing file raises PluginError here.
    """
    module_name = path.stem if path.stem.isidentifier() and path.stem.isascii() and path.stem[0] != "_" else "plugin"
    data_files = [*find_data_files(path), *_list_data_files(path, data_paths)]
    data_files_by_name = {file.absolute().relative_to(path.absolute().parent): file for file in data_files}
    files = {Path(f"{module_name}.py"): path} | data_files_by_name
    imports = {name for file in files.values() if file.suffix == ".py" for name in find_imports(file)}
    imports -= {name.parts[0].removesuffix(".py") for name in data_files_by_name if name.suffix == ".py"}
    dependencies = find_module_dependencies(imports)
    if hub_revisions := find_hub_revisions(path):
        if not all(hub_revisions):
            raise UsageError(f"{path} uses a model from a local directory; share that directory, for `add-model`")
        dependencies |= Dependencies(frozenset({f"fxplugins[models]>={VERSION}"}))
    with tempfile.TemporaryDirectory() as home:
        copy_directory = Path(home, "plugins")
        copy_files(files, copy_directory)
        try:
            # A hub model would be downloaded for the analysis.
            classes, trial_dependencies = run_trial(
                Path(home), copy_directory / f"{module_name}.py", analyse=not hub_revisions
            )
        except FxError as error:
            cause = str(error).replace(str(copy_directory), str(path.parent))
            raise PluginError(
                f"{path} does not run on its own: {cause}; "
                "it must locate its data files through __file__, and --data adds any that are missing"
            ) from error
    return PackageContents("python", path, path.stem, classes, files, dependencies | trial_dependencies, [path.stem])


def copy_files(files: dict[Path, Path], directory: Path) -> None:
    """Copy each value of `files` to its key, which is relative to `directory`."""
    for relative_path, source in files.items():
        (directory / relative_path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, directory / relative_path)


def _list_data_files(plugin_path: Path, data_paths: Iterable[Path]) -> list[Path]:
    files = []
    for path in data_paths:
        if not path.exists():
            raise UsageError(f"--data {path}: no such file or directory")
        if ".." in path.parts or plugin_path.absolute().parent not in path.absolute().parents:
            raise UsageError(f"--data {path} must be inside the plugin's directory, {plugin_path.absolute().parent}")
        files += list_files(path)
    return files


def _find_added_classes(pack: Pack, directory: Path, registry: Registry) -> list[Path]:
    """Return the directories of the user's classes of `pack` outside `directory`, if that is the installed pack."""
    installed = registry.packs.get(pack.name)
    if not (installed and installed.folder and installed.folder.samefile(directory)):
        return []
    sources = (entry.source for entry in registry.members(pack.name))
    paths = (source.path for source in sources if source.path and source.kind == "directory")
    return [path for path in paths if not path.is_relative_to(installed.folder)]


def _list_model_files(manifest: Path) -> list[Path]:
    """Return a manifest and the array files beside it, after checking that those are readable."""
    array_paths = sorted(manifest.parent.glob("[!.]*.npz"))
    for path in array_paths:
        read_arrays(path)
    return [manifest, *array_paths]

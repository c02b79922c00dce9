"""Choosing the directory of a trained class or pack, and writing it with a backup of what it replaces."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from fxregistry.contract.sound_classes import DEFAULT_PACK, Pack, SoundClass, check_pack_name
from fxregistry.contract.sources import Failure
from fxregistry.errors import UsageError
from fxregistry.registry import Entry, Registry
from fxregistry.storage.directories import CLASS_MANIFEST, PACK_MANIFEST, write_class, write_pack
from fxregistry.storage.files import encode_file_name, replace_atomically
from fxregistry.storage.installation import get_backup_path, is_in_plugins_directory

_PLUGIN_TYPES = {CLASS_MANIFEST: "plugin", PACK_MANIFEST: "pack"}


@dataclass(frozen=True)
class Installation:
    """Where a class was written. `failures` are those of the plugins that were told of the change."""

    directory: Path
    backup_path: Path | None
    failures: list[Failure]
    is_in_use: bool = False
    was_disabled: bool = False


def install_class(registry: Registry, sound_class: SoundClass, directory: Path | None = None) -> Installation:
    """Write a class and, if `directory` lies in the plugins directory, reload the registry and enable the class.

    By default it replaces the user's class of the same name, of which a backup is kept.
    """
    directory = directory or choose_class_directory(
        registry, sound_class.pack, sound_class.label, None, may_replace=True
    )
    backup_path = _save_class(registry, sound_class, directory)
    if not is_in_plugins_directory(registry, directory):
        return Installation(directory, backup_path, [])
    failures = registry.reload_plugins()
    entry = registry.classes.get(sound_class.name)
    if not entry or not _is_loaded_from(entry, directory):
        return Installation(directory, backup_path, failures)
    if not entry.enabled:
        failures = registry.set_enabled([sound_class.name], True)
    return Installation(directory, backup_path, failures, is_in_use=True, was_disabled=not entry.enabled)


def choose_class_directory(
    registry: Registry, pack: str, label: str, output_directory: Path | None, *, may_replace: bool
) -> Path:
    """Return the directory to save a class in. Without `may_replace`, refuse to replace or shadow a user's class."""
    name = encode_file_name(label) if pack == DEFAULT_PACK else f"{pack}.{encode_file_name(label)}"
    directory = _resolve_output_directory(registry, output_directory, name, CLASS_MANIFEST)
    entry = registry.classes.get(f"{pack}/{label}")
    if (
        entry
        and not entry.source.is_built_in
        and (not directory or is_in_plugins_directory(registry, directory))
        and not may_replace
    ):
        raise UsageError(f"{entry.sound.name} already exists ({entry.source}); add --replace to replace it")
    if directory:
        _check_replaceable(directory, CLASS_MANIFEST, may_replace=may_replace)
        return directory
    if entry and entry.source.path and entry.source.path.is_dir():
        return entry.source.path
    while (registry.plugins_directory / name).exists(follow_symlinks=False):
        name += "+"
    return registry.plugins_directory / name


def choose_pack_directory(registry: Registry, name: str, output_directory: Path | None, *, may_replace: bool) -> Path:
    """Return the directory to save a pack in. Without `may_replace`, refuse to replace an existing pack."""
    check_pack_name(name)
    directory = _resolve_output_directory(registry, output_directory, name, PACK_MANIFEST)
    if not directory and (installed := registry.packs.get(name)):
        if not (installed.folder and installed.folder.is_relative_to(registry.plugins_directory)):
            raise UsageError(f"there is already a pack named {name}; choose another name, such as my-{name}")
        directory = installed.folder
    directory = directory or registry.plugins_directory / name
    _check_replaceable(directory, PACK_MANIFEST, may_replace=may_replace)
    return directory


def _save_class(registry: Registry, sound_class: SoundClass, directory: Path) -> Path | None:
    """Write a class to `directory`, preserving other files there. Return the backup of the plugin it replaces."""
    entry = registry.classes.get(sound_class.name)
    if (
        entry
        and is_in_plugins_directory(registry, directory)
        and (entry.replaced or not _is_loaded_from(entry, directory))
    ):
        sound_class = replace(sound_class, replaces=True)

    def write_with_other_files() -> None:
        with replace_atomically(directory) as temporary_path:
            write_class(sound_class, temporary_path)
            for path in directory.glob("*"):
                if not (temporary_path / path.name).exists():
                    path.copy_into(temporary_path, follow_symlinks=False, preserve_metadata=True)

    return _write_with_backup(registry, directory, CLASS_MANIFEST, write_with_other_files)


def save_pack(registry: Registry, pack: Pack, classes: list[SoundClass], directory: Path) -> Path | None:
    """Write a pack and its classes to `directory`. Return the backup of the pack that it replaces."""
    return _write_with_backup(registry, directory, PACK_MANIFEST, lambda: write_pack(pack, classes, directory))


def _resolve_output_directory(
    registry: Registry, output_directory: Path | None, name: str, manifest: str
) -> Path | None:
    """Return the plugin directory for `--out`, or None to install the plugin in the plugins directory.

    That is `output_directory` itself, unless it contains other files or the working directory: then it is the
    subdirectory `name`.
    """
    if not output_directory or output_directory.resolve() == registry.plugins_directory.resolve():
        return None
    if file := next((path for path in (output_directory, *output_directory.parents) if path.is_file()), None):
        raise UsageError(f"{file} is a file; --out takes a directory")
    # A plugin directory is replaced by a rename, which would invalidate a shell's working directory inside it.
    contains_working_directory = Path.cwd().is_relative_to(output_directory.resolve())
    if not (output_directory / manifest).exists():
        return (
            output_directory / name
            if contains_working_directory or any(output_directory.glob("*"))
            else output_directory
        )
    if contains_working_directory:
        raise UsageError(
            f"the plugin in {output_directory} cannot be replaced from inside its directory; change directory first"
        )
    return output_directory


def _is_loaded_from(entry: Entry, directory: Path) -> bool:
    return entry.source.path is not None and entry.source.path.resolve() == directory.resolve()


def _check_replaceable(directory: Path, manifest: str, *, may_replace: bool) -> None:
    plugin_type = _PLUGIN_TYPES[manifest]
    if (directory / manifest).exists():
        if not may_replace:
            raise UsageError(f"{directory} already contains a {plugin_type}; add --replace to replace it")
    elif directory.is_file() or any(directory.glob("*")):
        raise UsageError(f"{directory} already exists and is not a {plugin_type}; choose another name or --out")


def _write_with_backup(registry: Registry, directory: Path, manifest: str, write: Callable[[], None]) -> Path | None:
    backup_path = directory.copy(get_backup_path(registry, directory)) if (directory / manifest).exists() else None
    write()
    return backup_path

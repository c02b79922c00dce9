"""Locating, backing up and removing the plugins in a user's plugins directory."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from fxregistry.contract.sound_classes import DEFAULT_PACK
from fxregistry.contract.sources import PluginSource
from fxregistry.errors import UsageError
from fxregistry.storage.settings import edit_settings

if TYPE_CHECKING:
    from fxregistry.registry import Registry


def is_in_plugins_directory(registry: Registry, path: Path) -> bool:
    """Return whether `path` is in the plugins directory, as written or with symbolic links resolved."""
    directory = registry.plugins_directory
    return path.is_relative_to(directory) or path.resolve().is_relative_to(directory.resolve())


def get_plugin_source(registry: Registry, name: str) -> PluginSource:
    """Return the source of the class or the pack `name`."""
    return registry.get_source(registry.pack(name)) if registry.is_pack_name(name) else registry.find(name).source


def get_backup_path(registry: Registry, path: Path) -> Path:
    """Return an unused path in `removed/` for a plugin that is removed or replaced."""
    backup_path = registry.home / "removed" / path.name
    backup_path.parent.mkdir(parents=True, exist_ok=True)
    while backup_path.exists(follow_symlinks=False):
        backup_path = backup_path.with_stem(backup_path.stem + "+")
    return backup_path


def remove_plugin(registry: Registry, name: str) -> Path:
    """Move the directory or file of a class or a pack to `removed/`, and return its new path.

    A `.py` file, or a plugin that failed to load, may be named by its file or directory.
    Call `registry.changed` afterwards.
    """
    path = _find_by_file_name(registry, name) or _get_removable_path(registry, name)
    # The classes are listed before their files move.
    removed_names = {
        entry.sound.name
        for entry in registry.classes.values()
        if entry.source.path and entry.source.path.is_relative_to(path) and not entry.replaced
    }
    backup_path = get_backup_path(registry, path)
    shutil.move(path, backup_path)
    for parent in path.parents:
        if parent == registry.plugins_directory or parent.is_symlink() or any(parent.iterdir()):
            break
        parent.rmdir()
    # A class that is trained again under one of these names starts enabled, with its default cost ratio.
    with edit_settings(registry.home) as settings:
        settings.disabled -= removed_names
        for class_name in removed_names:
            settings.cost_ratios.pop(class_name, None)
    return backup_path


def _get_removable_path(registry: Registry, name: str) -> Path:
    source = get_plugin_source(registry, name)
    if source.path is None:
        hint = f", and `pip uninstall {source.package}` removes it" if source.package else ""
        raise UsageError(f"{name} is not in {registry.plugins_directory}; `fxplugins disable` turns it off{hint}")
    return source.path


def _find_by_file_name(registry: Registry, name: str) -> Path | None:
    entry = registry.classes.get(name) or registry.classes.get(f"{DEFAULT_PACK}/{name}")
    if entry and entry.source.path:
        return None
    paths = [failure.path for failure in registry.failures if failure.path]
    if not entry and name not in registry.packs:
        paths += sorted(registry.plugins_directory.glob("*.py"))
    return next((path for path in paths if name in {path.name, path.stem, str(path)}), None)

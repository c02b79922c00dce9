"""Installs, updates, checks and removes the plugin's four files: library, manifest, categories and RDF."""

import shutil
import sys
from pathlib import Path

from fxplugins import PluginError, Registry, UsageError, format_error, replace_atomically
from fxvamp.descriptor import LIBRARY, Descriptor, describe_pack
from fxvamp.native.build import build_library
from fxvamp.native.directories import read_installed_directories, write_installed_directories
from fxvamp.native.manifest import decode_worker_command, encode_manifest, get_worker_command
from fxvamp.native.metadata import render_categories, render_rdf

_LIBRARY_SUFFIX = ".dylib" if sys.platform == "darwin" else ".so"
_PROTOCOL_BYTES = 4
# The name under which earlier releases built the library. A killed installation left it where hosts load it.
_STALE_LIBRARY_PATTERN = f".{'[0-9a-f]' * 12}{_LIBRARY_SUFFIX}"


class Catalog:
    """A descriptor for each pack that has an enabled class, and an error message for each that cannot be described."""

    def __init__(self, registry: Registry) -> None:
        self.descriptors: list[Descriptor] = []
        self.errors: list[str] = []
        for pack in dict.fromkeys(entry.sound.pack for entry in registry.classes.values() if entry.enabled):
            try:
                self.descriptors.append(describe_pack(registry, pack))
            except Exception as error:
                self.errors.append(f"the pack {pack} is omitted from the Vamp plugin: {format_error(error)}")
        self.contents_by_suffix = {
            ".manifest": encode_manifest(get_worker_command(registry.home), self.descriptors),
            ".cat": render_categories(self.descriptors).encode(),
            ".n3": render_rdf(self.descriptors).encode(),
        }


class Installation:
    """The plugin's files in `directory`, which need not exist yet, for the fxplugins home directory `home`."""

    def __init__(self, directory: Path, home: Path) -> None:
        self.directory = directory.resolve()
        self.library_path = self._get_path(_LIBRARY_SUFFIX)
        self._home = home.absolute()

    @property
    def existing_files(self) -> list[Path]:
        paths = [*map(self._get_path, (_LIBRARY_SUFFIX, ".manifest", ".cat", ".n3")), *self._find_stale_libraries()]
        return [path for path in paths if path.exists()]

    @property
    def worker_command(self) -> list[str]:
        return decode_worker_command(self._read_file(".manifest"))

    @property
    def uses_home(self) -> bool:
        """Whether the worker runs this home directory's classes. An installation from another may have replaced it."""
        return bool(self.worker_command) and Path(self.worker_command[-1]).resolve() == self._home.resolve()

    def install(self, catalog: Catalog) -> None:
        if sys.platform == "win32":
            raise UsageError("the Vamp plugin needs Linux or macOS; on Windows, use `fxplugins view` or --format svl")
        for path in self._find_stale_libraries():
            path.unlink()
        build_library(self.library_path)
        self._write_metadata(catalog)
        write_installed_directories(self._home, [*read_installed_directories(self._home), self.directory])

    def refresh(self, catalog: Catalog) -> None:
        """Rewrite the metadata, and rebuild the library only if it is missing or has another protocol version."""
        protocol_version = catalog.contents_by_suffix[".manifest"][:_PROTOCOL_BYTES]
        if not (self._read_file(".manifest").startswith(protocol_version) and self.library_path.exists()):
            build_library(self.library_path)
        self._write_metadata(catalog)

    def uninstall(self) -> None:
        for path in self.existing_files:
            path.unlink()
        directories = read_installed_directories(self._home)
        write_installed_directories(self._home, (directory for directory in directories if directory != self.directory))

    def find_problem(self, catalog: Catalog) -> str | None:
        """Return the reason why a host would not get the classes in `catalog`, or None if it would."""
        command = self.worker_command
        if not self.library_path.exists() or not command:
            return "some of its files are missing or damaged"
        if not shutil.which(command[0]):
            return f"its Python interpreter, {command[0]}, does not exist"
        if not self.uses_home:
            return f"it runs the classes in {command[-1]}"
        expected = catalog.contents_by_suffix | {".manifest": encode_manifest(command, catalog.descriptors)}
        if any(self._read_file(suffix) != contents for suffix, contents in expected.items()):
            return "it is out of date"
        return None

    def _get_path(self, suffix: str) -> Path:
        return self.directory / f"{LIBRARY}{suffix}"

    def _find_stale_libraries(self) -> list[Path]:
        return list(self.directory.glob(_STALE_LIBRARY_PATTERN))

    def _read_file(self, suffix: str) -> bytes:
        path = self._get_path(suffix)
        return path.read_bytes() if path.exists() else b""

    def _write_metadata(self, catalog: Catalog) -> None:
        for suffix, contents in catalog.contents_by_suffix.items():
            with replace_atomically(self._get_path(suffix)) as temporary_path:
                temporary_path.write_bytes(contents)


def refresh_installations(registry: Registry) -> None:
    """Update every installation that was made from the registry's home directory."""
    recorded = (Installation(directory, registry.home) for directory in read_installed_directories(registry.home))
    if installations := [installation for installation in recorded if installation.uses_home]:
        catalog = Catalog(registry)
        for installation in installations:
            installation.refresh(catalog)
        if catalog.errors:
            raise PluginError("; ".join(catalog.errors))

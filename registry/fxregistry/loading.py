"""Calls each plugin's hooks separately, so that a broken plugin never stops the others."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from types import LazyImportType, ModuleType
lazy import traceback

import pluggy

from fxregistry import hookspecs
from fxregistry.contract.sources import Failure, PluginSource
from fxregistry.discovery import find_candidates
from fxregistry.errors import PluginError, format_error


@dataclass(frozen=True)
class Registration:
    """An item that a plugin passed to `register`, not yet validated."""

    item: object
    source: PluginSource

    @property
    def name(self) -> str:
        """The name under which a failure is reported. A package may supply many directories, so it says which."""
        if isinstance(self.item, Path) and self.item != self.source.path:
            return f"{self.source} ({self.item.name})"
        return str(self.source)


class PluginLoader:
    """Imports every plugin. `failures` grows as hooks are called."""

    def __init__(self, plugins_directory: Path) -> None:
        self.failures: list[Failure] = []
        self._manager = pluggy.PluginManager(hookspecs.PROJECT)
        self._manager.add_hookspecs(hookspecs)
        self._sources: dict[str, PluginSource] = {}
        for candidate in find_candidates(plugins_directory):
            with self.record_failure(candidate.source):
                self._add_plugin(candidate.name, candidate.load())
                self._sources[candidate.name] = candidate.source

    def collect_registrations(self, hook: str) -> list[Registration]:
        """Return everything that plugins register through `hook`, in loading order."""
        registrations = []
        for source, caller in self._iter_callers(hook):
            items: list[object] = []
            with self.record_failure(source):
                caller(register=items.append)
            for item in items:
                if isinstance(item, Path) and source.path and item.is_relative_to(source.path):
                    registrations.append(Registration(item, replace(source, path=item)))
                else:
                    registrations.append(Registration(item, source))
        return registrations

    def call_hook(self, hook: str, **arguments: object) -> list[Failure]:
        """Call `hook` on every plugin, and return the failures."""
        previous_count = len(self.failures)
        for source, caller in self._iter_callers(hook):
            with self.record_failure(source):
                caller(**arguments)
        return self.failures[previous_count:]

    @contextmanager
    def record_failure(self, source: PluginSource, name: str = "") -> Iterator[None]:
        """Record an exception in the block as a failure of `source`, and suppress it."""
        try:
            # Standard output carries results, so whatever a plugin prints goes to standard error.
            with redirect_stdout(sys.stderr):
                yield
        except (Exception, SystemExit) as error:
            frames = traceback.walk_tb(error.__traceback__)
            lines = [f" (line {line})" for frame, line in frames if frame.f_code.co_filename == str(source.path)]
            self.failures.append(Failure(name or str(source), format_error(error) + "".join(lines[-1:]), source.path))

    def _add_plugin(self, name: str, plugin: object) -> None:
        if isinstance(plugin, ModuleType):
            # pluggy reads every attribute, which would resolve the module's lazy imports.
            attributes = {key: value for key, value in vars(plugin).items() if type(value) is not LazyImportType}
            plugin = ModuleType(plugin.__name__)
            vars(plugin).update(attributes)
        try:
            self._manager.register(plugin, name)
            # Only `unregister` clears a misspelt hook, which would otherwise fail every later check.
            self._manager.check_pending()
            if not self._manager.get_hookcallers(plugin):
                raise PluginError("it implements no hook; mark one with @fxplugins.hookimpl")
        except Exception:
            self._manager.unregister(name=name)
            raise

    def _iter_callers(self, hook: str) -> Iterator[tuple[PluginSource, pluggy.HookCaller]]:
        implementations = getattr(self._manager.hook, hook).get_hookimpls()
        for name, source in self._sources.items():
            if any(each.plugin_name == name for each in implementations):
                other_plugins = [each.plugin for each in implementations if each.plugin_name != name]
                yield source, self._manager.subset_hook_caller(hook, other_plugins)

"""Registers the built-in methods, formats and commands through the same hooks as any plugin."""

from importlib import import_module
from pkgutil import iter_modules

from fxplugins.cli import commands
from fxregistry.contract.components import Command, LabelReader, Method, Writer
from fxregistry.hookspecs import Register, hookimpl
lazy from fxplugins.formats.catalog import READERS, WRITERS
lazy from fxplugins.methods.catalog import METHODS


class BuiltinPlugin:
    """The object that the entry point `builtin` names."""

    @hookimpl
    def register_methods(self, register: Register[Method]) -> None:
        for method in METHODS:
            register(method)

    @hookimpl
    def register_writers(self, register: Register[Writer]) -> None:
        for writer in WRITERS:
            register(writer)

    @hookimpl
    def register_label_readers(self, register: Register[LabelReader]) -> None:
        for reader in READERS:
            register(reader)

    @hookimpl
    def register_commands(self, register: Register[Command]) -> None:
        """Register the `COMMANDS` of every module in `cli/commands`."""
        for module in iter_modules(commands.__path__, f"{commands.__name__}."):
            for command in import_module(module.name).COMMANDS:
                register(command)


PLUGIN = BuiltinPlugin()

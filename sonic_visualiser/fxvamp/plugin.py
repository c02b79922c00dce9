"""Registers the writer and the commands through fxplugins' hooks, as a third party does."""

from fxplugins import Command, Register, Registry, Writer, hookimpl
lazy from fxvamp.formats.svl import render_svl
lazy from fxvamp.native import commands
lazy from fxvamp.native.directories import read_installed_directories
lazy from fxvamp.native.installation import refresh_installations
lazy from fxvamp.viewing.command import view_events


class VampPlugin:
    @hookimpl
    def register_writers(self, register: Register[Writer]) -> None:
        # The lambda defers the import until the format is used.
        register(Writer("svl", "svl", lambda result: render_svl(result)))

    @hookimpl
    def register_commands(self, register: Register[Command]) -> None:
        register(Command("view", view_events))
        register(Command("vamp", commands.app))

    @hookimpl
    def plugins_changed(self, registry: Registry) -> None:
        if read_installed_directories(registry.home):
            refresh_installations(registry)


PLUGIN = VampPlugin()

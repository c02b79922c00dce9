"""The entry point: collects every plugin's commands, and prints errors as one line."""

import io
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

lazy import typer

from fxplugins.batch.start_method import prestart_fork_server
lazy from fxplugins.cli.console import print_message
lazy from fxplugins.cli.plain_values import PlainValueCommand
lazy from fxplugins.cli.signals import interrupt_on_termination, pop_exit_status
lazy from fxplugins.runtime import configure_process
lazy from fxplugins.version import VERSION
lazy from fxregistry.contract.components import Command
lazy from fxregistry.errors import FxError, format_error
lazy from fxregistry.registry import Registry


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"fxplugins {VERSION}")
        raise typer.Exit


def _start_command(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Find laughter, applause, cheering and other sound events in audio and video."""
    pop_exit_status()


def _finish_command(*_: object, **__: object) -> None:
    if status := pop_exit_status():
        raise typer.Exit(status)


def _load_built_in_command(name: str) -> Command | None:
    """Return the command `name` if the module of that name in `cli/commands` defines it."""
    module_name = f"fxplugins.cli.commands.{name.replace('-', '_')}"
    if not (name[:1].isalpha() and name.replace("-", "_").isidentifier() and find_spec(module_name)):
        return None
    commands: tuple[Command, ...] = import_module(module_name).COMMANDS
    return next((command for command in commands if command.name == name), None)


def build_app(registry: Registry, command_name: str = "") -> typer.Typer:
    """Return the app. If `command_name` is a built-in command, the others are left out to save time."""
    built_in = _load_built_in_command(command_name)
    commands = [built_in] if built_in else registry.commands.values()
    # Typer would validate an unset --help with pydantic; see plain_values.py.
    defaults = {"help": False} | {command.name: {"help": False} for command in commands}
    app = typer.Typer(
        callback=_start_command,
        result_callback=_finish_command,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"obj": registry, "help_option_names": ["-h", "--help"], "default_map": defaults},
    )
    for command in commands:
        command.add_to(app, PlainValueCommand if built_in or registry.get_source(command).is_built_in else None)
    return app


def main() -> None:
    # This module's imports are lazy, so that they run in parallel with those of the fork server.
    prestart_fork_server(sys.argv[1:])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        with configure_process(), interrupt_on_termination():
            build_app(Registry(), "".join(sys.argv[1:2]))()
    except (FxError, OSError) as error:
        print_message(f"error: {format_error(error)}")
        sys.exit(1)
    except SystemExit as error:
        # Typer reports every KeyboardInterrupt as Ctrl-C, whichever signal caused it.
        sys.exit(pop_exit_status() or error.code)
    except KeyboardInterrupt:
        sys.exit(pop_exit_status() or 1)

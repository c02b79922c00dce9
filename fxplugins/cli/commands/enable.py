"""`fxplugins enable`."""

import typer

from fxplugins.cli.console import print_message, report_failures
from fxplugins.cli.options import NamesArgument, get_registry
from fxregistry.contract.components import Command


def enable_classes(context: typer.Context, names: NamesArgument) -> None:
    """Enable classes or packs."""
    report_failures(get_registry(context).set_enabled(names, enabled=True))
    print_message(f"Enabled {', '.join(names)}.")


COMMANDS = (Command("enable", enable_classes),)

"""`fxplugins disable`."""

import typer

from fxplugins.cli.console import print_message, report_failures
from fxplugins.cli.options import NamesArgument, get_registry
from fxregistry.contract.components import Command


def disable_classes(context: typer.Context, names: NamesArgument) -> None:
    """Disable classes or packs."""
    report_failures(get_registry(context).set_enabled(names, enabled=False))
    print_message(f"Disabled {', '.join(names)}.")


COMMANDS = (Command("disable", disable_classes),)

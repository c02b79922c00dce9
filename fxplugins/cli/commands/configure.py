"""`fxplugins configure`."""

from typing import Annotated

import typer

from fxplugins.cli.console import print_message, report_failures
from fxplugins.cli.options import get_registry, parse_cost_ratio
from fxregistry.contract.components import Command
from fxregistry.errors import UsageError


def configure_class(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="A label of the default pack, or PACK/LABEL.")],
    cost_ratio: Annotated[
        str | None, typer.Option(metavar="R", help="A higher one lowers recall and reduces false alarms.")
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Restore the plugin's default cost ratio.")] = False,
) -> None:
    """Save a class's cost ratio."""
    if reset == (cost_ratio is not None):
        raise UsageError("give either --cost-ratio R or --reset")
    registry = get_registry(context)
    report_failures(registry.set_cost_ratio(name, None if cost_ratio is None else parse_cost_ratio(cost_ratio)))
    sound_class = registry.find(name).sound
    print_message(f"The cost ratio of {sound_class.name} is {sound_class.cost_ratio:g}.")


COMMANDS = (Command("configure", configure_class),)

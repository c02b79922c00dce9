"""`fxplugins remove`."""

import typer

from fxplugins.cli.console import print_message, report_failures
from fxplugins.cli.options import NameArgument
from fxregistry.contract.components import Command
from fxregistry.registry import Registry
lazy from fxregistry.storage.installation import remove_plugin


def remove_class_or_pack(context: typer.Context, name: NameArgument) -> None:
    """Remove a plugin that you trained or added. Removing an adapted class restores the original."""
    registry: Registry = context.obj
    previous_names = set(registry.classes)
    backup_path = remove_plugin(registry, name)
    report_failures(registry.reload_plugins())
    removed_count = len(previous_names - set(registry.classes))
    subject = f"{backup_path.name}, which supplied {removed_count} classes" if removed_count > 1 else name
    print_message(f"Removed {subject}. It is kept at {backup_path}")


COMMANDS = (Command("remove", remove_class_or_pack),)

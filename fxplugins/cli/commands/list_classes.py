"""`fxplugins list`."""

from typing import Annotated, Any
lazy import json

import typer

from fxplugins.cli.console import print_table
from fxregistry.contract.components import Command
from fxregistry.contract.sound_classes import DEFAULT_PACK
from fxregistry.registry import Entry, Registry
lazy from fxplugins.cli.class_table import print_classes


def list_classes(
    context: typer.Context, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False
) -> None:
    """List every sound class, and any plugin that failed to load."""
    registry: Registry = context.obj
    if as_json:
        listing = {
            "default_pack": DEFAULT_PACK,
            "plugins_folder": str(registry.plugins_directory),
            "classes": list(map(_convert_to_json, registry.classes.values())),
            "front_ends": [{"name": name, "source": source} for name, source in _list_added_front_ends(registry)],
            "failures": [{"source": failure.source, "cause": failure.cause} for failure in registry.failures],
        }
        print(json.dumps(listing, indent=1))
        return
    print_classes(registry.classes.values(), summarise=True)
    if front_ends := _list_added_front_ends(registry):
        print("\nAdded front ends, for `train --front-end`:")
        print_table(front_ends)
    if registry.failures:
        print("\nFailed to load:")
        print_table([[failure.source, failure.cause] for failure in registry.failures])
    print(f"\nThe default pack is {DEFAULT_PACK}. Drop plugins into {registry.plugins_directory}")


def _list_added_front_ends(registry: Registry) -> list[tuple[str, str]]:
    """Return the name and source of each third-party front end, except those made from classifiers."""
    excluded = {pack.front_end for pack in registry.packs.values() if pack.name in registry.classifiers}
    sources = {name: registry.get_source(each) for name, each in registry.front_ends.items() if name not in excluded}
    return [(name, str(source)) for name, source in sources.items() if not source.is_built_in]


def _convert_to_json(entry: Entry) -> dict[str, Any]:
    return {
        "name": entry.sound.name,
        "pack": entry.sound.pack,
        "label": entry.sound.label,
        "source": str(entry.source),
        "enabled": entry.enabled,
        "cost_ratio": entry.sound.cost_ratio,
    }


COMMANDS = (Command("list", list_classes),)

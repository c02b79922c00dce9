"""Resolving the value of a `--front-end` option."""

from fxregistry.contract.components import FrontEnd
from fxregistry.registry import Registry, get_by_name


def find_front_end(registry: Registry, name: str) -> FrontEnd:
    """Return the front end `name`, or else that of the pack `name`."""
    if name not in registry.front_ends and name in registry.packs:
        name = registry.packs[name].front_end
    return get_by_name(registry.front_ends, name, "front end")

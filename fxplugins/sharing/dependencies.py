"""Finds the distributions that a plugin requires."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import packages_distributions, version
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from fxregistry.contract.components import FrontEnd, Method
from fxregistry.contract.sound_classes import Pack, SoundClass
from fxregistry.registry import Registry

_OWN_MODULES = {"fxplugins", "fxregistry", "fxmodels", "fxvamp"}


@dataclass(frozen=True)
class Dependencies:
    """`requirements` are for pip. `warnings` describe what the plugin needs and no requirement can supply."""

    requirements: frozenset[str] = frozenset()
    warnings: frozenset[str] = frozenset()

    def __or__(self, other: Dependencies) -> Dependencies:
        return Dependencies(self.requirements | other.requirements, self.warnings | other.warnings)


def find_class_dependencies(
    classes: Iterable[SoundClass], included_pack: Pack | None, registry: Registry, plugin_path: Path
) -> Dependencies:
    """Return the suppliers of the classes' packs, methods, front ends and verifiers, other than `plugin_path`."""
    requirements = set()
    warnings = set()
    for category, component in _iter_components(classes, included_pack, registry):
        source = registry.get_source(component)
        if source.kind == "package":
            requirements.add(format_requirement(source.package))
        elif source.path and source.path != plugin_path:
            name = component.name if source.kind == "directory" and category == "pack" else source.path
            warnings.add(
                f"it works only where the {category} {component.name} is installed; "
                f"to share that: fxplugins package {name}"
            )
    return Dependencies(frozenset(requirements), frozenset(warnings))


def find_module_dependencies(module_names: Iterable[str]) -> Dependencies:
    """Return the installed distributions that supply the top-level modules in `module_names`."""
    distributions = packages_distributions()
    third_party_names = set(module_names) - sys.stdlib_module_names - _OWN_MODULES
    return Dependencies(
        frozenset(format_requirement(name) for module in third_party_names for name in distributions.get(module, ())),
        frozenset(
            f"it imports {module}, which no installed package supplies; declare its package with --require"
            for module in third_party_names - distributions.keys()
        ),
    )


def format_requirement(distribution: str) -> str:
    """Return a requirement for the installed version of `distribution` or a later one."""
    return f"{canonicalize_name(distribution)}>={Version(version(distribution)).public}"


def _iter_components(
    classes: Iterable[SoundClass], included_pack: Pack | None, registry: Registry
) -> Iterator[tuple[str, FrontEnd | Method | Pack]]:
    for sound_class in classes:
        if included_pack and included_pack.name == sound_class.pack:
            pack = included_pack
        else:
            pack = registry.pack(sound_class.pack)
            yield "pack", pack
        yield "method", registry.methods[pack.method]
        for name in (pack.front_end, *sound_class.front_end_names):
            yield "front end", registry.front_ends[name]

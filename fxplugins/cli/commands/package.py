"""`fxplugins package`."""

from pathlib import Path
from typing import Annotated
lazy import shlex

import typer

from fxplugins.cli.console import print_message, print_warning
from fxplugins.cli.options import get_registry
from fxregistry.contract.components import Command
lazy from fxplugins.sharing.contents import read_plugin
lazy from fxplugins.sharing.package import get_default_name, write_package
lazy from fxregistry.storage.installation import is_in_plugins_directory


def package_plugin(
    context: typer.Context,
    source: Annotated[
        str, typer.Argument(metavar="NAME_OR_PATH", help="A class or pack of yours, its directory, or a .py plugin.")
    ],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The new directory.  [default: its name]")] = None,
    name: Annotated[str | None, typer.Option(help="The package's name.  [default: fxplugins-LABEL]")] = None,
    version: Annotated[str, typer.Option(help="The package's version.")] = "0.1.0",
    example: Annotated[
        list[Path] | None, typer.Option(metavar="CLIP", help="A clip to copy, in which the test must find the sound.")
    ] = None,
    data: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="A further file or directory that a .py plugin reads.")
    ] = None,
    require: Annotated[
        list[str] | None, typer.Option(metavar="REQUIREMENT", help="A further dependency, such as 'xgboost>=3'.")
    ] = None,
) -> None:
    """Turn a trained class or pack, or a .py plugin, into an installable package."""
    registry = get_registry(context)
    contents = read_plugin(source, registry, data or ())
    name = name or get_default_name(contents.title)
    output_directory = out or Path(name)
    requirements = write_package(
        contents, output_directory, name=name, version=version, examples=example or (), requirements=require or ()
    )
    install_command = shlex.join(["pip", "install", str(output_directory.absolute())])
    print_message(f"Wrote the package {name}. Install it with: {install_command}")
    print_message(f"It requires {', '.join(requirements)}")
    if contents.kind == "python":
        print_message(f"It contains {', '.join(map(str, contents.files))}")
    for warning in sorted(contents.dependencies.warnings):
        print_warning(warning)
    if is_in_plugins_directory(registry, contents.path):
        commands = "; ".join(
            shlex.join(["fxplugins", "remove", installed_name]) for installed_name in contents.installed_names
        )
        print_message(f"To install it here, first remove your own copy: {commands}")


COMMANDS = (Command("package", package_plugin),)

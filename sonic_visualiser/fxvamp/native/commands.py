"""`fxplugins vamp install`, `uninstall` and `status`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from fxplugins.cli import get_registry, print_message, print_table, print_warning
lazy from fxvamp.descriptor import LIBRARY
lazy from fxvamp.native.directories import get_default_directory, get_search_path, read_installed_directories
lazy from fxvamp.native.installation import Catalog, Installation
lazy from fxvamp.native.metadata import CATEGORY

DirectoryOption = Annotated[Path | None, typer.Option("--dir", metavar="DIR", help="A directory of Vamp plugins.")]

app = typer.Typer(help="Make the detectors a plugin for Sonic Visualiser and other Vamp hosts.", no_args_is_help=True)


@app.command("install")
def install_plugin(context: typer.Context, directory: DirectoryOption = None) -> None:
    """Build the plugin and install it in a directory that hosts search."""
    installation = Installation((directory or get_default_directory()).expanduser(), context.obj.home)
    catalog = _create_catalog(context)
    installation.install(catalog)
    packs = ", ".join(descriptor.pack for descriptor in catalog.descriptors)
    print_message(f"Installed {installation.library_path}, with {packs or 'no packs'}.")
    _warn_if_not_searched(installation)
    print_message(f"Restart Sonic Visualiser, and look under Transform > Analysis by Category > {CATEGORY}.")


@app.command("uninstall")
def uninstall_plugin(context: typer.Context, directory: DirectoryOption = None) -> None:
    """Remove the plugin from one directory, or from all in which it is installed."""
    installations = _find_installations(context.obj.home, directory)
    for installation in installations:
        installation.uninstall()
        print_message(f"Removed the plugin from {installation.directory}")
    if not installations:
        print_message("The Vamp plugin is not installed.")


@app.command("status")
def print_status(context: typer.Context, directory: DirectoryOption = None) -> None:
    """List the installations and the outputs. Fails if an installation is broken or out of date."""
    installations = _find_installations(context.obj.home, directory)
    if not installations:
        print("The Vamp plugin is not installed. Run `fxplugins vamp install`.")
        return
    catalog = _create_catalog(context)
    problems = [installation.find_problem(catalog) for installation in installations]
    for installation, problem in zip(installations, problems, strict=True):
        advice = f"run `fxplugins vamp install --dir {shlex.quote(str(installation.directory))}`"
        status = f"{problem}; {advice}" if problem else "installed and up to date"
        print_table([[f"{installation.library_path}: {status}"]])
        _warn_if_not_searched(installation)
    if any(problems):
        raise typer.Exit(1)
    print_table(
        [
            [f"{LIBRARY}:{descriptor.pack}:{output.identifier}", output.description]
            for descriptor in catalog.descriptors
            for output in descriptor.outputs
        ]
    )


def _create_catalog(context: typer.Context) -> Catalog:
    catalog = Catalog(get_registry(context))
    for error in catalog.errors:
        print_warning(error)
    return catalog


def _find_installations(home: Path, directory: Path | None) -> list[Installation]:
    directories = (
        [directory.expanduser()] if directory else [*read_installed_directories(home), get_default_directory()]
    )
    installations = (Installation(path, home) for path in dict.fromkeys(directories))
    return [installation for installation in installations if installation.existing_files]


def _warn_if_not_searched(installation: Installation) -> None:
    if installation.directory not in get_search_path():
        print_message(f"Hosts search that directory only with VAMP_PATH={shlex.quote(str(installation.directory))}")

"""`fxplugins add-model`."""

from typing import Annotated, Literal
lazy import shutil

import typer

from fxplugins.cli.console import print_message, report_failures
from fxregistry.contract.components import Command
lazy from fxplugins.frontends.hub import installation
lazy from fxplugins.frontends.hub.inspection import ModelOptions
lazy from fxplugins.training.cache import get_front_end_cache_directory


def add_model(
    context: typer.Context,
    source: Annotated[str, typer.Argument(metavar="NAME_OR_DIRECTORY", help="A Hugging Face model or its directory.")],
    name: Annotated[
        str | None, typer.Option("--name", metavar="PACK", help="The pack or front end.  [default: the model's name]")
    ] = None,
    revision: Annotated[
        str | None, typer.Option("--revision", metavar="REVISION", help="A branch, tag or commit.  [default: main]")
    ] = None,
    encoder: Annotated[bool, typer.Option("--encoder", help="Add a classifier as a front end.")] = False,
    window: Annotated[float | None, typer.Option(metavar="SECONDS", help="The duration of each input.")] = None,
    hop: Annotated[float | None, typer.Option(metavar="SECONDS", help="The time between windows.")] = None,
    activation: Annotated[
        Literal["sigmoid", "softmax"] | None, typer.Option(help="How a classifier's logits become probabilities.")
    ] = None,
    layer: Annotated[int | None, typer.Option(metavar="N", help="The encoder layer that gives the features.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace a pack of this name, keeping a backup.")] = False,
) -> None:
    """Add a Hugging Face audio classifier as a pack, or an encoder as a front end for `train`."""
    options = ModelOptions(encoder, window, hop, activation, layer)
    added = installation.add_model(source, context.obj, options, name=name, revision=revision, may_replace=replace)
    report_failures(context.obj.reload_plugins())
    arguments = added.settings.arguments
    if added.is_new_front_end:
        # Cached features are keyed by the front end's name, which a deleted model may have had.
        front_end = added.model.create_front_end(added.name, **arguments)
        shutil.rmtree(get_front_end_cache_directory(front_end), ignore_errors=True)
    pinned = f"revision {added.model.revision[:12]}" if added.model.revision else f"digest {added.model.digest}"
    if added.backup_path:
        print_message(f"The previous plugin is now in {added.backup_path}")
    if added.settings.is_encoder:
        features = f"{arguments['dimension']} features from layer {arguments['layer']}"
        print(f"Added the front end {added.name}: {features}, {pinned}.")
        print(f"Use it with: fxplugins train LABEL EXAMPLES --front-end {added.name}")
    else:
        print(f"Added the pack {added.name}: {len(arguments['labels'])} labels ({arguments['activation']}), {pinned}.")
        print(f"Use it with: fxplugins detect INPUT --pack {added.name}")
    print(f"Plugin: {added.plugin_path}\nWeights: {added.model.directory}")


COMMANDS = (Command("add-model", add_model),)

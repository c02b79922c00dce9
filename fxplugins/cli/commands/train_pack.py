"""`fxplugins train-pack`."""

from pathlib import Path
from typing import Annotated

import typer

from fxplugins.cli.console import print_message, print_warning, report_failures
from fxplugins.cli.options import ChannelOption, TrackOption, get_registry, split_names
from fxplugins.frontends import mfcc
from fxplugins.methods.sequence.settings import STAGES
from fxplugins.methods.sequence.training.plan import Plan
from fxregistry.contract.components import Command
from fxregistry.errors import UsageError
from fxregistry.storage.installation import is_in_plugins_directory
lazy from fxplugins.methods.sequence.training.directory import train_pack
lazy from fxplugins.training.front_ends import find_front_end
lazy from fxplugins.training.saving import choose_pack_directory, save_pack


def _split_optional_names(texts: list[str] | None) -> list[str] | None:
    return None if texts is None else split_names(*texts)


def train_and_save_pack(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new pack's name.")],
    directory: Annotated[Path, typer.Argument(metavar="DIRECTORY", help="Recordings and their label files.")],
    output_directory: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="Write the pack here, and do not install it.")
    ] = None,
    may_replace: Annotated[bool, typer.Option("--replace", help="Replace an existing pack, with a backup.")] = False,
    track: TrackOption = None,
    channel: ChannelOption = None,
    speech: Annotated[
        list[str] | None, typer.Option(metavar="LABEL,...", help="Speech classes: 16 Gaussians, never a highlight.")
    ] = None,
    strokes: Annotated[list[str] | None, typer.Option(metavar="LABEL,...", help="The strokes of a rally.")] = None,
    crowd: Annotated[list[str] | None, typer.Option(metavar="LABEL,...", help="The crowd's response to play.")] = None,
    states: Annotated[int, typer.Option(metavar="N", min=1, max=8, help="HMM states; 1 is a GMM.")] = Plan.states,
    components: Annotated[int, typer.Option(metavar="N", min=1, max=64, help="Gaussians per state.")] = Plan.components,
    ergodic: Annotated[bool, typer.Option("--ergodic", help="Fit fully connected HMMs by Baum-Welch.")] = False,
    grammar_factor: Annotated[
        float | None, typer.Option(metavar="X", help="Divide the acoustic scores by X, and skip tuning.")
    ] = None,
    event_factor: Annotated[
        float | None, typer.Option(metavar="X", help="Weight of the event-level scores: the paper's grammar factor.")
    ] = None,
    without: Annotated[
        list[str] | None, typer.Option(metavar="STAGE,...", help=f"Disable any of {', '.join(STAGES)}.")
    ] = None,
    front_end: Annotated[str, typer.Option(metavar="NAME", help="A front end, or a pack that uses it.")] = mfcc.NAME,
) -> None:
    """Train a pack that labels every frame, from labelled recordings."""
    registry = get_registry(context)
    target = choose_pack_directory(registry, name, output_directory, may_replace=may_replace)
    if directory.resolve().is_relative_to(target.resolve()):
        raise UsageError(f"{target} contains the recordings; choose another --out directory")
    plan = Plan(
        speech=_split_optional_names(speech),
        strokes=_split_optional_names(strokes),
        crowd=_split_optional_names(crowd),
        states=states,
        components=components,
        ergodic=ergodic,
        grammar_factor=grammar_factor,
        event_factor=event_factor,
        off=[stage.lower().replace("-", "_") for stage in split_names(*without or ())],
    )
    front_end = find_front_end(registry, front_end).name
    trained = train_pack(
        name, directory, plan, front_end=front_end, track=track, channel=channel, registry=registry, warn=print_warning
    )
    if backup_path := save_pack(registry, trained.pack, trained.classes, target):
        print_message(f"the previous pack is kept in {backup_path}")
    print_message(f"trained {', '.join(sound_class.label for sound_class in trained.classes)}")
    if trained.held_out_error is not None:
        print_message(f"frame error on held-out segments: {trained.held_out_error:.1%}")
    if is_in_plugins_directory(registry, target):
        report_failures(registry.reload_plugins())
        print_message(f"installed {target}; run `fxplugins detect --pack {name} FILE`")
    else:
        print_message(f"wrote {target}; move it into {registry.plugins_directory} to use it")


COMMANDS = (Command("train-pack", train_and_save_pack),)

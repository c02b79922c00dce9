"""`fxplugins train`."""

import sys
from pathlib import Path
from typing import Annotated
lazy import shlex

import typer

from fxplugins.cli.console import print_message, print_warning, report_failures
from fxplugins.cli.options import ChannelOption, PackOption, TrackOption, get_registry
from fxregistry.contract.components import Command
from fxregistry.contract.sound_classes import check_label
from fxregistry.contract.training import Confusion, Metrics, TrainingResult
from fxregistry.errors import UsageError
from fxregistry.registry import Registry
lazy from fxplugins.media.discovery import MEDIA_SUFFIXES
lazy from fxplugins.training import history, saving, trainer
lazy from fxregistry.storage.installation import is_in_plugins_directory

# Below this recall or precision, the report says how to improve it.
_ADVICE_THRESHOLD = 0.75
_BACKGROUND = "--background"
_USAGE = "the order is: train LABEL EXAMPLE_OR_DIRECTORY... --background PATH..."


def train_class(
    context: typer.Context,
    label: Annotated[str, typer.Argument(help="The sound's name. A bundled label adapts that class.")],
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="EXAMPLE_OR_DIRECTORY... [--background PATH...]",
            help="Clips, or recordings with label files beside them; then audio in which the sound is absent.",
        ),
    ],
    pack: PackOption = None,
    front_end: Annotated[
        str | None, typer.Option(metavar="NAME", help="A front end, or a pack that has it.  [default: the pack's]")
    ] = None,
    highlight: Annotated[
        bool | None, typer.Option(help="Whether `highlights` counts the sound as a moment.  [default: no]")
    ] = None,
    track: TrackOption = None,
    channel: ChannelOption = None,
    output_directory: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="Write the plugin here, and do not install it.")
    ] = None,
    may_replace: Annotated[bool, typer.Option("--replace", help="Replace a plugin of the same name.")] = False,
    retrain: Annotated[
        bool | None, typer.Option(help="Retrain your classes that detect this sound.  [default: ask on a terminal]")
    ] = None,
) -> None:
    """Learn a new sound from about ten examples, or adapt a bundled one."""
    registry = get_registry(context)
    _check_label_argument(label)
    examples, background = _split_paths(paths)
    pack, label = _resolve_class_name(registry, pack, label)
    arguments = history.TrainingArguments(label, pack, examples, background, front_end, track, channel)
    directory = saving.choose_class_directory(registry, pack, label, output_directory, may_replace=may_replace)
    result = _train_and_report(registry, arguments, highlight)
    is_in_use = _save_and_report(registry, result, arguments, directory)
    for confusion in result.confusions:
        print_warning(
            f"{confusion.label} detects {confusion.detected_count} of the {confusion.example_count} examples of {label}"
        )
        if is_in_use:
            _offer_retraining(registry, pack, confusion, retrain)


def _check_label_argument(label: str) -> None:
    """Explain a misplaced argument, since the parser takes any first argument as the label."""
    if label.partition("=")[0] == _BACKGROUND:
        raise UsageError(f"{_BACKGROUND} takes every path after it; {_USAGE}")
    if label.startswith("--"):
        raise UsageError(f"there is no option {label}")
    if Path(label).suffix.lower() in MEDIA_SUFFIXES and Path(label).is_file():
        raise UsageError(f"{label} is a recording, but the first argument is the label; {_USAGE}")


def _split_paths(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Return the paths before --background and those after it. The parser would give the option only one."""
    examples: list[str] = []
    background: list[str] = []
    current = examples
    for argument in arguments:
        option, _, value = argument.partition("=")
        if option == _BACKGROUND:
            current = background
            if value:
                background.append(value)
        elif argument.startswith("-") and argument != "-" and not Path(argument).exists():
            raise UsageError(f"there is no option {argument}")
        else:
            current.append(argument)
    if current is background and not background:
        raise UsageError(f"{_BACKGROUND} needs at least one file or directory")
    if not examples:
        raise UsageError(f"{_BACKGROUND} takes every path after it, which leaves no examples; {_USAGE}")
    return examples, background


def _resolve_class_name(registry: Registry, pack: str | None, name: str) -> tuple[str, str]:
    """Return the pack and the label for LABEL or PACK/LABEL, in a bundled class's spelling."""
    prefix, _, label = name.partition("/")
    if label and prefix in registry.packs and pack in {None, prefix}:
        pack = prefix
    else:
        pack, label = registry.pack(pack).name, name
    check_label(label)
    bundled = trainer.find_bundled_class(registry, pack, label)
    return pack, bundled.sound.label if bundled else label


def _train_and_report(
    registry: Registry, arguments: history.TrainingArguments, highlight: bool | None = None
) -> TrainingResult:
    result = trainer.train(
        arguments.label,
        arguments.examples,
        background=arguments.background,
        pack=arguments.pack,
        front_end=arguments.front_end,
        highlight=highlight,
        track=arguments.track,
        channel=arguments.channel,
        registry=registry,
    )
    for note in result.notes:
        print_message(f"note: {note}")
    if result.figures:
        _print_metrics(result, result.figures)
    return result


def _print_metrics(result: TrainingResult, metrics: Metrics) -> None:
    if result.before:
        print(f"Before: {_format_metrics(result.before)}")
    print(f"{'After, cross-validated' if result.before else 'Cross-validated'}: {_format_metrics(metrics)}")
    if metrics.recall < _ADVICE_THRESHOLD:
        examples = f", especially ones like {', '.join(result.missed)}" if result.missed else ""
        print_message(f"To raise recall, add examples from other recordings{examples}.")
    if metrics.precision < _ADVICE_THRESHOLD:
        examples = f", such as {', '.join(result.confused)}" if result.confused else ""
        print_message(f"To reduce false alarms, pass sounds that it should ignore as --background{examples}.")
    if result.before and metrics.f1 < result.before.f1:
        print_message("These examples did not improve on the bundled class. Add more, or undo this.")


def _format_metrics(metrics: Metrics) -> str:
    return f"recall {metrics.recall:.2f}, precision {metrics.precision:.2f}, F1 {metrics.f1:.2f}"


def _save_and_report(
    registry: Registry, result: TrainingResult, arguments: history.TrainingArguments, directory: Path
) -> bool:
    """Save the class in `directory`, and return whether `detect` now uses it."""
    name = result.sound.name
    installation = saving.install_class(registry, result.sound, directory)
    backup = f"; the previous plugin is kept at {installation.backup_path}" if installation.backup_path else ""
    print_message(f"Wrote {name} to {directory}{backup}")
    report_failures(installation.failures)
    if installation.was_disabled:
        print_message(f"{name} was disabled, and is now enabled.")
    if installation.is_in_use:
        history.save_arguments(registry, arguments)
        print_message(f"`detect` now uses it. To undo: fxplugins remove {shlex.quote(name)}")
    elif is_in_plugins_directory(registry, directory):
        print_warning(f"`detect` does not load it from there; move it into {registry.plugins_directory}")
    return installation.is_in_use


def _offer_retraining(registry: Registry, pack: str, confusion: Confusion, retrain: bool | None) -> None:
    name = f"{pack}/{confusion.label}"
    arguments = history.load_arguments(registry, name)
    if arguments is None:
        print_message(f"To correct that, retrain it on its examples: fxplugins train {shlex.quote(name)} ... --replace")
        return
    if retrain is None and sys.stdin.isatty() and sys.stderr.isatty():
        retrain = typer.confirm(f"Retrain {confusion.label} to reject them?", default=True, err=True)
    if retrain:
        directory = saving.choose_class_directory(registry, pack, confusion.label, None, may_replace=True)
        _save_and_report(registry, _train_and_report(registry, arguments), arguments, directory)
    else:
        print_message(f"To correct that, retrain it: {arguments.format_retraining_command()}")


COMMANDS = (Command("train", train_class, takes_rest=True),)

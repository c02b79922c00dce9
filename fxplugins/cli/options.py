"""Options and steps that commands share."""

import sys
from collections.abc import Collection, Iterable
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from fxplugins.cli.console import print_message, print_warning, report_failures, show_progress
from fxplugins.cli.signals import end_pipe_on_signal, set_exit_status
from fxregistry.contract.components import Writer
from fxregistry.contract.results import Result
from fxregistry.errors import UsageError
from fxregistry.registry import Entry, Registry, get_by_name
lazy from fxplugins.detection.detector import AudioCallback, ChangeCallback, Detector
lazy from fxplugins.detection.selection import split_pack_names
lazy from fxplugins.media.container import get_source_name, is_pipe
lazy from fxplugins.media.selection import NumberChoice
lazy from fxplugins.outputs import check_output, write_text_output
lazy from fxregistry.storage.files import is_stream

NameArgument = Annotated[str, typer.Argument(help="A label of the default pack, PACK/LABEL, or a pack.")]
NamesArgument = Annotated[list[str], typer.Argument(metavar="NAME...", help="Labels, PACK/LABEL, or whole packs.")]
PackOption = Annotated[str | None, typer.Option("--pack", metavar="NAME", help="The pack.  [default: highlights]")]
PacksOption = Annotated[
    list[str] | None, typer.Option("--pack", metavar="NAME,...", help="The packs to run.  [default: highlights]")
]
OnlyOption = Annotated[list[str] | None, typer.Option("--only", metavar="LABEL,...", help="Report only these classes.")]
CostRatioOption = Annotated[
    list[str] | None,
    typer.Option("--cost-ratio", metavar="LABEL=R", help="False alarm cost over miss cost; higher lowers recall."),
]
MinDurationOption = Annotated[float, typer.Option("--min-duration", metavar="SECONDS", help="Drop shorter events.")]
TrackOption = Annotated[
    str | None, typer.Option("--track", metavar="N,...|all", help="The audio tracks to mix, counted from 1.")
]
ChannelOption = Annotated[
    str | None, typer.Option("--channel", metavar="N,...", help="The channels to mix, counted from 1.  [default: all]")
]
FastOption = Annotated[bool, typer.Option("--fast", help="Skip the second-stage verifiers: faster, less accurate.")]
OutputOption = Annotated[Path | None, typer.Option("-o", "--output", metavar="FILE", help="Write to this file.")]


def get_registry(context: typer.Context) -> Registry:
    """Return the registry, after warning of every plugin that fails to load."""
    registry: Registry = context.obj
    report_failures(registry.failures)
    return registry


def split_names(*texts: str, known_names: Collection[str] = ()) -> list[str]:
    """Split the values of an option that takes NAME,... A comma within one of `known_names` does not split."""
    names = []
    for text in texts:
        parts = text.split(",")
        while parts:
            prefix_lengths = range(len(parts), 1, -1)
            length = next((each for each in prefix_lengths if ",".join(parts[:each]).strip() in known_names), 1)
            names.append(",".join(parts[:length]).strip())
            del parts[:length]
    return list(filter(None, names))


def get_class_names(entries: Iterable[Entry]) -> set[str]:
    """Return the LABEL and the PACK/LABEL of each entry."""
    return {name for entry in entries for name in (entry.sound.label, entry.sound.name)}


def parse_cost_ratio(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise UsageError(f"{text!r} is not a cost ratio; give a number such as 2 or 0.5") from None


def create_detector(
    registry: Registry,
    pack: str | Iterable[str] | None,
    only: list[str] | None = None,
    cost_ratios: list[str] | None = None,
    min_duration: float = 0.0,
    *,
    curves: bool = True,
    fast: bool = False,
    workers: int | None = None,
) -> Detector:
    """Create a detector from command-line values, and warn of the plugins that failed to load."""
    ratios = {}
    for text in cost_ratios or []:
        label, _, ratio = text.rpartition("=")
        if not label:
            raise UsageError(f"--cost-ratio takes LABEL=R, such as laughter=2; got {text!r}")
        ratios[label.strip()] = parse_cost_ratio(ratio)
    pack_names = split_pack_names(pack)
    try:
        known_names = get_class_names(entry for name in pack_names for entry in registry.members(name))
        return Detector(
            pack_names,
            only=split_names(*only or (), known_names=known_names) or None,
            cost_ratios=ratios,
            min_duration=min_duration,
            curves=curves,
            workers=workers,
            fast=fast,
            registry=registry,
        )
    finally:
        report_failures(registry.known_failures)


def analyse_input(
    detector: Detector,
    source: str,
    track: NumberChoice = None,
    channel: NumberChoice = None,
    *,
    on_change: ChangeCallback | None = None,
    on_audio: AudioCallback | None = None,
) -> Result:
    """Analyse one input with a progress bar, and print its notes and failures.

    For a pipe, Ctrl-C or SIGTERM ends the input, and the result so far is returned.
    """
    with (
        nullcontext() if on_change else show_progress(Path(source).name) as progress,
        end_pipe_on_signal(source) if is_pipe(source) else nullcontext(),
        # Standard output carries results, so whatever a plugin prints goes to standard error.
        redirect_stdout(sys.stderr),
    ):
        result = detector.detect(
            source, track=track, channel=channel, progress=progress, on_change=on_change, on_audio=on_audio
        )
    report_notes(result)
    return result


def report_notes(result: Result) -> None:
    """Print a result's notes and failures. After a failure, the command finishes and exits with status 1."""
    for note in result.notes:
        print_warning(f"{get_source_name(result.source)}: {note}")
    for failure in result.failures:
        print_message(f"error: {get_source_name(result.source)}: {failure}")
        set_exit_status(1)


def choose_writer(registry: Registry, name: str | None, output: Path | None, *, to_directory: bool = False) -> Writer:
    """Return the format `name`, or the one for `output`'s extension, or a table for a terminal.

    Raise UsageError if text may not be written to `output`, or has an extension that no format has.
    """
    check_output(output)
    if name:
        return get_by_name(registry.writers, name.lower(), "format")
    if not output:
        return registry.writers["table" if sys.stdout.isatty() and not to_directory else "audacity"]
    writers = [writer for writer in registry.writers.values() if writer.name != "table"]
    if matching := [writer for writer in writers if output.name.lower().endswith(f".{writer.extension.lower()}")]:
        return max(matching, key=lambda writer: len(writer.extension))
    if output.suffix and not is_stream(output):
        formats = ", ".join(f"{writer.name} (.{writer.extension})" for writer in writers)
        raise UsageError(
            f"{output}: no format has the extension {output.suffix}; change it or add --format. The formats: {formats}"
        )
    return registry.writers["audacity"]


def write_output(text: str, output: Path | None, *, tag: str = "") -> None:
    """Write to a file by the output policy, or to standard output if `output` is None or "-"."""
    # Standard output may be a file that the shell appends to, which must not be replaced.
    if output and str(output) not in {"-", "/dev/stdout"}:
        write_text_output(output, text, tag=tag)
    else:
        sys.stdout.write(text)

"""`fxplugins detect`."""

import sys
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from fxplugins.cli.console import print_message, print_warning, show_progress
from fxplugins.cli.options import (
    ChannelOption,
    CostRatioOption,
    FastOption,
    MinDurationOption,
    OnlyOption,
    OutputOption,
    PacksOption,
    TrackOption,
    analyse_input,
    choose_writer,
    create_detector,
    report_notes,
    write_output,
)
from fxplugins.cli.signals import set_exit_status
from fxregistry.contract.components import Command
from fxregistry.contract.results import Change, Result
from fxregistry.errors import UsageError
lazy from fxplugins.batch.archive import Archive, Outcome
lazy from fxplugins.batch.detection import detect_sources
lazy from fxplugins.batch.jobs import JobFailure, JobOutputs
lazy from fxplugins.batch.runners import create_runner
lazy from fxplugins.detection.detector import Detector
lazy from fxplugins.formats.json_results import render_change
lazy from fxplugins.media.container import get_source_name, is_pipe
lazy from fxplugins.media.discovery import find_inputs
lazy from fxplugins.media.selection import AudioSelection
lazy from fxplugins.outputs import check_output
lazy from fxplugins.parallel import get_default_worker_count


def detect_events(
    context: typer.Context,
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Media files, directories, or - for a pipe.")],
    pack: PacksOption = None,
    only: OnlyOption = None,
    cost_ratio: CostRatioOption = None,
    min_duration: MinDurationOption = 0.0,
    fast: FastOption = False,
    track: TrackOption = None,
    channel: ChannelOption = None,
    format_name: Annotated[
        str | None,
        typer.Option("--format", metavar="NAME", help="table, audacity, csv, json, jsonl (live), summary and more."),
    ] = None,
    layer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Write a derived layer, such as rallies, instead of the events.")
    ] = None,
    curves: Annotated[bool, typer.Option("--curves", help="Add confidence and attention curves to JSON.")] = False,
    output: OutputOption = None,
    out_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write one file for each input here; skip current ones.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="With --out-dir, recompute current results too.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="With --out-dir, replace edited results and other files.")
    ] = False,
    jobs: Annotated[int | None, typer.Option("-j", "--jobs", metavar="N", help="Cores to use.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
) -> None:
    """Find sound events in audio or video."""
    if output and out_dir:
        raise UsageError("give either -o or --out-dir, not both")
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs must be at least 1, got {jobs}")
    registry = context.obj
    selection = AudioSelection.parse(track, channel).to_settings()
    writer = choose_writer(registry, format_name, output, to_directory=out_dir is not None)
    workers = min(jobs, get_default_worker_count()) if jobs else None
    detector = create_detector(
        registry, pack, only, cost_ratio, min_duration, curves=curves or writer.curves, fast=fast, workers=workers
    )
    select_layer = detector.layer(layer)
    if out_dir:
        archive = Archive(inputs, out_dir, detector, writer, layer=layer, force=force, overwrite=overwrite, **selection)
        _report_outcomes(archive.update(jobs=jobs, scheduler=scheduler, warn=print_message), len(archive.inputs))
        return

    sources = [each.source for each in find_inputs(inputs)]
    check_output(output, sources)
    if len(sources) == 1 and not scheduler:
        if is_pipe(sources[0]) and writer.name == "jsonl" and str(output or "-") == "-" and not layer:
            _print_live_changes(detector, sources[0], track, channel)
        else:
            write_output(writer.render(select_layer(analyse_input(detector, sources[0], track, channel))), output)
        return

    if len(sources) > 1 and not format_name and not output:
        writer = registry.writers["table"]
    render_many = writer.render_many if len(sources) > 1 else None
    if len(sources) > 1 and render_many is None:
        raise UsageError(f"{writer.name} supports only one input; add --out-dir, or use --format csv or json")
    outputs = detect_sources(create_runner(registry, jobs, scheduler, print_message), detector, sources, **selection)
    if results := list(map(select_layer, _collect_results(outputs, len(sources)))):
        write_output(render_many(results) if render_many else writer.render(results[0]), output)


def _print_live_changes(detector: Detector, source: str, track: str | None, channel: str | None) -> None:
    # `analyse_input` redirects sys.stdout.
    standard_output = sys.stdout

    def print_change(change: Change) -> None:
        print(render_change(change, source), end="", file=standard_output, flush=True)

    analyse_input(detector, source, track, channel, on_change=print_change)


def _collect_results(outputs: JobOutputs[Result], input_count: int) -> list[Result]:
    """Return the results in the order of their inputs, and print the failures."""
    results = {}
    with show_progress(f"{input_count} files") as progress, closing(outputs):
        for done_count, (index, output) in enumerate(outputs, 1):
            if isinstance(output, JobFailure):
                print_message(f"error: {output.message}")
                set_exit_status(1)
            else:
                report_notes(output)
                results[index] = output
            progress(done_count, input_count)
    return [results[index] for index in sorted(results)]


def _report_outcomes(outcomes: Generator[Outcome], input_count: int) -> None:
    state_counts: Counter[str] = Counter()
    failures: list[str] = []
    with show_progress(f"{input_count} files") as progress, closing(outcomes):
        try:
            for outcome in outcomes:
                state_counts[outcome.state] += 1
                if outcome.state == "failed":
                    failures += outcome.notes
                elif outcome.state == "kept":
                    cause = "was edited or not written by --out-dir"
                    print_warning(f"{outcome.target} {cause}, so it was kept; --overwrite replaces it")
                else:
                    for note in outcome.notes:
                        print_warning(f"{get_source_name(outcome.source)}: {note}")
                # The progress bar's thread must not start before the worker processes do.
                if outcome.state in {"written", "failed"}:
                    progress(state_counts.total(), input_count)
        finally:
            for failure in sorted(failures):
                print_message(f"error: {failure}")
    states = ("written", "current", "kept", "failed")
    print_message(", ".join(f"{state_counts[state]} {state}" for state in states if state_counts[state]))
    if failures:
        set_exit_status(1)


COMMANDS = (Command("detect", detect_events),)

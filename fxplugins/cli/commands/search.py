"""`fxplugins search`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from fxplugins.cli.console import print_message, print_warning, report_failures, show_progress
from fxplugins.cli.options import ChannelOption, OutputOption, TrackOption, choose_writer, write_output
from fxplugins.cli.signals import set_exit_status
from fxregistry.contract.components import Command, Writer
from fxregistry.contract.results import Result
from fxregistry.contract.sound_classes import check_label
from fxregistry.errors import FxError, UsageError
lazy from fxplugins.batch.manifest import ResultManifest, compute_fingerprint
lazy from fxplugins.batch.naming import assign_result_names
lazy from fxplugins.formats.text import format_table
lazy from fxplugins.media.discovery import Input, find_inputs
lazy from fxplugins.media.selection import AudioSelection
lazy from fxplugins.moments.moment import Moment
lazy from fxplugins.moments.reels import write_clips
lazy from fxplugins.outputs import check_output, check_output_directory
lazy from fxplugins.search.query import Match, find_similar
lazy from fxplugins.search.results import group_by_source, split_in_rank_order
lazy from fxplugins.times import format_time

_OUTPUT_TAG = "search"


def search_recordings(
    context: typer.Context,
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Media files or directories to search.")],
    like: Annotated[Path, typer.Option(metavar="FILE", help="The example: a clip, or a recording that contains it.")],
    start: Annotated[float | None, typer.Option(metavar="SECONDS", help="Where the example starts in FILE.")] = None,
    end: Annotated[float | None, typer.Option(metavar="SECONDS", help="Where the example ends in FILE.")] = None,
    top: Annotated[int, typer.Option(metavar="N", help="The number of matches.")] = 20,
    label: Annotated[str, typer.Option(metavar="TEXT", help="The label of the matches.")] = "match",
    front_end: Annotated[
        str | None, typer.Option(metavar="NAME", help="A front end, or a pack that has it.  [default: highlights]")
    ] = None,
    track: TrackOption = None,
    channel: ChannelOption = None,
    format_name: Annotated[
        str | None, typer.Option("--format", metavar="NAME", help="Any format of `detect`.  [default: table or csv]")
    ] = None,
    output: OutputOption = None,
    out_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write one file here for each input with a match.")
    ] = None,
    clips: Annotated[Path | None, typer.Option(metavar="DIR", help="Write each match here as a clip.")] = None,
    jobs: Annotated[int | None, typer.Option("-j", "--jobs", metavar="N", min=1, help="Cores for indexing.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Index on this Dask cluster.")] = None,
) -> None:
    """Rank the intervals that sound like one example."""
    registry = context.obj
    check_label(label)
    if output and out_dir:
        raise UsageError("give either -o or --out-dir, not both")
    found_inputs = find_inputs(inputs)
    sources = [each.source for each in found_inputs]
    if not (format_name or output or out_dir or sys.stdout.isatty()):
        format_name = "csv"
    writer = choose_writer(registry, format_name, output, to_directory=out_dir is not None)
    if len(sources) > 1 and not out_dir and not writer.render_many:
        raise UsageError(f"{writer.name} supports only one input; add --out-dir, or use --format csv or json")
    check_output(output, [*sources, like])
    check_output_directory(out_dir)
    check_output_directory(clips)
    try:
        with show_progress("Indexing") as progress:
            matches = find_similar(
                sources,
                like,
                start,
                end,
                top=top,
                include_example=True,
                front_end=front_end,
                track=track,
                channel=channel,
                jobs=jobs,
                scheduler=scheduler,
                registry=registry,
                progress=progress,
                warn=print_warning,
                on_failure=_report_failure,
            )
    finally:
        report_failures(registry.known_failures)
    if not matches:
        raise UsageError("no input has any audible sound to search")
    results = group_by_source(matches, label, AudioSelection.parse(track, channel))
    if out_dir:
        _write_each_result(results, found_inputs, writer, out_dir)
    else:
        write_output(_render_matches(matches, results, writer, len(sources)), output, tag=_OUTPUT_TAG)
    if clips:
        _write_clips(matches, results, label, clips)


def _report_failure(message: str) -> None:
    print_message(f"error: {message}")
    set_exit_status(1)


def _render_matches(matches: Sequence[Match], results: dict[str, Result], writer: Writer, source_count: int) -> str:
    """Render best first, except in the formats that describe a timeline or a whole file."""
    if writer.name == "table" and source_count > 1:
        rows = [[format_time(each.start), format_time(each.end), f"{each.score:.2f}", each.source] for each in matches]
        return format_table([["start", "end", "confidence", "file"], *rows], right_aligned=range(3))
    is_ranked = writer.name == "audacity" or (writer.render_many is not None and writer.name != "summary")
    ordered = split_in_rank_order(matches, results) if is_ranked else list(results.values())
    return writer.render_many(ordered) if writer.render_many and source_count > 1 else writer.render(ordered[0])


def _write_each_result(results: dict[str, Result], inputs: Sequence[Input], writer: Writer, directory: Path) -> None:
    """Name the files as `detect --out-dir` does, so that none takes the name of another input's result."""
    fingerprints = [compute_fingerprint(each.source, directory.resolve()) for each in inputs]
    names = assign_result_names(inputs, fingerprints, directory, writer.extension, ResultManifest(directory))
    for each, name in zip(inputs, names, strict=True):
        if each.source in results:
            write_output(writer.render(results[each.source]), directory / name, tag=_OUTPUT_TAG)
    print_message(f"Wrote {len(results)} {'file' if len(results) == 1 else 'files'} to {directory}")


def _write_clips(matches: Sequence[Match], results: dict[str, Result], label: str, directory: Path) -> None:
    clip_count = 0
    for source, result in results.items():
        moments = [
            Moment(match.start, match.end, label, rank, match.score)
            for rank, match in enumerate(matches, 1)
            if match.source == source
        ]
        try:
            # The directory may hold the clips of other queries, which the user is collecting.
            clip_count += len(write_clips(result, moments, directory, remove_stale=False))
        except FxError as error:
            _report_failure(str(error))
    print_message(f"Wrote {clip_count} {'clip' if clip_count == 1 else 'clips'} to {directory}")


COMMANDS = (Command("search", search_recordings),)

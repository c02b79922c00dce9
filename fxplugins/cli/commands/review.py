"""`fxplugins review`."""

from pathlib import Path
from typing import Annotated
lazy import threading
lazy import webbrowser

import typer

from fxplugins.cli.console import print_message
from fxplugins.cli.options import ChannelOption, CostRatioOption, FastOption, PacksOption, TrackOption, create_detector
from fxplugins.outputs import check_output_directory
from fxregistry.contract.components import Command
from fxregistry.errors import UsageError
lazy from fxplugins.media.container import get_source_name, is_pipe
lazy from fxplugins.media.discovery import find_inputs
lazy from fxplugins.media.selection import AudioSelection
lazy from fxplugins.transcripts.reading import read_transcript
lazy from fxplugins.web.review.server import serve_session
lazy from fxplugins.web.review.session import Session

_MAX_PORT = 65535


def review_recordings(
    context: typer.Context,
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Media files, or directories of them.")],
    port: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, max=_MAX_PORT, help="The port; 0 selects a free one.  [default: 8750 if free]"
        ),
    ] = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Print the address without opening a browser.")] = False,
    transcript: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The transcript.  [default: the .srt or .vtt beside the input]")
    ] = None,
    output_directory: Annotated[
        Path | None, typer.Option("--out-dir", metavar="DIR", help="The directory for exports.  [default: exports]")
    ] = None,
    pack: PacksOption = None,
    cost_ratio: CostRatioOption = None,
    fast: FastOption = False,
    track: TrackOption = None,
    channel: ChannelOption = None,
) -> None:
    """Review detections, train a class and edit moments in a local web page."""
    paths = _find_recordings(inputs)
    if transcript and len(paths) > 1:
        raise UsageError("--transcript needs a single recording; put each transcript beside its own, as .srt or .vtt")
    check_output_directory(output_directory)
    session = Session(
        paths,
        context.obj,
        lambda registry: create_detector(registry, pack, cost_ratios=cost_ratio, fast=fast),
        output_directory=output_directory or Path("exports"),
        selection=AudioSelection.parse(track, channel),
        transcript=read_transcript(transcript) if transcript else None,
    )
    if len(paths) == 1:
        [recording] = session.recordings.values()
        recording.check_decodable()
        recording.log.read_snapshot()

    def announce_url(url: str) -> None:
        print(url, flush=True)
        print_message("Every action is saved beside its recording, in NAME.review. Press Ctrl-C to stop.")
        if not no_open:
            # Some browsers block until they exit.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    serve_session(session, port, announce_url)


def _find_recordings(inputs: list[str]) -> list[Path]:
    paths = []
    for source in (each.source for each in find_inputs(inputs)):
        if is_pipe(source):
            raise UsageError(f"{get_source_name(source)}: `review` takes files and directories, not a pipe")
        if not Path(source).exists():
            raise UsageError(f"{source}: no such file or directory")
        paths.append(Path(source))
    return paths


COMMANDS = (Command("review", review_recordings),)

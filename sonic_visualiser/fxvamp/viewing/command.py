"""`fxplugins view`."""

import os
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from fxplugins import MediaError, UsageError
from fxplugins.cli import (
    ChannelOption,
    CostRatioOption,
    FastOption,
    MinDurationOption,
    OnlyOption,
    PacksOption,
    TrackOption,
    analyse_input,
    create_detector,
    print_message,
)
lazy from fxplugins import Detector, MediaProperties, Result, check_output, is_own_output, probe_media, replace_output
lazy from fxvamp.formats.session import select_sample_rate, write_session
lazy from fxvamp.viewing.audio import can_open_directly, extract_audio
lazy from fxvamp.viewing.launch import launch_viewer


def view_events(
    context: typer.Context,
    source: Annotated[str, typer.Argument(metavar="INPUT", help="A media file, or - for a pipe.")],
    pack: PacksOption = None,
    only: OnlyOption = None,
    cost_ratio: CostRatioOption = None,
    min_duration: MinDurationOption = 0.0,
    fast: FastOption = False,
    track: TrackOption = None,
    channel: ChannelOption = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE.sv", help="The session.  [default: beside INPUT]")
    ] = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only write the session.")] = False,
) -> None:
    """Find events and show them in Sonic Visualiser."""
    _check_session_path(output, source)
    properties = probe_media(source)
    if properties and not properties.audio_tracks:
        raise MediaError(f"{source}: there is no audio track")
    # A pipe's tag is unique, so its session is never replaced: the audio has no other copy.
    tag = f"view {Path(source).resolve() if properties else os.urandom(8).hex()}"
    session_path = output or _get_default_session_path(Path(source if properties else "stdin"), tag)
    _check_session_path(session_path, source)
    if properties and properties.duration:
        # A recording that is too long is refused before the analysis.
        select_sample_rate(min(each.sample_rate for each in properties.audio_tracks), properties.duration)
    detector = create_detector(context.obj, pack, only, cost_ratio, min_duration, fast=fast)

    result, audio_path = _analyse_source(detector, source, properties, track, channel, session_path)
    if audio_path != Path(source):
        print_message(f"Extracted the audio to {audio_path}")
    if (sample_rate := select_sample_rate(result.sample_rate, result.duration)) != result.sample_rate:
        print_message(f"A session is limited to 2^31 samples, so this one resamples the audio to {sample_rate} Hz.")
    with replace_output(session_path, tag=tag) as temporary_path:
        write_session(temporary_path, result, audio_path.absolute())
    print_message(f"Wrote {session_path}, with {len(result.events)} event{'' if len(result.events) == 1 else 's'}.")
    if not no_open:
        print_message(launch_viewer(session_path))


def _analyse_source(
    detector: Detector,
    source: str,
    properties: MediaProperties | None,
    track: str | None,
    channel: str | None,
    session_path: Path,
) -> tuple[Result, Path]:
    """Return the result, and the path of audio that Sonic Visualiser can show with it."""
    path = Path(source)
    if not (properties and can_open_directly(path, properties) and _is_valid_in_xml(path)) or channel:
        return extract_audio(
            session_path, lambda on_audio: analyse_input(detector, source, track, channel, on_audio=on_audio)
        )
    result = analyse_input(detector, source, track)
    if result.notes or not result.duration:
        # Sonic Visualiser would skip damaged audio, which the analysis fills with silence, and shift later times.
        return extract_audio(session_path, lambda on_audio: detector.detect(source, track=track, on_audio=on_audio))
    return result, path


def _get_default_session_path(input_path: Path, tag: str) -> Path:
    """Return the first path beside the input that is unused, or has the unedited session with `tag`."""
    directory = input_path.parent if os.access(input_path.parent, os.W_OK) else Path()
    suffixes = (f"-{number}.sv" if number > 1 else ".sv" for number in count(1))
    paths = (directory / f"{input_path.stem}{suffix}" for suffix in suffixes)
    return next(path for path in paths if not path.exists() or is_own_output(path, tag=tag))


def _check_session_path(path: Path | None, source: str) -> None:
    if path is None:
        return
    if path.suffix.lower() != ".sv":
        raise UsageError(f"{path}: Sonic Visualiser requires a session whose name ends in .sv")
    if not _is_valid_in_xml(path):
        raise UsageError(f"{path}: a session cannot store the characters in this path; choose another with -o")
    check_output(path, [source])


def _is_valid_in_xml(path: Path) -> bool:
    """Return whether the absolute path has no control characters or undecodable bytes."""
    return not any(character < " " or "\ud800" <= character <= "\udfff" for character in str(path.absolute()))

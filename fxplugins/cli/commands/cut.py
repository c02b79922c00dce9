"""`fxplugins cut`."""

from pathlib import Path
from typing import Annotated

import typer

from fxplugins.cli.console import print_message, print_warning, show_progress
from fxplugins.cli.editing import EventsOption, FrameRateOption, check_input
from fxplugins.cli.options import (
    ChannelOption,
    CostRatioOption,
    FastOption,
    MinDurationOption,
    PacksOption,
    TrackOption,
    choose_writer,
    write_output,
)
from fxplugins.outputs import check_output
from fxregistry.contract.components import Command
from fxregistry.contract.results import Curve, Result
from fxregistry.errors import UsageError
from fxregistry.registry import Registry
lazy from fxplugins.cli.event_source import create_event_source, match_labels, split_labels
lazy from fxplugins.formats.editors.edit_list import EditListWriter
lazy from fxplugins.intervals import Interval, merge_intervals, sum_durations
lazy from fxplugins.media.discovery import MEDIA_SUFFIXES
lazy from fxplugins.media.export.cuts import write_cut
lazy from fxplugins.media.export.file_types import get_file_type
lazy from fxplugins.media.selection import AudioSelection
lazy from fxplugins.media.video.timecode import parse_frame_rate
lazy from fxplugins.moments.cuts import CutPlan, create_cut_edit_list, plan_cut
lazy from fxplugins.moments.speech import SPEECH_CLASS, find_speech_intervals, get_speech_labels

_MIN_REPORTED_SECONDS = 0.05


def cut_events(
    context: typer.Context,
    source: Annotated[str, typer.Argument(metavar="INPUT", help="A media file.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="A media file or a timeline.")],
    remove: Annotated[list[str] | None, typer.Option(metavar="LABEL,...", help="Remove these events.")] = None,
    mute: Annotated[list[str] | None, typer.Option(metavar="LABEL,...", help="Silence these events.")] = None,
    keep_speech: Annotated[bool, typer.Option(help="Keep the parts of events that overlap speech.")] = True,
    events_path: EventsOption = None,
    packs: PacksOption = None,
    cost_ratio: CostRatioOption = None,
    min_duration: MinDurationOption = 0.0,
    fast: FastOption = False,
    track: TrackOption = None,
    channel: ChannelOption = None,
    format_name: Annotated[
        str | None, typer.Option("--format", metavar="NAME", help="fcpxml, premiere, otio, edl or resolve-markers.")
    ] = None,
    fps: FrameRateOption = None,
) -> None:
    """Remove or mute every event of some classes."""
    registry: Registry = context.obj
    removed_labels, muted_labels = split_labels(remove, registry), split_labels(mute, registry)
    if not (removed_labels or muted_labels):
        raise UsageError("name the classes to edit with --remove LABEL,... or --mute LABEL,...")
    if both := set(removed_labels) & set(muted_labels):
        raise UsageError(f"{min(both)} is given to both --remove and --mute; choose one")
    check_input(source, needs_file_for="cut")
    is_media = not format_name and output.suffix.lower() in MEDIA_SUFFIXES
    check_output(output, [path for path in (source, events_path) if path], media=is_media)
    writer = None if is_media else _choose_timeline_writer(registry, format_name, output)
    if is_media:
        get_file_type(output)
    if is_media and fps:
        raise UsageError("--fps is for timelines; media keeps the video's frame rate")
    frame_rate = parse_frame_rate(fps) if fps else None
    event_source = create_event_source(
        registry,
        source,
        packs=packs,
        labels=[*removed_labels, *muted_labels],
        cost_ratios=cost_ratio,
        min_duration=min_duration,
        fast=fast,
        events_path=events_path,
    )

    result, speech = event_source.analyse(source, track, channel, with_speech=keep_speech)
    protected = _find_protected_intervals(result, speech, is_corrected=bool(events_path)) if keep_speech else []
    removed, muted = (match_labels(labels, result, registry) for labels in (removed_labels, muted_labels))
    plan = plan_cut(result, removed, muted, protected)
    if sum_durations(plan.removed) >= result.duration - _MIN_REPORTED_SECONDS:
        raise UsageError(f"nothing of {source} would remain, so {output} was not written")
    if writer:
        write_output(writer.render_edit_list(create_cut_edit_list(result, plan, frame_rate)), output)
    else:
        selection = AudioSelection.from_settings(result.settings)
        with show_progress(output.name) as progress:
            write_cut(
                source,
                output,
                remove=plan.removed,
                mute=plan.muted,
                selection=selection,
                duration=result.duration,
                progress=progress,
            )
    print_message(_summarise_plan(plan))


def _choose_timeline_writer(registry: Registry, format_name: str | None, output: Path) -> EditListWriter:
    writer = choose_writer(registry, format_name, output)
    if isinstance(writer, EditListWriter) and writer.is_timeline:
        return writer
    timelines = (each for each in registry.writers.values() if isinstance(each, EditListWriter) and each.is_timeline)
    choices = ", ".join(f"{each.name} (.{each.extension})" for each in timelines)
    raise UsageError(f"{output}: cut writes media, or one of the timelines {choices}")


def _find_protected_intervals(result: Result, speech: Curve | None, *, is_corrected: bool) -> list[Interval]:
    """Return the speech that `--events` marks or, if it marks none, the detected speech."""
    labels = get_speech_labels(result.models)
    if is_corrected and (marked := [(event.start, event.end) for event in result.events if event.label in labels]):
        return merge_intervals(marked)
    if speech is None:
        print_warning(f"the class {SPEECH_CLASS} is not enabled, so speech that overlaps an event is not kept")
        return []
    return find_speech_intervals(speech)


def _summarise_plan(plan: CutPlan) -> str:
    edits = {"removed": plan.removed, "muted": plan.muted}
    parts = [f"{verb} {sum_durations(each):.1f} s (intervals: {len(each)})" for verb, each in edits.items() if each]
    summary = ", ".join(parts) or "nothing was removed or muted"
    if plan.protected_seconds >= _MIN_REPORTED_SECONDS:
        summary += f"; kept {plan.protected_seconds:.1f} s with speech, which --no-keep-speech would edit too"
    return summary


COMMANDS = (Command("cut", cut_events),)

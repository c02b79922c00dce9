"""`fxplugins highlights`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from fxplugins.cli.console import print_message, print_warning
from fxplugins.cli.editing import (
    EventsOption,
    FrameRateOption,
    InputArgument,
    LanguageOption,
    SpeechModelOption,
    TranscribeOption,
    TranscriptOption,
    check_input,
    choose_speech_model,
    transcribe_input,
)
from fxplugins.cli.options import (
    ChannelOption,
    CostRatioOption,
    FastOption,
    MinDurationOption,
    OnlyOption,
    OutputOption,
    PacksOption,
    TrackOption,
    choose_writer,
)
from fxregistry.contract.components import Command
from fxregistry.contract.results import Result
from fxregistry.errors import UsageError
from fxregistry.registry import Registry
lazy from fxplugins.cli.event_source import EventSource, create_event_source, match_labels, split_labels
lazy from fxplugins.cli.moment_outputs import MomentOutputs
lazy from fxplugins.intervals import Interval, merge_intervals
lazy from fxplugins.media.selection import AudioSelection
lazy from fxplugins.media.video.timecode import parse_frame_rate
lazy from fxplugins.moments.candidates import get_highlight_labels
lazy from fxplugins.moments.lists import attach_events, clamp_moments, describe_recording, read_moments
lazy from fxplugins.moments.ranking import check_limits, find_moments
lazy from fxplugins.transcripts.reading import read_transcript
lazy from fxplugins.transcripts.transcript import Transcript

# A total below this fraction of --duration gets a note.
_NOTED_DURATION_FRACTION = 0.75


def rank_highlights(
    context: typer.Context,
    source: InputArgument,
    top: Annotated[int | None, typer.Option(metavar="N", help="The maximum number of moments.  [default: 10]")] = None,
    duration: Annotated[float | None, typer.Option(metavar="SECONDS", help="The maximum total duration.")] = None,
    max_length: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The maximum duration of a moment.")
    ] = None,
    lead: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Time to keep before.  [default: 6, or 2 for a rally]")
    ] = None,
    tail: Annotated[float | None, typer.Option(metavar="SECONDS", help="Time to keep after.  [default: 1]")] = None,
    transcript_path: TranscriptOption = None,
    transcribe: TranscribeOption = False,
    speech_model: SpeechModelOption = None,
    language: LanguageOption = None,
    events_path: EventsOption = None,
    moments_path: Annotated[
        Path | None, typer.Option("--moments", metavar="FILE", help="Render this edited list, without ranking.")
    ] = None,
    packs: PacksOption = None,
    only: OnlyOption = None,
    cost_ratio: CostRatioOption = None,
    min_duration: MinDurationOption = 0.0,
    fast: FastOption = False,
    track: TrackOption = None,
    channel: ChannelOption = None,
    format_name: Annotated[
        str | None,
        typer.Option("--format", metavar="NAME", help="fcpxml, premiere, otio, edl, youtube, or any of detect's."),
    ] = None,
    fps: FrameRateOption = None,
    output: OutputOption = None,
    reel: Annotated[Path | None, typer.Option(metavar="FILE", help="Join the moments in one media file.")] = None,
    clips: Annotated[Path | None, typer.Option(metavar="DIR", help="Write each moment to its own file here.")] = None,
    clip_type: Annotated[str | None, typer.Option(metavar="SUFFIX", help="The clips' type, such as mp4.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page to browse and play.")] = None,
    embed_audio: Annotated[bool, typer.Option("--embed-audio", help="Embed the audio in the report.")] = False,
) -> None:
    """Rank the best moments, and write them as a list, a timeline, a reel, clips or a report."""
    registry: Registry = context.obj
    check_limits(top, duration, lead, tail, max_length)
    if moments_path and any(limit is not None for limit in (top, duration, lead, tail, max_length)):
        raise UsageError(
            "--moments is rendered as it is, so leave out --top, --duration, --max-length, --lead and --tail"
        )
    model = choose_speech_model(transcript_path, transcribe, speech_model, language)
    check_input(source, needs_file_for="--transcribe" if transcribe else "--moments" if moments_path else "")
    writer = choose_writer(registry, format_name, output)
    frame_rate = parse_frame_rate(fps) if fps else None
    outputs = MomentOutputs(writer, frame_rate, output, reel, clips, clip_type, report, embed_audio)
    inputs = [path for path in (source, transcript_path, events_path, moments_path) if path]
    outputs.check(source, inputs, has_transcript=transcribe or bool(transcript_path))
    transcript = read_transcript(transcript_path) if transcript_path else None
    labels = split_labels(only, registry)
    event_source = create_event_source(
        registry,
        source,
        packs=packs,
        labels=labels,
        cost_ratios=cost_ratio,
        min_duration=min_duration,
        fast=fast,
        events_path=events_path,
    )

    if moments_path:
        moments = read_moments(moments_path, registry, recording=source)
        if outputs.needs_events:
            result, _ = event_source.analyse(source, track, channel, with_speech=False)
        else:
            result = describe_recording(source, AudioSelection.parse(track, channel), moments)
        moments = attach_events(clamp_moments(moments, result.duration, moments_path), result)
        if model and (reel or clips):
            intervals = merge_intervals((moment.start, moment.end) for moment in moments)
            transcript = transcribe_input(result, model, intervals)
        outputs.write(result, moments, transcript)
        return

    _check_highlight_classes(event_source, labels)
    result, speech = event_source.analyse(source, track, channel)
    _check_transcript(transcript, transcript_path, result)

    def transcribe_intervals(intervals: Sequence[Interval]) -> Transcript:
        nonlocal transcript
        assert model
        transcript = transcribe_input(result, model, intervals)
        return transcript

    moments = find_moments(
        result,
        top=top,
        duration=duration,
        lead=lead,
        tail=tail,
        max_length=max_length,
        only=match_labels(labels, result, registry) if labels else None,
        transcript=transcribe_intervals if model else transcript,
        speech=speech,
        warn=print_warning,
    )
    total_seconds = sum(moment.duration for moment in moments)
    if duration and 0 < total_seconds < duration * _NOTED_DURATION_FRACTION and len(moments) != top:
        print_message(
            f"note: the moments total {total_seconds:.0f} s of {duration:g} s; any others are negligible or too long"
        )
    outputs.write(result, moments, transcript)


def _check_highlight_classes(event_source: EventSource, labels: Sequence[str]) -> None:
    detector = event_source.detector
    if not (labels or event_source.corrections or get_highlight_labels(detector.models)):
        raise UsageError(f"no class of {detector.options['pack']} counts as a highlight; choose some with --only")


def _check_transcript(transcript: Transcript | None, path: Path | None, result: Result) -> None:
    """Warn if the transcript has no sentence within the recording's duration."""
    if transcript and not transcript.get_sentences(0, result.duration):
        print_warning(f"{path} has no speech within the recording, so moments are cut in pauses and have no titles")


COMMANDS = (Command("highlights", rank_highlights),)

"""`fxplugins captions`."""

from pathlib import Path

import typer

from fxplugins.cli.console import print_message
from fxplugins.cli.editing import (
    EventsOption,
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
    write_output,
)
from fxplugins.outputs import check_output
from fxregistry.contract.components import Command
from fxregistry.contract.results import Result
from fxregistry.errors import UsageError
from fxregistry.registry import Registry
lazy from fxplugins.cli.event_source import create_event_source, match_labels, split_labels
lazy from fxplugins.formats.editors.sound_cues import find_missing_cues
lazy from fxplugins.formats.subtitles import FORMATS_BY_SUFFIX, Subtitles, render_cues
lazy from fxplugins.moments.labels import relabel_result, strip_pack_name
lazy from fxplugins.moments.speech import get_speech_labels
lazy from fxplugins.transcripts.reading import read_as_subtitles


def add_captions(
    context: typer.Context,
    source: InputArgument,
    transcript_path: TranscriptOption = None,
    transcribe: TranscribeOption = False,
    speech_model: SpeechModelOption = None,
    language: LanguageOption = None,
    output: OutputOption = None,
    events_path: EventsOption = None,
    packs: PacksOption = None,
    only: OnlyOption = None,
    cost_ratio: CostRatioOption = None,
    min_duration: MinDurationOption = 0.0,
    fast: FastOption = False,
    track: TrackOption = None,
    channel: ChannelOption = None,
) -> None:
    """Merge sound cues such as [laughter] into subtitles."""
    registry: Registry = context.obj
    model = choose_speech_model(transcript_path, transcribe, speech_model, language)
    if not (transcript_path or model):
        raise UsageError("give --transcript FILE or --transcribe; `detect --format srt` writes sound cues alone")
    check_input(source, needs_file_for="--transcribe" if transcribe else "")
    # The output may be the transcript itself, whose previous content is then backed up.
    check_output(output, [path for path in (source, events_path) if path], suffixes=FORMATS_BY_SUFFIX)
    subtitles = read_as_subtitles(transcript_path) if transcript_path else Subtitles("", "srt", Path())
    # A malformed cue is refused before the analysis.
    subtitles.get_cues()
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

    result, _ = event_source.analyse(source, track, channel, with_speech=False)
    if model:
        cues = transcribe_input(result, model, [(0.0, result.duration)]).cues
        subtitles = Subtitles(render_cues(cues, "srt"), "srt", Path())
    subtitles = subtitles.convert(FORMATS_BY_SUFFIX.get(output.suffix.lower() if output else "", subtitles.format))
    cue_labels = match_labels(labels, result, registry) if labels else _get_sound_labels(result)
    events = relabel_result(result, {label: strip_pack_name(label, registry) for label in cue_labels}).events
    new_cues = find_missing_cues(subtitles, events)
    write_output(subtitles.insert_cues(new_cues), output, tag="captions")
    print_message(f"sound cues added: {len(new_cues)}")


def _get_sound_labels(result: Result) -> set[str]:
    """Return every label except those of silence and of speech, which the subtitles already contain."""
    return {model.label for model in result.models if model.role != "quiet"} - get_speech_labels(result.models)


COMMANDS = (Command("captions", add_captions),)

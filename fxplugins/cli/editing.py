"""Options and steps that `highlights`, `captions` and `cut` share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from fxplugins.cli.console import show_progress
from fxregistry.contract.results import Result
from fxregistry.errors import UsageError
lazy from fxplugins.frontends.hub.loading import check_models_extra
lazy from fxplugins.intervals import Interval
lazy from fxplugins.media.container import is_pipe
lazy from fxplugins.media.selection import AudioSelection
lazy from fxplugins.transcripts.transcript import Transcript
lazy from fxplugins.transcripts.whisper import DEFAULT_MODEL, WhisperModel, transcribe_intervals

InputArgument = Annotated[str, typer.Argument(metavar="INPUT", help="A media file, or - for a pipe.")]
EventsOption = Annotated[
    Path | None, typer.Option("--events", metavar="FILE", help="Use this label or review file's events.")
]
FrameRateOption = Annotated[
    str | None, typer.Option("--fps", metavar="RATE", help="A timeline's frame rate, if not the video's.")
]
TranscriptOption = Annotated[
    Path | None, typer.Option("--transcript", metavar="FILE", help="SRT, WebVTT, ASS or Whisper's JSON.")
]
TranscribeOption = Annotated[bool, typer.Option("--transcribe", help="Make the transcript with Whisper.")]
SpeechModelOption = Annotated[
    str | None,
    typer.Option("--speech-model", metavar="NAME", help="A hub name or a directory.  [default: openai/whisper-base]"),
]
LanguageOption = Annotated[
    str | None, typer.Option("--language", metavar="CODE", help="The spoken language, such as en.  [default: detected]")
]


def check_input(source: str, *, needs_file_for: str = "") -> None:
    """Refuse a directory, and a pipe if an option named by `needs_file_for` reads the input again."""
    if Path(source).is_dir():
        raise UsageError(f"{source} is a directory; this command takes one file")
    if needs_file_for and is_pipe(source):
        raise UsageError(f"{needs_file_for} needs a file as its input, not a pipe")


def choose_speech_model(
    transcript_path: Path | None, transcribe: bool, name: str | None, language: str | None
) -> WhisperModel | None:
    """Validate the transcript options, and return the model for `--transcribe`, or None without it."""
    if transcribe and transcript_path:
        raise UsageError("give --transcript FILE or --transcribe, not both")
    if not transcribe:
        if name or language:
            raise UsageError("--speech-model and --language need --transcribe")
        return None
    check_models_extra()
    return WhisperModel(name or DEFAULT_MODEL, language and language.lower())


def transcribe_input(result: Result, model: WhisperModel, intervals: Sequence[Interval]) -> Transcript:
    """Transcribe the audio that was analysed, with a progress bar."""
    selection = AudioSelection.from_settings(result.settings)
    with show_progress("transcript") as progress:
        return transcribe_intervals(result.source, intervals, model, selection, progress=progress)

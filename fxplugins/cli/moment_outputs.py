"""The outputs of `highlights`: checked before the analysis, and written after it."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from fxplugins.cli.console import print_message, print_warning, show_progress
from fxplugins.cli.editing import check_input
from fxplugins.cli.options import write_output
from fxplugins.formats.editors.chapters import MIN_CHAPTER_COUNT
from fxplugins.formats.editors.edit_list import EditListWriter
from fxplugins.media.container import get_source_name
from fxplugins.media.export.file_types import get_file_type
from fxplugins.moments.export import export_moments, get_subtitle_path, render_moments
from fxplugins.moments.moment import Moment
from fxplugins.outputs import check_distinct_outputs, check_output, check_output_directory
from fxplugins.transcripts.transcript import Transcript
from fxplugins.web.report import write_report
from fxregistry.contract.components import Writer
from fxregistry.contract.results import Result
from fxregistry.errors import UsageError


@dataclass(frozen=True)
class MomentOutputs:
    """The values of the output options. `list_path` is None for standard output."""

    writer: Writer
    frame_rate: Fraction | None
    list_path: Path | None
    reel: Path | None
    clips: Path | None
    clip_type: str | None
    report: Path | None
    embed_audio: bool

    @property
    def needs_events(self) -> bool:
        return bool(self.report) or (isinstance(self.writer, EditListWriter) and self.writer.needs_events)

    def check(self, source: str, inputs: Sequence[str | Path], *, has_transcript: bool) -> None:
        """Raise UsageError, before the analysis, for an output that could not be written or would replace an input."""
        if self.clip_type and not self.clips:
            raise UsageError("--clip-type needs --clips DIR")
        if self.embed_audio and not self.report:
            raise UsageError("--embed-audio needs --report FILE.html")
        links_media = isinstance(self.writer, EditListWriter) and self.writer.links_media
        options = {"--reel": self.reel, "--clips": self.clips, "--embed-audio": self.embed_audio}
        options[f"the format {self.writer.name}"] = links_media
        check_input(source, needs_file_for=next((name for name, is_given in options.items() if is_given), ""))
        subtitle_path = get_subtitle_path(self.reel) if self.reel and self.reel.name and has_transcript else None
        check_distinct_outputs(self.list_path, self.reel, self.clips, self.report, subtitle_path)
        check_output(self.reel, inputs, media=True)
        for path in (self.list_path, self.report, subtitle_path):
            check_output(path, inputs)
        check_output_directory(self.clips)
        if self.reel:
            get_file_type(self.reel)
        if self.clip_type:
            get_file_type(Path(f"*.{self.clip_type.lstrip('.')}"))

    def write(self, result: Result, moments: Sequence[Moment], transcript: Transcript | None) -> None:
        text = render_moments(result, moments, self.writer, self.frame_rate)
        write_output(text, self.list_path)
        if not moments:
            consequence = ", so nothing was cut" if self.reel or self.clips else ""
            print_message(f"{get_source_name(result.source)}: no moments were found{consequence}")
        elif self.writer.name == "youtube" and text.count("\n") < MIN_CHAPTER_COUNT:
            print_warning(f"YouTube shows chapters only when there are {MIN_CHAPTER_COUNT} or more")
        if self.report:
            with show_progress(self.report.name) as progress:
                write_report(result, moments, self.report, embed_audio=self.embed_audio, progress=progress)
        if self.reel and moments:
            with show_progress(self.reel.name) as progress:
                export_moments(result, moments, self.reel, "reel", transcript=transcript, progress=progress)
        if self.clips:
            with show_progress(self.clips.name) as progress:
                export_moments(
                    result,
                    moments,
                    self.clips,
                    "clips",
                    transcript=transcript,
                    clip_suffix=self.clip_type,
                    progress=progress,
                )

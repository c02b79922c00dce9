"""Exporting a list of moments as text, a timeline, a reel or clips."""

import os
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Literal

from fxplugins.formats.editors.edit_list import EditList, EditListWriter, NamedInterval
from fxplugins.formats.subtitles import render_cues
from fxplugins.intervals import Interval
from fxplugins.media.export.clip_files import get_clip_tag
from fxplugins.moments.lists import TITLE_SEPARATOR
from fxplugins.moments.moment import Moment
from fxplugins.moments.reels import write_clips, write_reel
from fxplugins.outputs import check_output, remove_own_output, write_text_output
from fxplugins.progress import Progress
from fxplugins.transcripts.retiming import retime_cues, split_cues
from fxplugins.transcripts.transcript import Transcript
from fxregistry.contract.components import Writer
from fxregistry.contract.results import Event, Result
from fxregistry.errors import UsageError

_REACTION_LAYER = "reactions"
# These formats have one text field, which a user edits to retitle a moment.
_SINGLE_TEXT_FORMATS = ("audacity", "textgrid", "elan")
# In these formats a layer of reactions would read back as further moments.
_TIER_FORMATS = ("textgrid", "elan", "jams")


def create_edit_list(result: Result, moments: Sequence[Moment], frame_rate: Fraction | None = None) -> EditList:
    """Return the edit that plays `moments` in the given order."""
    clips = [NamedInterval(moment.start, moment.end, moment.name) for moment in moments]
    return EditList(
        source=result.source,
        duration=result.duration,
        clips=clips,
        markers=sorted(clips, key=lambda clip: clip.start),
        events=sorted({event for moment in moments for event in moment.events}),
        frame_rate=frame_rate,
    )


def render_moments(
    result: Result, moments: Sequence[Moment], writer: Writer, frame_rate: Fraction | None = None
) -> str:
    """Return `moments` in the writer's format. A writer of labels receives one labelled interval for each."""
    edit_list = create_edit_list(result, moments, frame_rate)
    if isinstance(writer, EditListWriter):
        return writer.render_edit_list(edit_list)
    rows = tuple(_create_row(moment, writer) for moment in moments)
    curves = result.curves if writer.curves else ()
    layers = {} if writer.name in _TIER_FORMATS else {_REACTION_LAYER: tuple(edit_list.events)}
    return writer.render(replace(result, events=rows, curves=curves, layers=layers))


def export_moments(
    result: Result,
    moments: Sequence[Moment],
    path: str | os.PathLike[str],
    target: Writer | Literal["reel", "clips"],
    *,
    transcript: Transcript | None = None,
    frame_rate: Fraction | None = None,
    clip_suffix: str | None = None,
    progress: Progress | None = None,
) -> list[Path]:
    """Write `moments` of `result.source` in the given order, and return the paths written.

    `path` is a directory for "clips". With a `transcript`, a reel and each clip get retimed subtitles, as a track
    where the file type has one, and as an SRT file of the same stem. `frame_rate` overrides a timeline's.
    """
    path = Path(path)
    if isinstance(target, Writer):
        check_output(path, [result.source])
        write_text_output(path, render_moments(result, moments, target, frame_rate))
        return [path]
    if target not in ("reel", "clips"):
        raise UsageError(f'target must be "reel", "clips" or a Writer of Registry().writers, got {target!r}')
    if transcript:
        transcript = split_cues(transcript, ((moment.start, moment.end) for moment in moments))
    if target == "reel":
        intervals = write_reel(result, moments, path, keep_order=True, transcript=transcript, progress=progress)
        return [path, *_write_subtitles(path, intervals, transcript, tag="reel")]
    paths = write_clips(result, moments, path, suffix=clip_suffix, transcript=transcript, progress=progress)
    subtitle_paths = []
    for clip_path, moment in zip(paths, sorted(moments, key=lambda moment: moment.start), strict=True):
        interval = (moment.start, moment.end)
        subtitle_paths += _write_subtitles(clip_path, [interval], transcript, tag=get_clip_tag(Path(result.source)))
    return [*paths, *subtitle_paths]


def get_subtitle_path(media_path: Path) -> Path:
    return media_path.with_suffix(".srt")


def _create_row(moment: Moment, writer: Writer) -> Event:
    row = Event(moment.start, moment.end, moment.label, moment.confidence, {"rank": moment.rank, "score": moment.score})
    if moment.title and writer.name in _SINGLE_TEXT_FORMATS:
        return replace(row, label=moment.label + TITLE_SEPARATOR + moment.title)
    return replace(row, title=moment.title)


def _write_subtitles(
    media_path: Path, intervals: Sequence[Interval], transcript: Transcript | None, tag: str
) -> list[Path]:
    """Write the cues of `intervals` beside a media file. With none, remove our own stale file of that name."""
    path = get_subtitle_path(media_path)
    if transcript is None or not (cues := retime_cues(transcript.cues, intervals)):
        remove_own_output(path, tag=tag)
        return []
    write_text_output(path, render_cues(cues, "srt"), tag=tag)
    return [path]

"""Writing moments as one reel or as separate clips."""

import os
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

from fxplugins.intervals import Interval
from fxplugins.media.export.annotations import TimedItem, create_plain_cue
from fxplugins.media.export.clip_files import get_clip_paths, get_clip_tag, remove_stale_clips
from fxplugins.media.export.excerpts import render_clips, render_reel
from fxplugins.media.export.file_types import FILE_TYPES
from fxplugins.media.export.rendering import check_renderable
from fxplugins.media.properties import probe_file
from fxplugins.media.selection import AudioSelection
from fxplugins.moments.moment import Moment
from fxplugins.progress import Progress
from fxplugins.transcripts.transcript import Transcript
from fxregistry.contract.results import Result
from fxregistry.errors import UsageError


def write_reel(
    result: Result,
    moments: Sequence[Moment],
    path: str | os.PathLike[str],
    *,
    keep_order: bool = False,
    transcript: Transcript | None = None,
    progress: Progress | None = None,
) -> list[Interval]:
    """Join the moments of `result.source`, and return the source interval of each in playback order.

    They play in order of time, or as listed with `keep_order`. The suffix of `path` sets the type. Each moment is a
    chapter, and `transcript` becomes a subtitle track. `progress` is given the seconds written and their total.
    Raises UsageError if there are no moments.
    """
    if not moments:
        raise UsageError("there are no moments to make a reel of")
    ordered = moments if keep_order else sorted(moments, key=attrgetter("start"))
    return render_reel(
        result.source,
        AudioSelection.from_settings(result.settings),
        [_create_excerpt(moment) for moment in ordered],
        Path(path),
        merge_overlaps=not keep_order,
        cues=_create_cues(transcript),
        progress=progress,
    )


def write_clips(
    result: Result,
    moments: Sequence[Moment],
    directory: str | os.PathLike[str],
    *,
    suffix: str | None = None,
    remove_stale: bool = True,
    transcript: Transcript | None = None,
    progress: Progress | None = None,
) -> list[Path]:
    """Write each moment to `directory/<stem>-<rank>-<label>[-<title>]<suffix>`; return the paths in order of time.

    By default the suffix is the source's, or `.mp4` or `.flac` where that type cannot be written. With
    `remove_stale`, unedited clips that an earlier call wrote there for this recording are removed.
    """
    check_renderable(result.source)
    source = Path(result.source)
    if suffix is None and source.suffix.lower() not in FILE_TYPES:
        suffix = ".mp4" if probe_file(source).video else ".flac"
    ordered = sorted(moments, key=attrgetter("start"))
    names = [(moment.rank, moment.label, moment.title) for moment in ordered]
    paths = get_clip_paths(source, Path(directory), names, suffix or source.suffix)
    if paths:
        clips = {path: _create_excerpt(moment) for path, moment in zip(paths, ordered, strict=True)}
        selection = AudioSelection.from_settings(result.settings)
        render_clips(
            source, selection, clips, tag=get_clip_tag(source), cues=_create_cues(transcript), progress=progress
        )
    if remove_stale:
        remove_stale_clips(source, Path(directory), paths)
    return paths


def _create_excerpt(moment: Moment) -> TimedItem:
    return TimedItem(moment.start, moment.end, moment.name)


def _create_cues(transcript: Transcript | None) -> list[TimedItem]:
    return [create_plain_cue(cue.start, cue.end, cue.text) for cue in transcript.cues] if transcript else []

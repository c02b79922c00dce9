"""Rendering named excerpts of a recording, joined in a reel or as separate clips."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path

from fxplugins.intervals import Interval
from fxplugins.media.audio.tracks import select_tracks
from fxplugins.media.container import Source, get_source_name
from fxplugins.media.export.annotations import Annotations, SubtitleTrack, TimedItem, retime_items
from fxplugins.media.export.audio_tracks import plan_track
from fxplugins.media.export.file_types import get_file_type
from fxplugins.media.export.rendering import Renderer, check_renderable, get_video_grid
from fxplugins.media.properties import probe_file
from fxplugins.media.selection import AudioSelection
from fxplugins.media.video.timecode import FrameGrid
from fxplugins.outputs import check_output, replace_output
from fxplugins.progress import Progress

# Excerpts that are closer than this are adjacent. Tables round times to milliseconds.
_ADJACENCY_SECONDS = 0.002


def render_reel(
    source: Source,
    selection: AudioSelection,
    excerpts: Sequence[TimedItem],
    path: Path,
    *,
    merge_overlaps: bool = False,
    cues: Sequence[TimedItem] = (),
    progress: Progress | None = None,
) -> list[Interval]:
    """Write `excerpts` in the given order, each as a chapter, and return the source interval that each occupies.

    Adjacent excerpts play without a fade. So do overlapping ones with `merge_overlaps`, which requires them in order
    of time. `cues` are subtitles in source time.
    """
    with _open_renderer(source, selection, [path]) as renderer:
        groups = _group_continuous_excerpts(excerpts, merge_overlaps=merge_overlaps)
        segments = [renderer.grid.get_frame_range(group[0].start, max(item.end for item in group)) for group in groups]
        intervals = [
            renderer.get_interval(part)
            for group, segment in zip(groups, segments, strict=True)
            for part in _split_segment(segment, group, renderer.grid)
        ]
        offsets = pairwise(accumulate((end - start for start, end in intervals), initial=0.0))
        chapters = [TimedItem(*offset, excerpt.text) for offset, excerpt in zip(offsets, excerpts, strict=True)]
        annotations = Annotations(
            chapters=[chapter for chapter in chapters if chapter.end > chapter.start],
            subtitle_tracks=[SubtitleTrack(retime_items(cues, intervals))],
        )
        with replace_output(path, tag=f"reel {Path(source).resolve()}") as temporary_path:
            renderer.write_file(temporary_path, segments, annotations, crossfade=False, progress=progress)
    return intervals


def render_clips(
    source: Source,
    selection: AudioSelection,
    clips: Mapping[Path, TimedItem],
    *,
    tag: str,
    cues: Sequence[TimedItem] = (),
    progress: Progress | None = None,
) -> None:
    """Write each excerpt to its own file, all of one type, titled with its text. See `replace_output` for `tag`."""
    with _open_renderer(source, selection, list(clips)) as renderer:
        segments = [renderer.grid.get_frame_range(excerpt.start, excerpt.end) for excerpt in clips.values()]
        offsets = [float(count / renderer.grid.rate) for count in accumulate(map(len, segments), initial=0)]
        for (path, excerpt), segment, offset in zip(clips.items(), segments, offsets, strict=False):
            subtitles = SubtitleTrack(retime_items(cues, [renderer.get_interval(segment)]))
            annotations = Annotations(subtitle_tracks=[subtitles], tags={"title": excerpt.text})
            clip_progress = partial(_report_progress, progress, offset, offsets[-1]) if progress else None
            with replace_output(path, tag=tag) as temporary_path:
                renderer.write_file(temporary_path, [segment], annotations, crossfade=False, progress=clip_progress)


def _report_progress(progress: Progress, offset: float, total: float, seconds: float, _: float | None) -> None:
    progress(min(offset + seconds, total), total)


@contextmanager
def _open_renderer(source: Source, selection: AudioSelection, paths: Sequence[Path]) -> Iterator[Renderer]:
    """Yield a renderer whose first track is the selected audio, followed by the source's other tracks."""
    check_renderable(source)
    file_type = get_file_type(paths[0])
    for path in paths:
        check_output(path, [source], media=True)
    properties = probe_file(source)
    selected = select_tracks(properties.audio_tracks, selection, get_source_name(source))
    tracks = [plan_track(source, selection, file_type.audio_codec, keep_layout=False)]
    for other in properties.audio_tracks:
        if file_type.has_multiple_tracks and other.codec and other not in selected:
            track = plan_track(source, AudioSelection((other.number,)), file_type.audio_codec, keep_layout=False)
            tracks.append(replace(track, is_default=False))
    with Renderer(source, file_type, tracks, get_video_grid(properties, file_type)) as renderer:
        yield renderer


def _group_continuous_excerpts(excerpts: Sequence[TimedItem], *, merge_overlaps: bool) -> list[list[TimedItem]]:
    groups: list[list[TimedItem]] = []
    group_end = 0.0
    for excerpt in excerpts:
        gap = excerpt.start - group_end
        if groups and gap < _ADJACENCY_SECONDS and (merge_overlaps or gap > -_ADJACENCY_SECONDS):
            groups[-1].append(excerpt)
            group_end = max(group_end, excerpt.end)
        else:
            groups.append([excerpt])
            group_end = excerpt.end
    return groups


def _split_segment(segment: range, excerpts: Sequence[TimedItem], grid: FrameGrid) -> list[range]:
    """Return one part of `segment` for each excerpt, divided at the excerpts' starts."""
    starts = [min(grid.get_nearest_frame(excerpt.start), segment.stop) for excerpt in excerpts]
    return [range(start, stop) for start, stop in pairwise([*starts, segment.stop])]

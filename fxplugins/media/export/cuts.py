"""Rendering a whole recording with some intervals removed and others muted."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from fxplugins.intervals import Interval, merge_intervals
from fxplugins.media.audio.loading import measure_duration
from fxplugins.media.audio.tracks import select_tracks
from fxplugins.media.container import Source, get_source_name
from fxplugins.media.export.annotations import read_annotations
from fxplugins.media.export.audio_tracks import OutputTrack, plan_track
from fxplugins.media.export.file_types import FileType, get_file_type
from fxplugins.media.export.rendering import Renderer, check_renderable, get_video_grid
from fxplugins.media.properties import MediaProperties, probe_file
from fxplugins.media.selection import DEFAULT_SELECTION, AudioSelection
from fxplugins.media.video.timecode import FrameGrid
from fxplugins.outputs import OutputPath, check_output, replace_output
from fxplugins.progress import Progress
from fxregistry.errors import UsageError


def write_cut(
    source: Source,
    path: OutputPath,
    *,
    remove: Iterable[Interval] = (),
    mute: Iterable[Interval] = (),
    selection: AudioSelection = DEFAULT_SELECTION,
    duration: float | None = None,
    progress: Progress | None = None,
) -> list[Interval]:
    """Write `source` without the intervals `remove`, and return the source intervals that were kept.

    `mute` silences the tracks and channels of `selection`. Other tracks, text subtitles, chapters, tags and cover art
    are kept where the file type stores them. `duration` is the audio's length in seconds, measured if None.
    """
    check_renderable(source)
    remove, mute = _validate_intervals(remove, "remove"), _validate_intervals(mute, "mute")
    file_type = get_file_type(Path(path))
    check_output(path, [source], media=True)
    properties = probe_file(source)
    tracks = _plan_tracks(source, properties, file_type, selection, merge_intervals(mute))
    video_grid = get_video_grid(properties, file_type)
    if duration is None:
        duration = measure_duration(source, selection)
    if video_grid or len(tracks) > 1:
        duration = properties.extend_to_all_streams(duration)
    with Renderer(source, file_type, tracks, video_grid) as renderer:
        segments = get_kept_segments(remove, duration, renderer.grid)
        if not segments:
            raise UsageError(f"{get_source_name(source)}: the removed intervals cover the whole recording")
        intervals = [renderer.get_interval(segment) for segment in segments]
        annotations = read_annotations(source, intervals, subtitles=file_type.subtitle_codec is not None)
        with replace_output(path, tag=f"cut {Path(source).resolve()}") as temporary_path:
            renderer.write_file(temporary_path, segments, annotations, crossfade=True, progress=progress)
    return intervals


def get_kept_segments(remove: Iterable[Interval], duration: float, grid: FrameGrid) -> list[range]:
    """Return the frames from 0 to `duration` seconds outside `remove`. Each edge moves to the nearest frame."""
    start, stop = grid.get_nearest_frame(0), grid.get_nearest_frame(duration)
    removed = ((grid.get_nearest_frame(begin), grid.get_nearest_frame(end)) for begin, end in remove)
    segments = []
    for removed_start, removed_stop in merge_intervals(pair for pair in removed if pair[0] < pair[1]):
        segments.append(range(start, min(removed_start, stop)))
        start = max(start, removed_stop)
    segments.append(range(start, stop))
    return [segment for segment in segments if segment]


def _validate_intervals(intervals: Iterable[Interval], name: str) -> list[Interval]:
    pairs = [(start, end) for start, end in intervals]
    for start, end in pairs:
        if not -math.inf < start <= end < math.inf:
            raise UsageError(f"each interval in {name} must be finite seconds with start <= end, got ({start}, {end})")
    return pairs


def _plan_tracks(
    source: Source,
    properties: MediaProperties,
    file_type: FileType,
    selection: AudioSelection,
    muted_intervals: Sequence[Interval],
) -> list[OutputTrack]:
    """Return every decodable track, or only the selected ones, mixed, if the file type stores a single track."""
    name = get_source_name(source)
    selected = select_tracks(properties.audio_tracks, selection, name)
    if not file_type.has_multiple_tracks:
        track = plan_track(source, replace(selection, channels=()), file_type.audio_codec, keep_layout=True)
        channel_indices = [number - 1 for number in selection.channels] or None
        return [replace(track, muted_intervals=muted_intervals, muted_channels=channel_indices)]
    [default_track] = select_tracks(properties.audio_tracks, DEFAULT_SELECTION, name)
    first_channels = dict(zip(selected, accumulate((t.channel_count for t in selected), initial=1), strict=False))
    tracks = []
    for source_track in filter(lambda track: track.codec, properties.audio_tracks):
        track = plan_track(source, AudioSelection((source_track.number,)), file_type.audio_codec, keep_layout=True)
        if source_track in selected:
            channel_indices = [number - first_channels[source_track] for number in selection.channels] or None
            track = replace(track, muted_intervals=muted_intervals, muted_channels=channel_indices)
        tracks.append(replace(track, is_default=source_track == default_track))
    return tracks

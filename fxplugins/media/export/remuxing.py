"""Copying a video stream's packets beside newly encoded audio."""

import heapq
from collections.abc import Iterator
from contextlib import closing
from itertools import dropwhile
from pathlib import Path

import av
from av.container import OutputContainer

from fxplugins.media.container import OpenSource, Source, open_source
from fxplugins.media.export.audio_tracks import OutputTrack, TrackRenderer
from fxplugins.media.export.encoding import AudioEncoder, Quality, open_output
from fxplugins.media.export.file_types import get_file_type
from fxplugins.media.properties import select_video_stream
from fxplugins.media.timestamps import get_timeline_origin
from fxplugins.media.video.decoding import demux_video
from fxplugins.progress import Progress

# H.264 reorders at most this many frames.
_MAX_REORDERED_FRAMES = 16


def write_with_copied_video(
    source: Source, path: Path, track: OutputTrack, duration: float, quality: Quality, progress: Progress | None
) -> None:
    """Write the H.264 video of `source` unchanged, and `duration` seconds of `track`, on the analysis's timeline."""
    file_type = get_file_type(path)
    with (
        open_source(source) as opened,
        closing(TrackRenderer(source, track)) as renderer,
        open_output(path, file_type) as output,
    ):
        stream = select_video_stream(opened.container)
        assert stream is not None
        video_times = _copy_packets(opened, stream, output, output.add_stream_from_template(stream))
        encoder = AudioEncoder(output, file_type.audio_codec, track, quality)
        audio_times = encoder.encode_blocks(renderer.read_segment(0, max(round(duration * track.sample_rate), 1)))
        for seconds in heapq.merge(video_times, audio_times):
            if progress:
                progress(min(max(seconds, 0), duration), duration)
        encoder.flush()


def _copy_packets(
    source: OpenSource, stream: av.VideoStream, output: OutputContainer, output_stream: av.VideoStream
) -> Iterator[float]:
    """Copy one packet at each step, and yield its time in seconds.

    Matroska stores no decoding timestamps, so they are the presentation timestamps, sorted and delayed.
    """
    origin = round(get_timeline_origin(source.container) / stream.time_base)
    pending_timestamps: list[int] = []
    previous_dts = None
    for packet in dropwhile(lambda packet: not packet.is_keyframe, demux_video(source, stream)):
        if packet.pts is None:
            continue
        pts = packet.pts - origin
        if previous_dts is None:
            frame_ticks = max(packet.duration or 0, 1)
            pending_timestamps = [pts - count * frame_ticks for count in range(_MAX_REORDERED_FRAMES, 0, -1)]
        dts = heapq.heappushpop(pending_timestamps, pts)
        packet.dts = previous_dts = dts if previous_dts is None else max(dts, previous_dts + 1)
        packet.pts = max(pts, previous_dts)
        seconds = float(previous_dts * stream.time_base)
        packet.stream = output_stream
        output.mux(packet)
        yield seconds

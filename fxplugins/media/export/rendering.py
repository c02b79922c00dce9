"""Rendering segments of a recording to a media file, with audio and video in sync."""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from fractions import Fraction
from itertools import accumulate, chain, islice, pairwise
from pathlib import Path
from typing import Self

from fxplugins.intervals import Interval
from fxplugins.media.container import Source, is_pipe
from fxplugins.media.export.annotations import Annotations
from fxplugins.media.export.audio_tracks import OutputTrack, TrackRenderer
from fxplugins.media.export.encoding import MediaWriter, Quality, open_output
from fxplugins.media.export.fades import crossfade_segments, fade_edges
from fxplugins.media.export.file_types import FileType
from fxplugins.media.properties import MediaProperties
from fxplugins.media.video.decoding import VideoReader
from fxplugins.media.video.timecode import FrameGrid
from fxplugins.progress import Progress
from fxregistry.contract.arrays import Floats
from fxregistry.errors import UsageError

_DEFAULT_QUALITY = Quality()
_NO_ANNOTATIONS = Annotations()


def check_renderable(source: Source) -> None:
    """Raise UsageError unless `source` can be read a second time."""
    if not source or is_pipe(source):
        raise UsageError("cutting reads the media a second time, so it needs a file, not a pipe or samples")


class Renderer:
    """Writes files of one type from one source. Use it in a `with` block.

    Segments are ranges of `grid`, whose frames are the video's, or else the first track's samples. They may be in any
    order, but a container that cannot seek is read again from its start for each step back.
    """

    def __init__(
        self,
        source: Source,
        file_type: FileType,
        tracks: Sequence[OutputTrack],
        video_grid: FrameGrid | None,
        quality: Quality = _DEFAULT_QUALITY,
    ) -> None:
        self._file_type = file_type
        self._quality = quality
        self._resources = ExitStack()
        self._tracks = [self._resources.enter_context(closing(TrackRenderer(source, track))) for track in tracks]
        self._video: VideoReader | None = None
        self._format_reader: VideoReader | None = None
        if video_grid:
            self._video = self._resources.enter_context(closing(VideoReader(source, video_grid)))
            # A second reader, so that looking ahead does not make the first one step back.
            self._format_reader = self._resources.enter_context(closing(VideoReader(source, video_grid)))
        self.grid = video_grid or FrameGrid(Fraction(tracks[0].sample_rate))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def get_interval(self, segment: range) -> Interval:
        """Return a segment's start and end in seconds of source time."""
        return self.grid.get_time(segment.start), self.grid.get_time(segment.stop)

    def write_file(
        self,
        path: Path,
        segments: Sequence[range],
        annotations: Annotations = _NO_ANNOTATIONS,
        *,
        crossfade: bool,
        progress: Progress | None = None,
    ) -> None:
        """Write `segments` end to end. They are joined by crossfades, or else each fades in and out.

        `annotations` are in output time. Raises OSError if `path` cannot be written.
        """
        total_seconds = float(sum(map(len, segments)) / self.grid.rate)
        tracks = [renderer.track for renderer in self._tracks]
        # The middle frame sets the format, since a recording may begin with another programme's.
        video = None
        if self._format_reader:
            video = self._format_reader.read_frame(_get_middle_index(segments)), self.grid.rate
        with open_output(path, self._file_type) as output:
            writer = MediaWriter(output, self._file_type, tracks, video, annotations, self._quality)
            audio_times = [
                encoder.encode_blocks(self._render_audio(renderer, segments, crossfade=crossfade))
                for renderer, encoder in zip(self._tracks, writer.audio, strict=True)
            ]
            # Advancing the stream that is furthest behind keeps the muxer's buffer short.
            for seconds in heapq.merge(self._encode_video(writer, segments), *audio_times):
                for subtitles in writer.subtitles:
                    subtitles.encode_until(seconds)
                if progress:
                    progress(min(seconds, total_seconds), total_seconds)
            writer.flush()

    def _encode_video(self, writer: MediaWriter, segments: Sequence[range]) -> Iterator[float]:
        """Encode one frame at each step, and yield the seconds written."""
        if self._video and writer.video:
            for frame_count, index in enumerate(chain.from_iterable(segments), 1):
                writer.video.encode_frame(self._video.read_frame(index))
                yield float(frame_count / self.grid.rate)

    def _render_audio(self, renderer: TrackRenderer, segments: Sequence[range], *, crossfade: bool) -> Iterator[Floats]:
        """Yield one track's samples for the whole file."""
        sample_rate = renderer.track.sample_rate
        # Offsets count from the start of the file, so that rounding does not accumulate from cut to cut.
        offsets = (round(count * sample_rate / self.grid.rate) for count in accumulate(map(len, segments), initial=0))
        lengths = [stop - start for start, stop in pairwise(offsets)]
        parts = (
            renderer.read_segment(self.grid.get_time(segment.start), length)
            for segment, length in zip(segments, lengths, strict=True)
        )
        if crossfade:
            yield from crossfade_segments(parts, sample_rate)
        else:
            for part, length in zip(parts, lengths, strict=True):
                yield from fade_edges(part, length, sample_rate)


def _get_middle_index(segments: Sequence[range]) -> int:
    return next(islice(chain.from_iterable(segments), (sum(map(len, segments)) - 1) // 2, None))


def get_video_grid(properties: MediaProperties, file_type: FileType) -> FrameGrid | None:
    """Return the source's frame grid if it has video and `file_type` stores video."""
    return properties.video.grid if properties.video and file_type.video_codec else None

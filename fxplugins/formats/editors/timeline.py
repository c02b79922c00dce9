"""An edit list in whole frames, with the properties of the media that it links."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from fxplugins.formats.editors.edit_list import EditList, NamedInterval
from fxplugins.formats.text import replace_control_characters
from fxplugins.media.properties import MediaProperties, probe_media
from fxplugins.media.video.timecode import FrameGrid
from fxregistry.errors import UsageError

AUDIO_ONLY_FRAME_RATE = Fraction(25)
_AUDIO_ONLY_SIZE = (1920, 1080)
_FRAME_TOLERANCE = 0.02


@dataclass(frozen=True, slots=True)
class Marker:
    """`frames` are indices into the media, as are a clip's."""

    name: str
    frames: range


@dataclass(frozen=True, slots=True)
class Clip:
    """`record_start` is the clip's first frame on the timeline. `markers` start within it."""

    name: str
    frames: range
    record_start: int
    is_muted: bool
    markers: tuple[Marker, ...]

    @property
    def record_stop(self) -> int:
        return self.record_start + len(self.frames)


@dataclass(frozen=True)
class Timeline:
    """`media` is None for a pipe or samples. `markers` includes those in removed time."""

    path: Path
    media: MediaProperties | None
    grid: FrameGrid
    media_frame_count: int
    clips: Sequence[Clip]
    markers: Sequence[Marker]

    @property
    def name(self) -> str:
        return replace_control_characters(self.path.stem)

    @property
    def file_name(self) -> str:
        return replace_control_characters(self.path.name)

    @property
    def frame_count(self) -> int:
        return self.clips[-1].record_stop if self.clips else 0

    @property
    def has_video(self) -> bool:
        return bool(self.media and self.media.video)

    @property
    def frame_size(self) -> tuple[int, int]:
        video = self.media and self.media.video
        return (video.width, video.height) if video else _AUDIO_ONLY_SIZE

    @property
    def record_origin(self) -> int:
        """The timecode of the timeline's first frame: the media's if it is uncut, so that the two agree, or else 0."""
        is_uncut = self.frame_count == self.media_frame_count and all(
            c.record_start == c.frames.start for c in self.clips
        )
        return self.grid.start_frame if is_uncut else 0

    def get_linked_media(self) -> tuple[str, MediaProperties]:
        """Return the media's absolute URL and its properties. Raises UsageError if it is not a file."""
        if self.media is None:
            raise UsageError("this format links the media, so the input must be a file, not a pipe or samples")
        return (self.path.parent.resolve() / self.path.name).as_uri(), self.media


def create_timeline(edit_list: EditList) -> Timeline:
    """Round the edit list to the frames that a reel of it would hold."""
    path = Path(edit_list.source)
    media = probe_media(path) if path.is_file() and edit_list.source != "-" else None
    rate = edit_list.frame_rate
    grid = media.get_editing_grid(rate) if media else FrameGrid(rate or AUDIO_ONLY_FRAME_RATE)
    frame_count = max(math.floor((edit_list.duration - grid.offset) * grid.rate + _FRAME_TOLERANCE), 1)

    def get_frames(interval: NamedInterval) -> range:
        frames = grid.get_frame_range(max(interval.start, grid.offset), interval.end)
        first = 0 if interval.start <= 0 else min(frames.start, frame_count - 1)
        return range(first, frame_count if interval.end >= edit_list.duration else min(frames.stop, frame_count))

    markers = sorted((Marker(m.name, get_frames(m)) for m in edit_list.markers), key=_get_first_frame)
    muted = [range(grid.get_nearest_frame(start), grid.get_nearest_frame(end)) for start, end in edit_list.muted]
    clips: list[Clip] = []
    for interval in edit_list.clips:
        for frames, is_muted in _split_at_mutes(get_frames(interval), muted):
            first, stop = (bisect_left(markers, frame, key=_get_first_frame) for frame in (frames.start, frames.stop))
            name = interval.name or replace_control_characters(path.name)
            clips.append(
                Clip(name, frames, clips[-1].record_stop if clips else 0, is_muted, tuple(markers[first:stop]))
            )
    return Timeline(path, media, grid, frame_count, clips, markers)


def _get_first_frame(marker: Marker) -> int:
    return marker.frames.start


def _split_at_mutes(frames: range, muted: Sequence[range]) -> Iterator[tuple[range, bool]]:
    """Yield the non-empty parts of `frames`, each with whether it is muted."""
    position = frames.start
    for mute in muted[bisect_right(muted, position, key=lambda each: each.stop) :]:
        if mute.start >= frames.stop:
            break
        start, stop = max(mute.start, position), min(mute.stop, frames.stop)
        if start < stop:
            if position < start:
                yield range(position, start), False
            yield range(start, stop), True
            position = stop
    if position < frames.stop:
        yield range(position, frames.stop), False

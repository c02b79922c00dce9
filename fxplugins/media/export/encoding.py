"""Encoding audio, video and annotations into one media file."""

import html
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.container import OutputContainer
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import SubtitleSet
from av.video.frame import PictureType
from av.video.reformatter import ColorRange

from fxplugins.media.export.annotations import ASS_FIELD_COUNT, Annotations, CoverArt, SubtitleTrack, TimedItem
from fxplugins.media.export.audio_tracks import OutputTrack
from fxplugins.media.export.file_types import FileType
from fxplugins.media.video.conversion import FrameConverter, VideoFormat, get_x265_hdr_parameters
from fxplugins.media.video.decoding import DecodedFrame
from fxregistry.contract.arrays import Floats

_CODEC_OPTIONS = {
    # At a constant bit rate, LAME buffers more stereo frames than FFmpeg can flush.
    "libmp3lame": {"abr": "1"},
    "libx264": {"crf": "19", "preset": "veryfast"},
    "libx265": {"crf": "19", "preset": "superfast"},
    "libvpx-vp9": {"crf": "28", "b": "0", "deadline": "realtime", "cpu-used": "7", "row-mt": "1"},
}
_MAX_BIT_RATE_SAMPLE_RATE = 48000
_MILLISECOND = Fraction(1, 1000)
_MAX_CHAPTER_TITLE_LENGTH = 200


@dataclass(frozen=True)
class Quality:
    """Encoder settings. `codec_options` override the defaults by encoder name; see `VideoFormat.from_frame`."""

    audio_bits_per_sample: float = 2
    max_video_size: int | None = None
    allow_hdr: bool = True
    codec_options: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def get_codec_options(self, codec_name: str) -> dict[str, str]:
        return {**_CODEC_OPTIONS.get(codec_name, {}), **self.codec_options.get(codec_name, {})}


class AudioEncoder:
    """One audio stream. Timestamps are sample counts, so they cannot drift."""

    def __init__(self, output: OutputContainer, codec_name: str, track: OutputTrack, quality: Quality) -> None:
        self._output = output
        self._track = track
        self._sample_count = 0
        options = quality.get_codec_options(codec_name)
        stream = cast(av.AudioStream, output.add_stream(codec_name, track.sample_rate, options, layout=track.layout))
        samples_per_second = min(track.sample_rate, _MAX_BIT_RATE_SAMPLE_RATE) * stream.codec_context.layout.nb_channels
        stream.codec_context.bit_rate = round(quality.audio_bits_per_sample * samples_per_second)
        stream.disposition = av.stream.Disposition.default if track.is_default else av.stream.Disposition(0)
        stream.metadata.update(_clean_tags({"language": track.language, "title": track.title}))
        self._stream = stream

    def encode_blocks(self, blocks: Iterable[Floats]) -> Iterator[float]:
        """Append one block of (channels, n) samples at each step, and yield the seconds written."""
        sample_rate = self._track.sample_rate
        for samples in filter(np.size, blocks):
            interleaved = np.ascontiguousarray(samples.T, np.float32).reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(interleaved, "flt", self._track.layout)
            frame.sample_rate = sample_rate
            frame.time_base = Fraction(1, sample_rate)
            frame.pts = self._sample_count
            self._sample_count += frame.samples
            self._output.mux(self._stream.encode(frame))
            yield self._sample_count / sample_rate

    def flush(self) -> None:
        self._output.mux(self._stream.encode(None))


class VideoEncoder:
    """One constant-rate video stream, in the format of `template`. Timestamps are frame counts."""

    def __init__(
        self, output: OutputContainer, file_type: FileType, template: DecodedFrame, rate: Fraction, quality: Quality
    ) -> None:
        self._output = output
        self._frame_count = 0
        allow_hdr = quality.allow_hdr and file_type.hdr_video_codec is not None
        video_format = VideoFormat.from_frame(template, allow_hdr=allow_hdr, max_size=quality.max_video_size)
        self._converter = FrameConverter(video_format)
        codec_name = str(file_type.hdr_video_codec if video_format.is_hdr else file_type.video_codec)
        options = quality.get_codec_options(codec_name)
        if codec_name == "libx265":
            options["x265-params"] = ":".join(["log-level=none", *get_x265_hdr_parameters(template.frame)])
        self._stream = cast(av.VideoStream, output.add_stream(codec_name, rate, options))
        codec = self._stream.codec_context
        codec.width = video_format.width
        codec.height = video_format.height
        codec.sample_aspect_ratio = video_format.pixel_aspect_ratio
        codec.pix_fmt = video_format.pixel_format
        codec.colorspace = video_format.matrix
        codec.color_primaries = video_format.primaries
        codec.color_trc = video_format.transfer
        codec.color_range = ColorRange.MPEG
        codec.time_base = 1 / rate
        codec.thread_type = "AUTO"
        if codec_name == "libx265" and file_type.muxer != "matroska":
            # Apple's players reject the default tag, hev1.
            codec.codec_tag = "hvc1"

    def encode_frame(self, decoded: DecodedFrame) -> None:
        """Append one frame."""
        frame = self._converter.convert_frame(decoded)
        frame.time_base = self._stream.codec_context.time_base
        frame.pts = self._frame_count
        frame.duration = 1
        frame.pict_type = PictureType.NONE
        self._frame_count += 1
        self._output.mux(self._stream.encode(frame))

    def flush(self) -> None:
        self._output.mux(self._stream.encode(None))


class SubtitleEncoder:
    """One subtitle stream, whose cues are interleaved with the other streams."""

    def __init__(self, output: OutputContainer, codec_name: str, track: SubtitleTrack) -> None:
        self._output = output
        self._codec_name = codec_name
        self._cues = deque(enumerate(track.cues))
        self._stream = cast(SubtitleStream, output.add_stream(codec_name))
        self._stream.codec_context.subtitle_header = track.header
        self._stream.codec_context.time_base = self._stream.time_base = _MILLISECOND
        self._stream.disposition = av.stream.Disposition(track.disposition)
        self._stream.metadata.update(_clean_tags(track.tags))

    def encode_until(self, time: float) -> None:
        """Write the cues that start before `time` in seconds."""
        while self._cues and self._cues[0][1].start < time:
            index, cue = self._cues.popleft()
            start, end = round(cue.start / _MILLISECOND), round(cue.end / _MILLISECOND)
            if self._codec_name == "mov_text" and self._cues:
                # MP4 cannot store overlapping cues.
                end = min(end, round(self._cues[0][1].start / _MILLISECOND))
            if end <= start:
                continue
            event = self._format_event(cue, index).encode(errors="replace")
            packet = self._stream.codec_context.encode_subtitle(SubtitleSet.create(event, 0, end - start, start))
            packet.stream = self._stream
            packet.time_base = _MILLISECOND
            packet.pts = packet.dts = start
            packet.duration = end - start
            self._output.mux(packet)

    def _format_event(self, cue: TimedItem, index: int) -> str:
        # A player drops an event whose read order it has already seen.
        _, *fields, text = cue.text.split(",", ASS_FIELD_COUNT)
        if self._codec_name != "ass":
            # FFmpeg's other encoders do not read ASS escapes, and WebVTT's does not escape markup.
            text = text.replace("\\{", "{\u2060")
        if self._codec_name == "webvtt":
            text = html.escape(text, quote=False)
        return ",".join([str(index), *fields, text])


class MediaWriter:
    """The streams of one output file. `video` is a template frame and the frame rate, or None for audio alone."""

    def __init__(
        self,
        output: OutputContainer,
        file_type: FileType,
        tracks: Sequence[OutputTrack],
        video: tuple[DecodedFrame, Fraction] | None,
        annotations: Annotations,
        quality: Quality,
    ) -> None:
        self.video = VideoEncoder(output, file_type, *video, quality) if video else None
        self.audio = [AudioEncoder(output, file_type.audio_codec, track, quality) for track in tracks]
        self.subtitles = [
            SubtitleEncoder(output, file_type.subtitle_codec, track)
            for track in annotations.subtitle_tracks
            if file_type.subtitle_codec and track.cues
        ]
        output.metadata.update(_clean_tags(annotations.tags))
        _add_chapters(output, annotations.chapters)
        if annotations.cover_art and file_type.has_cover_art:
            _add_cover_art(output, annotations.cover_art)
        output.start_encoding()

    def flush(self) -> None:
        for subtitles in self.subtitles:
            subtitles.encode_until(np.inf)
        for encoder in self.audio:
            encoder.flush()
        if self.video:
            self.video.flush()


@contextmanager
def open_output(path: Path, file_type: FileType) -> Iterator[OutputContainer]:
    """Open `path` for writing. Raises OSError with `path` if muxing or encoding fails."""
    try:
        # The prefix keeps a name with a colon from being read as a protocol.
        with av.open(f"file:{path}", "w", file_type.muxer, container_options=file_type.muxer_options) as output:
            yield output
    except av.FFmpegError as error:
        raise OSError(error.errno, f"cannot be written ({error.strerror})", str(path)) from error


def _clean_tags(tags: Mapping[str, str]) -> dict[str, str]:
    """Return the non-empty tags as valid UTF-8. Undecodable bytes in a source's tags arrive as surrogates."""
    cleaned = ([text.replace("\0", "").encode(errors="replace").decode() for text in tag] for tag in tags.items())
    return {key: value for key, value in cleaned if value}


def _add_chapters(output: OutputContainer, chapters: Sequence[TimedItem]) -> None:
    output.set_chapters(
        [
            {
                "id": number,
                "start": round(chapter.start / _MILLISECOND),
                "end": round(chapter.end / _MILLISECOND),
                "time_base": _MILLISECOND,
                "metadata": _clean_tags({"title": chapter.text[:_MAX_CHAPTER_TITLE_LENGTH]}),
            }
            for number, chapter in enumerate(chapters, 1)
        ]
    )


def _add_cover_art(output: OutputContainer, cover_art: CoverArt) -> None:
    stream = output.add_mux_stream(cover_art.codec_name, 1, width=cover_art.width, height=cover_art.height)
    stream.disposition = av.stream.Disposition.attached_pic
    packet = av.Packet(cover_art.data)
    packet.stream = stream
    packet.pts = packet.dts = 0
    output.mux(packet)

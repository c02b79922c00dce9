"""Decoding one audio track to blocks on the timeline that a player shows."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import chain

import numpy as np
lazy import av

from fxplugins.media.audio.demuxing import Demuxer
from fxplugins.media.audio.packets import FrameBatch, Packet
from fxplugins.media.audio.parallel_decoding import create_decode_jobs, split_into_runs
from fxplugins.media.audio.raw_streams import retime_adts_packets, retime_mp3_packets
from fxplugins.media.audio.timeline import AudioBlock, Timeline
from fxplugins.media.container import OpenSource, discard_other_streams
from fxplugins.media.headers import describe_unreadable_file
from fxplugins.media.timestamps import get_format_name, get_restart_rule, get_stated_duration, get_timeline_origin
from fxplugins.parallel import run_in_order
from fxplugins.times import format_time
from fxregistry.errors import MediaError

# A shorter file is decoded before threads would repay their start-up.
_MIN_PARALLEL_SECONDS = 60
# Covers a decoder's overlap and bit reservoir, and the interleaving offset between streams.
_SEEK_PREROLL_SECONDS = 2
# Damage and gaps that are closer than this are reported as one.
_DAMAGE_MERGE_SECONDS = 1
_END_TOLERANCE_SECONDS = 1
_MAX_TIMES_LISTED = 5


class TrackDecoder:
    """Decodes the audio stream `stream` of `source`, once.

    `shared` is a demuxer with this stream's packets, if several tracks are read from one pipe. `sample_rate` is the
    container's value until the first block is decoded.
    """

    def __init__(
        self,
        source: OpenSource,
        stream: av.AudioStream,
        *,
        is_live: bool = False,
        shared: tuple[Demuxer, Iterator[Packet]] | None = None,
    ) -> None:
        self._source = source
        self._stream = stream
        self._is_live = is_live
        self._format_name = get_format_name(source.container)
        self._origin = get_timeline_origin(source.container)
        self._demuxer = shared[0] if shared else Demuxer(source.container, [stream], source.pipe)
        self._packets = shared[1] if shared else self._demuxer.iter_packets()
        restart_rule = get_restart_rule(source.container, is_piped=source.pipe is not None)
        self._timeline = Timeline(self._get_tick_seconds(stream), self._origin, restart_rule)
        self._damage_times: set[float] = set()
        self._seek_target: float | None = None
        self.sample_rate: int = stream.codec_context.sample_rate

    def iter_blocks(self, workers: int = 1, start: float = 0, *, seek: bool = False) -> Generator[AudioBlock]:
        """Yield the audio from `start` seconds on, with silence where it is missing.

        Without `seek`, the audio before `start` is decoded and dropped. A track that ends before `start` yields one
        empty block, so that the channels of the tracks that are stacked after it keep their numbers.
        """
        if seek and start > _SEEK_PREROLL_SECONDS:
            with suppress(av.FFmpegError):
                self._source.container.seek(round((self._origin + start - _SEEK_PREROLL_SECONDS) * av.time_base))
                self._seek_target = start
        is_past_end = start > 0
        with closing(self._decode_links(workers)) as blocks:
            for block in blocks:
                kept_count = round((self._timeline.position - start) * block.sample_rate)
                if kept_count > 0:
                    is_past_end = False
                    yield block._replace(samples=block.samples[:, -kept_count:]) if start else block
        if not self.sample_rate:
            raise MediaError(f"{self._source.name}: {describe_unreadable_file(self._source.head)}")
        if self._damage_times and not self._timeline.position:
            raise MediaError(f"{self._source.name}: none of its audio can be decoded")
        if is_past_end and (names := tuple(channel.name for channel in self._stream.codec_context.layout.channels)):
            yield AudioBlock(np.empty((len(names), 0), np.float32), self.sample_rate, names)

    def describe_damage(self) -> list[str]:
        """Return notes on damaged, missing and truncated audio. Call it after `iter_blocks` has ended."""
        notes = []
        damage_times: list[float] = []
        for time in sorted(self._damage_times):
            if not damage_times or time > damage_times[-1] + _DAMAGE_MERGE_SECONDS:
                damage_times.append(time)
        if damage_times:
            notes.append(f"damaged audio at {_format_times(damage_times)} was skipped")
        gap_times = [
            time
            for time in self._timeline.gap_times
            if all(abs(time - damage_time) > _DAMAGE_MERGE_SECONDS for damage_time in damage_times)
        ]
        if gap_times:
            notes.append(f"audio is missing at {_format_times(gap_times)}, and was treated as silence")
        if self._is_truncated():
            end = format_time(self._timeline.position)
            notes.append(f"the file is cut off or damaged: its audio ends early, at {end}")
        return notes

    def _get_tick_seconds(self, stream: av.AudioStream) -> float:
        # FFmpeg derives every timestamp of raw LATM from the first sample rate, even if the rate changes.
        return math.nan if self._format_name == "loas" else float(stream.time_base or math.nan)

    def _decode_links(self, workers: int) -> Generator[AudioBlock]:
        """Decode the stream, then any links of a chained Ogg file with another rate, channel count or codec."""
        yield from self._decode_stream(self._stream, self._packets, workers)
        while self._demuxer.has_unreadable_end and (link := self._source.open_next_link(self._demuxer.end_offset)):
            previous_end_offset = self._demuxer.end_offset
            with link:
                if not (streams := [stream for stream in link.streams.audio if stream.codec_context]):
                    return
                self._demuxer = Demuxer(link, streams[:1], None)
                self._timeline.restart_timestamps(self._get_tick_seconds(streams[0]), get_timeline_origin(link))
                yield from self._decode_stream(streams[0], self._demuxer.iter_packets(), workers)
            if self._demuxer.end_offset <= previous_end_offset:
                return

    def _decode_stream(self, stream: av.AudioStream, packets: Iterator[Packet], workers: int) -> Iterator[AudioBlock]:
        codec = stream.codec_context
        duration = self._source.container.duration
        is_short = not self._source.pipe and duration and duration / av.time_base < _MIN_PARALLEL_SECONDS
        if self._is_live or is_short or codec.name.startswith("pcm_"):
            workers = 1
        if self._format_name == "mp3" and codec.bit_rate:
            packets = retime_mp3_packets(packets, 8 / codec.bit_rate / self._get_tick_seconds(stream))
        elif self._format_name == "aac":
            packets = retime_adts_packets(packets, self._source, self._get_tick_seconds(stream), self._damage_times.add)
        runs = split_into_runs(packets, stream, is_live=self._is_live)
        with closing(run_in_order(create_decode_jobs(codec, runs, is_parallel=workers > 1), workers)) as results:
            for batch in chain.from_iterable(results):
                if batch is None:
                    self._damage_times.add(self._timeline.position)
                else:
                    self._update_timeline(batch, stream)
                    yield from self._timeline.align_batch(batch)
        yield from self._timeline.flush()

    def _update_timeline(self, batch: FrameBatch, stream: av.AudioStream) -> None:
        """Handle the first batch, and a rate change that the timestamps do not reflect."""
        if not self._timeline.position:
            self.sample_rate = batch.sample_rate
        elif self._format_name == "ogg" and batch.sample_rate != self.sample_rate and stream.name == "flac":
            # FFmpeg continues into such a link, with timestamps at the first link's rate.
            self._timeline.restart_timestamps(math.nan, 0)
        if self._seek_target is not None:
            first_time = float(batch.timestamps[0]) * self._get_tick_seconds(stream) - self._origin
            self._timeline.position = max(0, min(self._seek_target, first_time))
            self._seek_target = None

    def _is_truncated(self) -> bool:
        if self._demuxer.has_unreadable_end or self._source.is_truncated():
            return True
        container, stream, pipe = self._source.container, self._stream, self._source.pipe
        end = get_stated_duration(container, is_piped=pipe is not None)
        if stream.duration and stream.time_base:
            end = min(end, float(stream.duration * stream.time_base))
        end -= _END_TOLERANCE_SECONDS
        # Matroska counts its duration from timestamp zero, wherever the first packet lies.
        if self._timeline.position + max(self._origin, 0) >= end:
            return False
        return len(container.streams) == 1 or pipe is not None or not self._has_packet_after(end)

    def _has_packet_after(self, time: float) -> bool:
        """Return whether any stream reaches `time`, since video may be longer than its audio."""
        container = self._source.container
        discard_other_streams(container, *container.streams)
        with suppress(av.FFmpegError):
            container.seek(round(time * av.time_base))
            return any(
                (packet.pts + (packet.duration or 0)) * packet.time_base >= time
                for packet in container.demux()
                if packet.pts is not None
            )
        return False


def _format_times(times: list[float]) -> str:
    text = ", ".join(map(format_time, times[:_MAX_TIMES_LISTED]))
    return f"{text} and {len(times) - _MAX_TIMES_LISTED} more" if len(times) > _MAX_TIMES_LISTED else text

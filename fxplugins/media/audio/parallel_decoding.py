"""Splitting one track's packets into runs for several threads, with samples that do not depend on the thread count."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

lazy import av

from fxplugins.media.audio.packets import FrameBatch, Packet, decode_packets

_MAX_RUN_PACKETS = 1024
_MAX_RUN_BYTES = 1 << 19
_MAX_RUN_VALUES = 1 << 20
# An MP3 frame may store its data in the preceding 511 bytes, not counting those frames' headers.
_MP3_RESERVOIR_BYTES = 511
_MP3_HEADER_BYTES = 38
_MP3_OVERLAP_FRAMES = 3
_OPUS_PREROLL_PACKETS = 64
_OPUS_TRANSFORM_MODE_BIT = 0x80
_AAC_PREROLL_PACKETS = 2

type DecodeJob = Callable[[], list[FrameBatch | None]]


@dataclass(frozen=True)
class PacketRun:
    """Packets for one job. `preroll` is the preceding run if this one may start on a new decoder."""

    packets: list[Packet]
    preroll: Sequence[Packet] = ()


def split_into_runs(packets: Iterable[Packet], stream: av.AudioStream, *, is_live: bool) -> Iterator[PacketRun]:
    """Group packets into runs that decode to a few megabytes.

    With `is_live`, each packet is yielded at once, and only the first of each run has a `preroll`.
    """
    codec = stream.codec_context
    max_duration = _MAX_RUN_VALUES / (codec.sample_rate * codec.channels * float(stream.time_base or 0) or 1)
    previous: list[Packet] = []
    run: list[Packet] = []
    size = duration = 0
    for packet in packets:
        if is_live:
            yield PacketRun([packet], () if run else previous)
        run.append(packet)
        size += packet.size
        duration += packet.duration or 0
        if size >= _MAX_RUN_BYTES or duration >= max_duration or len(run) == _MAX_RUN_PACKETS:
            if not is_live:
                yield PacketRun(run, previous)
            previous, run = run, []
            size = duration = 0
    if run and not is_live:
        yield PacketRun(run, previous)


def get_preroll(codec_name: str, channel_count: int, previous: Sequence[Packet]) -> Sequence[Packet] | None:
    """Return the last packets of `previous` that prime a new decoder, or None if no such packets exist.

    AC-3 and MP2 decoders have noise generators, and the state of Opus's speech mode never fully converges.
    """
    if codec_name == "flac":
        return []
    if codec_name == "aac":
        return previous[-_AAC_PREROLL_PACKETS:]
    if codec_name == "mp3float":
        reservoir_bytes = 0
        for index in reversed(range(len(previous) - _MP3_OVERLAP_FRAMES)):
            reservoir_bytes += previous[index].size - _MP3_HEADER_BYTES
            if reservoir_bytes >= _MP3_RESERVOIR_BYTES:
                return previous[index:]
    if codec_name == "opus" and channel_count <= 2 and len(previous) >= _OPUS_PREROLL_PACKETS:
        preroll = previous[-_OPUS_PREROLL_PACKETS:]
        return preroll if all(memoryview(packet)[0] & _OPUS_TRANSFORM_MODE_BIT for packet in preroll) else None
    return None


def create_decode_jobs(
    codec: av.AudioCodecContext, runs: Iterable[PacketRun], *, is_parallel: bool
) -> Iterator[DecodeJob]:
    """Yield one job per run, for threads to start in order. A job waits for its predecessor if they share a decoder.

    AAC's noise substitution draws on a generator whose state a preroll cannot restore. AAC therefore gets a new
    decoder for every run, in parallel or not, so that the noise depends only on the run boundaries.
    """
    name, extradata, sample_rate, layout = codec.name, codec.extradata, codec.sample_rate, codec.layout
    if name == "flac":
        # Without the checksum, junk in a frame decodes to loud noise.
        codec.options = {"err_detect": "crccheck+explode"}
    options = dict(codec.options)
    may_restart = _is_restartable_aac(codec) if name == "aac" else is_parallel
    previous_done = None
    for run in runs:
        # The next link of a chained Ogg file has its own headers, and so may a part of an MP4 or FLV file.
        if may_restart and extradata and any(packet.has_sidedata("new_extradata") for packet in run.preroll):
            may_restart = False
        preroll = get_preroll(name, layout.nb_channels, run.preroll) if may_restart and run.preroll else None
        if preroll is not None:
            codec = cast(av.AudioCodecContext, av.CodecContext.create(name, "r"))
            codec.extradata = extradata
            codec.sample_rate = sample_rate
            codec.layout = layout
            codec.options = dict(options)
            previous_done = None
        done = threading.Event()
        yield partial(_decode_run, codec, preroll or [], run.packets, previous_done, done)
        previous_done = done
    yield partial(_decode_run, codec, [], [None], previous_done, threading.Event())


def _is_restartable_aac(codec: av.AudioCodecContext) -> bool:
    """Return whether the stream is AAC-LC with a known layout. Other profiles have long-term state."""
    return codec.profile == "LC" and (bool(codec.extradata) or codec.layout.nb_channels <= 2)


def _decode_run(
    codec: av.AudioCodecContext,
    preroll: Sequence[Packet],
    packets: Sequence[Packet | None],
    previous_done: threading.Event | None,
    done: threading.Event,
) -> list[FrameBatch | None]:
    try:
        if previous_done:
            previous_done.wait()
        if preroll:
            decode_packets(codec, preroll)
        return decode_packets(codec, packets)
    finally:
        done.set()

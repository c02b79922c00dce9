"""Decoding packets to sample arrays, with little Python overhead per packet."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import av

from fxregistry.contract.arrays import Floats, Ints

# A batch of this many frames fits in the CPU cache.
_MAX_BATCH_FRAMES = 128

type Packet = av.Packet[av.AudioStream]
# FFmpeg's speaker name for each channel, such as "FL". A channel with no stated position is "NONE".
type ChannelNames = tuple[str, ...]


@dataclass(frozen=True)
class FrameBatch:
    """Consecutive decoded frames as (channels, n) samples.

    Frame i begins at sample `offsets[i]` and has the timestamp `timestamps[i]` in ticks, or NaN.
    """

    samples: Floats
    sample_rate: int
    channel_names: ChannelNames
    offsets: Ints
    timestamps: Floats


def decode_packets(codec: av.AudioCodecContext, packets: Iterable[Packet | None]) -> list[FrameBatch | None]:
    """Return the decoded frames, with None for each packet that fails. A packet of None flushes the decoder."""
    batches: list[FrameBatch | None] = []
    fifo = av.AudioFifo()
    offsets: list[int] = []
    timestamps: list[int | None] = []

    def end_batch() -> None:
        if frame := fifo.read():
            names = tuple(channel.name for channel in frame.layout.channels)
            samples = _get_samples(frame)
            batches.append(FrameBatch(samples, frame.rate, names, np.array(offsets), np.array(timestamps, float)))
        offsets.clear()
        timestamps.clear()

    for packet in packets:
        try:
            frames = codec.decode(packet)
        except av.FFmpegError:
            if packet is not None:
                end_batch()
                batches.append(None)
            continue
        for frame in frames:
            offset = fifo.samples
            timestamp = frame.pts
            # The FIFO rejects discontinuous timestamps.
            frame.pts = None
            try:
                fifo.write(frame)
            except ValueError:
                # The sample rate, the layout or the sample format changed.
                end_batch()
                fifo = av.AudioFifo()
                offset = 0
                fifo.write(frame)
            offsets.append(offset)
            timestamps.append(timestamp)
        if len(offsets) >= _MAX_BATCH_FRAMES:
            end_batch()
    end_batch()
    return batches


def _get_samples(frame: av.AudioFrame) -> Floats:
    if frame.format.name.startswith("s64"):
        # `to_ndarray` has no 64-bit integers.
        frame = av.AudioResampler("fltp").resample(frame)[0]
    if frame.format.is_planar:
        return convert_to_float32(frame.to_ndarray())
    return convert_to_float32(frame.to_ndarray(copy=False).reshape(-1, frame.layout.nb_channels).T)


def convert_to_float32(values: Any) -> Floats:
    """Convert samples of any numeric type to C-ordered float32, with full scale at 1."""
    if values.dtype.kind == "f":
        with np.errstate(over="ignore", invalid="ignore"):
            return np.ascontiguousarray(values, np.float32)
    scaled: Floats = values.astype(np.float32, order="C")
    scaled *= 2.0 ** (1 - 8 * values.dtype.itemsize)
    return scaled - 1 if values.dtype.kind == "u" else scaled

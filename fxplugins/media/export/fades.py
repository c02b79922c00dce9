"""Fades, crossfades and mutes on streams of (channels, n) samples. None of them changes a duration."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from fxplugins.intervals import Interval
from fxplugins.media.audio.timeline import AudioBlock
from fxregistry.contract.arrays import Floats

FADE_SECONDS = 0.06
CROSSFADE_SECONDS = 0.02
MUTE_RAMP_SECONDS = 0.01


def fade_edges(blocks: Iterable[Floats], sample_count: int, sample_rate: int) -> Iterator[Floats]:
    """Fade in the start and fade out the end of blocks that total `sample_count` samples."""
    fade_length = FADE_SECONDS * sample_rate
    stop = 0
    for samples in blocks:
        start, stop = stop, stop + samples.shape[1]
        if start >= fade_length and stop < sample_count - fade_length:
            yield samples
        else:
            indices = np.arange(start, stop)
            yield samples * np.minimum(np.minimum(indices, sample_count - 1 - indices) / fade_length, 1)


def crossfade_segments(segments: Iterable[Iterable[Floats]], sample_rate: int) -> Iterator[Floats]:
    """Concatenate segments of blocks, with an equal-power crossfade centred on each join."""
    half_length = round(CROSSFADE_SECONDS * sample_rate / 2)
    buffer: Floats | None = None
    for blocks in segments:
        join_offset = None if buffer is None else buffer.shape[1]
        for samples in blocks:
            buffer = np.concatenate([samples] if buffer is None else [buffer, samples], axis=1)
            if join_offset is not None and buffer.shape[1] >= join_offset + half_length:
                _blend_join(buffer, join_offset, half_length)
                join_offset = None
            if join_offset is None:
                yield buffer[:, :-half_length]
                buffer = buffer[:, -half_length:]
        if buffer is not None and join_offset is not None:
            _blend_join(buffer, join_offset, half_length)
    if buffer is not None:
        yield buffer


def _blend_join(samples: Floats, offset: int, half_length: int) -> None:
    """Crossfade in place. Each side is extended by its mirror image, so that no removed audio is used."""
    length = min(half_length, offset, samples.shape[1] - offset)
    before = samples[:, offset - length : offset]
    after = samples[:, offset : offset + length]
    angles = np.linspace(0, np.pi / 2, 2 * length)
    outgoing = np.concatenate([before, before[:, ::-1]], axis=1) * np.cos(angles)
    incoming = np.concatenate([after[:, ::-1], after], axis=1) * np.sin(angles)
    samples[:, offset - length : offset + length] = outgoing + incoming


def mute_blocks(
    blocks: Iterable[AudioBlock], start: float, intervals: Sequence[Interval], channel_indices: Sequence[int] | None
) -> Iterator[AudioBlock]:
    """Silence the sorted, disjoint `intervals` in blocks that begin at `start` seconds, with ramps outside them.

    `channel_indices` of None mutes every channel.
    """
    end = start
    for block in blocks:
        start, end = end, end + block.samples.shape[1] / block.sample_rate
        first = bisect_right(intervals, start - MUTE_RAMP_SECONDS, key=lambda interval: interval[1])
        stop = bisect_left(intervals, end + MUTE_RAMP_SECONDS, key=lambda interval: interval[0])
        if first >= stop:
            yield block
            continue
        times = start + np.arange(block.samples.shape[1]) / block.sample_rate
        gain = np.ones(len(times))
        for mute_start, mute_end in intervals[first:stop]:
            gain = np.minimum(gain, np.maximum(mute_start - times, times - mute_end).clip(0) / MUTE_RAMP_SECONDS)
        samples = block.samples.copy()
        rows = [index for index in range(len(samples)) if channel_indices is None or index in channel_indices]
        samples[rows] *= gain.astype(np.float32)
        yield block._replace(samples=samples)

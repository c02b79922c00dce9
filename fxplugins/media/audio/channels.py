"""Combining the channels of several tracks, and selecting among them."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby

import numpy as np
lazy import soxr

from fxplugins.media.audio.mono import check_sample_rate
from fxplugins.media.audio.packets import ChannelNames
from fxplugins.media.audio.timeline import AudioBlock

UNPOSITIONED = "NONE"
CENTRE = "FC"


def get_channel_positions(names: ChannelNames) -> ChannelNames:
    """Return each channel's speaker. Without stated positions, a pair is left and right, and others are centred."""
    if names == (UNPOSITIONED, UNPOSITIONED):
        return "FL", "FR"
    return tuple(CENTRE if name == UNPOSITIONED else name for name in names)


def stack_tracks(tracks: Sequence[Iterator[AudioBlock]]) -> Iterator[AudioBlock]:
    """Yield blocks with the channels of every track in order, at the highest of their initial sample rates.

    A track that ends early continues as silence.
    """
    first_blocks = [next(track, None) for track in tracks]
    sample_rate = max((block.sample_rate for block in first_blocks if block), default=0)
    sources = [
        _resample_blocks(block, track, sample_rate) for block, track in zip(first_blocks, tracks, strict=True) if block
    ]
    pending = [next(source) for source in sources]
    while True:
        for index, source in enumerate(sources):
            while not pending[index].samples.shape[1] and (block := next(source, None)):
                pending[index] = block
        if not (length := min(filter(None, (block.samples.shape[1] for block in pending)), default=0)):
            return
        parts = [
            block.samples[:, :length] if block.samples.size else np.zeros((len(block.samples), length), np.float32)
            for block in pending
        ]
        names = tuple(name for block in pending for name in get_channel_positions(block.channel_names))
        yield AudioBlock(np.concatenate(parts), sample_rate, names)
        pending = [block._replace(samples=block.samples[:, length:]) for block in pending]


def _resample_blocks(first: AudioBlock, rest: Iterator[AudioBlock], sample_rate: int) -> Iterator[AudioBlock]:
    yield first._replace(samples=first.samples[:, :0])
    yield from resample_blocks(chain([first], rest), sample_rate)


def resample_blocks(blocks: Iterator[AudioBlock], sample_rate: int) -> Iterator[AudioBlock]:
    """Yield every channel at `sample_rate`. The input's rate and channels may change between blocks."""
    for (input_rate, names), group in groupby(blocks, lambda block: (block.sample_rate, block.channel_names)):
        if input_rate == sample_rate:
            yield from group
            continue
        check_sample_rate(input_rate)
        resampler = soxr.ResampleStream(input_rate, sample_rate, len(names))
        for block in group:
            samples = np.ascontiguousarray(np.nan_to_num(block.samples.T, posinf=0, neginf=0))
            yield AudioBlock(resampler.resample_chunk(samples).T, sample_rate, names)
        yield AudioBlock(resampler.resample_chunk(np.empty((0, len(names)), np.float32), True).T, sample_rate, names)


def select_channels(block: AudioBlock, channels: Sequence[int]) -> AudioBlock:
    """Return the channels numbered `channels`, from 1. One that the stream lacks at this point is silent."""
    samples = np.zeros((len(channels), block.samples.shape[1]), np.float32)
    positions = get_channel_positions(block.channel_names)
    names = [CENTRE] * len(channels)
    for index, number in enumerate(channels):
        if 1 <= number <= len(block.samples):
            samples[index] = block.samples[number - 1]
            names[index] = positions[number - 1]
    return AudioBlock(samples, block.sample_rate, tuple(names))

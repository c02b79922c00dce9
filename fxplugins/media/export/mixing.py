"""Mixing decoded channels to an output layout."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from fxplugins.media.audio.channels import CENTRE, get_channel_positions, resample_blocks
from fxplugins.media.audio.mono import MonoResampler
from fxplugins.media.audio.packets import ChannelNames
from fxplugins.media.audio.timeline import AudioBlock
from fxregistry.contract.arrays import Floats

_HALF_POWER = math.sqrt(0.5)
_LEFT_SPEAKERS = "BL SL FLC WL SDL SSL TFL TBL TSL BFL TTL"
# (left, right) gains, as in ITU-R BS.775. Every other speaker is centred.
_STEREO_GAINS = {
    **dict.fromkeys(("FL", "DL", "BIL"), (1.0, 0.0)),
    **dict.fromkeys(("FR", "DR", "BIR"), (0.0, 1.0)),
    **dict.fromkeys(("LFE", "LFE2"), (0.0, 0.0)),
    **dict.fromkeys(_LEFT_SPEAKERS.split(), (_HALF_POWER, 0.0)),
    **dict.fromkeys(_LEFT_SPEAKERS.replace("L", "R").split(), (0.0, _HALF_POWER)),
}
_CENTRE_GAINS = (_HALF_POWER, _HALF_POWER)
# A channel whose peak has stayed below -80 dBFS is unused, and does not attenuate the others.
_MIN_ACTIVE_PEAK = 1e-4


def is_mono_mix(channel_names: ChannelNames) -> bool:
    """Return whether the channels have no left and right, so that their mix is mono."""
    return len(channel_names) == 1 or set(get_channel_positions(channel_names)) == {CENTRE}


class Mixer:
    """Converts blocks to `sample_rate` and to `channel_count` channels.

    Blocks with the channels `source_names` pass unmixed. Others are mixed to stereo or mono by their speaker positions,
    and channels without positions are averaged. The mix cannot exceed the peak of its inputs.
    """

    def __init__(self, sample_rate: int, channel_count: int, source_names: ChannelNames | None = None) -> None:
        self._sample_rate = sample_rate
        self._channel_count = channel_count
        self._source_names = source_names
        self._is_active: dict[ChannelNames, np.typing.NDArray[np.bool_]] = {}

    def mix_blocks(self, blocks: Iterable[AudioBlock]) -> Iterator[Floats]:
        """Yield the (channels, n) samples of one continuous sequence of blocks."""
        for names, group in groupby(map(_replace_invalid_samples, blocks), lambda block: block.channel_names):
            if names == self._source_names:
                yield from (block.samples for block in resample_blocks(group, self._sample_rate))
            elif self._channel_count == 1 or is_mono_mix(names):
                yield from (self._fill_channels(mono[None]) for mono in self._mix_to_mono(group))
            else:
                mixed = resample_blocks(map(self._mix_to_stereo, group), self._sample_rate)
                yield from (self._fill_channels(block.samples) for block in mixed)

    def _update_active_channels(self, block: AudioBlock) -> np.typing.NDArray[np.bool_]:
        is_active = self._is_active.setdefault(block.channel_names, np.zeros(len(block.samples), bool))
        if not is_active.all():
            is_active |= np.abs(block.samples).max(axis=1, initial=0) > _MIN_ACTIVE_PEAK
        return is_active

    def _mix_to_mono(self, blocks: Iterable[AudioBlock]) -> Iterator[Floats]:
        # The analysis's downmix, in which an inverted channel does not cancel.
        mono = MonoResampler(self._sample_rate)
        for block in blocks:
            gain = len(block.samples) / max(int(self._update_active_channels(block).sum()), 1)
            yield mono.push(block.samples * gain, block.sample_rate)
        yield mono.finish()

    def _mix_to_stereo(self, block: AudioBlock) -> AudioBlock:
        is_active = self._update_active_channels(block)
        positions = get_channel_positions(block.channel_names)
        matrix = np.array([_STEREO_GAINS.get(name, _CENTRE_GAINS) for name in positions]).T
        if is_active.any() and not matrix[:, is_active].any():
            # The only audio is in a channel that is labelled as low-frequency effects.
            matrix[:, is_active] = 1
        matrix /= max(matrix[:, is_active].sum(axis=1).max(), 1)
        return AudioBlock(matrix.astype(np.float32) @ block.samples, block.sample_rate, ("FL", "FR"))

    def _fill_channels(self, samples: Floats) -> Floats:
        """Put a mono or stereo mix on the output's front left and right, or on its only channel."""
        if len(samples) == self._channel_count:
            return samples
        output = np.zeros((self._channel_count, samples.shape[1]), np.float32)
        output[:2] = samples
        return output


def _replace_invalid_samples(block: AudioBlock) -> AudioBlock:
    if np.isfinite(block.samples).all():
        return block
    return block._replace(samples=np.nan_to_num(block.samples, posinf=0, neginf=0))

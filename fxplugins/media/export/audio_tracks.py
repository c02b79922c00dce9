"""The format and the samples of an output file's audio tracks."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain, repeat
from typing import cast

import av
import numpy as np

from fxplugins.intervals import Interval
from fxplugins.media.audio.channels import UNPOSITIONED
from fxplugins.media.audio.decoding import open_media
from fxplugins.media.audio.intervals import IntervalReader
from fxplugins.media.audio.mono import check_sample_rate
from fxplugins.media.audio.packets import ChannelNames
from fxplugins.media.container import Source
from fxplugins.media.export.fades import mute_blocks
from fxplugins.media.export.mixing import Mixer, is_mono_mix
from fxplugins.media.selection import AudioSelection
from fxplugins.parallel import get_default_worker_count
from fxregistry.contract.arrays import Floats

_EMPTY_TRACK_SAMPLE_RATE = 48000
# The limit of FFmpeg's sample format conversion.
_MAX_CHANNELS = 64
_SILENT_BLOCK_LENGTH = 1 << 15
# These store any channel count without implying speaker positions that would mislead a player.
_LAYOUT_FREE_CODECS = {"pcm_s24le"}


@dataclass(frozen=True)
class OutputTrack:
    """An audio track to write, made from `selection` of the source.

    `layout` is FFmpeg's name for its channels. If it keeps the source's channels unmixed, `source_names` lists them.
    `muted_intervals` are in source time, and apply to `muted_channels` (indices), or to all channels if that is None.
    """

    selection: AudioSelection
    sample_rate: int
    layout: str
    source_names: ChannelNames | None = None
    language: str = ""
    title: str = ""
    is_default: bool = True
    muted_intervals: Sequence[Interval] = ()
    muted_channels: Sequence[int] | None = None


def plan_track(source: Source, selection: AudioSelection, codec_name: str, *, keep_layout: bool) -> OutputTrack:
    """Return a track for `selection` that the encoder supports, from the format of the first decoded block.

    Without `keep_layout`, or if the encoder lacks the layout, the track is mixed to stereo or mono.
    """
    with open_media(source, selection) as media, closing(media.iter_blocks_from(0)) as blocks:
        block = next(blocks, None)
    source_rate = block.sample_rate if block else _EMPTY_TRACK_SAMPLE_RATE
    check_sample_rate(source_rate)
    # The encoder's lowest rate that loses nothing, or else its highest.
    rates = av.Codec(codec_name, "w").audio_rates or [source_rate]
    sample_rate = min((rate for rate in rates if rate >= source_rate), default=max(rates))
    is_single_track = len(media.tracks) == 1
    language, title = (media.tracks[0].language, media.tracks[0].title) if is_single_track else ("", "")
    if block is None:
        return OutputTrack(selection, sample_rate, "mono", None, language, title)
    names = block.channel_names
    if keep_layout and is_single_track and (layout := _find_layout(names, codec_name, sample_rate)):
        return OutputTrack(selection, sample_rate, layout, names, language, title)
    layout = "mono" if is_mono_mix(names) else "stereo"
    return OutputTrack(selection, sample_rate, layout, None, language, title)


def _find_layout(names: ChannelNames, codec_name: str, sample_rate: int) -> str | None:
    """Return the layout in which the encoder can store the channels `names`, if there is one."""
    if len(names) <= 2:
        return "mono" if len(names) == 1 else "stereo"
    if UNPOSITIONED in names:
        return f"{len(names)} channels" if codec_name in _LAYOUT_FREE_CODECS and len(names) <= _MAX_CHANNELS else None
    layout = "+".join(names)
    if codec_name in {"aac", "libopus"} and "BL" not in names:
        # Their standard configurations call a single surround pair "back".
        layout = layout.replace("+SL+SR", "+BL+BR")
    with suppress(av.FFmpegError, ValueError):
        codec = cast(av.AudioCodecContext, av.CodecContext.create(codec_name, "w"))
        codec.sample_rate = sample_rate
        codec.layout = layout
        codec.format = (codec.codec.audio_formats or [av.AudioFormat("fltp")])[0]
        codec.open()
        return layout
    return None


class TrackRenderer:
    """Reads segments of one output track from the source."""

    def __init__(self, source: Source, track: OutputTrack) -> None:
        self.track = track
        self._channel_count = av.AudioLayout(track.layout).nb_channels
        self._reader = IntervalReader(source, track.selection, workers=get_default_worker_count())
        self._mixer = Mixer(track.sample_rate, self._channel_count, track.source_names)

    def read_segment(self, start: float, sample_count: int) -> Iterator[Floats]:
        """Yield exactly `sample_count` samples from `start` seconds on, with silence outside the recording."""
        track = self.track
        end = start + sample_count / track.sample_rate
        silence = np.zeros((self._channel_count, _SILENT_BLOCK_LENGTH), np.float32)
        leading_silence = _take_samples(repeat(silence), round(max(-start, 0) * track.sample_rate))
        blocks = self._reader.read_blocks(max(start, 0), end)
        muted_blocks = mute_blocks(blocks, max(start, 0), track.muted_intervals, track.muted_channels)
        return _take_samples(
            chain(leading_silence, self._mixer.mix_blocks(muted_blocks), repeat(silence)), sample_count
        )

    def close(self) -> None:
        self._reader.close()


def _take_samples(blocks: Iterable[Floats], sample_count: int) -> Iterator[Floats]:
    """Yield the first `sample_count` samples of endless `blocks`."""
    iterator = iter(blocks)
    while sample_count > 0:
        samples = next(iterator)[:, :sample_count]
        sample_count -= samples.shape[1]
        yield samples

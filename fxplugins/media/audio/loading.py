"""Loading a recording, or intervals of it, as mono samples or as features."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

import numpy as np

from fxplugins.media.audio.chunking import iter_chunks
from fxplugins.media.audio.decoding import open_media
from fxplugins.media.audio.intervals import IntervalReader
from fxplugins.media.audio.mono import MonoResampler
from fxplugins.media.audio.timeline import AudioBlock
from fxplugins.media.container import Source, get_source_name
from fxplugins.media.selection import DEFAULT_SELECTION, AudioSelection, NumberChoice
from fxplugins.parallel import get_default_worker_count
from fxregistry.contract.arrays import Floats
from fxregistry.contract.components import FrontEnd
from fxregistry.errors import MediaError

_MEASURED_TAIL_SECONDS = 30

type Warn = Callable[[str], None]


def iter_mono_blocks(source: Source, rate: int, selection: AudioSelection, warn: Warn) -> Iterator[Floats]:
    """Yield the samples that `load_audio` returns, one block at a time."""
    mono = MonoResampler(rate)
    with open_media(source, selection) as media:
        for block in media.iter_blocks():
            yield _push_block(mono, source, *block)
    yield mono.finish()
    for note in (*media.notes, *mono.notes):
        warn(f"{media.name}: {note}")


def load_audio(
    source: Source, rate: int, *, track: NumberChoice = None, channel: NumberChoice = None, warn: Warn = lambda _: None
) -> Floats:
    """Return a file's audio as mono float32 samples at `rate`, exactly as a detector receives it.

    `track` is a track number counted from 1, a list of them, or "all". `channel` is a channel number or a list.
    `warn` is called with each note on damage or on omitted tracks.
    """
    return np.concatenate(list(iter_mono_blocks(source, rate, AudioSelection.parse(track, channel), warn)))


def load_intervals(
    source: Source, intervals: Iterable[tuple[float, float]], rate: int, selection: AudioSelection = DEFAULT_SELECTION
) -> Iterator[Floats]:
    """Yield the mono samples at `rate` of each (start, end) in seconds, clipped to the recording.

    It seeks where the container allows, and otherwise is fastest for sorted, disjoint intervals.
    """
    with closing(IntervalReader(source, selection, exact=False)) as reader:
        for start, end in intervals:
            mono = MonoResampler(rate)
            blocks = reader.read_blocks(max(start, 0), end)
            parts = [_push_block(mono, source, block.samples, block.sample_rate) for block in blocks]
            yield np.concatenate([*parts, mono.finish()])


def measure_duration(source: Source, selection: AudioSelection = DEFAULT_SELECTION) -> float:
    """Return the duration in seconds of the decoded audio. Where seeking is exact, only its end is decoded."""
    with open_media(source, selection) as media:
        start = max((media.duration or 0) - _MEASURED_TAIL_SECONDS, 0) if media.can_seek() else 0
        seconds = _sum_durations(media.iter_blocks_from(start, get_default_worker_count()))
    if seconds or not start:
        return start + seconds
    # The audio ends before the stated duration.
    with open_media(source, selection) as media:
        return _sum_durations(media.iter_blocks_from(0, get_default_worker_count()))


def _sum_durations(blocks: Iterable[AudioBlock]) -> float:
    return sum(block.samples.shape[1] / block.sample_rate for block in blocks)


def _push_block(mono: MonoResampler, source: Source, samples: Floats, rate: int) -> Floats:
    try:
        return mono.push(samples, rate)
    except MediaError as error:
        raise MediaError(f"{get_source_name(source)}: {error}") from error


def features(samples: Floats, front_end: FrontEnd) -> Floats:
    """Return the (frames, dimension) feature matrix of mono samples at the front end's rate."""
    return compute_block_features([np.asarray(samples, np.float32)], front_end)


def compute_block_features(blocks: Iterable[Floats], front_end: FrontEnd) -> Floats:
    """Return the (frames, dimension) feature matrix of consecutive mono blocks."""
    matrices = map(front_end.compute, iter_chunks(blocks, front_end.grid))
    return np.concatenate([np.empty((0, front_end.dimension), np.float32), *matrices])

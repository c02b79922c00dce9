"""The selected audio of a media file or pipe, as blocks on the timeline that a player shows."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import tee

lazy import av

from fxplugins.media.audio.channels import select_channels, stack_tracks
from fxplugins.media.audio.demuxing import Demuxer
from fxplugins.media.audio.packets import Packet
from fxplugins.media.audio.timeline import AudioBlock
from fxplugins.media.audio.track_decoder import TrackDecoder
from fxplugins.media.audio.tracks import check_channels, describe_unselected_tracks, list_audio_tracks, select_tracks
from fxplugins.media.container import OpenSource, Source, is_pipe, open_source
from fxplugins.media.selection import DEFAULT_SELECTION, AudioSelection
from fxplugins.media.timestamps import get_format_name
from fxregistry.contract.arrays import Floats


class Media:
    """The selected audio of one source, which can be read once. `open_media` creates it.

    `duration` is the container's value in seconds, or None for a pipe. `notes` is complete once the blocks end.
    """

    def __init__(self, source: Source, selection: AudioSelection, stack: ExitStack, *, live: bool) -> None:
        self._source = stack.enter_context(open_source(source, live=live))
        self._selection = selection
        self.name = self._source.name
        container, pipe = self._source.container, self._source.pipe
        available_tracks = list_audio_tracks(container)
        self.tracks = select_tracks(available_tracks, selection, self.name)
        self.notes = describe_unselected_tracks(available_tracks, self.tracks, selection)
        self.duration = container.duration / av.time_base if container.duration and not pipe else None
        indices = [track.number - 1 for track in self.tracks]
        if len(indices) > 1 and (is_pipe(source) or pipe):
            self._decoders = _create_interleaved_decoders(self._source, indices, is_live=live and pipe is not None)
        else:
            # With a demuxer for each track, memory stays flat however the tracks are interleaved.
            sources = [self._source, *(stack.enter_context(open_source(source)) for _ in indices[1:])]
            self._decoders = [
                TrackDecoder(opened, opened.container.streams.audio[index], is_live=live and pipe is not None)
                for opened, index in zip(sources, indices, strict=True)
            ]

    @property
    def sample_rate(self) -> int:
        """The initial sample rate. A container may state it wrongly or not at all until a block is decoded."""
        return max(decoder.sample_rate for decoder in self._decoders)

    def set_wait_callback(self, callback: Callable[[], object]) -> bool:
        """Have `callback` called before each read that may block on a pipe. Return whether the source is a pipe."""
        if pipe := self._source.pipe:
            pipe.on_wait = callback
        return pipe is not None

    def iter_blocks(self, workers: int = 1) -> Generator[tuple[Floats, int]]:
        """Yield ((channels, n) samples, sample rate) from time zero on, with silence where audio is missing."""
        with closing(self.iter_blocks_from(0, workers)) as blocks:
            for block in blocks:
                yield block.samples, block.sample_rate
        for track, decoder in zip(self.tracks, self._decoders, strict=True):
            prefix = f"track {track.number}: " if len(self.tracks) > 1 else ""
            self.notes += [prefix + note for note in decoder.describe_damage()]

    def can_seek(self, *, exact: bool = True) -> bool:
        """Return whether `iter_blocks_from` seeks. Seeking in MP3 is inexact if it has junk or tags between frames."""
        is_mp3_file = get_format_name(self._source.container) == "mp3" and not self._source.pipe
        return self._source.has_exact_seeking() or (is_mp3_file and not exact)

    def iter_blocks_from(self, start: float, workers: int = 1, *, exact: bool = True) -> Generator[AudioBlock]:
        """Yield the blocks from `start` seconds on, with their channel names, and without reporting damage."""
        seek = start > 0 and self.can_seek(exact=exact)
        workers = max(workers // len(self._decoders), 1)
        with ExitStack() as stack:
            tracks = [
                stack.enter_context(closing(decoder.iter_blocks(workers, start, seek=seek)))
                for decoder in self._decoders
            ]
            blocks = tracks[0] if len(tracks) == 1 else stack_tracks(tracks)
            if not (channels := self._selection.channels):
                yield from blocks
                return
            for index, block in enumerate(blocks):
                if index == 0 and not all(track.channel_count for track in self.tracks):
                    check_channels(channels, len(block.samples), self.name)
                yield select_channels(block, channels)


def _create_interleaved_decoders(source: OpenSource, indices: Sequence[int], *, is_live: bool) -> list[TrackDecoder]:
    """Return decoders that share one demuxer, for a source that cannot be opened twice."""
    streams = [source.container.streams.audio[index] for index in indices]
    demuxer = Demuxer(source.container, streams, source.pipe)
    return [
        TrackDecoder(source, stream, is_live=is_live, shared=(demuxer, _filter_packets(packets, stream.index)))
        for stream, packets in zip(streams, tee(demuxer.iter_packets(), len(streams)), strict=True)
    ]


def _filter_packets(packets: Iterator[Packet], stream_index: int) -> Iterator[Packet]:
    return (packet for packet in packets if packet.stream_index == stream_index)


@contextmanager
def open_media(source: Source, selection: AudioSelection = DEFAULT_SELECTION, *, live: bool = False) -> Iterator[Media]:
    """Open the audio of a file, or of standard input for "-". With `live`, a pipe's blocks come without delay."""
    with ExitStack() as stack:
        yield Media(source, selection, stack, live=live)

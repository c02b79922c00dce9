"""Listing a container's audio tracks, and resolving a selection to track numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

lazy import av
lazy from av.container import InputContainer

from fxplugins.media.selection import ALL_TRACKS, AudioSelection
from fxregistry.errors import MediaError

_MAX_TRACKS_LISTED = 8
_MAX_TITLE_LENGTH = 40


@dataclass(frozen=True)
class AudioTrack:
    """One audio track, with its `number` counted from 1. A track without a decoder has no `codec`, rate or channels.

    `layout` is FFmpeg's name for the speaker positions, such as `5.1`, or `6 channels` if the stream states none.
    """

    number: int
    codec: str
    sample_rate: int
    channel_count: int
    layout: str
    language: str
    title: str
    is_default: bool

    def describe(self) -> str:
        """Return the number and the distinguishing properties on one line, such as `2 (aac, stereo, eng)`."""
        layout = "mono" if self.channel_count == 1 else self.layout
        details = [self.codec or "no decoder", layout, self.language, self.title[:_MAX_TITLE_LENGTH]]
        text = ", ".join(filter(None, details))
        return f"{self.number} ({''.join(char if char.isprintable() else ' ' for char in text)})"


def list_audio_tracks(container: InputContainer) -> tuple[AudioTrack, ...]:
    """Return the audio tracks of `container` in stream order."""
    return tuple(_read_track(stream, number) for number, stream in enumerate(container.streams.audio, 1))


def _read_track(stream: av.AudioStream, number: int) -> AudioTrack:
    codec = stream.codec_context
    return AudioTrack(
        number=number,
        codec=codec.codec.canonical_name if codec else "",
        sample_rate=codec.sample_rate if codec else 0,
        channel_count=codec.layout.nb_channels if codec else 0,
        layout=codec.layout.name if codec else "",
        language="" if stream.language in {None, "und"} else str(stream.language),
        title=stream.metadata.get("title") or stream.metadata.get("name", ""),
        is_default=bool(stream.disposition & av.stream.Disposition.default),
    )


def select_tracks(tracks: Sequence[AudioTrack], selection: AudioSelection, source_name: str) -> list[AudioTrack]:
    """Return the tracks that `selection` names, or by default the one that a player would choose.

    Raises MediaError if a selected track or channel does not exist, or a named track has no decoder.
    """
    if not tracks:
        raise MediaError(f"{source_name}: there is no audio track")
    decodable = [track for track in tracks if track.codec]
    if not decodable:
        raise MediaError(f"{source_name}: there is no decoder for its audio")
    if selection.tracks == ALL_TRACKS:
        selected = decodable
    elif selection.tracks:
        selected = [_get_track(tracks, number, source_name) for number in selection.tracks]
    else:
        selected = [max(decodable, key=lambda track: track.is_default)]
    # Some streams state their channel count only once decoded.
    if all(track.channel_count for track in selected):
        check_channels(selection.channels, sum(track.channel_count for track in selected), source_name)
    return selected


def _get_track(tracks: Sequence[AudioTrack], number: int, source_name: str) -> AudioTrack:
    if not 1 <= number <= len(tracks):
        raise MediaError(f"{source_name}: there is no audio track {number}; it has {len(tracks)}, counted from 1")
    if not tracks[number - 1].codec:
        alternatives = _describe_tracks([track for track in tracks if track.codec])
        raise MediaError(f"{source_name}: there is no decoder for audio track {number}; use {alternatives}")
    return tracks[number - 1]


def check_channels(channels: Sequence[int], channel_count: int, source_name: str) -> None:
    """Raise MediaError unless every number in `channels` is from 1 to `channel_count`."""
    for number in channels:
        if not 1 <= number <= channel_count:
            raise MediaError(
                f"{source_name}: there is no channel {number}; the selected audio has {channel_count}, counted from 1"
            )


def describe_unselected_tracks(
    tracks: Sequence[AudioTrack], selected: Sequence[AudioTrack], selection: AudioSelection
) -> list[str]:
    """Return notes on the tracks that were omitted without the user choosing so."""
    if selection.tracks and selection.tracks != ALL_TRACKS:
        return []
    notes = []
    if undecodable := [track for track in tracks if not track.codec]:
        notes.append(f"skipped audio {_describe_tracks(undecodable)}, and analysed {_describe_tracks(selected)}")
    if others := [track for track in tracks if track.codec and track not in selected]:
        notes.append(
            f"only audio track {selected[0].number} was analysed; the file also has {_describe_tracks(others)}: "
            "select with --track N or --track all"
        )
    return notes


def _describe_tracks(tracks: Sequence[AudioTrack]) -> str:
    text = ", ".join(track.describe() for track in tracks[:_MAX_TRACKS_LISTED])
    if len(tracks) > _MAX_TRACKS_LISTED:
        text += f" and {len(tracks) - _MAX_TRACKS_LISTED} more"
    return f"track {text}" if len(tracks) == 1 else f"tracks {text}"

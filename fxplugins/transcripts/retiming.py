"""Subtitles for an edited copy of a recording."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from fxplugins.formats.subtitles import TimedText
from fxplugins.intervals import Interval
from fxplugins.media.export.annotations import TimedItem, retime_items
from fxplugins.transcripts.transcript import Transcript, join_words


def split_cues(transcript: Transcript, segments: Iterable[Interval]) -> Transcript:
    """Divide the cues at the edges of `segments`, so that an edit shows no word that it has cut."""
    edges = sorted({time for segment in segments for time in segment})
    words = sorted(transcript.words, key=_get_midpoint)
    return replace(transcript, cues=tuple(part for cue in transcript.cues for part in _split_cue(cue, edges, words)))


def retime_cues(cues: Iterable[TimedText], segments: Sequence[Interval]) -> list[TimedText]:
    """Return the cues on a timeline that plays the source `segments` end to end."""
    items = retime_items((TimedItem(cue.start, cue.end, cue.text) for cue in cues if cue.text.strip()), segments)
    return [TimedText(item.start, item.end, item.text) for item in items]


def _split_cue(cue: TimedText, edges: Sequence[float], words: Sequence[TimedText]) -> Iterator[TimedText]:
    """Yield a part for each run of words between edges. A cue with no words, such as a sound cue, stays whole."""
    times = [cue.start, *edges[bisect_right(edges, cue.start) : bisect_left(edges, cue.end)], cue.end]
    indices = [bisect_left(words, time, key=_get_midpoint) for time in times]
    if len(times) == 2 or indices[0] == indices[-1]:
        yield cue
        return
    for (start, first), (end, stop) in pairwise(zip(times, indices, strict=True)):
        if first < stop:
            has_every_word = (first, stop) == (indices[0], indices[-1])
            yield TimedText(start, end, cue.text if has_every_word else join_words(words[first:stop]).text)


def _get_midpoint(word: TimedText) -> float:
    return (word.start + word.end) / 2

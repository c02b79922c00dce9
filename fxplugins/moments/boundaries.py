"""Where a moment starts and ends: between sentences if there is a transcript, and otherwise in pauses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from fxplugins.formats.subtitles import TimedText
from fxplugins.intervals import Interval
from fxplugins.moments.candidates import Candidate
from fxplugins.moments.pauses import PauseFinder
from fxplugins.transcripts.transcript import Transcript, select_overlapping

# A pause is searched for beyond a lead or a tail, for this fraction of it and at most this many seconds.
_SEARCH_FRACTION = 2 / 3
_MAX_SEARCH_SECONDS = 5.0
# When two moments overlap, the earlier one may keep this fraction of the time between their reactions.
_TAIL_FRACTION = 1 / 3
# Silence kept around a sentence, so that the fade does not reach its first or last word.
_PADDING_SECONDS = 0.15
# A sentence that starts this close to a reaction's end belongs to what follows.
_TOLERANCE_SECONDS = 0.5
_MIN_KEPT_REACTION_SECONDS = 1.0
_ROUNDING_SECONDS = 0.001


@dataclass(frozen=True)
class Margin:
    """A lead or a tail. One that the user set is a minimum; a default may shrink to the nearest sentence."""

    seconds: float
    is_minimum: bool

    @property
    def search_seconds(self) -> float:
        return min(self.seconds * _SEARCH_FRACTION, _MAX_SEARCH_SECONDS)


@dataclass(frozen=True)
class BoundaryFinder:
    """Chooses the cut times of one recording, in seconds."""

    duration: float
    lead: Margin
    tail: Margin
    pauses: PauseFinder
    transcript: Transcript

    def find_start(self, candidate: Candidate) -> float:
        time = max(candidate.start - self.lead.seconds, 0.0)
        passages = self._get_passages(time, candidate.start)
        if passages and (passages[0].start <= time or not self.lead.is_minimum):
            return self._pad_start(passages[0].start)
        if passages or self._get_passages(time - self.lead.search_seconds, time):
            return time
        return max(self.pauses.find_pause(time, -self.lead.search_seconds), 0.0)

    def find_end(self, candidate: Candidate) -> float:
        time = min(candidate.end + self.tail.seconds, self.duration)
        if not self._get_passages(time, time + self.tail.search_seconds):
            return min(self.pauses.find_pause(time, self.tail.search_seconds), self.duration)
        if not (enclosing := self._get_passages(time, time)):
            return time
        passage = enclosing[0]
        follows_reaction = passage.start >= max(candidate.end - _TOLERANCE_SECONDS, _get_midpoint(candidate))
        if follows_reaction and not self.tail.is_minimum:
            return self._pad_start(passage.start)
        return self._pad_end(passage.end)

    def find_split(self, earlier: Candidate, later: Candidate, overlap: Interval) -> float:
        """Return the time that divides two moments' `overlap`. The later gets most, because its lead holds the cause.

        The time is inside a sentence only if that sentence spans both reactions.
        """
        overlap_start, overlap_end = overlap
        pause = self.pauses.find_pause(earlier.end, (later.start - earlier.end) * _TAIL_FRACTION)
        if not self._get_passages(earlier.end, later.start):
            return min(max(overlap_start, min(overlap_end, pause)), later.start)
        time = min(max(overlap_start, earlier.end), later.start)
        for items in (self.transcript.passages, self.transcript.sentences):
            if not (enclosing := select_overlapping(items, time, time)):
                return time
            options = (enclosing[0].start, enclosing[0].end)
            valid = [option for option in options if earlier.start < option < later.start - _TOLERANCE_SECONDS]
            if valid:
                return min(valid, key=lambda option: abs(option - time))
        return time

    def trim(self, interval: Interval, candidate: Candidate, max_seconds: float) -> Interval:
        """Shorten `interval` to at most `max_seconds` around the candidate's anchor time."""
        start, end = interval
        anchor = candidate.anchor_time
        kept_seconds = min(_MIN_KEPT_REACTION_SECONDS, max_seconds / 4)
        earliest = max(start, min(anchor + kept_seconds, end) - max_seconds)
        preferred = min(anchor - max_seconds / 2, end - max_seconds)
        if self.lead.is_minimum and anchor == candidate.start:
            preferred = min(preferred, anchor - self.lead.seconds)
        preferred = max(preferred, earliest)

        sentences = self.transcript.get_sentences(earliest, anchor)
        if starts := [sentence.start for sentence in sentences if sentence.start >= earliest]:
            if self.lead.is_minimum:
                starts = [time for time in starts if time <= preferred] or starts
            start = max(self._pad_start(min(starts, key=lambda time: abs(time - preferred))), earliest)
        elif sentences and sentences[-1].end < anchor - _TOLERANCE_SECONDS:
            start = max(preferred, sentences[-1].end)
        elif preferred > start:
            search_seconds = min(self.lead.search_seconds, max_seconds / 4, preferred - earliest)
            start = self.pauses.find_pause(preferred, -search_seconds)

        end = min(end, start + max_seconds)
        if (enclosing := self.transcript.get_sentences(end, end)) and enclosing[0].start >= anchor + kept_seconds:
            end = enclosing[0].start
        return start, end

    def is_inside_sentence(self, time: float) -> bool:
        enclosing = self.transcript.get_sentences(time, time)
        return any(s.start + _ROUNDING_SECONDS < time < s.end - _ROUNDING_SECONDS for s in enclosing)

    def _get_passages(self, start: float, end: float) -> Sequence[TimedText]:
        return select_overlapping(self.transcript.passages, start, end)

    def _pad_start(self, time: float) -> float:
        earlier = self._get_passages(time - _PADDING_SECONDS, time)
        return min(max(time - _PADDING_SECONDS, earlier[-1].end if earlier else 0.0), time)

    def _pad_end(self, time: float) -> float:
        later = self._get_passages(time, time + _PADDING_SECONDS)
        return min(max(min(time + _PADDING_SECONDS, later[0].start if later else math.inf), time), self.duration)


def _get_midpoint(candidate: Candidate) -> float:
    return (candidate.start + candidate.end) / 2

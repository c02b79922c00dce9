"""The transcript type, and the segmentation of words into sentences."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

from fxplugins.formats.subtitles import TimedText

# Text with fewer sentence ends than this, such as automatic captions, is segmented by pauses.
_MAX_WORDS_PER_SENTENCE_END = 100
_MAX_SENTENCE_SECONDS = 60.0
_MAX_UNPUNCTUATED_SENTENCE_SECONDS = 10.0
_MAX_PASSAGE_SECONDS = 20.0
_MAX_CUE_SECONDS = 5.0
# A pause ends a sentence after this many seconds: in unpunctuated text, before a capital, and always.
_UNPUNCTUATED_PAUSE_SECONDS = 1.0
_CAPITALISED_PAUSE_SECONDS = 2.0
_UNCONDITIONAL_PAUSE_SECONDS = 15.0

_SENTENCE_END = re.compile(r"[.!?\u2026\u3002\uff01\uff1f\u061f\u0964][\"'\u201d\u2019\u00bb)\]\u300d]*$")
_ELLIPSES = ("...", "\u2026")
_ABBREVIATION = re.compile(r"(mr|mrs|ms|dr|prof|st|vs|jr|sr|[a-hj-z]|(?:[a-z]\.)+[a-z])\.", re.IGNORECASE)
_CONTINUATION_PREFIXES = ("-", "'", ",", ".", "%")
# Chinese and Japanese have no spaces, so their full stops also end a token.
_TOKEN = re.compile(r"[^\s\u3002\uff01\uff1f]+[\u3002\uff01\uff1f]*\u300d?")
_CJK_SPACE = re.compile(r"(?<=[\u3000-\u9fff\uff00-\uffef]) (?=[\u3000-\u9fff\uff00-\uffef])")
# Sound cues, music signs and the marks of a change of speaker.
_NON_SPEECH = re.compile(r"\[[^\[\]]*\]|^ *\([^()]*\) *$|[\u266a\u266b]|>>+|^ *-+ ?", re.MULTILINE)


@dataclass(frozen=True)
class Transcript:
    """Subtitle cues and their words, in spoken order. Without `has_word_times`, word times are interpolated."""

    cues: tuple[TimedText, ...]
    words: tuple[TimedText, ...]
    has_word_times: bool = False

    @classmethod
    def from_cues(cls, cues: Iterable[TimedText]) -> Transcript:
        ordered = sorted(cues, key=lambda cue: cue.start)
        return cls(tuple(ordered), tuple(word for cue in ordered for word in interpolate_words(cue)))

    @classmethod
    def from_words(cls, tokens: Iterable[TimedText]) -> Transcript:
        """Build cues from timed tokens. A token that starts with a hyphen or the like continues a word."""
        words: list[TimedText] = []
        for token in tokens:
            if words and token.text.startswith(_CONTINUATION_PREFIXES):
                words[-1] = TimedText(words[-1].start, max(token.end, words[-1].end), words[-1].text + token.text)
            elif text := _NON_SPEECH.sub("", token.text).strip():
                words.append(TimedText(token.start, token.end, text))
        groups = (part for group in _split_sentences(words) for part in _split_at_pauses(group, _MAX_CUE_SECONDS))
        return cls(_remove_overlaps(map(join_words, groups)), tuple(words), has_word_times=True)

    @cached_property
    def sentences(self) -> tuple[TimedText, ...]:
        """The sentences in order of time. They do not overlap."""
        return _remove_overlaps(map(join_words, _split_sentences(self.words)))

    @cached_property
    def passages(self) -> tuple[TimedText, ...]:
        """The sentences, joined at boundaries whose times are interpolated, where a cut could split a word."""
        if self.has_word_times:
            return self.sentences
        cue_starts = {cue.start for cue in self.cues}
        groups: list[list[TimedText]] = []
        for sentence in self.sentences:
            if (
                groups
                and sentence.start not in cue_starts
                and sentence.end - groups[-1][0].start <= _MAX_PASSAGE_SECONDS
            ):
                groups[-1].append(sentence)
            else:
                groups.append([sentence])
        return tuple(map(join_words, groups))

    def get_sentences(self, start: float, end: float) -> Sequence[TimedText]:
        """Return the sentences that overlap the interval."""
        return select_overlapping(self.sentences, start, end)


def select_overlapping(items: Sequence[TimedText], start: float, end: float) -> Sequence[TimedText]:
    """Return the sorted, disjoint `items` that overlap the interval, or that strictly contain it if it is empty."""
    first = bisect_right(items, start, key=lambda item: item.end)
    return items[first : bisect_left(items, end, key=lambda item: item.start)]


def join_words(words: Sequence[TimedText]) -> TimedText:
    text = _CJK_SPACE.sub("", " ".join(word.text for word in words))
    return TimedText(words[0].start, max(word.end for word in words), text)


def interpolate_words(cue: TimedText) -> list[TimedText]:
    """Return the cue's spoken words, with its duration divided among them by character count."""
    tokens = _TOKEN.findall(_NON_SPEECH.sub(" ", cue.text))
    offsets = [0, *accumulate(len(token) + 1 for token in tokens)]
    times = [round(cue.start + (cue.end - cue.start) * offset / offsets[-1], 6) for offset in offsets[1:-1]]
    intervals = pairwise([cue.start, *times, cue.end])
    return [TimedText(start, end, token) for (start, end), token in zip(intervals, tokens, strict=False)]


def _remove_overlaps(items: Iterable[TimedText]) -> tuple[TimedText, ...]:
    """End each item no later than the next one starts."""
    disjoint: list[TimedText] = []
    for item in items:
        start = max(item.start, disjoint[-1].start) if disjoint else item.start
        if disjoint and disjoint[-1].end > start:
            disjoint[-1] = TimedText(disjoint[-1].start, start, disjoint[-1].text)
        disjoint.append(TimedText(start, max(item.end, start), item.text))
    return tuple(disjoint)


def _split_sentences(words: Sequence[TimedText]) -> Iterator[Sequence[TimedText]]:
    if not words:
        return
    end_count = sum(bool(_SENTENCE_END.search(word.text)) for word in words)
    is_punctuated = end_count * _MAX_WORDS_PER_SENTENCE_END >= len(words)
    max_seconds = _MAX_SENTENCE_SECONDS if is_punctuated else _MAX_UNPUNCTUATED_SENTENCE_SECONDS
    boundaries = [index for index, pair in enumerate(pairwise(words), 1) if _is_sentence_end(*pair, is_punctuated)]
    for first, stop in pairwise([0, *boundaries, len(words)]):
        yield from _split_at_pauses(words[first:stop], max_seconds)


def _is_sentence_end(word: TimedText, following: TimedText, is_punctuated: bool) -> bool:
    pause = following.start - word.end
    if pause >= (_UNCONDITIONAL_PAUSE_SECONDS if is_punctuated else _UNPUNCTUATED_PAUSE_SECONDS):
        return True
    is_capitalised = following.text[:1].isupper()
    if word.text.endswith(_ELLIPSES):
        return is_capitalised
    if _SENTENCE_END.search(word.text):
        return not _ABBREVIATION.fullmatch(word.text)
    return is_capitalised and pause >= _CAPITALISED_PAUSE_SECONDS and word.text[-1].isalnum()


def _split_at_pauses(words: Sequence[TimedText], max_seconds: float) -> Iterator[Sequence[TimedText]]:
    """Yield parts of at most `max_seconds`. Each ends at the longest pause or a comma in its second half."""

    def score_boundary(index: int) -> tuple[float, bool]:
        return round(words[index].start - words[index - 1].end, 1), words[index - 1].text.endswith(",")

    first = 0
    while first < len(words) - 1 and words[-1].end - words[first].start > max_seconds:
        limit = bisect_right(words, words[first].start + max_seconds, first + 1, len(words) - 1, key=lambda w: w.end)
        stop = max(range(limit, (first + limit) // 2, -1), key=score_boundary)
        yield words[first:stop]
        first = stop
    yield words[first:]

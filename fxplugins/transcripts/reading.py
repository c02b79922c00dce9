"""Reading a transcript from subtitles or from Whisper's JSON."""

import json
import os
import re
from pathlib import Path
from typing import Annotated, Any

import msgspec

from fxplugins.formats.limits import MAX_SECONDS, MAX_TABLE_BYTES, check_count, read_text
from fxplugins.formats.subtitles import Subtitles, TimedText, parse_subtitles, render_cues
from fxplugins.transcripts.transcript import Transcript, interpolate_words
from fxregistry.errors import LabelError

_JSON_START = re.compile(r"\s*(\{|\[\s*[{\]])")
# Thai, Lao, Tibetan, Burmese, Khmer, Chinese and Japanese have no spaces between words.
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u109f\u1780-\u17ff\u3000-\u9fff]")
# transformers leaves the end of the last chunk null if the audio ends within it.
_SECONDS_PER_CHARACTER = 0.07

_Seconds = Annotated[float, msgspec.Meta(ge=-1, le=MAX_SECONDS)]
_Milliseconds = Annotated[float, msgspec.Meta(ge=0, le=MAX_SECONDS * 1000)]


class _Word(msgspec.Struct):
    word: str = ""
    text: str = ""
    start: _Seconds | None = None
    end: _Seconds | None = None


class _Segment(msgspec.Struct):
    start: _Seconds
    end: _Seconds
    text: str
    words: list[_Word] | None = None


class _Chunk(msgspec.Struct):
    text: str
    timestamp: tuple[_Seconds, _Seconds | None]


class _Offsets(msgspec.Struct):
    start: _Milliseconds = msgspec.field(name="from")
    end: _Milliseconds = msgspec.field(name="to")


class _CppSegment(msgspec.Struct):
    text: str
    offsets: _Offsets


class _Document(msgspec.Struct):
    """The layouts of OpenAI's Whisper and WhisperX, transformers, whisper.cpp, and OpenAI's API."""

    segments: list[_Segment] | None = None
    chunks: list[_Chunk] | None = None
    transcription: list[_CppSegment] | None = None
    words: list[_Word] | None = None


def read_transcript(path: str | os.PathLike[str]) -> Transcript:
    """Read SRT, WebVTT, ASS or Whisper's JSON. The content decides the format."""
    path = Path(path)
    text = read_text(path, MAX_TABLE_BYTES)
    if _JSON_START.match(text):
        return _parse_whisper_json(text, path)
    return Transcript.from_cues(parse_subtitles(text, path).get_cues())


def read_as_subtitles(path: Path) -> Subtitles:
    """Read subtitles with their styling, or convert Whisper's JSON to SRT."""
    text = read_text(path, MAX_TABLE_BYTES)
    if _JSON_START.match(text):
        text = render_cues(_parse_whisper_json(text, path).cues, "srt")
    return parse_subtitles(text, path)


def _parse_whisper_json(text: str, path: Path) -> Transcript:
    try:
        # Whisper writes NaN for some scores, which only the standard library's parser accepts.
        decoded = json.loads(text, object_hook=_replace_surrogates)
        document = msgspec.convert(decoded, _Document | list[_Segment], strict=False)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise LabelError(f"{path}: invalid Whisper JSON: {error}") from error
    segments = sorted(document if isinstance(document, list) else _get_segments(document, path), key=lambda s: s.start)
    check_count(segments, path)
    for segment in segments:
        if segment.end < segment.start:
            raise LabelError(f"{path}: the segment from {segment.start:g} s cannot end at {segment.end:g} s")
    spoken = [segment for segment in segments if segment.text.strip()]
    if len(spoken) > 1 and all(_is_single_word(segment.text) for segment in spoken):
        return Transcript.from_words(TimedText(max(s.start, 0), max(s.end, 0), s.text) for s in spoken)
    cues = [TimedText(max(segment.start, 0), max(segment.end, 0), segment.text.strip()) for segment in spoken]
    words = (word for segment, cue in zip(spoken, cues, strict=True) for word in _get_words(segment, cue))
    return Transcript(tuple(cues), tuple(words), has_word_times=all(segment.words for segment in spoken))


def _replace_surrogates(record: dict[str, Any]) -> dict[str, Any]:
    """Replace the unpaired surrogates that JSON escapes can produce, which UTF-8 cannot encode."""
    return {
        key: value.encode(errors="replace").decode() if isinstance(value, str) else value
        for key, value in record.items()
    }


def _is_single_word(text: str) -> bool:
    return len(text.split()) == 1 and not _UNSPACED_SCRIPT.search(text)


def _get_segments(document: _Document, path: Path) -> list[_Segment]:
    if document.segments is not None:
        return document.segments
    if document.chunks is not None:
        return [_convert_chunk(chunk) for chunk in document.chunks]
    if document.transcription is not None:
        return [_Segment(s.offsets.start / 1000, s.offsets.end / 1000, s.text) for s in document.transcription]
    if document.words is not None:
        timed = (word for word in document.words if word.start is not None and word.end is not None)
        return [_Segment(word.start or 0, word.end or 0, f" {word.word or word.text}") for word in timed]
    raise LabelError(f"{path}: Whisper JSON needs timestamps under segments, chunks, transcription or words")


def _convert_chunk(chunk: _Chunk) -> _Segment:
    start, end = chunk.timestamp
    return _Segment(
        start, start + len(chunk.text) * _SECONDS_PER_CHARACTER if end is None else max(start, end), chunk.text
    )


def _get_words(segment: _Segment, cue: TimedText) -> list[TimedText]:
    """Return the segment's own words. WhisperX gives numerals no times, so they take the previous word's end."""
    words: list[TimedText] = []
    for word in segment.words or ():
        previous_end = words[-1].end if words else cue.start
        start = previous_end if word.start is None else max(word.start, 0)
        if text := (word.word or word.text).strip():
            words.append(TimedText(start, max(word.end or 0, start), text))
    return words or interpolate_words(cue)

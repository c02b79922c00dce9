"""The title of a moment: its last line before the reaction."""

import re

from fxplugins.transcripts.transcript import Transcript

MAX_TITLE_LENGTH = 100
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
# A sentence has caused a reaction only if this many seconds of it, or half, were spoken before.
_MIN_SPOKEN_SECONDS = 1.5


def find_title(transcript: Transcript, start: float, reaction_time: float) -> str:
    """Return the last sentence from `start` to `reaction_time`, or "". A long one is shortened from its start."""
    sentences = transcript.get_sentences(start, reaction_time)
    spoken = [s for s in sentences if reaction_time - s.start >= min(_MIN_SPOKEN_SECONDS, (s.end - s.start) / 2)]
    if not sentences:
        return ""
    text = _CONTROL_CHARACTER.sub("", (spoken or sentences)[-1].text)
    if len(text) <= MAX_TITLE_LENGTH:
        return text
    ending = text[1 - MAX_TITLE_LENGTH :]
    return "\u2026" + (ending.partition(" ")[2] or ending)

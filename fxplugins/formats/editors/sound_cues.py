"""Sound events as subtitle cues, such as `[applause]`."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from fxplugins.formats.editors.edit_list import EditList
from fxplugins.formats.limits import validate_event
from fxplugins.formats.subtitles import Subtitles, TimedText, read_subtitles, render_cues
from fxplugins.formats.text import replace_control_characters
from fxplugins.intervals import group_intervals
from fxregistry.contract.results import Event
from fxregistry.errors import LabelError

_SOUND_CUE_LINE = re.compile(r"^ *\[(.+)\] *$", re.MULTILINE)
_CUE_SEPARATOR = re.compile(r"\] *\[")
_DIALOGUE_BETWEEN_CUES = re.compile(r"[^\[\]]*\].*\[")
_ANNOTATION = re.compile(r"^\[.*\]$|\[[^\[\]]*\]|\([^()]*\)|\*[^*]+\*", re.MULTILINE)
# An existing annotation within this many seconds of an event can describe it.
_MATCH_TOLERANCE_SECONDS = 1.0
# Words that share this many first letters are the same sound: "laughs" is `laughter`, and "applauding" is `applause`.
_STEM_LENGTH = 5
_MIN_READABLE_SECONDS = 1.0


def create_sound_cues(events: Iterable[Event]) -> list[TimedText]:
    """Return a cue for each group of overlapping events, with a line for each label."""
    cues = []
    for group in group_intervals(events):
        lines = dict.fromkeys(_format_label(event.label) for event in group)
        cues.append(TimedText(group[0].start, max(event.end for event in group), "\n".join(lines)))
    return cues


def render_sound_cues(edit_list: EditList, target: Literal["srt", "vtt"]) -> str:
    return render_cues(create_sound_cues(edit_list.events), target)


def read_sound_cues(path: Path) -> list[Event]:
    """Read the lines in square brackets as labels. Raises LabelError if the subtitles are dialogue only."""
    cues = read_subtitles(path).get_cues()
    events = [Event(cue.start, cue.end, label) for cue in cues for label in _extract_labels(cue.text)]
    if cues and not events:
        raise LabelError(f"{path}: it holds dialogue and no sound cue such as [laughter]")
    return [validate_event(event, str(path)) for event in events]


def find_missing_cues(subtitles: Subtitles, events: Sequence[Event]) -> list[TimedText]:
    """Return readable cues for the `events` that the subtitles do not describe yet."""
    annotations = [
        TimedText(cue.start, cue.end, text)
        for cue in subtitles.get_cues()
        if (text := " ".join(_ANNOTATION.findall(cue.text)))
    ]
    missing = []
    for group in group_intervals([*events, *annotations], _MATCH_TOLERANCE_SECONDS):
        nearby = [item for item in group if isinstance(item, TimedText)]
        missing += [e for e in group if isinstance(e, Event) and not any(_is_described_by(e, cue) for cue in nearby)]
    return create_sound_cues(Event(e.start, max(e.end, e.start + _MIN_READABLE_SECONDS), e.label) for e in missing)


def _extract_labels(text: str) -> list[str]:
    """Return the labels of lines such as `[laughter] [applause]`. A line such as `[Ann] Yes. [sighs]` is dialogue."""
    lines = (_CUE_SEPARATOR.split(line) for line in _SOUND_CUE_LINE.findall(text))
    return [label for labels in lines if not any(map(_DIALOGUE_BETWEEN_CUES.match, labels)) for label in labels]


def _is_described_by(event: Event, annotation: TimedText) -> bool:
    if max(annotation.start - event.end, event.start - annotation.end) > _MATCH_TOLERANCE_SECONDS:
        return False
    stems = _get_stems(event.label)
    return _format_label(event.label) in annotation.text or bool(stems and stems <= _get_stems(annotation.text))


def _get_stems(text: str) -> set[str]:
    return {word[:_STEM_LENGTH] for word in re.findall(r"[^\W_]+", text.casefold())}


def _format_label(label: str) -> str:
    return f"[{replace_control_characters(label)}]"

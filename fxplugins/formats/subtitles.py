"""SRT, WebVTT and ASS subtitles: reading cues, writing them, and inserting them into an existing file.

SRT and WebVTT are edited as source lines, because pysubs2 drops WebVTT's settings, identifiers and style blocks.
"""

import html
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal

lazy import pysubs2
lazy from pysubs2.formats.substation import MAX_REPRESENTABLE_TIME, parse_tags

from fxplugins.formats.limits import MAX_SECONDS, MAX_TABLE_BYTES, check_count, read_text
from fxregistry.errors import LabelError

type SubtitleFormat = Literal["srt", "vtt", "ass", "ssa"]

FORMATS_BY_SUFFIX: dict[str, SubtitleFormat] = {".srt": "srt", ".vtt": "vtt", ".ass": "ass", ".ssa": "ssa"}

_TIMESTAMP = r"(?:(\d{1,4}):)?(\d{1,2}):(\d{1,2})(?:[.,](\d{1,9}))?"
_TIMING_LINE = re.compile(rf"\s*{_TIMESTAMP}\s*--?>\s*{_TIMESTAMP}(?:\s.*)?", re.ASCII)
_MALFORMED_TIMING_LINE = re.compile(r"\s*-?\d+:[\d:.,]+\s*--?>")
_LINE_END = re.compile(r"\r\n|\r|\n")
_MARKUP = {
    "srt": re.compile(r"</?(?:[bius]|font)(?:\s[^<>]*)?>|\{\\[^{}]*\}", re.IGNORECASE),
    "vtt": re.compile(r"<[^<>]*>"),
}
_PORTABLE_TAG = re.compile(r"(</?[biu]>)", re.IGNORECASE)
_INLINE_TIMESTAMP = re.compile(r"<\d\d:\d\d:\d\d\.\d{3}>")
# SRT and ASS have no escapes. An invisible word joiner stops a tag, a style code or an arrow from being parsed.
_UNESCAPABLE = re.compile(r"[<{\\]|-(?=>)")
_WORD_JOINER = "\u2060"
_ASS_BRACES = str.maketrans("{}", "\uff5b\uff5d")


@dataclass(frozen=True, slots=True)
class TimedText:
    """A word, a cue or a sentence, in seconds on the media's timeline. `text` is plain, without markup."""

    start: float
    end: float
    text: str


@dataclass(frozen=True, slots=True)
class _SourceCue:
    """A cue of an SRT or WebVTT file. `lines` run from its identifier, if it has one, up to the next cue."""

    start: float
    end: float
    markup: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Subtitles:
    """The source text of a subtitle file. `path` names it in errors."""

    text: str
    format: SubtitleFormat
    path: Path

    def get_cues(self) -> list[TimedText]:
        """Return the cues as plain text, in file order."""
        if self.format in ("ass", "ssa"):
            events = _list_displayed_events(self._load_ass())
            return [TimedText(e.start / 1000, e.end / 1000, e.plaintext.replace(_WORD_JOINER, "")) for e in events]
        cues = [TimedText(c.start, c.end, _strip_markup(c.markup, self.format)) for c in self._parse_source()[1]]
        return _drop_repeated_lines(cues) if _INLINE_TIMESTAMP.search(self.text) else cues

    def convert(self, target: SubtitleFormat) -> Subtitles:
        """Return the subtitles in another format. Bold, italic and underline are kept."""
        if target == self.format:
            return self
        if target not in ("ass", "ssa"):
            text = _join_blocks(self._convert_cues(target), target)
        elif self.format in ("ass", "ssa"):
            text = self._render_ass(self._load_ass(), target)
        else:
            document = pysubs2.SSAFile()
            document.extend(_create_ass_event(*cue) for cue in self._convert_cues(target))
            text = self._render_ass(document, target)
        return Subtitles(text, target, self.path)

    def insert_cues(self, new_cues: Sequence[TimedText]) -> str:
        """Return the file's text with `new_cues` in order of time. Existing cues change only in their SRT numbers."""
        if not new_cues:
            return self.text
        if self.format in ("ass", "ssa"):
            return self._insert_ass_events(new_cues)
        header, source_cues = self._parse_source()
        pending = sorted(new_cues, key=lambda cue: cue.start, reverse=True)
        blocks: list[list[str]] = []
        for source_cue in [*source_cues, None]:
            while pending and (source_cue is None or pending[-1].start < source_cue.start):
                cue = pending.pop()
                blocks.append([_format_timing(cue.start, cue.end, self.format), _escape(cue.text, self.format)])
            if source_cue:
                blocks.append(_strip_trailing_blanks(source_cue.lines))
        if self.format == "srt":
            blocks = [[str(number), *lines[lines[0].strip().isdigit() :]] for number, lines in enumerate(blocks, 1)]
        text = "\n".join("\n".join(lines) + "\n" for lines in [_strip_trailing_blanks(header), *blocks] if lines)
        line_end = _LINE_END.search(self.text)
        return text.replace("\n", line_end[0]) if line_end else text

    def _convert_cues(self, target: SubtitleFormat) -> list[tuple[float, float, str]]:
        """Return (start, end, markup in `target`) cues. pysubs2's converters drop bold, and cues without decimals."""
        if self.format not in ("ass", "ssa"):
            return [(c.start, c.end, _convert_markup(c.markup, self.format, target)) for c in self._parse_source()[1]]
        document = self._load_ass()
        events = sorted(_list_displayed_events(document))
        return [(e.start / 1000, e.end / 1000, _convert_ass_markup(e, document, target)) for e in events]

    def _parse_source(self) -> tuple[list[str], list[_SourceCue]]:
        """Return the lines before the first cue, and the cues."""
        lines = _LINE_END.split(self.text)
        timings = dict(self._find_timings(lines))
        check_count(timings, self.path)
        first_indices = [index - self._has_identifier(lines, index) for index in timings]
        cues = []
        for (index, times), (first, stop) in zip(timings.items(), pairwise([*first_indices, len(lines)]), strict=True):
            markup = "\n".join(lines[index + 1 : stop])
            if self.format == "vtt":
                # A blank line ends the cue. NOTE blocks may follow it.
                markup = f"\n{markup}".partition("\n\n")[0]
            cues.append(_SourceCue(*times, markup.strip(), lines[first:stop]))
        if not cues and self.format == "srt" and self.text.strip():
            raise LabelError(f"{self.path}: it has no timing line such as 00:00:01,000 --> 00:00:02,000")
        return lines[: first_indices[0]] if cues else lines, cues

    def _find_timings(self, lines: Sequence[str]) -> Iterator[tuple[int, tuple[float, float]]]:
        for index, line in enumerate(lines):
            if match := _TIMING_LINE.fullmatch(line):
                start, end = _parse_timestamp(*match.groups()[:4]), _parse_timestamp(*match.groups()[4:])
                if not start <= end <= MAX_SECONDS:
                    raise LabelError(f"{self.path}:{index + 1}: the cue from {start:g} s cannot end at {end:g} s")
                yield index, (start, end)
            elif _MALFORMED_TIMING_LINE.match(line):
                raise LabelError(f"{self.path}:{index + 1}: invalid timing line {line.strip()[:60]!r}")

    def _has_identifier(self, lines: Sequence[str], timing_index: int) -> bool:
        if timing_index == 0:
            return False
        previous = lines[timing_index - 1].strip()
        if self.format == "srt":
            return previous.isdigit()
        return bool(previous) and timing_index >= 2 and not lines[timing_index - 2].strip()

    def _load_ass(self) -> pysubs2.SSAFile:
        try:
            # pysubs2 warns about a malformed style field, and uses the default as players do.
            with warnings.catch_warnings(action="ignore"):
                document = pysubs2.SSAFile.from_string(self.text, self.format)
        except (pysubs2.Pysubs2Error, ValueError, KeyError, IndexError) as error:
            raise LabelError(f"{self.path}: invalid {self.format.upper()} subtitles: {error}") from error
        for event in document:
            event.start = max(event.start, 0)
            event.end = max(event.end, 0)
        return document

    def _render_ass(self, document: pysubs2.SSAFile, target: SubtitleFormat) -> str:
        if (last_end := max((event.end for event in document), default=0)) > MAX_REPRESENTABLE_TIME:
            raise LabelError(
                f"{self.path}: {target.upper()} times must be under 10 hours, got {format_timestamp(last_end / 1000)}; "
                "use SRT or WebVTT"
            )
        return document.to_string(target)

    def _insert_ass_events(self, new_cues: Sequence[TimedText]) -> str:
        document = self._load_ass()
        style = "Default" if "Default" in document.styles else next(iter(document.styles), "Default")
        document.extend(_create_ass_event(c.start, c.end, _escape(c.text, self.format), style) for c in new_cues)
        return self._render_ass(document, self.format)


def parse_subtitles(text: str, path: Path) -> Subtitles:
    """Identify the format of `text` from its first line."""
    head = text.lstrip()
    if head.startswith("WEBVTT"):
        return Subtitles(text, "vtt", path)
    if head.lower().startswith("[script info]"):
        return Subtitles(text, "ssa" if "[V4 Styles]" in text else "ass", path)
    return Subtitles(text, "srt", path)


def read_subtitles(path: Path) -> Subtitles:
    return parse_subtitles(read_text(path, MAX_TABLE_BYTES), path)


def render_cues(cues: Iterable[TimedText], target: Literal["srt", "vtt"]) -> str:
    """Return a subtitle file in which each cue's text stays text."""
    return _join_blocks(((cue.start, cue.end, _escape(cue.text, target)) for cue in cues), target)


def format_timestamp(seconds: float) -> str:
    """Format as `hh:mm:ss.mmm`."""
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}.{milliseconds:03}"


def _join_blocks(cues: Iterable[tuple[float, float, str]], target: SubtitleFormat) -> str:
    """Return an SRT or WebVTT file of (start, end, markup) cues."""
    blocks = (
        "\n".join([_format_timing(start, end, target), *filter(str.strip, _LINE_END.split(markup))])
        for start, end, markup in cues
    )
    if target == "vtt":
        return "WEBVTT\n" + "".join(f"\n{block}\n" for block in blocks)
    return "".join(f"{number}\n{block}\n\n" for number, block in enumerate(blocks, 1))


def _format_timing(start: float, end: float, target: SubtitleFormat) -> str:
    line = f"{format_timestamp(start)} --> {format_timestamp(end)}"
    return line.replace(".", ",") if target == "srt" else line


def _parse_timestamp(hours: str | None, minutes: str, seconds: str, decimals: str | None) -> float:
    return round(int(hours or 0) * 3600 + int(minutes) * 60 + float(f"{seconds}.{decimals or 0}"), 6)


def _escape(text: str, target: SubtitleFormat) -> str:
    if target == "vtt":
        return html.escape(text, quote=False)
    text = text if target == "srt" else text.translate(_ASS_BRACES)
    return _UNESCAPABLE.sub(lambda match: match[0] + _WORD_JOINER, text)


def _strip_markup(markup: str, source: SubtitleFormat) -> str:
    text = _MARKUP[source].sub("", markup)
    return html.unescape(text) if source == "vtt" else text.replace(_WORD_JOINER, "")


def _convert_markup(markup: str, source: SubtitleFormat, target: SubtitleFormat) -> str:
    parts = enumerate(_PORTABLE_TAG.split(markup))
    return "".join(
        _convert_tag(part.lower(), target) if index % 2 else _escape(_strip_markup(part, source), target)
        for index, part in parts
    )


def _convert_tag(tag: str, target: SubtitleFormat) -> str:
    """Return a portable tag, such as `<b>` or `</i>`, in the syntax of `target`."""
    return rf"{{\{tag[-2]}{int('/' not in tag)}}}" if target in ("ass", "ssa") else tag


def _convert_ass_markup(event: pysubs2.SSAEvent, document: pysubs2.SSAFile, target: SubtitleFormat) -> str:
    """Return the event's text as SRT or WebVTT markup."""
    event_style = document.styles.get(event.style, pysubs2.SSAStyle.DEFAULT_STYLE)
    parts = []
    for fragment, style in parse_tags(event.text, event_style, document.styles, skip_empty_fragments=True):
        markup = _escape(pysubs2.SSAEvent(text=fragment).plaintext.replace(_WORD_JOINER, ""), target)
        for name, is_enabled in (("b", style.bold), ("i", style.italic), ("u", style.underline)):
            if is_enabled:
                markup = f"<{name}>{markup}</{name}>"
        parts.append(markup)
    return "".join(parts)


def _list_displayed_events(document: pysubs2.SSAFile) -> list[pysubs2.SSAEvent]:
    """Return the text events, except those that end before they start, which players never display."""
    return [event for event in document if event.is_text and event.start <= event.end]


def _create_ass_event(start: float, end: float, markup: str, style: str = "Default") -> pysubs2.SSAEvent:
    return pysubs2.SSAEvent(round(start * 1000), round(end * 1000), markup.replace("\n", r"\N"), style=style)


def _strip_trailing_blanks(lines: Sequence[str]) -> list[str]:
    stripped = list(lines)
    while stripped and not stripped[-1].strip():
        stripped.pop()
    return stripped


def _drop_repeated_lines(cues: Sequence[TimedText]) -> list[TimedText]:
    """Remove the line that each cue of roll-up captions, such as YouTube's, repeats from the one before."""
    kept: list[TimedText] = []
    previous_line = ""
    for cue in cues:
        lines = [line.strip() for line in cue.text.split("\n") if line.strip()]
        if new_lines := lines[1:] if lines[:1] == [previous_line] else lines:
            kept.append(TimedText(cue.start, cue.end, "\n".join(new_lines)))
            previous_line = new_lines[-1]
    return kept

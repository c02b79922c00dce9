"""Selecting a recording's best moments."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from fxplugins.intervals import Interval, merge_intervals, sum_durations
from fxplugins.moments.boundaries import BoundaryFinder, Margin
from fxplugins.moments.candidates import (
    RALLY_LEAD_SECONDS,
    find_rally_candidates,
    find_reaction_candidates,
    get_highlight_labels,
    sum_scores_by_label,
)
from fxplugins.moments.grouping import Group, group_candidates
from fxplugins.moments.moment import Moment
from fxplugins.moments.pauses import PauseFinder
from fxplugins.moments.speech import find_speech_curve
from fxplugins.moments.titles import find_title
from fxplugins.times import format_time
from fxplugins.transcripts.transcript import Transcript
from fxregistry.contract.results import Curve, Result
from fxregistry.errors import UsageError

DEFAULT_TOP = 10
_REACTION_LEAD_SECONDS = 6.0
_TAIL_SECONDS = 1.0
# `duration` is not filled with moments below this fraction of the best score. The best counts as at most the cap,
# about 15 s of loud reaction, so that one long ovation does not make every laugh negligible.
_NEGLIGIBLE_FRACTION = 0.1
_NEGLIGIBLE_SCORE_CAP = 15.0
# A speech model gets this much audio around each moment, so that its first and last sentences are complete.
_CONTEXT_BEFORE_SECONDS = 6.0
_CONTEXT_AFTER_SECONDS = 4.0
_CONTEXT_SEARCH_SECONDS = 2.0
_TIME_DECIMALS = 3
_TIME_TOLERANCE = 1e-6
_LEAD_TOLERANCE_SECONDS = 0.05
_NO_TRANSCRIPT = Transcript((), ())

type Transcriber = Callable[[Sequence[Interval]], Transcript]


@dataclass(frozen=True, slots=True)
class _Segment:
    """A group of candidates with its lead and tail. `trimmed_by` names the limit that shortened it."""

    start: float
    end: float
    group: Group
    trimmed_by: str = ""


@dataclass(frozen=True)
class _Limits:
    count: int | None
    total_seconds: float
    max_length: float

    @property
    def moment_seconds(self) -> float:
        return min(self.total_seconds, self.max_length)


def check_limits(
    top: int | None, duration: float | None, lead: float | None, tail: float | None, max_length: float | None
) -> None:
    if top is not None and top < 1:
        raise UsageError(f"top must be 1 or more, got {top}")
    limits = (("duration", duration, 1), ("max-length", max_length, 1), ("lead", lead, 0), ("tail", tail, 0))
    for name, seconds, minimum in limits:
        if seconds is not None and not minimum <= seconds < math.inf:
            raise UsageError(f"{name} must be a finite number of seconds >= {minimum}, got {seconds:g}")


def find_moments(
    result: Result,
    *,
    top: int | None = None,
    duration: float | None = None,
    lead: float | None = None,
    tail: float | None = None,
    max_length: float | None = None,
    only: Collection[str] | None = None,
    transcript: Transcript | Transcriber | None = None,
    speech: Curve | None = None,
    warn: Callable[[str], None] = lambda _: None,
) -> list[Moment]:
    """Return the best moments in order of time. They do not overlap.

    Parameters
    ----------
    result
        An analysis with curves, as `detect` returns it.
    top, duration
        The maximum count, and the maximum total in seconds. With neither, `top` is 10.
    lead, tail
        The minimum seconds before and after a reaction or a rally. Each grows to reach a pause or a sentence
        boundary. By default the lead is 6, or 2 for a rally, and the tail is 1.
    max_length
        The maximum seconds of one moment.
    only
        The labels to rank, in place of the classes that count as highlights. Rallies need a stroke class among them.
    transcript
        Gives sentence boundaries and titles. A function is called once, with the sorted, disjoint intervals around
        the best moments, and returns their transcript.
    speech
        The confidence curve of speech, which cuts avoid. By default it is the result's, if it has a speech class.
    warn
        Receives a message for each moment whose lead is shorter than `lead`, or that starts inside a sentence.
    """
    check_limits(top, duration, lead, tail, max_length)
    if result.level is None:
        raise UsageError("ranking needs a result with curves; this one was analysed with curves=False")
    limits = _Limits(top or (None if duration else DEFAULT_TOP), duration or math.inf, max_length or math.inf)
    highlight_labels = get_highlight_labels(result.models)
    labels = highlight_labels if only is None else {only} if isinstance(only, str) else set(only)
    has_strokes = only is None or any(model.role == "stroke" and model.label in labels for model in result.models)
    rallies = find_rally_candidates(result) if has_strokes else []
    default_lead = RALLY_LEAD_SECONDS if rallies else _REACTION_LEAD_SECONDS
    reaction_curves = [c for c in result.curves if c.kind == "confidence" and c.label in highlight_labels]
    finder = BoundaryFinder(
        duration=result.duration,
        lead=Margin(default_lead if lead is None else lead, is_minimum=lead is not None),
        tail=Margin(_TAIL_SECONDS if tail is None else tail, is_minimum=tail is not None),
        pauses=PauseFinder(result.level, speech or find_speech_curve(result), reaction_curves),
        transcript=transcript if isinstance(transcript, Transcript) else _NO_TRANSCRIPT,
    )
    groups: list[Group] = [[rally] for rally in rallies]
    if not rallies:
        reactions = find_reaction_candidates(result, result.level, labels)
        groups += group_candidates(reactions, finder.lead.seconds + finder.tail.seconds, limits.moment_seconds)
    groups.sort(key=_sum_scores, reverse=True)
    if duration and groups:
        min_score = _NEGLIGIBLE_FRACTION * min(_sum_scores(groups[0]), _NEGLIGIBLE_SCORE_CAP)
        groups = [group for group in groups if _sum_scores(group) >= min_score]

    segments = _select_segments(groups, finder, limits)
    if callable(transcript) and segments:
        finder = replace(finder, transcript=transcript(_add_context(segments, finder)))
        segments = _select_segments([segment.group for segment in segments], finder, limits)
    segments = _resolve_overlaps(segments, finder, limits)
    moments = _create_moments(segments, finder.transcript)
    for moment, segment in zip(moments, segments, strict=True):
        if problem := _describe_start(segment, finder):
            warn(f"moment {moment.rank} at {format_time(moment.start)} {problem}")
    return moments


def _sum_scores(group: Group) -> float:
    return sum(candidate.score for candidate in group)


def _select_segments(groups: Sequence[Group], finder: BoundaryFinder, limits: _Limits) -> list[_Segment]:
    """Take groups in the given order, skipping those that no longer fit. Time that two share counts once.

    A group that the total duration would make start inside a sentence is taken only if no other is.
    """
    fallback: list[_Segment] = []
    selected: list[_Segment] = []
    covered: list[Interval] = []
    for group in groups:
        if len(selected) == limits.count:
            break
        segment = _fit_segment(group, finder, limits)
        if segment.end <= segment.start:
            continue
        if segment.trimmed_by == "duration" and finder.is_inside_sentence(segment.start):
            fallback = fallback or [segment]
            continue
        if limits.total_seconds < math.inf:
            extended = merge_intervals([*covered, (segment.start, segment.end)])
            if sum_durations(extended) > limits.total_seconds + _TIME_TOLERANCE:
                continue
            covered = extended
        selected.append(segment)
    return selected or fallback


def _fit_segment(group: Group, finder: BoundaryFinder, limits: _Limits) -> _Segment:
    start, end = (round(time, _TIME_DECIMALS) for time in (finder.find_start(group[0]), finder.find_end(group[-1])))
    if end - start <= limits.moment_seconds + _TIME_TOLERANCE:
        return _Segment(start, end, group)
    max_seconds = math.floor(limits.moment_seconds * 10**_TIME_DECIMALS) / 10**_TIME_DECIMALS
    start, end = (round(time, _TIME_DECIMALS) for time in finder.trim((start, end), group[0], max_seconds))
    trimmed_by = "max-length" if limits.max_length <= limits.total_seconds else "duration"
    return _Segment(start, min(end, round(start + max_seconds, _TIME_DECIMALS)), group, trimmed_by)


def _add_context(segments: Sequence[_Segment], finder: BoundaryFinder) -> list[Interval]:
    intervals = []
    for segment in segments:
        start = finder.pauses.find_pause(segment.start - _CONTEXT_BEFORE_SECONDS, -_CONTEXT_SEARCH_SECONDS)
        end = finder.pauses.find_pause(segment.end + _CONTEXT_AFTER_SECONDS, _CONTEXT_SEARCH_SECONDS)
        intervals.append((max(start, 0.0), min(end, finder.duration)))
    return merge_intervals(intervals, _CONTEXT_SEARCH_SECONDS)


def _resolve_overlaps(segments: Sequence[_Segment], finder: BoundaryFinder, limits: _Limits) -> list[_Segment]:
    """Return disjoint segments in order of time. Two that one sentence spans are merged, if `max_length` allows."""
    resolved: list[_Segment] = []
    for later in sorted(segments, key=lambda segment: segment.group[0].start):
        if not resolved or resolved[-1].end <= later.start:
            resolved.append(later)
            continue
        earlier = resolved.pop()
        split = finder.find_split(earlier.group[-1], later.group[0], (later.start, earlier.end))
        split = round(min(max(split, later.start), earlier.end), _TIME_DECIMALS)
        end = max(earlier.end, later.end)
        can_merge = finder.is_inside_sentence(split) and end - earlier.start <= limits.max_length
        if can_merge or not earlier.start < split < later.end:
            end = min(end, earlier.start + limits.max_length)
            resolved.append(replace(earlier, end=end, group=[*earlier.group, *later.group]))
        else:
            resolved += [replace(earlier, end=split), replace(later, start=split, trimmed_by="the previous moment")]
    return resolved


def _create_moments(segments: Sequence[_Segment], transcript: Transcript) -> list[Moment]:
    scores = [_sum_scores(segment.group) for segment in segments]
    ranking = sorted(range(len(segments)), key=scores.__getitem__, reverse=True)
    ranks = {index: rank for rank, index in enumerate(ranking, 1)}
    best_score = max(scores, default=0.0)
    moments = []
    for index, segment in enumerate(segments):
        start, end, group = segment.start, segment.end, segment.group
        totals = sum_scores_by_label(item for candidate in group for item in candidate.scores_by_label.items())
        strongest = max(group, key=lambda candidate: (candidate.anchor_time < end, candidate.score))
        moment = Moment(
            start=start,
            end=end,
            label=max(totals, key=totals.__getitem__),
            rank=ranks[index],
            score=round(scores[index] / best_score, 4) if best_score else 1.0,
            events=tuple(e for candidate in group for e in candidate.events if e.start < end and e.end >= start),
            title=find_title(transcript, start, strongest.anchor_time),
        )
        moments.append(moment)
    return moments


def _describe_start(segment: _Segment, finder: BoundaryFinder) -> str:
    """Return why the segment starts later than requested, or ""."""
    lead = max(segment.group[0].start - segment.start, 0.0)
    cause = segment.trimmed_by or "the start of the recording"
    if finder.lead.is_minimum and lead < finder.lead.seconds - _LEAD_TOLERANCE_SECONDS:
        return f"has a lead of {lead:.1f} s, not {finder.lead.seconds:g} s: it is limited by {cause}"
    if finder.is_inside_sentence(segment.start):
        return f"starts inside a sentence: it is limited by {cause}"
    return ""

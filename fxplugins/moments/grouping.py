"""Grouping neighbouring reactions into moments."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from fxplugins.moments.candidates import Candidate

# Moments that would be less than this many seconds apart are merged.
_MIN_SEPARATION_SECONDS = 1.0
# Dense reactions would merge into one moment, so a long group splits at a gap that is long enough for a new joke.
_LONG_GROUP_SECONDS = 20.0
_MIN_SPLIT_GAP_SECONDS = 5.0
_MAX_GROUP_SECONDS = 45.0

type Group = Sequence[Candidate]


def group_candidates(candidates: Group, margin_seconds: float, max_seconds: float) -> Iterator[Group]:
    """Yield groups in order of time. `margin_seconds` is the lead plus the tail, and counts towards `max_seconds`."""
    pending = [candidates] if candidates else []
    while pending:
        group = pending.pop()
        if indices := _find_split_indices(group, margin_seconds, max_seconds):
            pending += reversed([group[first:stop] for first, stop in pairwise([0, *indices, len(group)])])
        else:
            yield group


def _find_split_indices(group: Group, margin_seconds: float, max_seconds: float) -> list[int]:
    """Return every gap that is wider than the margins or, if there is none and the group is too long, the widest."""
    gaps = {index: later.start - earlier.end for index, (earlier, later) in enumerate(pairwise(group), 1)}
    wide = [index for index, gap in gaps.items() if gap > margin_seconds + _MIN_SEPARATION_SECONDS]
    if wide or not gaps:
        return wide
    widest = max(gaps, key=gaps.__getitem__)
    max_group_seconds = _LONG_GROUP_SECONDS if gaps[widest] >= _MIN_SPLIT_GAP_SECONDS else _MAX_GROUP_SECONDS
    fits = group[-1].end - group[0].start <= min(max_group_seconds, max_seconds - margin_seconds)
    return [] if fits else [widest]

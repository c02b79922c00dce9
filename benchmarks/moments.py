"""Whether moments hold a marked reaction, and whether their scores depend on the recording level."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.harness import print_table
from fxplugins import Detector, find_moments, load_audio, read_labels
from fxplugins.intervals import Interval
from fxplugins.moments.candidates import find_reaction_candidates

_SAMPLE_RATE = 16000
_QUIET_GAIN = 0.1
_MIN_HELD_SECONDS = 2
_RANDOM_POSITION_COUNT = 200


@dataclass(frozen=True)
class StageMoment:
    """`chance` is the fraction of all intervals of the same duration that hold a marked reaction."""

    duration: float
    holds_reaction: bool
    chance: float


def evaluate_stage_moments(directory: Path, margin: float | None = None) -> Iterator[StageMoment]:
    """Yield the top two moments of each recording. Doubtful marks do not count. `margin` sets lead and tail."""
    detector = Detector()
    for path in sorted(directory.glob("*.opus")):
        marks = [(e.start, e.end) for e in read_labels(path.with_suffix(".txt")) if e.label == "reaction"]
        result = detector.detect(path)
        for moment in find_moments(result, top=2, lead=margin, tail=margin):
            starts = np.linspace(0, result.duration - moment.duration, _RANDOM_POSITION_COUNT).tolist()
            chance = np.mean([_holds_reaction(marks, start, start + moment.duration) for start in starts])
            yield StageMoment(moment.duration, _holds_reaction(marks, moment.start, moment.end), float(chance))


def compute_quiet_score_ratios(directory: Path) -> Iterator[float]:
    """Yield a recording's total score at -20 dB over that at 0 dB, with both copies in one file, in both orders."""
    detector = Detector()
    labels = {model.label for model in detector.models}
    for path in sorted(directory.glob("*.opus")):
        loud = load_audio(path, _SAMPLE_RATE)
        for is_quiet_first in (False, True):
            copies = [_QUIET_GAIN * loud, loud] if is_quiet_first else [loud, _QUIET_GAIN * loud]
            result = detector.detect(np.concatenate(copies), rate=_SAMPLE_RATE)
            assert result.level
            totals = [0.0, 0.0]
            join_time = result.duration / 2
            for candidate in find_reaction_candidates(result, result.level, labels):
                # A reaction that runs across the join is part of both copies.
                later_fraction = np.clip((candidate.end - join_time) / (candidate.end - candidate.start), 0, 1)
                totals[0] += candidate.score * (1 - later_fraction)
                totals[1] += candidate.score * later_fraction
            quiet_total, loud_total = totals if is_quiet_first else reversed(totals)
            if loud_total >= 1:
                yield quiet_total / loud_total


def _holds_reaction(marks: Sequence[Interval], start: float, end: float) -> bool:
    """An interval holds a reaction if it has half of it, or two seconds."""
    return any(
        min(mark_end, end) - max(mark_start, start) >= min((mark_end - mark_start) / 2, _MIN_HELD_SECONDS)
        for mark_start, mark_end in marks
    )


def run(data: Path, work: Path) -> None:
    rows = []
    for name, margin in (("default", None), ("none", 0.0)):
        moments = list(evaluate_stage_moments(data / "stage", margin))
        count = sum(moment.holds_reaction for moment in moments)
        chance = np.mean([moment.chance for moment in moments])
        median = np.median([moment.duration for moment in moments])
        rows.append(
            [name, f"{count} of {len(moments)} ({count / len(moments):.1%})", f"{chance:.1%}", f"{median:.1f} s"]
        )
    print_table(["Lead and tail", "Stage moments that hold a reaction", "If placed at random", "Median length"], rows)
    ratios = np.array(list(compute_quiet_score_ratios(data / "stage")))
    within = f"{np.sum(abs(ratios - 1) <= 0.2)} of {len(ratios)}"
    row = [f"{np.median(ratios):.2f}", f"{ratios.min():.2f} to {ratios.max():.2f}", within]
    print_table(["Score at -20 dB over score at 0 dB: median", "Range", "Within 20%"], [row])

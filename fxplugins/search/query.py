"""Finding the intervals of many recordings that sound like one example."""

import math
import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fxplugins.batch.jobs import JobFailure
from fxplugins.batch.runners import create_runner
from fxplugins.media.audio.loading import load_intervals
from fxplugins.media.container import get_source_name, is_pipe
from fxplugins.media.discovery import find_inputs
from fxplugins.media.selection import AudioSelection, NumberChoice
from fxplugins.progress import Progress
from fxplugins.search.embedding import (
    WEIGHT_EXPONENT,
    count_block_frames,
    iter_block_embeddings,
    iter_frame_rows,
    normalise_rows,
)
from fxplugins.search.index import IndexStore
from fxplugins.search.ranking import Ranking
from fxplugins.training.front_ends import find_front_end
from fxregistry.contract.arrays import Floats
from fxregistry.contract.components import FrontEnd
from fxregistry.errors import UsageError
from fxregistry.registry import Registry

MAX_EXAMPLE_SECONDS = 60
MAX_MATCH_COUNT = 10_000
# Audio on either side of the example, which the front end needs as context.
_CONTEXT_SECONDS = 4
# The search window is as long as the part of the example within _ACTIVE_DB of its maximum level, within these limits.
_ACTIVE_DB = 25
_MIN_WINDOW_SECONDS = 1
_MAX_WINDOW_SECONDS = 5.3
_TIME_DIGITS = 3
_SCORE_DIGITS = 4


@dataclass(frozen=True, slots=True)
class Match:
    """An interval of `source` in seconds. `score` is a similarity from 0 to 1, and not a probability."""

    source: str
    start: float
    end: float
    score: float


def find_similar(
    inputs: Iterable[str | Path],
    example: str | Path,
    start: float | None = None,
    end: float | None = None,
    *,
    top: int = 20,
    include_example: bool = False,
    front_end: str | None = None,
    track: NumberChoice = None,
    channel: NumberChoice = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    registry: Registry | None = None,
    progress: Progress | None = None,
    warn: Callable[[str], None] = warnings.warn,
    on_failure: Callable[[str], None] | None = None,
) -> list[Match]:
    """Return the `top` intervals of `inputs` that sound most like `example` from `start` to `end`, best first.

    Files that are not yet indexed are indexed on `jobs` cores or on the Dask `scheduler`, and `progress` is given
    their count. `track` and `channel` apply to the inputs, and to the example if it is one of them. `on_failure`,
    or else `warn`, is given a message for each input that cannot be read.
    """
    if not 1 <= top <= MAX_MATCH_COUNT:
        raise UsageError(f"top must be from 1 to {MAX_MATCH_COUNT}, got {top}")
    _check_interval(start, end)
    registry = registry or Registry()
    inputs = list(inputs)
    for name in filter(is_pipe, [example, *inputs]):
        raise UsageError(f"{get_source_name(name)}: `search` takes files and directories, not a pipe")
    sources = [each.source for each in find_inputs(inputs)]
    example_sources = {source for source in sources if _is_same_file(source, example)}
    selected_front_end = find_front_end(registry, front_end or registry.pack().front_end)
    grid = selected_front_end.grid
    block_seconds = count_block_frames(grid) * grid.step
    selection = AudioSelection.parse(track, channel)
    example_selection = selection if example_sources else AudioSelection()
    rows = _load_example_rows(example, start or 0, end, selected_front_end, example_selection)
    store = IndexStore(selected_front_end, selection)
    chunks = iter_block_embeddings([rows], count_block_frames(grid), store.whitening)
    vectors, weights = map(np.concatenate, zip(*chunks, strict=True))
    if not weights.any():
        raise UsageError(f"the example in {example} is silent")
    ranking = Ranking(normalise_rows(weights @ vectors), _count_window_blocks(weights, block_seconds), top)

    first_block = (start or 0) / block_seconds
    example_blocks = range(round(first_block), max(round(first_block + len(weights)), round(first_block) + 1))
    durations = {}
    indices = store.iter_indices(
        sources, lambda: create_runner(registry, jobs, scheduler, warn), progress or (lambda *_: None), warn
    )
    for source, index in indices:
        if isinstance(index, JobFailure):
            (on_failure or warn)(index.message)
        else:
            durations[source] = index.duration
            is_excluded = source in example_sources and not include_example
            ranking.add_recording(source, index, example_blocks if is_excluded else range(0))
    return [
        Match(
            blocks.source,
            round(blocks.start * block_seconds, _TIME_DIGITS),
            round(min(blocks.stop * block_seconds, durations[blocks.source]), _TIME_DIGITS),
            round(blocks.score, _SCORE_DIGITS),
        )
        for blocks in ranking.rank_matches()
    ]


def _check_interval(start: float | None, end: float | None) -> None:
    for name, seconds in (("start", start), ("end", end)):
        if seconds is not None and not 0 <= seconds < math.inf:
            raise UsageError(f"{name} must be a finite number of seconds >= 0, got {seconds}")
    if end is not None and end <= (start or 0):
        raise UsageError(f"end must be after start, got {start or 0} and {end}")


def _is_same_file(first: str | Path, second: str | Path) -> bool:
    try:
        return os.path.samefile(first, second)  # noqa: PTH121
    except OSError:
        return False


def _load_example_rows(
    path: str | Path, start: float, end: float | None, front_end: FrontEnd, selection: AudioSelection
) -> Floats:
    """Return the energy and the features of each frame of the example. An `end` of None is the end of the file."""
    grid = front_end.grid
    # One more second than the limit is enough to tell that an example exceeds it.
    end = min(end or math.inf, start + MAX_EXAMPLE_SECONDS + 1)
    context_frames = int(min(start, _CONTEXT_SECONDS) / grid.step)
    interval = start - context_frames * grid.step, end + _CONTEXT_SECONDS
    [samples] = load_intervals(path, [interval], grid.rate, selection)
    seconds = min(end - start, len(samples) / grid.rate - context_frames * grid.step)
    if seconds <= 0:
        raise UsageError(f"{path} has no audio from {start:g} s on")
    if seconds > MAX_EXAMPLE_SECONDS:
        raise UsageError(
            f"the example in {path} is longer than {MAX_EXAMPLE_SECONDS} s; select the sound with --start and --end"
        )
    rows = np.concatenate(list(iter_frame_rows([samples], front_end)))
    return rows[context_frames:][: math.ceil(seconds / grid.step)]


def _count_window_blocks(weights: Floats, block_seconds: float) -> int:
    active = np.flatnonzero(weights >= weights.max() * 10 ** (-_ACTIVE_DB / 10 * WEIGHT_EXPONENT))
    seconds = np.clip((active[-1] - active[0] + 1) * block_seconds, _MIN_WINDOW_SECONDS, _MAX_WINDOW_SECONDS)
    return max(round(seconds / block_seconds), 1)

"""Seeded jobs on every core."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

type Job[T] = Callable[[int, np.random.Generator], T]

# Forked workers inherit the job, and with it gigabytes of audio that would otherwise be pickled.
_inherited: dict[str, Any] = {}


def _run_job(index: int) -> Any:
    return _inherited["job"](index, np.random.default_rng([_inherited["seed"], index]))


def map_seeded[T](job: Job[T], count: int, seed: int) -> list[T]:
    """Return `job(index, rng)` for each index. Each has its own generator, so the core count changes no result."""
    _inherited.update(job=job, seed=seed)
    try:
        with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as executor:
            return list(executor.map(_run_job, range(count), chunksize=max(count // 500, 1)))
    finally:
        _inherited.clear()

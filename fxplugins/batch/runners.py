"""Selects the runner for the `--jobs` and `--scheduler` options."""

import warnings
from collections.abc import Callable
from importlib.util import find_spec

from fxplugins.batch.jobs import Runner
from fxregistry.errors import UsageError
from fxregistry.registry import Registry
lazy from fxplugins.batch.cluster import DaskRunner
lazy from fxplugins.batch.processes import ProcessRunner


def create_runner(
    registry: Registry,
    jobs: int | None = None,
    scheduler: str | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> Runner:
    """Return a runner for the Dask scheduler at the address `scheduler`, or else for `jobs` local cores (default all).

    `warn` receives a message whenever the run has to wait.
    """
    if scheduler is None:
        return ProcessRunner(registry, jobs)
    if find_spec("distributed") is None:
        raise UsageError("a cluster requires Dask; run `pip install 'fxplugins[cluster]'`")
    return DaskRunner(registry, scheduler, warn)

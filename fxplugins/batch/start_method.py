"""Configures how worker processes start. This module imports little, so that it can run before anything else."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from types import ModuleType
lazy import multiprocessing
lazy from multiprocessing import forkserver
lazy from multiprocessing.context import BaseContext

# Each process has its own core, so BLAS needs no threads. Python must not import from the working directory.
_WORKER_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "PYTHONSAFEPATH": "1"}
_OUTPUT_OPTIONS = {"-o", "--output", "--out-dir"}


def get_process_context() -> BaseContext:
    """Return the context for worker pools. On Linux, workers are forked from a server with the modules loaded."""
    context = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
    context.set_forkserver_preload(["fxplugins.batch.preload"])
    return context


def prestart_fork_server(arguments: Sequence[str]) -> None:
    """Start the fork server if the command line `arguments` are likely to need it.

    It then imports on another core while this process imports and parses. A wrong prediction only costs time.
    """
    if sys.platform == "linux" and is_local_batch(arguments) and (os.process_cpu_count() or 1) > 1:
        get_process_context()
        with suppress(OSError), isolate_new_processes():
            forkserver.ensure_running()


def is_local_batch(arguments: Sequence[str]) -> bool:
    """Return whether `arguments` run `detect` on a directory or several files, on more than one local core."""
    if list(arguments[:1]) != ["detect"]:
        return False
    words = [
        word for argument in arguments for word in (argument.split("=", 1) if argument[:2] == "--" else [argument])
    ]
    pairs = list(pairwise(words))
    if {"--scheduler", "-j1"} & set(words) or {("-j", "1"), ("--jobs", "1")} & set(pairs):
        return False
    paths = [word for previous, word in pairs if previous not in _OUTPUT_OPTIONS and os.path.exists(word)]  # noqa: PTH110
    return len(paths) > 1 or any(map(os.path.isdir, paths))


@contextmanager
def isolate_new_processes() -> Iterator[None]:
    """Start processes with `_WORKER_ENVIRONMENT`, and without the import of `__main__` that multiprocessing adds.

    That import would rerun a script that has no `__name__` guard, and fail for one that was read from stdin.
    """
    main_module = sys.modules["__main__"]
    added_variables = {name: value for name, value in _WORKER_ENVIRONMENT.items() if name not in os.environ}
    sys.modules["__main__"] = ModuleType("__main__")
    os.environ.update(added_variables)
    try:
        yield
    finally:
        sys.modules["__main__"] = main_module
        for name in added_variables:
            del os.environ[name]

"""Runs a job on this machine, with one worker process for each core."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import redirect_stdout, suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from fxplugins.batch.jobs import Job, JobFailure, JobOutputs, Task, run_task
from fxplugins.batch.start_method import get_process_context, isolate_new_processes
from fxplugins.media.container import is_pipe
from fxregistry.errors import UsageError
from fxregistry.registry import Registry

# The limit of ProcessPoolExecutor on Windows.
_MAX_WINDOWS_PROCESSES = 61
# Enough that no process is idle between two batches.
_QUEUED_BATCHES_PER_PROCESS = 2
_MAX_BATCH_FILES = 8
_MAX_BATCH_BYTES = 8 << 20

type _IndexedSource = tuple[int, str]

_get_worker_task: Callable[[], Task[Any]]


class ProcessRunner:
    """Uses `core_count` cores, by default all. A file that crashes its process does not affect the others."""

    def __init__(self, registry: Registry, core_count: int | None = None) -> None:
        if core_count is not None and core_count < 1:
            raise UsageError(f"jobs must be at least 1, got {core_count}")
        self._registry = registry
        self._core_count = core_count or os.process_cpu_count() or 1

    def run[T](self, job: Job[T], sources: Sequence[str]) -> JobOutputs[T]:
        process_count = count_processes(self._core_count, sources)
        thread_count = self._core_count // process_count
        if process_count == 1:
            task = job.create_task(self._registry, thread_count)
            for index, source in enumerate(sources):
                with redirect_stdout(sys.stderr):
                    output = run_task(task, source)
                yield index, output
            return
        run_pool = partial(_run_pool, job, self._registry.home, thread_count)
        pending = deque(enumerate(sources))
        while pending:
            interrupted = yield from run_pool(pending, process_count)
            # Retrying each file in its own process identifies the one that crashed the pool.
            for index, source in interrupted:
                if (yield from run_pool(deque([(index, source)]), 1)):
                    yield index, JobFailure(f"{source}: the worker process crashed, or was killed for lack of memory")


def count_processes(core_count: int, sources: Sequence[str]) -> int:
    """Return the number of processes for `sources`, where 1 means the current process."""
    if any(map(is_pipe, sources)):
        # Worker processes do not inherit this process's pipes.
        return 1
    process_count = max(min(core_count, len(sources)), 1)
    return min(process_count, _MAX_WINDOWS_PROCESSES) if sys.platform == "win32" else process_count


def _run_pool[T](
    job: Job[T], home: Path, thread_count: int, pending: deque[_IndexedSource], process_count: int
) -> Generator[tuple[int, T | JobFailure], None, list[_IndexedSource]]:
    """Process `pending` until it is empty or a process crashes, and return the sources that were left unfinished."""
    with isolate_new_processes():
        pool = ProcessPoolExecutor(process_count, get_process_context(), _initialise_worker, (job, home, thread_count))
    submitted: dict[Future[list[T | JobFailure]], list[_IndexedSource]] = {}
    try:
        while pending or submitted:
            while pending and len(submitted) < _QUEUED_BATCHES_PER_PROCESS * process_count:
                sources = _select_next_batch(pending, process_count)
                with isolate_new_processes():
                    future = pool.submit(_run_batch, sources)
                submitted[future] = [pending.popleft() for _ in sources]
            for future in wait(submitted, return_when=FIRST_COMPLETED).done:
                outputs = future.result()
                yield from zip((index for index, _ in submitted.pop(future)), outputs, strict=True)
    except BrokenExecutor:
        pass
    except BaseException:
        pool.terminate_workers()
        raise
    pool.shutdown()
    return [indexed_source for batch in submitted.values() for indexed_source in batch]


def _select_next_batch(pending: deque[_IndexedSource], process_count: int) -> list[str]:
    """Return the next sources to submit together, without removing them from `pending`.

    Small files are batched, since a submission costs a tenth of their analysis. Batches shrink near the end.
    """
    file_count = min(len(pending) // (2 * _QUEUED_BATCHES_PER_PROCESS * process_count), _MAX_BATCH_FILES)
    sources = [source for _, source in islice(pending, max(file_count, 1))]
    with suppress(OSError):
        if sum(Path(source).stat().st_size for source in sources) < _MAX_BATCH_BYTES:
            return sources
    return sources[:1]


def _initialise_worker(job: Job[Any], home: Path, thread_count: int) -> None:
    global _get_worker_task
    # The task is created on first use: an exception in an initialiser would break the pool and hide its cause.
    _get_worker_task = cache(lambda: job.create_task(Registry(home), thread_count))
    # Standard output may carry the results, so a plugin's own output goes to standard error.
    sys.stdout = sys.stderr
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_batch(sources: list[str]) -> list[Any]:
    task = _get_worker_task()
    return [run_task(task, source) for source in sources]

"""Jobs on several threads, with ordered results and bounded memory."""

import operator
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
lazy from concurrent.futures import Future, ThreadPoolExecutor

from fxplugins.runtime import limit_blas_threads

# Decoding cannot supply more threads than this, and each adds its own working memory.
_MAX_DEFAULT_THREADS = 4


def get_default_worker_count() -> int:
    return min(os.process_cpu_count() or 1, _MAX_DEFAULT_THREADS)


def run_in_order[T](jobs: Iterable[Callable[[], T]], workers: int) -> Generator[T]:
    """Yield each job's result, running up to `workers` jobs ahead. One worker runs them in this thread."""
    if workers == 1:
        yield from map(operator.call, jobs)
    else:
        with _open_thread_pool(workers) as pool:
            yield from pool.map(operator.call, jobs, buffersize=workers)


class JobQueue[T]:
    """`run_in_order` for a caller that pushes jobs as its input arrives."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._pool: ThreadPoolExecutor | None = None
        self._pending: deque[Future[T]] = deque()
        self._exit_stack = ExitStack()

    def submit(self, job: Callable[[], T]) -> list[T]:
        """Queue `job`, and return the results that are ready. Block while more than `workers` jobs are pending."""
        if self._workers == 1:
            return [job()]
        if self._pool is None:
            self._pool = self._exit_stack.enter_context(_open_thread_pool(self._workers))
        self._pending.append(self._pool.submit(job))
        results = []
        while self._pending and (self._pending[0].done() or len(self._pending) > self._workers):
            results.append(self._pending.popleft().result())
        return results

    def drain(self) -> list[T]:
        """Wait for the pending jobs, and return their results."""
        return [self._pending.popleft().result() for _ in range(len(self._pending))]

    def close(self) -> None:
        self._exit_stack.close()


@contextmanager
def _open_thread_pool(workers: int) -> Iterator[ThreadPoolExecutor]:
    with limit_blas_threads():
        pool = ThreadPoolExecutor(workers)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)

"""Runs a job on a Dask cluster whose workers have the files at the same absolute paths."""

# mypy: allow-untyped-calls

import logging
import queue
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from distributed import Client, Future, KilledWorker, Worker, WorkerPlugin, get_worker

from fxplugins.batch.jobs import Job, JobFailure, JobOutputs, Task, run_task
from fxplugins.media.container import is_pipe
from fxplugins.sharing.source_analysis import list_files
from fxregistry.errors import FxError, PluginError, UsageError, format_error
from fxregistry.registry import Registry

_CONNECT_TIMEOUT_SECONDS = 10.0
# Long enough for a nanny to restart its worker.
_NO_WORKER_TIMEOUT_SECONDS = 20.0
_POLL_SECONDS = 1.0
_INSTALL_ADVICE = "install the same versions of fxplugins and of plugin packages there"
_TASK_LOCK = threading.Lock()


class DaskRunner:
    """Uses the Dask scheduler at `address`, which reassigns the files of a worker that dies."""

    def __init__(self, registry: Registry, address: str, warn: Callable[[str], None]) -> None:
        self._registry = registry
        self._address = address
        self._warn = warn

    def run[T](self, job: Job[T], sources: Sequence[str]) -> JobOutputs[T]:
        if any(map(is_pipe, sources)):
            raise UsageError("a cluster cannot read a pipe; save it to a file that the workers can read")
        plugin = _JobPlugin(job, self._registry)
        with _disable_dask_logging(), self._connect() as client:
            try:
                self._check_installations(client)
                client.register_plugin(plugin, name=plugin.name)
                yield from self._run_sources(client, plugin.name, sources)
            except FxError:
                raise
            except Exception as error:
                if client.status != "running" or isinstance(error, OSError):
                    raise UsageError(f"the connection to the Dask scheduler at {self._address} was lost") from error
                raise UsageError(f"the Dask cluster at {self._address} failed ({format_error(error)})") from error
            finally:
                if client.status == "running":
                    with suppress(OSError, ValueError):
                        client.unregister_worker_plugin(plugin.name)

    def _connect(self) -> Client:
        try:
            return Client(self._address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(f"no Dask scheduler answers at {self._address} ({format_error(error)})") from error

    def _check_installations(self, client: Client) -> None:
        """Wait for the first worker, and check that the scheduler and every worker can import fxplugins."""
        if client.run_on_scheduler(find_spec, "fxplugins") is None:
            raise UsageError(f"fxplugins is not installed on the Dask scheduler {self._address}; {_INSTALL_ADVICE}")
        if not client.nthreads():
            self._warn(f"waiting for a worker to join {self._address}")
            while not client.nthreads():
                time.sleep(_POLL_SECONDS)
        for worker_address, spec in client.run(find_spec, "fxplugins").items():
            if spec is None:
                raise UsageError(f"fxplugins is not installed on the Dask worker {worker_address}; {_INSTALL_ADVICE}")

    def _run_sources(self, client: Client, plugin_name: str, sources: Sequence[str]) -> JobOutputs[Any]:
        paths = [str(Path(source).absolute()) for source in sources]
        # A worker keeps an output for as long as its future is referenced, so `pending` has the only reference.
        pending = dict(enumerate(client.map(_run_on_worker, [plugin_name] * len(paths), paths, pure=False)))
        indices = {future.key: index for index, future in pending.items()}
        finished: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        for future in pending.values():
            future.add_done_callback(finished.put)
        while pending:
            index = indices[self._wait_for_future(client, finished).key]
            try:
                output = pending.pop(index).result()
            except KilledWorker:
                output = JobFailure(f"{sources[index]}: every Dask worker that processed it died")
            yield index, output

    def _wait_for_future(self, client: Client, finished: queue.SimpleQueue[Future[Any]]) -> Future[Any]:
        """Return the next finished future, or raise UsageError once the cluster has had no worker for the timeout."""
        last_worker_time = time.monotonic()
        while time.monotonic() - last_worker_time < _NO_WORKER_TIMEOUT_SECONDS:
            with suppress(queue.Empty):
                return finished.get(timeout=_POLL_SECONDS)
            if client.nthreads():
                last_worker_time = time.monotonic()
        raise UsageError(
            f"the Dask cluster at {self._address} has had no worker for {_NO_WORKER_TIMEOUT_SECONDS:g} s; "
            "start workers and run the command again"
        )


class _JobPlugin(WorkerPlugin):
    """A job with the user's plugin and settings files. Dask sends it to every worker, including later ones."""

    def __init__(self, job: Job[Any], registry: Registry) -> None:
        self.name = f"fxplugins-{uuid.uuid4()}"
        self._job = job
        self._files = _read_user_files(registry)
        self._task: Task[Any] | None = None

    def setup(self, worker: Worker) -> None:
        self._home = tempfile.TemporaryDirectory(prefix="fxplugins-", dir=worker.local_directory)
        for name, data in self._files.items():
            path = Path(self._home.name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)

    def teardown(self, worker: Worker) -> None:
        self._home.cleanup()

    def get_task(self) -> Task[Any]:
        """Return the job's task, creating it on the first call."""
        with _TASK_LOCK:
            if self._task is None:
                try:
                    self._task = self._job.create_task(Registry(Path(self._home.name)), 1)
                except FxError as error:
                    raise PluginError(f"a Dask worker cannot run the job ({error}); {_INSTALL_ADVICE}") from error
            return self._task


def _read_user_files(registry: Registry) -> dict[str, bytes]:
    """Return the contents of the settings and plugin files, by their paths relative to the registry's home."""
    paths = [*list_files(registry.home / "settings.json"), *list_files(registry.plugins_directory)]
    return {path.relative_to(registry.home).as_posix(): path.read_bytes() for path in paths}


def _run_on_worker(plugin_name: str, source: str) -> Any:
    plugin: Any = get_worker().plugins[plugin_name]
    return run_task(plugin.get_task(), source)


@contextmanager
def _disable_dask_logging() -> Iterator[None]:
    """Suppress the tracebacks that Dask's client logs for failures that the runner reports as errors."""
    previous_levels = {logger: logger.level for logger in map(logging.getLogger, ("distributed", "distributed.client"))}
    for logger in previous_levels:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in previous_levels.items():
            logger.setLevel(level)

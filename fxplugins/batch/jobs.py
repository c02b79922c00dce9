"""The interface between a job, which processes one file at a time, and a runner, which distributes the files."""

import hashlib
import json
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Protocol

from fxplugins.media.container import get_source_name
from fxregistry.errors import MediaError, format_error
from fxregistry.registry import Registry

_CHECKSUM_LENGTH = 16


@dataclass(frozen=True)
class JobFailure:
    """The output for a source that could not be processed. `message` is one line that names the source and cause."""

    message: str


type Task[T] = Callable[[str], T]
# Pairs of a source's index and its output, in order of completion.
type JobOutputs[T] = Generator[tuple[int, T | JobFailure]]


class Job[T](Protocol):
    """A picklable description of the work on each file. Its class must be importable, and its outputs picklable."""

    def create_task(self, registry: Registry, thread_count: int) -> Task[T]:
        """Load the models, and return the function that processes one source on at most `thread_count` threads.

        This is called once in each worker, with a registry that has the user's plugins and settings. An exception
        from it stops the run, whereas an exception from the task fails only that source.
        """


class Runner(Protocol):
    def run[T](self, job: Job[T], sources: Sequence[str]) -> JobOutputs[T]:
        """Apply `job` to `sources`, starting them in the given order. Closing the generator stops the workers."""


def run_task[T](task: Task[T], source: str) -> T | JobFailure:
    """Return `task(source)`, or a `JobFailure` if it raises an exception."""
    try:
        return task(source)
    except MediaError as error:
        return JobFailure(str(error))
    except Exception as error:
        return JobFailure(f"{get_source_name(source)}: {format_error(error)}")


def compute_checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_CHECKSUM_LENGTH]


def compute_config_hash(*values: object) -> str:
    """Return a checksum of JSON-serialisable `values`."""
    return compute_checksum(json.dumps(values, sort_keys=True).encode())

"""Runs a slow function in a thread, and streams its progress and result as JSON lines."""

import asyncio
import json
import traceback
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from starlette.responses import StreamingResponse

from fxplugins.progress import Progress
from fxregistry.errors import FxError, format_error

_PROGRESS_INTERVAL_SECONDS = 0.2


class _JobCancelled(BaseException):
    """Unwinds a job whose client has disconnected. Handlers of `Exception`, such as around plugins, let it pass."""


@dataclass
class _JobState:
    fraction: float | None = None
    is_cancelled: bool = False

    def report_progress(self, done: float, total: float | None) -> None:
        if self.is_cancelled:
            raise _JobCancelled
        self.fraction = min(done / total, 1) if total else None


def stream_job(job: Callable[[Progress], object]) -> StreamingResponse:
    """Respond with `{"progress": fraction or null}` lines, then one `{"result": ...}` or `{"error": message}`.

    If the client disconnects, the job is cancelled at its next report of progress.
    """
    return StreamingResponse(_iterate_lines(job), media_type="application/x-ndjson")


async def _iterate_lines(job: Callable[[Progress], object]) -> AsyncIterator[str]:
    state = _JobState()
    future = asyncio.get_running_loop().run_in_executor(None, _run_job, job, state)
    try:
        while not future.done():
            yield json.dumps({"progress": state.fraction}) + "\n"
            await asyncio.wait([future], timeout=_PROGRESS_INTERVAL_SECONDS)
        yield future.result() + "\n"
    finally:
        state.is_cancelled = True


def _run_job(job: Callable[[Progress], object], state: _JobState) -> str:
    try:
        state.report_progress(0, None)
        return json.dumps({"result": job(state.report_progress)}, separators=(",", ":"))
    except _JobCancelled:
        return ""
    except Exception as error:
        return json.dumps({"error": report_error(error)})


def report_error(error: Exception) -> str:
    """Return the message for the page. An unexpected error's traceback also goes to standard error."""
    if not isinstance(error, FxError | OSError):
        traceback.print_exception(error)
    return format_error(error)

"""Messages, progress and tables."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from fxplugins.formats.text import format_table, replace_control_characters
from fxregistry.contract.sources import Failure

_PROGRESS_DELAY_SECONDS = 0.5


def print_message(message: str) -> None:
    """Print one line on standard error."""
    print(replace_control_characters(message), file=sys.stderr)


def print_warning(message: str) -> None:
    print_message(f"warning: {message}")


def report_failures(failures: Iterable[Failure]) -> None:
    for failure in failures:
        print_warning(f"plugin {failure.source}: {failure.cause}")


def print_table(rows: Sequence[Sequence[str]]) -> None:
    print(format_table(rows), end="")


@contextmanager
def show_progress(title: str) -> Iterator[Callable[[float, float | None], None]]:
    """Yield a function of (done, total) that shows a bar on a terminal, after a short delay."""
    start_time = time.monotonic()
    bars: list[Progress] = []

    def update(done: float, total: float | None) -> None:
        if not bars and sys.stderr.isatty() and time.monotonic() - start_time > _PROGRESS_DELAY_SECONDS:
            columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
            bar = Progress(
                *columns, TimeRemainingColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            bar.add_task(replace_control_characters(title), total=total)
            bars.append(stack.enter_context(bar))
        for bar in bars:
            bar.update(bar.task_ids[0], completed=done, total=total)

    with ExitStack() as stack:
        yield update

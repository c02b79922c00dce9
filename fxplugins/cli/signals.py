"""Ctrl-C and SIGTERM, and the exit status of a command that fails without stopping."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType

_SIGNAL_STATUS_BASE = 128
_TERMINATION_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_deferred_exit_status = 0


def set_exit_status(status: int) -> None:
    """Make the command exit with `status` once it has finished its remaining work."""
    global _deferred_exit_status
    _deferred_exit_status = max(_deferred_exit_status, status)


def pop_exit_status() -> int:
    """Return the status that `set_exit_status` recorded, or 0, and reset it."""
    global _deferred_exit_status
    status, _deferred_exit_status = _deferred_exit_status, 0
    return status


@contextmanager
def interrupt_on_termination() -> Iterator[None]:
    """Treat SIGTERM and SIGHUP as Ctrl-C, so that `finally` blocks remove temporary files."""
    with _handle_signals(_TERMINATION_SIGNALS, _interrupt):
        yield


@contextmanager
def end_pipe_on_signal(source: str) -> Iterator[None]:
    """Make the first Ctrl-C or SIGTERM end the pipe `source`, so that the audio so far is analysed and written."""

    def end_pipe(signal_number: int, frame: FrameType | None) -> None:
        descriptors = _find_descriptors(source)
        if _deferred_exit_status >= _SIGNAL_STATUS_BASE or not descriptors:
            _interrupt(signal_number, frame)
        set_exit_status(_SIGNAL_STATUS_BASE + signal_number)
        # Python retries the interrupted read, which then returns end of file.
        with Path(os.devnull).open("rb") as null_device:
            for descriptor in descriptors:
                os.dup2(null_device.fileno(), descriptor)

    with _handle_signals([signal.SIGINT, *_TERMINATION_SIGNALS], end_pipe):
        yield


def _interrupt(signal_number: int, _: FrameType | None) -> None:
    set_exit_status(_SIGNAL_STATUS_BASE + signal_number)
    raise KeyboardInterrupt


def _find_descriptors(source: str) -> list[int]:
    """Return this process's file descriptors for the pipe `source`."""
    descriptors = [0] if source == "-" else []
    for path in Path("/dev/fd").glob("*"):
        with suppress(OSError):
            pipe_status = os.fstat(0) if source == "-" else Path(source).stat()
            if os.path.samestat(os.fstat(int(path.name)), pipe_status):
                descriptors.append(int(path.name))
    return descriptors


@contextmanager
def _handle_signals(signal_numbers: list[int], handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    is_main_thread = threading.current_thread() is threading.main_thread()
    # A signal that the parent ignores, as under `nohup`, stays ignored.
    handled = [number for number in signal_numbers if is_main_thread and signal.getsignal(number) != signal.SIG_IGN]
    previous_handlers = {number: signal.signal(number, handler) for number in handled}
    try:
        yield
    finally:
        for number, previous_handler in previous_handlers.items():
            signal.signal(number, previous_handler)

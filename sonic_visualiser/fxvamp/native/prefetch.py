"""Keeps reading from the host while a slow model runs.

Sonic Visualiser aborts a plugin whose `process` call blocks for 10 s, and that call blocks while the socket is full.
"""

import queue
import threading
import time
from collections.abc import Iterator

_MAX_READ_INTERVAL_SECONDS = 2.0
# The queue grows past the first limit by one item in each read interval, up to the second.
_SOFT_QUEUE_LIMIT = 4
_HARD_QUEUE_LIMIT = 256


def prefetch_items[T](items: Iterator[T], timeout_seconds: float) -> Iterator[T]:
    """Yield `items`, which a thread reads ahead, slowly once the consumer falls behind.

    Reading pauses when the consumer has taken nothing for `timeout_seconds`, so that the shim detects a hang.
    """
    pending: queue.Queue[T | Exception] = queue.Queue(_HARD_QUEUE_LIMIT)
    consumed = threading.Event()
    last_consumption_time = time.monotonic()

    def read_items() -> None:
        try:
            while True:
                pending.put(next(items))
                consumed.clear()
                if pending.qsize() >= _SOFT_QUEUE_LIMIT:
                    is_stalled = time.monotonic() - last_consumption_time > timeout_seconds
                    consumed.wait(None if is_stalled else _MAX_READ_INTERVAL_SECONDS)
        except Exception as error:
            pending.put(error)

    threading.Thread(target=read_items, daemon=True).start()
    while not isinstance(item := pending.get(), StopIteration):
        if isinstance(item, Exception):
            raise item
        last_consumption_time = time.monotonic()
        if pending.qsize() < _SOFT_QUEUE_LIMIT:
            consumed.set()
        yield item

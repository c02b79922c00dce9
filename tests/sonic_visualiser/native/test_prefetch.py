"""Reading ahead of a slow analysis."""

from itertools import count

import pytest

from fxvamp.native import prefetch
from helpers.vamp_hosts import wait_until


def test_reading_continues_up_to_the_hard_limit_while_the_consumer_is_busy(monkeypatch):
    monkeypatch.setattr(prefetch, "_MAX_READ_INTERVAL_SECONDS", 0.001)
    read_indices = []
    items = prefetch.prefetch_items((read_indices.append(index) or index for index in count()), 1000)
    assert next(items) == 0
    assert wait_until(lambda: len(read_indices) > prefetch._HARD_QUEUE_LIMIT)
    assert not wait_until(lambda: len(read_indices) > prefetch._HARD_QUEUE_LIMIT + 2, 0.3)
    assert [next(items) for _ in range(1000)] == list(range(1, 1001))


def test_reading_pauses_after_the_timeout_and_resumes_with_the_consumer(monkeypatch):
    monkeypatch.setattr(prefetch, "_MAX_READ_INTERVAL_SECONDS", 0.001)
    read_indices = []
    items = prefetch.prefetch_items((read_indices.append(index) or index for index in range(5000)), 0)
    assert next(items) == 0
    assert not wait_until(lambda: len(read_indices) > 2 * prefetch._SOFT_QUEUE_LIMIT, 0.3)
    assert list(items) == list(range(1, 5000))


def test_exception_follows_the_items_before_it():
    items = prefetch.prefetch_items((1 / value for value in (1, 0)), 30)
    assert next(items) == 1
    with pytest.raises(ZeroDivisionError):
        next(items)

"""Sharing work among threads. It pays for calls into NumPy, SciPy and pandas, which let other threads run."""

import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Our matrices are small: past this many threads, waiting for each other costs more than it saves.
MOST_USEFUL_THREADS = 8

_allowed: ContextVar[int | None] = ContextVar("allowed_threads", default=None)


def allowed_threads() -> int:
    return _allowed.get() or min(os.cpu_count() or 1, MOST_USEFUL_THREADS)


@contextmanager
def allowing_threads(count: int) -> Iterator[None]:
    token = _allowed.set(count)
    try:
        yield
    finally:
        _allowed.reset(token)


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, in the same order. Unlike an executor's, it takes only a few `items` ahead, so they may be a stream."""
    n_threads = allowed_threads()
    if n_threads == 1:
        yield from map(function, items)
        return
    # Libraries change the filters of warnings for a moment, and two threads that do so can leave them changed.
    with warnings.catch_warnings(), ThreadPoolExecutor(n_threads, initializer=_allowed.set, initargs=(1,)) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > n_threads:
                yield running.popleft().result()
        for future in running:
            yield future.result()

"""Parallel maps whose results do not depend on the number of cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Event
from typing import Any

import joblib

QUEUED_ITEMS_PER_WORKER = 2
"""Enough to keep every worker busy, and few enough to bound memory."""

cancellation_event: ContextVar[Event | None] = ContextVar("cancellation_event", default=None)
"""In a `ThreadPool` worker, an event that is set when the pool closes. Long tasks should poll it."""


class Pool[T, R]:
    """Applies `function` to submitted items. Without workers, it runs when the result is requested."""

    def __init__(self, function: Callable[[T], R], worker_count: int = 0) -> None:
        self.function, self.worker_count = function, worker_count

    def submit_item(self, item: T) -> Any:
        """Queue `item`, and return the handle to pass to `get_result`."""
        return item

    def get_result(self, handle: Any, /) -> R:
        """Wait for an item's result, or raise its exception."""
        return self.function(handle)

    def close(self) -> None:
        """Cancel the items that have not started, and stop the workers."""


class ThreadPool[T, R](Pool[T, R]):
    """Runs `function` in threads, each call in a copy of the submitter's context."""

    def __init__(self, function: Callable[[T], R], worker_count: int) -> None:
        super().__init__(function, worker_count)
        self._threads, self._cancellation = ThreadPoolExecutor(worker_count), Event()

    def submit_item(self, item: T) -> Future[R]:
        with cancellation_event.set(self._cancellation):
            return self._threads.submit(copy_context().run, self.function, item)

    def get_result(self, future: Future[R]) -> R:
        return future.result()

    def close(self) -> None:
        self._cancellation.set()
        self._threads.shutdown(cancel_futures=True)


@cache
def get_core_count() -> int:
    """Count the cores that this process may use, which a container can limit."""
    return joblib.cpu_count()


def map_in_pool[T, R](pool: Pool[T, R], items: Iterable[T]) -> Iterator[R]:
    """Yield results in order, with a bounded number of items in flight, and then close `pool`."""
    handles = deque[Any]()
    with closing(pool):
        for item in items:
            handles.append(pool.submit_item(item))
            if len(handles) > QUEUED_ITEMS_PER_WORKER * pool.worker_count:
                yield pool.get_result(handles.popleft())
        while handles:
            yield pool.get_result(handles.popleft())


def map_in_threads[T, R](
    function: Callable[[T], R], items: Iterable[T], thread_count: int | None = None
) -> Iterator[R]:
    """Yield `function(item)` in order, by default with one thread for each core.

    Split the work into `items` without regard to the core count, so that every machine performs
    the same floating-point operations. An exception cancels the items that have not started.
    """
    return map_in_pool(ThreadPool(function, thread_count or get_core_count()), items)


def prefetch_items[T](items: Iterator[T]) -> Iterator[T]:
    """Yield `items`, producing the next one in another thread meanwhile. No item may be None."""
    with ThreadPoolExecutor(1) as pool:
        next_item = pool.submit(next, items, None)
        while (item := next_item.result()) is not None:
            next_item = pool.submit(next, items, None)
            yield item

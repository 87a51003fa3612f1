"""Where the steps of a run execute, and how its days share the available workers."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from copy import copy
from datetime import date
from functools import partial
from itertools import islice
from typing import Any, Self

from threadpoolctl import threadpool_limits

from forecast.runtime.processes import MIN_PROCESS_POOL_ITEMS, ProcessPool
from forecast.runtime.progress import record_duration, show_progress
from forecast.runtime.threads import (
    QUEUED_ITEMS_PER_WORKER,
    Pool,
    ThreadPool,
    get_core_count,
)

CORES_PER_DAY = 2
MAX_CONCURRENT_DAYS = 8

type DayFunction[T, R] = Callable[[Executor, T], R]


class Executor:
    """Runs steps as plain calls, and days on this machine. `flows` extends it for Prefect and Dask."""

    def __init__(self) -> None:
        self.day: date | None = None
        self.timings: dict[str, float] = {}
        """The wall time of the steps so far, in seconds, by function name."""

    def bind_day(self, day: date) -> Self:
        """Return a copy whose further steps and timings belong to `day`."""
        executor = copy(self)
        executor.day, executor.timings = day, dict(self.timings)
        return executor

    def run_step[*Args, R](self, step: Callable[[*Args], R], *args: *Args) -> R:
        """Return `step(*args)`, run and timed under the name of the function `step`."""
        with record_duration(step.__name__, self.timings):
            return self.execute_call(step.__name__, partial(step, *args))

    def execute_call[R](self, name: str, call: Callable[[], R]) -> R:
        """Return `call()`. A subclass overrides this to monitor or retry the step `name`."""
        return call()

    def open_pool[T, R](
        self, function: DayFunction[T, R], day_count: int, is_final_count: bool, holds_gil: bool
    ) -> Pool[T, R] | None:
        """Choose the workers for `day_count` days, or return None if more days could change that.

        A single day stays in this thread, where it can show progress and be interrupted. Otherwise
        there is one thread for every two cores, plus one to overlap single-threaded steps. If
        `function` holds the global interpreter lock, many days go to processes instead.
        """
        if get_core_count() < 2 or (is_final_count and day_count < 2):
            return Pool(partial(function, self))
        if holds_gil and day_count >= MIN_PROCESS_POOL_ITEMS:
            return ProcessPool(partial(function, Executor()))
        if is_final_count or (day_count > 1 and not holds_gil):
            thread_count = min(get_core_count() // CORES_PER_DAY + 1, MAX_CONCURRENT_DAYS)
            return ThreadPool(partial(function, self), thread_count)
        return None


class DayQueue[T, R](ExitStack):
    """Applies `function` to at most one task for each of `days`, and returns the results in order.

    After each day, pop results for as long as `get_next_task` returns a task. That bounds the
    number of tasks in memory. Leaving the context cancels the remaining tasks.
    """

    def __init__(
        self, executor: Executor, function: DayFunction[T, R], days: Sequence[date], holds_gil: bool
    ) -> None:
        super().__init__()
        self._executor, self._function, self._holds_gil = executor, function, holds_gil
        self._pool: Pool[T, R] | None = None
        self._days, self._finished_count = days, 0
        self._tasks, self._handles = deque[T](), deque[Any]()
        self._advance = self.enter_context(show_progress("Days", len(days)))
        # The BLAS limit is process-wide, so one day's end must not lift it for the other days.
        self.enter_context(threadpool_limits(1))

    def add_task(self, task: T) -> None:
        """Append `task`. It is submitted by `get_next_task`, once a pool has been chosen."""
        self._tasks.append(task)

    def get_next_task(self, after: date) -> T | None:
        """Return the oldest task if the queue is full, or if `after` is the last of the days."""
        finished_count = self._days.index(after) + 1 - len(self._tasks)
        self._advance(finished_count - self._finished_count)
        self._finished_count, is_last = finished_count, after == self._days[-1]
        if not self._pool and (
            pool := self._executor.open_pool(
                self._function, len(self._tasks), is_last, self._holds_gil
            )
        ):
            self._pool = self.enter_context(closing(pool))
        if not self._pool:
            return None
        for task in islice(self._tasks, len(self._handles), None):
            self._handles.append(self._pool.submit_item(task))
        capacity = 0 if is_last else QUEUED_ITEMS_PER_WORKER * self._pool.worker_count
        return self._tasks[0] if len(self._tasks) > capacity else None

    def pop_result(self, executor: Executor) -> R:
        """Remove the oldest task and wait for its result, which `executor` may report as a step."""
        assert self._pool
        self._tasks.popleft()
        wait_for_result = partial(self._pool.get_result, self._handles.popleft())
        if isinstance(self._pool, ProcessPool):  # its workers cannot report their own steps
            return executor.execute_call("forecast_day", wait_for_result)
        return wait_for_result()

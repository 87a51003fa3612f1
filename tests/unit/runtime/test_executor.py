import os
from datetime import date, timedelta
from threading import current_thread, main_thread

import pytest

from forecast.runtime import DayQueue, Executor, Pool
from forecast.runtime.processes import MIN_PROCESS_POOL_ITEMS


def collect_results(function, task_count, holds_gil=False, executor=None):
    """Return each task's result or exception, with the number of tasks added before it was taken."""
    results, executor = [], executor or Executor()
    days = [date(2031, 1, 1) + timedelta(offset) for offset in range(task_count)]
    with DayQueue(executor, function, days, holds_gil) as queue:
        for added_count, day in enumerate(days, 1):
            queue.add_task(added_count)
            while queue.get_next_task(after=day):
                try:
                    results.append((queue.pop_result(executor), added_count))
                except ValueError as error:
                    results.append((error, added_count))
    return results


@pytest.mark.parametrize("holds_gil", [False, True])
@pytest.mark.parametrize(
    ("core_count", "day_count", "is_inline"), [(8, 1, True), (2, 3, False), (1, 3, True)]
)
def test_days_use_threads_only_with_several_days_and_cores(
    set_cores, core_count, day_count, is_inline, holds_gil
):
    set_cores(core_count)
    results = collect_results(lambda _, task: (task, current_thread()), day_count, holds_gil)
    assert [task for (task, _), _ in results] == list(range(1, day_count + 1))
    assert {thread is main_thread() for (_, thread), _ in results} == {is_inline}


@pytest.mark.parametrize("holds_gil", [False, True])
def test_many_days_use_processes_only_if_they_hold_the_gil(set_cores, holds_gil):
    set_cores(2)
    results = collect_results(lambda *_: os.getpid(), MIN_PROCESS_POOL_ITEMS, holds_gil)
    assert {pid != os.getpid() for pid, _ in results} == {holds_gil}


def test_failed_task_does_not_stop_later_tasks(set_cores):
    set_cores(2)
    results = collect_results(lambda _, task: int("x") if task == 2 else task, 3)
    assert [type(result) for result, _ in results] == [int, ValueError, int]


def test_tasks_in_flight_are_bounded_and_grow_as_workers_join():
    def add_workers(task):
        pool.worker_count = 3
        return task

    class GrowingExecutor(Executor):
        def open_pool(self, *_, **__):
            return pool

    pool = Pool(add_workers, worker_count=1)
    results = collect_results(None, 100, executor=GrowingExecutor())
    assert results[:3] == [(1, 3), (2, 8), (3, 9)]

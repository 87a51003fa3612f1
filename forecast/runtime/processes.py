"""A process pool for work that holds the global interpreter lock."""

import gc
import logging
import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextvars import ContextVar
from logging.handlers import QueueHandler
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from forecast.errors import ForecastError
from forecast.runtime.paths import scratch_directory
from forecast.runtime.threads import Pool, get_core_count, map_in_pool

MIN_PROCESS_POOL_ITEMS = 8
"""A worker spends seconds on imports, which is more than it saves on fewer items."""
MAX_PROCESS_COUNT = 8
CRASH_MESSAGE = (
    "A worker process ended abruptly. It may have run out of memory. "
    "Set LOKY_MAX_CPU_COUNT to use fewer."
)

type WorkerResult[R] = tuple[R, list[logging.LogRecord]]

_worker_function: ContextVar[Callable[[Any], Any]] = ContextVar("worker_function")
_worker_log: SimpleQueue[logging.LogRecord] = SimpleQueue()


class ProcessPool[T, R](Pool[T, R]):
    """Runs `function`, which is pickled once for each worker, in one process for each core.

    The records that an item logs are returned with its result and handled in this process.
    """

    def __init__(self, function: Callable[[T], R]) -> None:
        super().__init__(function, min(get_core_count(), MAX_PROCESS_COUNT))
        cores_per_worker = get_core_count() // self.worker_count
        log_level = logging.getLogger("forecast").getEffectiveLevel()
        self._processes = ProcessPoolExecutor(
            self.worker_count,
            initializer=_initialize_worker,
            initargs=(function, os.getpid(), scratch_directory.get(), log_level),
            env={"LOKY_MAX_CPU_COUNT": str(cores_per_worker), "TTY_COMPATIBLE": "0"},
        )

    def submit_item(self, item: T) -> Future[WorkerResult[R]]:
        try:
            return self._processes.submit(_call_worker_function, item)
        except BrokenProcessPool as error:
            raise ForecastError(CRASH_MESSAGE) from error

    def get_result(self, future: Future[WorkerResult[R]]) -> R:
        try:
            result, records = future.result()
        except BrokenProcessPool as error:
            raise ForecastError(CRASH_MESSAGE) from error
        for record in records:
            logging.getLogger(record.name).handle(record)
        return result

    def close(self) -> None:
        self._processes.shutdown(kill_workers=True)


def map_in_processes[T, R](function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Yield `function(item)` in order. With one core or few items, they run in this process."""
    if get_core_count() < 2 or len(items) < MIN_PROCESS_POOL_ITEMS:
        return map(function, items)
    return map_in_pool(ProcessPool(function), items)


def _initialize_worker(
    function: Callable[[Any], Any], parent_pid: int, directory: Path | None, log_level: int
) -> None:
    """Leave SIGINT to the parent, and exit when the parent does, even if it is killed."""

    def exit_with_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=exit_with_parent, daemon=True).start()
    _worker_function.set(function)
    scratch_directory.set(directory)
    logging.getLogger("forecast").handlers = [QueueHandler(_worker_log)]
    logging.getLogger("forecast").setLevel(log_level)
    gc.freeze()  # the collector need not scan the imported modules


def _call_worker_function(item: Any) -> WorkerResult[Any]:
    result = _worker_function.get()(item)
    return result, [_worker_log.get() for _ in range(_worker_log.qsize())]

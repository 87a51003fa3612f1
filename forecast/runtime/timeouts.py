"""Deadlines, and calls that are abandoned after a timeout."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future


class Deadline:
    """The instant `minutes` after this object is created, on the monotonic clock."""

    def __init__(self, minutes: float) -> None:
        self.minutes = minutes
        self._end = time.monotonic() + 60 * minutes

    @property
    def remaining_seconds(self) -> float:
        """Negative once the deadline has passed."""
        return self._end - time.monotonic()


def call_with_timeout[T](function: Callable[[], T], timeout_seconds: float) -> T:
    """Return `function()`, or raise `TimeoutError` and leave it running in a daemon thread.

    `function` must therefore write nothing. This is the only bound on a server that responds one
    byte at a time: a socket's timeout restarts with each byte, and a pool's threads are joined at exit.
    """
    future: Future[T] = Future()

    def run_function() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run_function, daemon=True).start()
    return future.result(min(timeout_seconds, threading.TIMEOUT_MAX))

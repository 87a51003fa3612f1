"""The timeout of a whole run."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer

from prefect.utilities.timeout import timeout

from flows.alerts import send_failure_alert
from forecast.config import ElectionConfig
from forecast.errors import ForecastError
from forecast.runtime import Deadline

logger = logging.getLogger(__name__)

GRACE_PERIOD_SECONDS = 30


@contextmanager
def enforce_run_timeout(config: ElectionConfig, day_count: int) -> Iterator[None]:
    """Interrupt the block after `deadlines.run` for each day, and exit if it does not unwind.

    Only exiting stops a blocked thread, which could otherwise write after the lock is released.
    """
    minutes = config.deadlines.run * max(day_count, 1)
    timeout_error = ForecastError(
        f"The run was stopped after {minutes:g} minutes. If it needs longer, raise deadlines.run."
    )

    def exit_process() -> None:
        try:
            send_failure_alert(config.name, timeout_error)
            logger.error("forecast: %s", timeout_error)
        finally:
            os._exit(1)

    kill_timer = Timer(60 * minutes + GRACE_PERIOD_SECONDS, exit_process)
    kill_timer.start()
    deadline = Deadline(minutes)
    try:
        with timeout(60 * minutes):
            yield
    except Exception:
        if deadline.remaining_seconds <= 0:  # a library can wrap the interruption in its own error
            raise timeout_error from None
        raise
    finally:
        kill_timer.cancel()

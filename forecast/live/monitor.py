"""Alert the editors once to each anomaly and failure, and space out the retries of a failed step."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from forecast.domain import FeedAnomaly
from forecast.errors import describe_error
from forecast.storage import NightArchive

logger = logging.getLogger(__name__)

MAX_RETRY_DELAY_SECONDS = 15
MAX_ALERT_LINES = 20

type AlertEvent = Literal["failed", "recovered", "quarantined", "flagged", "stale", "held"]


@dataclass(frozen=True)
class Alert:
    event: AlertEvent
    text: str


class NightMonitor:
    def __init__(self, night: NightArchive, on_alert: Callable[[Alert], None] | None) -> None:
        self._night, self._on_alert = night, on_alert
        self._health = night.read_health()
        self._retries: dict[str, tuple[float, float]] = {}
        """For each failing step, its delay in seconds and the monotonic time of its next attempt."""

    def send_alert(self, event: AlertEvent, text: str) -> None:
        logger.warning("%s", text)
        if self._on_alert:
            self._on_alert(Alert(event, text))

    def attempt_step(self, name: str, run_step: Callable[[], object]) -> None:
        """Run a step unless its retry is not yet due. An error raises an alert, and no exception."""
        delay, due_time = self._retries.get(name, (0.25, 0))
        if time.monotonic() < due_time:
            return
        failures = dict(self._health.failures)
        try:
            run_step()
        except Exception as error:
            logger.debug("The %s failed.", name, exc_info=True)
            delay = min(2 * delay, MAX_RETRY_DELAY_SECONDS)
            self._retries[name] = delay, time.monotonic() + delay
            if failures.get(name) != (message := describe_error(error)):
                self.send_alert("failed", f"The {name} failed, and will be retried. {message}")
            failures[name] = message
        else:
            self._retries.pop(name, None)
            if failures.pop(name, None):
                self.send_alert("recovered", f"The {name} works again.")
        self._update_health(failures=failures)

    def report_screening(
        self, anomalies: list[FeedAnomaly], accepted_ids: dict[str, list[str]]
    ) -> None:
        """Send one alert for each action's new anomalies, with those of the whole feed first."""
        alerted = self._health.alerted
        ordered = sorted(anomalies, key=lambda anomaly: anomaly.area is not None)
        for action in ("quarantined", "flagged"):
            new = [a for a in ordered if a.action == action and (a.id, action) not in alerted]
            lines = [f"{action.capitalize()} ({a.id}): {a.message}" for a in new[:MAX_ALERT_LINES]]
            if len(new) > len(lines):
                lines.append(f"`forecast status` lists {len(new) - len(lines):,} more.")
            if lines:
                self.send_alert(action, "\n".join(lines))
        keys = {(anomaly.id, anomaly.action) for anomaly in anomalies}
        self._update_health(anomalies=anomalies, accepted_ids=accepted_ids, alerted=alerted | keys)

    def _update_health(self, **changes: object) -> None:
        if (health := self._health.model_copy(update=changes)) != self._health:
            self._health = health
            with suppress(OSError):  # a full disk must not end the night
                self._night.write_health(health)

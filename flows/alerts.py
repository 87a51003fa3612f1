"""Webhook alerts and heartbeats. Their URLs are secrets, read from the environment and never logged."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import httpx

from forecast.errors import describe_error
from forecast.runtime import call_with_timeout
from forecast.workflow import RunReport
lazy from forecast.live.monitor import Alert

logger = logging.getLogger(__name__)

RESPONSE_TIMEOUT_SECONDS = 10
ALERT_STATES = ("held", "failed", "stale")


def send_alert(election_name: str, report: RunReport, failure: Exception | None) -> None:
    """Call the webhook if the run failed, a day is held or stale, or the results file is held."""
    days = {str(day): result for day, result in report.days.items() if result.state in ALERT_STATES}
    if not (failure or days or report.result_hold_reason):
        return
    lines = [f"{day}: {result.state}. {result.detail}" for day, result in days.items()]
    if failure and not any(result.error for result in days.values()):
        lines.append(describe_error(failure))
    if report.result_hold_reason:
        lines.append(report.result_hold_reason)
    states = {day: result.state for day, result in days.items()}
    is_held = report.result_hold_reason or "held" in states.values()
    event = "failed" if failure else "held" if is_held else "stale"
    text = "\n".join([election_name, *lines])
    _call_monitor(
        "FORECAST_WEBHOOK_URL",
        {"event": event, "election": election_name, "days": states, "text": text},
    )


def send_failure_alert(election_name: str, failure: Exception) -> None:
    """Call the webhook for a failure that has no report."""
    send_alert(election_name, RunReport(), failure)


def send_night_alert(election_name: str, alert: Alert) -> None:
    """Call the webhook for an event of election night."""
    text = f"{election_name}\n{alert.text}"
    _call_monitor(
        "FORECAST_WEBHOOK_URL",
        {"event": alert.event, "election": election_name, "days": {}, "text": text},
    )


@contextmanager
def alert_on_failure(election_name: str) -> Iterator[None]:
    """Call the webhook if the block fails."""
    try:
        yield
    except Exception as error:
        send_failure_alert(election_name, error)
        raise


def send_heartbeat() -> None:
    """Tell the heartbeat monitor, if there is one, that a scheduled run or a live check has ended."""
    _call_monitor("FORECAST_HEARTBEAT_URL")


def _call_monitor(variable: str, body: dict[str, Any] | None = None) -> None:
    """Request the URL in the environment variable `variable`. A failure is only logged."""
    if not (url := os.environ.get(variable)):
        return
    method = "POST" if body else "GET"
    request = partial(
        httpx.request,
        method,
        url,
        json=body,
        timeout=RESPONSE_TIMEOUT_SECONDS,
        follow_redirects=True,
    )
    try:
        response = call_with_timeout(request, RESPONSE_TIMEOUT_SECONDS).raise_for_status()
    except Exception as error:  # its message can contain the URL
        logger.warning("%s could not be called (%s).", variable, type(error).__name__)
    else:
        if response.request.method != method:
            cause = "a redirect dropped the message; give the final URL"
            logger.warning("%s could not be called (%s).", variable, cause)

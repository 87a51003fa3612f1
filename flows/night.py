"""The Prefect flow around `NightLoop`. It has no tasks, so its size does not grow with the night."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from threading import Event

from prefect import flow

from flows.alerts import alert_on_failure, send_heartbeat, send_night_alert
from forecast.domain import Forecast
from forecast.live.monitor import Alert
from forecast.project import Project
from forecast.runtime import Deadline

HEARTBEAT_INTERVAL_MINUTES = 1


def follow_count(project: Project, once: bool, as_of: datetime | None) -> Forecast | None:
    """Make one update and return its forecast, or follow the feed until interrupted."""

    # Prefect stores a flow's arguments, and the feed's URL can contain a secret.
    @flow(name="live-forecast", persist_result=False)
    def run_flow(election: str) -> None:
        # A slow webhook must not delay an update.
        with alert_on_failure(election), ThreadPoolExecutor(1) as monitor:
            heartbeat = Deadline(0)

            def queue_alert(alert: Alert) -> None:
                monitor.submit(send_night_alert, election, alert)

            def queue_heartbeat() -> None:
                nonlocal heartbeat
                # A rehearsal's heartbeat would conceal that the real night has stopped.
                if heartbeat.remaining_seconds <= 0 and not project.config.is_rehearsal:
                    heartbeat = Deadline(HEARTBEAT_INTERVAL_MINUTES)
                    monitor.submit(send_heartbeat)

            if once:
                forecasts.append(project.run_live(as_of, on_alert=queue_alert))
            else:
                project.follow_live(Event(), on_alert=queue_alert, on_tick=queue_heartbeat)

    forecasts: list[Forecast] = []
    run_flow(project.config.name)
    return next(iter(forecasts), None)

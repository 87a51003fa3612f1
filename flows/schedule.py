"""The Prefect deployment that runs the forecast on a cron schedule."""

import logging
import os
from contextlib import chdir
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from prefect import Flow, State, flow, runtime, serve
from prefect.client.schemas import FlowRun
from prefect.deployments import run_deployment
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from flows.alerts import alert_on_failure, send_failure_alert, send_heartbeat
from flows.daily import run_with_monitoring
from forecast.config import ElectionConfig
from forecast.errors import ForecastError, describe_error
from forecast.project import Project
from forecast.review.hold_rules import is_past_cutoff
from forecast.runtime import compute_hash
from forecast.storage import DayRecord

logger = logging.getLogger(__name__)


def find_due_days(
    config: ElectionConfig, records: list[DayRecord], start_time: datetime
) -> list[date]:
    """Return the day before `start_time`, in the election's time zone, and any missed days.

    A failed or held day is retried for `config.window_days`.
    """
    last_day = start_time.astimezone(config.timezone).date() - timedelta(1)
    last_day = min(last_day, config.last_polling_day or last_day)
    records = [record for record in records if record.day <= last_day]
    first_day = config.schedule.first_day or (records[-1].day if records else last_day)
    retry_from = last_day - timedelta(config.window_days)
    retry_days = {r.day for r in records if r.day >= retry_from and (r.failure or r.held)}
    days = [first_day + timedelta(offset) for offset in range((last_day - first_day).days + 1)]
    missed_days = set(days) - {record.day for record in records}
    return sorted({*retry_days, *missed_days, *days[-1:]})


def _report_crash(flow: Flow, flow_run: FlowRun, state: State) -> None:
    """Runs in the schedule's process, because a killed run cannot send its own alert."""
    error = ForecastError("The run's process ended abruptly. It may have run out of memory.")
    logger.error("The run failed. %s", error)
    send_failure_alert(flow_run.parameters["name"], error)


@flow(name="scheduled-forecast", persist_result=False, on_crashed=[_report_crash])
def run_scheduled_forecast(
    election_file: Path,
    workspace: Path,
    data: Path | None,
    quick: bool,
    name: str,
    working_directory: Path = Path(),
) -> None:
    """Forecast the days that are due. Each run reads the election file again."""
    try:
        with alert_on_failure(name):
            os.chdir(working_directory)  # environment variables may hold relative paths
            project = Project(election_file, workspace, data)
            start_time = runtime.flow_run.scheduled_start_time or datetime.now(UTC)
            days = find_due_days(project.config, project.workspace.list_records(), start_time)
        if days and not is_past_cutoff(project.config):
            run_with_monitoring(project, days, quick)
    except Exception as error:
        logger.error("The run failed. %s", describe_error(error))
        raise
    finally:
        send_heartbeat()


def serve_schedule(
    config: ElectionConfig, election_file: Path, workspace: Path, data: Path | None, quick: bool
) -> None:
    """Register the deployment, start a catch-up run, and serve scheduled runs until interrupted."""
    name = f"forecast-{compute_hash(str(workspace.resolve()))[:8]}"
    paths = {"election_file": election_file, "workspace": workspace, "data": data}
    deployment = run_scheduled_forecast.to_deployment(
        name,
        description=config.name,
        schedule=Cron(config.schedule.cron, timezone=config.timezone.key),
        parameters={key: path and str(path.resolve()) for key, path in paths.items()}
        | {"quick": quick, "name": config.name, "working_directory": str(Path.cwd())},
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    # Prefect puts the working directory first on sys.path while it imports the flow, even under
    # PYTHONSAFEPATH. So runs start in a directory that holds no module.
    start_directory = workspace / "prefect"
    start_directory.mkdir(parents=True, exist_ok=True)
    try:
        run_deployment(str(deployment.apply()), timeout=0)  # type: ignore[union-attr]
        logger.info("Scheduled: %s in %s.", config.schedule.cron, config.timezone.key)
        with chdir(start_directory):
            serve(deployment, limit=1, pause_on_shutdown=False, print_starting_message=False)  # type: ignore[arg-type]
    except Exception as error:
        raise ForecastError(
            f"The schedule has stopped, as Prefect failed ({type(error).__name__}). "
            "Check its server, and start the schedule again."
        ) from error

"""The Prefect flow around `run_forecast`. A daily run is a backfill of one day."""

import re
from datetime import date
from pathlib import Path

from prefect import flow
from prefect.artifacts import create_markdown_artifact

from flows.alerts import alert_on_failure, send_alert
from flows.run_timeout import enforce_run_timeout
from flows.tasks import PrefectExecutor
from forecast.errors import describe_error
from forecast.models.static_inputs import StaticInputs
from forecast.project import Project
from forecast.workflow import RunReport, run_forecast


@flow(name="forecast", persist_result=False)
def forecast_days(
    election_file: Path,
    workspace: Path,
    days: list[date],
    data: Path | None = None,
    quick: bool = False,
    force: bool = False,
    dask: str | None = None,
) -> RunReport:
    """Forecast `days`, and raise if one fails. `dask` is the address of a Dask scheduler."""
    return run_with_monitoring(Project(election_file, workspace, data), days, quick, force, dask)


def forecast_project(
    project: Project,
    static: StaticInputs | None,
    days: list[date],
    quick: bool,
    force: bool,
    dask: str | None,
) -> RunReport:
    """Run the same flow as `forecast_days`, for an election that is already loaded."""

    # Prefect stores a flow's arguments, and the project's source URLs can contain secrets.
    @flow(name=forecast_days.name, persist_result=False)
    def run_flow(election: str, days: list[date], quick: bool, force: bool) -> RunReport:
        return run_with_monitoring(project, days, quick, force, dask, static)

    return run_flow(project.config.name, days, quick, force)


def run_with_monitoring(
    project: Project,
    days: list[date],
    quick: bool,
    force: bool = False,
    dask: str | None = None,
    static: StaticInputs | None = None,
) -> RunReport:
    """Inside a flow, run the workflow under its timeout, then send alerts and a summary artifact."""
    config, workspace = project.config, project.workspace
    executor = PrefectExecutor(config)
    if dask:
        from flows.cluster import DaskExecutor  # an optional dependency

        executor = DaskExecutor(config, dask)
    report, failure = RunReport(), None
    try:
        with enforce_run_timeout(config, len(days)), workspace.lock_for_run():
            run_forecast(
                config, workspace, days, executor, report, quick=quick, force=force, static=static
            )
        report.raise_for_failures()
        return report
    except Exception as error:
        failure = error
        raise
    finally:
        send_alert(config.name, report, failure)
        create_markdown_artifact(_format_summary(report, failure), key="forecast-summary")


def preload_inputs(project: Project) -> StaticInputs | None:
    """Load the static inputs while the Prefect server starts, under a run's timeout and alerts."""
    with alert_on_failure(project.config.name), enforce_run_timeout(project.config, 1):
        return project.warm_caches()


def _format_summary(report: RunReport, failure: Exception | None) -> str:
    lines = ["| Day | Outcome | Detail |", "|---|---|---|"]
    lines += [
        f"| {day} | {result.state} | {_escape_markdown(result.detail)} |"
        for day, result in report.days.items()
    ]
    if report.upload_changes:
        lines.append(f"\nUploaded {len(report.upload_changes.uploads)} files.")
    if failure:
        lines.append(f"\nFailed: {_escape_markdown(describe_error(failure))}")
    return "\n".join(lines)


def _escape_markdown(text: str) -> str:
    return re.sub(r"([^\w\s,.:])", r"\\\1", " ".join(text.split()))

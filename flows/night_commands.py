"""`forecast live`, and the editors' commands under it."""

from contextlib import suppress
from pathlib import Path

from cyclopts import App

from flows.options import DEFAULT_PATHS, PathOptions, pause_garbage_collection
from flows.server import start_temporary_server, wait_for_api

app = App(name="live", help="Forecast from partial results on election night.", sort_key=5)


@app.default
def follow_feed(
    election: Path,
    /,
    *,
    once: bool = False,
    as_of: str | None = None,
    paths: PathOptions = DEFAULT_PATHS,
) -> None:
    """Follow tables.live_results, and publish a forecast after each change.

    Args:
        election: The election file.
        once: Make one update, and exit.
        as_of: Make one update from the reports up to this time, such as 2024-07-05T02:30Z.
    """
    with start_temporary_server() as server:
        from flows.alerts import alert_on_failure
        from flows.printing import print_table
        from forecast.live.table_files import get_table_directory
        from forecast.project import parse_time

        with alert_on_failure(str(election)):
            project = paths.open_project(election)
        time = parse_time(as_of, project.config) if as_of else None
        with pause_garbage_collection():
            from flows.night import follow_count
        wait_for_api(server)
        if not (once or time):
            with suppress(KeyboardInterrupt):
                follow_count(project, False, None)
        elif forecast := follow_count(project, True, time):
            print_table(forecast.tables.get("seats", forecast.national).round(3))
            print(get_table_directory(project.workspace))
    if project.workspace.night.find_release():
        print(project.workspace.public / "index.html")


@app.command
def pause(election: Path, /, *, paths: PathOptions = DEFAULT_PATHS) -> None:
    """Hold each new update, and keep the site as it is."""
    print(paths.open_project(election).pause_live().describe())


@app.command
def resume(election: Path, /, *, paths: PathOptions = DEFAULT_PATHS) -> None:
    """Publish updates again, after a pause or a rollback."""
    print(paths.open_project(election).resume_live().describe())


@app.command
def release(election: Path, /, *, paths: PathOptions = DEFAULT_PATHS) -> None:
    """Publish the latest update, though it is held or withdrawn."""
    print(paths.open_project(election).release_live().describe())


@app.command
def project(
    election: Path, contest: str, party: str, /, *, paths: PathOptions = DEFAULT_PATHS
) -> None:
    """Project the winner of a contest.

    Args:
        election: The election file.
        contest: The contest's code or name.
        party: The winner's code or name.
    """
    print(paths.open_project(election).project_winner(contest, party).describe())


@app.command
def retract(
    election: Path, contest: str, /, *, automatic: bool = False, paths: PathOptions = DEFAULT_PATHS
) -> None:
    """Retract a contest's projection, and keep it open until it is declared.

    Args:
        election: The election file.
        contest: The contest's code or name.
        automatic: Cancel the editor's decision instead, so that the model decides again.
    """
    print(paths.open_project(election).retract_projection(contest, automatic=automatic).describe())


@app.command
def accept(election: Path, anomaly: str, /, *, paths: PathOptions = DEFAULT_PATHS) -> None:
    """Accept a quarantined report.

    Args:
        election: The election file.
        anomaly: Its id, from the alert or from `forecast status`.
    """
    paths.open_project(election).accept_report(anomaly)
    print(f"{anomaly} accepted. The next update uses the report.")


@app.command
def reject(election: Path, report: str, /, *, paths: PathOptions = DEFAULT_PATHS) -> None:
    """Reject a report.

    Args:
        election: The election file.
        report: An anomaly's id, or an area's code or name for the report that stands there.
    """
    paths.open_project(election).reject_report(report)
    print(f"{report} rejected. The next update omits the report.")

"""The `forecast` command. Libraries are imported by the commands that need them, so --help is fast."""

import gc
import signal
import sys
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Annotated

from cyclopts import App, CycloptsError, Parameter

import forecast
from flows import analysis, night_commands, rehearse
from flows.options import DEFAULT_PATHS, DayOption, PathOptions, pause_garbage_collection
from flows.server import PrefectServer, start_temporary_server, supervise_server, wait_for_api
from forecast.errors import ForecastError, InputError

app = App(
    name="forecast",
    help="Daily election forecasts, from poll files to a published site.",
    default_parameter=Parameter(negative=()),
    result_action="return_none",
)
GC_THRESHOLD = 50_000
"""At Python's default threshold, garbage collection takes much of the rendering time."""


@app.command(sort_key=0)
def demo(*, workspace: Path = Path("forecast-demo"), quick: bool = False) -> None:
    """Simulate four fictional elections and forecast them, and rehearse one's night."""
    with start_temporary_server() as server:
        from forecast.scaffolding.demo.demos import FURTHER_DEMOS, write_demo

        file, days = write_demo(workspace / "inputs")
        _run_flow(
            file, PathOptions(None, workspace), [(days[:-1], True), (days[-1:], quick)], server
        )
        for name, write_inputs in FURTHER_DEMOS.items():
            file, days = write_inputs(workspace / name / "inputs")
            _run_flow(file, PathOptions(None, workspace / name), [(days, quick)], server)
    rehearse.rehearse_demo(workspace)


@app.command(sort_key=1)
def init(election: Path, /, *, data: Path | None = None) -> None:
    """Write a first election file for a directory of tables.

    Args:
        election: The file to write.
        data: The directory of tables. By default, the election file's own.
    """
    fixme_lines = forecast.init(election, data)
    print(f"Wrote {election}, with {len(fixme_lines)} points to settle.", *fixme_lines, sep="\n  ")
    print(f"Next: forecast check {election}" + (f" --data {data}" if data else ""))


@app.command(sort_key=2)
def check(election: Path, /, *, day: DayOption = None, paths: PathOptions = DEFAULT_PATHS) -> None:
    """List every problem with the election file and its tables, without fitting.

    Args:
        election: The election file.
        day: The last day of data. By default, the latest available.
    """
    from flows.printing import print_table

    report = paths.open_project(election).check(day)
    print(f"Checking the data to {report.day}." + ("" if day else " For another day, give --date."))
    if report.problems:
        raise InputError("\n".join(["the inputs have these problems.", *report.problems]))
    print("No problems found.", *report.notes, "", sep="\n")
    print_table(report.sample)


@app.command(sort_key=2)
def frame(election: Path, /, *, paths: PathOptions = DEFAULT_PATHS) -> None:
    """Build the frame from its source tables, and report its fit to every margin."""
    from flows.printing import print_table
    from forecast.evaluation.reports.pages import find_largest_gaps

    print_table(find_largest_gaps(paths.open_project(election).frame()))
    print(paths.workspace / "frame" / "index.html")


@app.command(sort_key=3)
def run(
    election: Path,
    /,
    *,
    day: DayOption = None,
    quick: bool = False,
    force: bool = False,
    paths: PathOptions = DEFAULT_PATHS,
) -> None:
    """Forecast one day.

    Args:
        election: The election file.
        day: The last day of data, as YYYY-MM-DD. By default, yesterday.
        quick: Use the Gaussian approximation, and label the output so.
        force: Fit again even if nothing has changed.
    """
    with start_temporary_server() as server:
        _run_flow(election, paths, [([day] if day else [], quick)], server, force)


@app.command(sort_key=4)
def backfill(
    election: Path,
    /,
    *,
    first: Annotated[date, Parameter(name="--from")],
    last: Annotated[date, Parameter(name="--to")],
    quick: bool = False,
    force: bool = False,
    dask: str | None = None,
    paths: PathOptions = DEFAULT_PATHS,
) -> None:
    """Forecast a range of days, skipping those that are current.

    Args:
        election: The election file.
        first: The first day.
        last: The last day.
        quick: Use the Gaussian approximation, and label the output so.
        force: Refit every day. The version that was published first keeps its own URL.
        dask: The address of a Dask scheduler to fit on.
    """
    with start_temporary_server() as server:
        from forecast.runtime import list_day_range

        runs = [(list_day_range(first, last), quick)]
        _run_flow(election, paths, runs, server, force, dask)


@app.command(sort_key=5)
def schedule(
    election: Path, /, *, port: int = 4200, quick: bool = False, paths: PathOptions = DEFAULT_PATHS
) -> None:
    """Run daily, unattended.

    Args:
        election: The election file.
        port: The port of the local Prefect server, which is started unless PREFECT_API_URL is set.
        quick: Use the Gaussian approximation, and label the output so.
    """
    from flows.alerts import alert_on_failure

    with alert_on_failure(str(election)):
        project = paths.open_project(election)
    with (
        alert_on_failure(project.config.name),
        project.workspace.lock_for_schedule(),
        supervise_server(port, paths.workspace / "prefect"),
    ):
        from flows.schedule import serve_schedule

        serve_schedule(project.config, election, paths.workspace, paths.data, quick)


@app.command(sort_key=6)
def status(election: Path, /, *, paths: PathOptions = DEFAULT_PATHS) -> None:
    """List the days that are done, stale, failed or held, and what is live."""
    from flows.printing import print_table

    project = paths.open_project(election)
    print_table(project.status())
    print(project.describe_live_site())


@app.command(sort_key=7)
def render(election: Path, /, *, paths: PathOptions = DEFAULT_PATHS) -> None:
    """Rebuild the site from the archive, with no fit. From polling day, add tables.results."""
    print(paths.open_project(election).render() / "index.html")


@app.command(sort_key=8)
def preview(election: Path, /, *, port: int = 8000, paths: PathOptions = DEFAULT_PATHS) -> None:
    """Serve the site on this machine, with any held forecasts."""
    with paths.open_project(election).preview(port) as server, suppress(KeyboardInterrupt):
        print(f"http://127.0.0.1:{server.server_port}/ (Ctrl-C to stop)", flush=True)
        server.serve_forever()


@app.command(sort_key=9)
def publish(
    election: Path,
    /,
    *,
    day: DayOption = None,
    to: str | None = None,
    result: bool = False,
    dry_run: bool = False,
    paths: PathOptions = DEFAULT_PATHS,
) -> None:
    """Upload what has changed, or release a day or a results file that is held.

    Args:
        election: The election file.
        day: Release this day's forecast, and show why it was held. No other is released.
        to: A directory or s3://bucket/prefix, in place of publish.to.
        result: Release tables.results as it is now, though it is incomplete or implausible.
        dry_run: Say what would happen, and change nothing.
    """
    print(paths.open_project(election).publish(day, to, dry_run, result=result).describe(dry_run))


@app.command(sort_key=10)
def rollback(
    election: Path,
    /,
    *,
    day: DayOption = None,
    update: int | None = None,
    to: str | None = None,
    dry_run: bool = False,
    paths: PathOptions = DEFAULT_PATHS,
) -> None:
    """Withdraw the live forecast, and publish the one before it.

    Args:
        election: The election file.
        day: Withdraw this day's forecast instead. Naming the day makes it safe to repeat.
        update: On election night, withdraw this update and every later one.
        to: A directory or s3://bucket/prefix, in place of publish.to.
        dry_run: Say what would happen, and change nothing.
    """
    changes = paths.open_project(election).rollback(to, dry_run, day, update=update)
    print(changes.describe(dry_run))


@app.command(sort_key=11)
def reproduce(
    election: Path, /, *, day: DayOption = None, paths: PathOptions = DEFAULT_PATHS
) -> None:
    """Fit a released day again from its stored poll files, and check that the numbers match."""
    print(
        f"The forecast of {paths.open_project(election).reproduce(day).day} was reproduced exactly."
    )


app.command(night_commands.app)
app.command(rehearse.rehearse, sort_key=11.5)
app.command(analysis.backtest, sort_key=12)
app.command(analysis.learn, sort_key=13)
app.command(analysis.compare, sort_key=14)
app.command(analysis.allocate, sort_key=15)


def _run_flow(
    file: Path,
    paths: PathOptions,
    runs: list[tuple[list[date], bool]],
    server: PrefectServer | None,
    force: bool = False,
    dask: str | None = None,
) -> None:
    """Run the flow once for each `(days, quick)` in `runs`. Empty `days` means yesterday."""
    project = paths.open_project(file)
    with pause_garbage_collection():
        from flows.daily import forecast_project, preload_inputs
    static = preload_inputs(project) if server else None
    wait_for_api(server)
    for days, quick in runs:
        days = days or [project.config.get_yesterday()]
        report = forecast_project(project, static, days, quick, force, dask)
    if report.upload_changes:
        print(report.upload_changes.describe())
    if project.workspace.list_releases():
        print(project.workspace.public / "index.html")


def main(arguments: list[str] | None = None) -> int:
    """Run a command, and return 0 for success, 2 for invalid input or 1 for any other failure."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(GC_THRESHOLD)
    try:
        app(arguments, exit_on_error=False)
    except CycloptsError:
        return 2
    except (ForecastError, OSError) as error:
        print(f"forecast: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("forecast: interrupted.", file=sys.stderr)
        return 1
    return 0

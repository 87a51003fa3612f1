"""The Python interface. Every command is one of these functions or methods."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from http.server import ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import Forecast
from forecast.electoral_systems.loading import load_election_config
from forecast.errors import ForecastError, InputError, PublishError, PullError, WorkspaceBusyError
from forecast.evaluation.backtests.single_day import backtest_day
from forecast.evaluation.model_comparison import compare_models
from forecast.evaluation.reports import pages
from forecast.evaluation.scoring.backtest import Backtest
from forecast.ingest.download.downloader import InputDownloader
from forecast.models.default_day import find_default_day
from forecast.models.sources import list_evidence_keys
from forecast.models.static_inputs import StaticInputs, load_static_inputs
from forecast.population.frame_builder import build_frame
from forecast.publishing import releases
from forecast.publishing.sync import SiteChanges
from forecast.rehearsal.isolation import isolate_config, reject_other_destination
from forecast.rendering import preview_server
from forecast.rendering.site_builder import render_site
from forecast.review.result_review import review_result, update_result
from forecast.review.staleness import mark_stale_days
from forecast.runtime import Executor, list_day_range
from forecast.scaffolding.check.input_check import CheckReport, check_inputs
from forecast.storage import Workspace
from forecast.workflow import RunReport, reproduce_version, run_forecast, store_maps
lazy from forecast.evaluation.backtests.night import backtest_night
lazy from forecast.evaluation.scoring.night_scores import NightBacktest
lazy from forecast.live import editor_commands
lazy from forecast.live.monitor import Alert
lazy from forecast.live.night_loop import NightLoop
lazy from forecast.live.status import describe_night
lazy from forecast.rehearsal.rehearsal import RehearsalOptions, run_rehearsal

logger = logging.getLogger(__name__)

type DayLike = date | str
type PathLike = str | Path
type AlertHandler = Callable[[Alert], None]


class Project:
    """An election file, and the workspace that stores its forecasts.

    Relative paths in the election file start at `data`, by default the file's own directory.
    """

    def __init__(
        self, election: PathLike, workspace: PathLike = "workspace", data: PathLike | None = None
    ) -> None:
        config = load_election_config(election, data, list_evidence_keys())
        self.workspace, self._election_directory = Workspace(workspace), Path(election).parent
        self.config = isolate_config(config, self.workspace)
        self.workspace.require_owner(self.config)

    def check(self, day: DayLike | None = None) -> CheckReport:
        """List every problem with the inputs up to `day`, by default the latest, without a fit."""
        with self.workspace.lock_for_run():
            self._merge_remote_ledger()
            return check_inputs(
                self.config,
                self.workspace,
                _parse_optional_day(day) or find_default_day(self.config),
            )

    def frame(self) -> pd.DataFrame:
        """Build the frame in WORKSPACE/frame/, and return its fit to every margin."""
        if not self.config.frame:
            raise InputError("the election file has no [[frame]] steps.")
        with self.workspace.lock_for_run():
            frame, fit = build_frame(self.config, self.workspace.frame)
            pages.write_frame_report(self.config, frame, fit, self.workspace.frame)
        return fit

    def run(self, day: DayLike, *, quick: bool = False, force: bool = False) -> Forecast:
        """Forecast one day, then render and publish. The forecast is returned even if it is held."""
        self.backfill(day, day, quick=quick, force=force).raise_for_failures()
        return self.workspace.read(self.workspace.read_record(_parse_day(day)).versions[-1])

    def backfill(
        self, first: DayLike, last: DayLike, *, quick: bool = False, force: bool = False
    ) -> RunReport:
        """Forecast the days from `first` to `last` inclusive. A day's error is reported, not raised."""
        days, report = list_day_range(_parse_day(first), _parse_day(last)), RunReport()
        with self.workspace.lock_for_run():
            run_forecast(
                self.config, self.workspace, days, Executor(), report, quick=quick, force=force
            )
        return report

    def run_live(
        self, as_of: datetime | str | None = None, *, on_alert: AlertHandler | None = None
    ) -> Forecast:
        """Forecast from `tables.live_results` as of a time, by default now, then render and publish.

        The forecast is returned even if it is held, or if the site keeps a later update.
        """
        time = None if as_of is None else parse_time(as_of, self.config)
        return NightLoop(self.config, self.workspace, on_alert=on_alert).run_once(time)

    def follow_live(
        self,
        stop: Event,
        *,
        on_alert: AlertHandler | None = None,
        on_tick: Callable[[], None] | None = None,
    ) -> None:
        """Publish an update after each change in `tables.live_results`, until `stop` is set."""
        NightLoop(self.config, self.workspace, on_alert=on_alert).run_until(stop, on_tick)

    def rehearse(
        self,
        speed: float = 120,
        *,
        to: PathLike | None = None,
        feed: PathLike | None = None,
        seed: int | None = None,
        until: float = 100,
        on_alert: Callable[[Alert], object] | None = None,
        on_start: Callable[[], None] | None = None,
    ) -> Forecast:
        """Replay a night in WORKSPACE/rehearsal at `speed` times real time, and return its last forecast.

        The night is `feed`, else a past one in `tables.live_results`, else or with `seed` a simulated
        one. It stops after `until` percent of the reports, and is published only to `to`.
        """
        options = RehearsalOptions(speed, to, feed, seed, until)
        return run_rehearsal(self.config, self.workspace, options, on_alert, on_start)

    def pause_live(self) -> SiteChanges:
        """Hold each new live update."""
        return editor_commands.set_paused(self.config, self.workspace, True)

    def resume_live(self) -> SiteChanges:
        """Publish live updates again, after a pause or a rollback."""
        return editor_commands.set_paused(self.config, self.workspace, False)

    def release_live(self) -> SiteChanges:
        """Publish the latest live update, though it is held or withdrawn."""
        return editor_commands.release_latest(self.config, self.workspace)

    def project_winner(self, contest: str, party: str) -> SiteChanges:
        """Publish an editor's projection. Both arguments are codes or names."""
        return editor_commands.project_winner(self.config, self.workspace, contest, party)

    def retract_projection(self, contest: str, *, automatic: bool = False) -> SiteChanges:
        """Keep a contest open until it is declared, or with `automatic` leave it to the model again."""
        return editor_commands.retract_projection(self.config, self.workspace, contest, automatic)

    def accept_report(self, anomaly_id: str) -> None:
        """Use a quarantined report, from the next live update."""
        editor_commands.decide_report(self.config, self.workspace, anomaly_id, True)

    def reject_report(self, id_or_area: str) -> None:
        """Omit an anomaly's report, or the one that stands in an area, from the next live update."""
        editor_commands.decide_report(self.config, self.workspace, id_or_area, False)

    def forecast(self, day: DayLike | None = None) -> Forecast:
        """Read the released forecast of `day`, by default the latest, from the archive."""
        return self.workspace.read(self.workspace.get_release(_parse_optional_day(day)))

    def status(self) -> pd.DataFrame:
        """Tabulate each day's state. Inputs are checked for changes, unless a run is in progress."""
        config, workspace = self.config, self.workspace
        self._merge_remote_ledger()
        if workspace.list_records():
            try:
                with workspace.lock_for_run():
                    mark_stale_days(
                        load_static_inputs(config, workspace),
                        workspace,
                        InputDownloader(config, workspace),
                        workspace.list_records(),
                    )
            except (WorkspaceBusyError, InputError, PullError) as error:
                logger.warning("The inputs were not checked for changes. %s", error)
        rows = [(r.day, r.state, len(r.versions), r.reason) for r in workspace.list_records()]
        return pd.DataFrame(rows, columns=["day", "state", "versions", "reason"])

    def describe_live_site(self) -> str:
        """Describe which forecast is live at the destination, and the state of the results file."""
        try:
            result_status = review_result(self.config, self.workspace).messages[:1]
        except InputError as error:
            result_status = [f"tables.results is refused. {error}"]
        lines = describe_night(self.config, self.workspace)
        if not self.workspace.night.find_release():
            result_status.insert(0, releases.describe_live_site(self.config, self.workspace))
        return "\n".join(filter(None, [*lines, " ".join(result_status)]))

    def render(self) -> Path:
        """Rebuild the site without a fit, with `tables.results` from polling day, and return its directory."""
        with self.workspace.lock_for_edit():
            update_result(self.config, self.workspace)
            return render_site(self.config, self.workspace)

    @contextmanager
    def preview(self, port: int = 8000) -> Iterator[ThreadingHTTPServer]:
        """Yield an unstarted server for a temporary copy of the site that includes held forecasts."""
        with (
            TemporaryDirectory(prefix="forecast-preview-") as directory,
            preview_server.create_preview_server(Path(directory), port) as server,
        ):
            if self.workspace.night.list_entries():
                editor_commands.render_latest(self.config, self.workspace, Path(directory))
            else:
                render_site(self.config, self.workspace, preview=Path(directory))
            yield server

    def publish(
        self,
        day: DayLike | None = None,
        to: str | None = None,
        dry_run: bool = False,
        *,
        result: bool = False,
    ) -> SiteChanges:
        """Upload the site, after releasing the forecast of `day` and, with `result`, the results file."""
        reject_other_destination(self.config, to)
        return releases.release_and_publish(
            self.config, self.workspace, _parse_optional_day(day), to, dry_run, result
        )

    def rollback(
        self,
        to: str | None = None,
        dry_run: bool = False,
        day: DayLike | None = None,
        *,
        update: int | None = None,
    ) -> SiteChanges:
        """Withdraw the release of `day`, by default the latest, and upload the site without it.

        On election night it pauses, and withdraws the latest live update, or all from `update`.
        """
        reject_other_destination(self.config, to)
        if day and update is not None:
            raise InputError("Give either a day or a live update to withdraw, and not both.")
        if update is not None or (not day and editor_commands.can_withdraw(self.workspace)):
            return editor_commands.withdraw_updates(
                self.config, self.workspace, update, to, dry_run
            )
        return releases.withdraw_release(
            self.config, self.workspace, _parse_optional_day(day), to, dry_run
        )

    def reproduce(self, day: DayLike | None = None) -> Forecast:
        """Refit a released day from its stored poll files, and raise if the numbers differ."""
        version = self.workspace.get_release(_parse_optional_day(day))
        with self.workspace.lock_for_run():
            return reproduce_version(self.config, self.workspace, version)

    def backtest(
        self,
        results: PathLike | None = None,
        day: DayLike | None = None,
        *,
        peers: Sequence[PathLike] = (),
        two_party: Sequence[str] = (),
        groups: Sequence[str] = (),
        winners: PathLike | None = None,
        quick: bool = False,
    ) -> Backtest:
        """Score `day`, by default the latest released, and write a report in WORKSPACE/backtest/.

        `results` and `peers` default to the election file's tables of those names.
        """
        with self.workspace.lock_for_run():
            return backtest_day(
                self.config,
                self.workspace,
                _parse_optional_day(day),
                results,
                peers,
                two_party,
                groups,
                winners,
                quick,
            )

    def backtest_night(
        self, results: PathLike | None = None, *, winners: PathLike | None = None
    ) -> NightBacktest:
        """Score the night of `tables.live_results` over time, and write WORKSPACE/backtest/.

        `results` defaults to `tables.results`, then truth/results.csv, then the feed's final count.
        """
        files = Path(results) if results else None, Path(winners) if winners else None
        return backtest_night(self.config, self.workspace, *files, self._election_directory)

    def compare(
        self,
        results: PathLike | None = None,
        day: DayLike | None = None,
        *,
        sizes: Sequence[int] = (),
        repeats: int = 5,
        quick: bool = False,
    ) -> pd.DataFrame:
        """Score the nine modelling strategies, and write a report in WORKSPACE/compare/."""
        with self.workspace.lock_for_run():
            return compare_models(
                self.config,
                self.workspace,
                _parse_optional_day(day),
                results,
                sizes,
                repeats,
                quick,
            )

    def warm_caches(self) -> StaticInputs | None:
        """Load the static inputs and store the maps. On an error, which a run reports, return None."""
        with suppress(ForecastError), self.workspace.lock_for_run():
            static = load_static_inputs(self.config, self.workspace)
            store_maps(static, self.workspace)
            return static
        return None

    def _merge_remote_ledger(self) -> None:
        try:
            releases.merge_remote_ledger(self.config, self.workspace)
        except PublishError as error:
            logger.warning("The destination's releases and holds were not read. %s", error)


def parse_time(time: datetime | str, config: ElectionConfig) -> datetime:
    """Convert an ISO 8601 time to UTC. Without an offset, it is in the election's time zone."""
    try:
        parsed = datetime.fromisoformat(str(time))
        return parsed.replace(tzinfo=parsed.tzinfo or config.timezone).astimezone(UTC)
    except ValueError, OverflowError:
        raise InputError(f"{time!r} is not a time such as 2024-07-05T02:30Z.") from None


def _parse_day(day: DayLike) -> date:
    try:
        return date.fromisoformat(str(day)[:10])
    except ValueError:
        raise InputError(f"{day!r} is not a day such as 2017-06-06.") from None


def _parse_optional_day(day: DayLike | None) -> date | None:
    return _parse_day(day) if day else None

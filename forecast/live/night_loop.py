"""Election night, from a change in the feed to the published site.

    poll_feed → screen_reports → compute_live_forecast → save_update → publish_release

Each step compares what is stored with what should be, so any of them can be repeated after a
failure or a restart.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from threading import Event

import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import Forecast, LiveUpdate
from forecast.errors import InputError, PublishError, PullError, WorkspaceBusyError
from forecast.live.baseline import find_night_round
from forecast.live.baseline_watcher import BaselineWatcher
from forecast.live.feed_log import Feed, FeedLog, ScreenedCount
from forecast.live.monitor import Alert, NightMonitor
from forecast.live.publisher import LivePublisher
from forecast.live.table_files import write_table_files
from forecast.live.updates import is_holding_updates, release_update, save_update
from forecast.live_pipeline import LiveBaseline, compute_live_forecast
from forecast.publishing.releases import merge_remote_ledger
from forecast.review.contest_calls import is_count_complete
from forecast.runtime import release_memory
from forecast.storage import Workspace

logger = logging.getLogger(__name__)


class NightLoop:
    def __init__(
        self,
        config: ElectionConfig,
        workspace: Workspace,
        *,
        feed: Feed | None = None,
        clock: Callable[[], datetime] | None = None,
        baseline: LiveBaseline | None = None,
        on_alert: Callable[[Alert], None] | None = None,
    ) -> None:
        """By default it follows `tables.live_results` in real time, and loads its own baseline."""
        self._config, self._workspace = config, workspace
        self._clock = clock or (lambda: datetime.now(UTC))
        self._feed, self._fixed_baseline, self._on_alert = feed, baseline, on_alert
        self._has_read_ledger = False
        self._start_round(baseline.forecast.record.round_number if baseline else 1)

    def _start_round(self, round_number: int) -> None:
        """Each round has its own archive, baseline and decisions."""
        config, workspace = self._config, self._workspace
        self._round_number, self._night = round_number, workspace.nights[round_number]
        self._feed_log = FeedLog(config.isolate_round(round_number), self._night, self._feed)
        self._baselines = BaselineWatcher(config, workspace, self._fixed_baseline)
        self._publisher = LivePublisher(config, workspace)
        self._monitor = NightMonitor(self._night, self._on_alert)
        self._count: ScreenedCount | None = None
        self._last_status: object = None

    def run_once(self, as_of: datetime | None = None) -> Forecast:
        """Forecast from the reports up to `as_of`, by default now, then store and publish it.

        If a later update exists, the forecast is only returned. Any failure is raised.
        """
        clock = self._clock if as_of is None else lambda: as_of
        with self._workspace.lock_for_night():
            self._read_ledger()
            self._follow_round(clock())
            baseline = self._baselines.refresh_baseline(clock())
            try:
                self._feed_log.poll_feed(baseline, clock, bool(as_of) or self._config.is_rehearsal)
            except PullError:
                if not self._find_later_time(clock()):
                    self._publish_status(clock())
                raise
            count = self._screen_reports(baseline, time := clock())
            forecast = self._compute_forecast(count)
            if later_time := self._find_later_time(time):
                logger.warning("The site was not changed, as it has an update of %s.", later_time)
            else:
                self._accept_count(count)
                if self._is_new(count):
                    self._save_forecast(count, forecast)
                self._publish_status(time)
        return forecast

    def run_until(self, stop: Event, on_tick: Callable[[], None] | None = None) -> None:
        """Follow the feed until `stop` is set. Only invalid input before the first update raises."""
        with self._workspace.lock_for_night():
            self._read_ledger()
            self._follow_round(self._clock())
            if not self._night.list_entries():
                self._require_valid_baseline()
            while not stop.is_set():
                self.run_tick()
                if on_tick:
                    on_tick()
                stop.wait(self._config.live.interval_seconds)

    def run_tick(self) -> None:
        """Attempt each step once. A failure raises an alert. The caller holds `lock_for_night`."""
        self._follow_round(self._clock())
        attempt_step, clock = self._monitor.attempt_step, self._clock
        attempt_step("baseline", lambda: self._baselines.refresh_if_due(clock()))
        if baseline := self._baselines.baseline:
            poll_feed = partial(
                self._feed_log.poll_feed, baseline, clock, self._config.is_rehearsal
            )
            attempt_step("download", poll_feed)
            attempt_step("forecast", lambda: self._compute_if_changed(baseline, clock()))
        attempt_step("publication", lambda: self._publish_status(clock()))

    def _follow_round(self, time: datetime) -> None:
        """Start the round that the feed counts at `time`, unless the baseline is fixed."""
        round_number = find_night_round(self._config, self._workspace, time)
        if round_number != self._round_number and not self._fixed_baseline:
            self._start_round(round_number)

    def _read_ledger(self) -> None:
        """Restore releases and decisions. An unreachable destination is read again to publish."""
        if not self._has_read_ledger:
            with suppress(PublishError):
                merge_remote_ledger(self._config, self._workspace)
                self._has_read_ledger = True

    def _require_valid_baseline(self) -> None:
        with suppress(PullError, WorkspaceBusyError):
            self._baselines.refresh_baseline(self._clock())

    def _screen_reports(self, baseline: LiveBaseline, time: datetime) -> ScreenedCount:
        decisions = self._night.read_decisions().reports
        return self._feed_log.screen_reports(baseline, time, decisions)

    def _accept_count(self, count: ScreenedCount) -> None:
        self._count = count
        self._monitor.report_screening(count.anomalies, count.accepted_ids)

    def _compute_if_changed(self, baseline: LiveBaseline, time: datetime) -> None:
        if later_time := self._find_later_time(time):
            raise InputError(
                f"The update of {later_time} is later than the clock. Withdraw it with "
                "`forecast rollback`, or use another workspace."
            )
        self._accept_count(count := self._screen_reports(baseline, time))
        if self._is_new(count):
            self._save_forecast(count, self._compute_forecast(count))

    def _compute_forecast(self, count: ScreenedCount) -> Forecast:
        forecast = compute_live_forecast(count.baseline, count.counts)
        write_table_files(forecast, self._workspace)
        release_memory()
        return forecast

    def _is_new(self, count: ScreenedCount) -> bool:
        latest = self._night.find_latest_forecast()
        return latest is None or latest.inputs_hash != count.inputs_hash

    def _find_later_time(self, time: datetime) -> datetime | None:
        entries = [entry for entry in self._night.list_entries() if entry.state != "withdrawn"]
        return max((entry.as_of for entry in entries if entry.as_of > time), default=None)

    def _save_forecast(self, count: ScreenedCount, forecast: Forecast) -> None:
        """It is dropped if an editor decided on a report while it was being computed."""
        is_complete = is_count_complete(forecast, count.counts, count.baseline.election)
        draft = LiveUpdate(
            number=0,
            forecast=forecast,
            baseline=count.baseline.forecast,
            calls={},
            history=pd.DataFrame(),
            last_report_time=count.last_report_time,
            is_stale=not is_complete and self._is_overdue(count.last_report_time, forecast.as_of),
            is_complete=is_complete,
            is_rehearsal=self._config.is_rehearsal,
            anomalies=count.anomalies,
            geography=count.baseline.geography,
        )
        with self._workspace.lock_for_edit():
            decisions, previous = self._night.read_decisions(), self._night.find_latest_forecast()
            if count.report_decisions != decisions.reports:
                return
            entry = save_update(self._config, self._night, draft, count.inputs_hash)
            self._workspace.update_round(self._config)
        logger.info("Update %d, of %s: %s.", entry.number, f"{entry.as_of:%X %Z}", entry.state)
        if entry.state == "released":
            self._last_status = entry, decisions, draft.is_stale, draft.anomalies
        elif not (previous and previous.state == "held"):
            text = f"Update {entry.number} is held. Publish it with `forecast live release`."
            self._monitor.send_alert("held", text)

    def _publish_status(self, time: datetime) -> None:
        with self._workspace.lock_for_edit():
            self._refresh_release(time)
            self._publisher.publish_release()

    def _refresh_release(self, time: datetime) -> None:
        """Release a held forecast after a pause, and update the calls, staleness and anomalies."""
        night, count = self._night, self._count
        entry, latest = night.find_release(), night.find_latest_forecast()
        decisions = night.read_decisions()
        if (
            count
            and latest
            and latest.state == "held"
            and latest.inputs_hash == count.inputs_hash
            and count.report_decisions == decisions.reports
            and not is_holding_updates(self._config, night)
        ):
            entry = latest
        if entry is None:
            return
        details = night.read_details(entry)
        is_stale = not details.is_complete and self._is_overdue(details.last_report_time, time)
        anomalies = count.anomalies if count else details.anomalies
        if (status := (entry, decisions, is_stale, anomalies)) != self._last_status:
            release_update(self._config, night, entry, is_stale=is_stale, anomalies=anomalies)
            self._last_status = status
            if is_stale and not details.is_stale:
                text = (
                    f"The site is marked stale: its last report is of {details.last_report_time}."
                )
                self._monitor.send_alert("stale", text)

    def _is_overdue(self, last_report_time: datetime | None, time: datetime) -> bool:
        timeout = timedelta(minutes=self._config.live.stale_minutes)
        return last_report_time is not None and time - last_report_time > timeout

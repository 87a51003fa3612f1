"""A run of one day or many, from downloading the inputs to publishing the site."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from forecast.config import ElectionConfig
from forecast.domain import Forecast, ReviewDecisions, get_end_of_day
from forecast.errors import ForecastError, InputError, PublishError, PullError, describe_error
from forecast.ingest.download.downloader import InputDownloader
from forecast.models.snapshot import InputSnapshot, load_snapshot
from forecast.models.static_inputs import StaticInputs, load_static_inputs
from forecast.models.survey.fit import fit_survey
from forecast.pipeline import compute_forecast
from forecast.publishing.releases import (
    describe_hold,
    merge_remote_ledger,
    publish_site,
    read_restored_manifest,
)
from forecast.publishing.sync import SiteChanges
from forecast.rendering.maps.map_data import store_geography
from forecast.rendering.site_builder import render_site
from forecast.review.hold_rules import find_hold_reasons, is_past_cutoff
from forecast.review.quarantine import read_decisions
from forecast.review.result_review import update_result
from forecast.review.staleness import cache_hashes, find_reusable_version, mark_stale_days
from forecast.review.versioning import save_version
from forecast.runtime import DayQueue, Executor, release_memory
from forecast.storage import DrawCache, Version, Workspace

logger = logging.getLogger(__name__)


TIMING_KEYS = {
    "load_static_inputs": "prepare",
    "download_inputs": "pull",
    "load_snapshot": "window",
}
"""The key under which a run record stores each loading step's duration."""


def run_forecast(
    config: ElectionConfig,
    workspace: Workspace,
    days: Sequence[date],
    executor: Executor,
    report: RunReport,
    *,
    quick: bool = False,
    force: bool = False,
    static: StaticInputs | None = None,
) -> None:
    """Forecast and archive each of `days` that is not current, then render and publish once.

    The caller must hold `workspace.lock_for_run()`. Outcomes are added to `report`, and a day that
    fails does not stop the others. `quick` selects the Gaussian approximation, and `force` refits
    current days too. Pass `static` if it is already loaded.
    """
    workspace.require_owner(config)
    with suppress(PublishError):  # publish_site tries again before it uploads
        merge_remote_ledger(config, workspace)
    static = static or executor.run_step(load_static_inputs, config, workspace)
    geography = executor.run_step(store_maps, static, workspace)
    days = _reject_late_days(config, days, report)
    downloader = InputDownloader(config, workspace)
    draw_cache = DrawCache(workspace.cache / "draws", reuse=not force)

    with DayQueue(executor, forecast_day, days, holds_gil=not static.population) as queue:
        for day in days:
            with _isolate_day(day, executor, workspace, report) as steps:
                as_of, decisions = get_end_of_day(day), read_decisions(config, workspace)
                files = steps.run_step(downloader.download_inputs, day)
                snapshot = steps.run_step(load_snapshot, static, as_of, files, decisions)
                cache_hashes(workspace, snapshot)
                if force or not _report_if_current(workspace, snapshot, quick, report):
                    queue.add_task(DayTask(snapshot, quick, draw_cache, steps.timings))

            # Workers call forecast_day: fit_survey, then compute_forecast.
            while task := queue.get_next_task(after=day):
                with (
                    _isolate_day(task.snapshot.day, executor, workspace, report) as steps,
                    _lock_and_refresh(workspace, steps, task, queue.pop_result(steps)) as forecast,
                ):
                    snapshot = task.snapshot
                    hold = steps.run_step(find_hold_reasons, workspace, snapshot, forecast)
                    version = steps.run_step(
                        save_version, workspace, snapshot, forecast, hold, geography
                    )
                    report.record_forecast(version, forecast)
                    del forecast  # frees its simulations before the next fit

    _report_stale_days(static, workspace, downloader, report)
    if workspace.has_complete_release():
        release_memory()
        with workspace.lock_for_edit():
            _report_result(config, workspace, report)
            manifest = read_restored_manifest(workspace, config.publish.to)
            executor.run_step(render_site, config, workspace, None, manifest)
    if config.publish.to and workspace.list_versions() and not is_past_cutoff(config):
        changes = executor.run_step(publish_site, config, workspace, config.publish.to)
        report.record_upload(changes, workspace)


def forecast_day(executor: Executor, task: DayTask) -> Forecast:
    """Fit the day's survey, if there is one, and compute its forecast."""
    snapshot, steps = task.snapshot, executor.bind_day(task.snapshot.day)
    sample = snapshot.sample
    fit = steps.run_step(fit_survey, sample, task.quick, task.draw_cache) if sample else None
    forecast = steps.run_step(compute_forecast, snapshot, fit, snapshot.settings)
    timings = {
        TIMING_KEYS[name]: task.timings[name] for name in TIMING_KEYS if name in task.timings
    }
    forecast.record.seconds = timings | forecast.record.seconds
    return forecast


def store_maps(static: StaticInputs, workspace: Workspace) -> str:
    """Store the election's geography unless it is stored already, and return its key."""
    return store_geography(
        static.config.tables, static.election.mapped_area_codes, static.neighbours, workspace
    )


def reproduce_version(config: ElectionConfig, workspace: Workspace, version: Version) -> Forecast:
    """Forecast again from the files and rows that `version` used, and raise if the areas differ."""
    if version.origin:
        raise InputError(
            f"The forecast of {version.day} was restored from {version.origin}, and only the "
            "workspace that made it has its poll files."
        )
    archived = workspace.read(version)
    files = InputDownloader(config, workspace).get_archived_inputs(version)
    decisions = ReviewDecisions(
        replay_rows=workspace.read_rows(version), original_codes=version.original_codes
    )
    snapshot = load_snapshot(load_static_inputs(config, workspace), version.as_of, files, decisions)
    forecast = forecast_day(Executor(), DayTask(snapshot, archived.record.quick))
    if forecast.areas.round(6).to_csv() != archived.areas.round(6).to_csv():
        changed = sorted(key for key, _ in snapshot.hashes.items() - archived.record.hashes.items())
        cause = ", ".join(changed) or "the libraries or the processor"
        raise ForecastError(
            f"The forecast of {version.day} was not reproduced: its table `areas` differs. Changed: {cause}."
        )
    return forecast


@dataclass
class DayTask:
    """Everything that a worker needs to forecast one day."""

    snapshot: InputSnapshot
    quick: bool
    draw_cache: DrawCache | None = None
    timings: dict[str, float] = field(default_factory=dict)
    """The durations of the steps that loaded `snapshot`."""


@dataclass(frozen=True)
class DayResult:
    """The state of one day after a run. `error` is set only if the day failed."""

    state: Literal["released", "held", "current", "failed", "stale"]
    detail: str = ""
    error: Exception | None = None


@dataclass
class RunReport:
    """Filled in as a run proceeds, so that it is informative even if the run is aborted."""

    days: dict[date, DayResult] = field(default_factory=dict)
    upload_changes: SiteChanges | None = None
    result_error: Exception | None = None
    """An error in `tables.results`, which prevents neither forecasting nor publishing."""
    result_hold_reason: str | None = None
    """Why `tables.results` awaits an editor's release."""

    def record_version(
        self, version: Version, state: Literal["released", "current"], detail: str
    ) -> None:
        """Record `state` and `detail` for the day of `version`, unless `version` is held."""
        if version.state == "held":
            result = DayResult("held", describe_hold(version))
        else:
            suffix = " It stays withdrawn." if version.state == "withdrawn" else ""
            result = DayResult(state, detail + suffix)
        self.days[version.day] = result
        logger.info("%s: %s. %s", version.day, result.state, result.detail)

    def record_forecast(self, version: Version, forecast: Forecast) -> None:
        """Record a new `version`, and log the size of its evidence and its notes."""
        counts = {
            "respondents": forecast.record.rows.respondents,
            "polls": forecast.record.rows.polls,
        }
        evidence = " and ".join(f"{count:,} {name}" for name, count in counts.items() if count)
        method = "Quick Gaussian approximation" if forecast.record.quick else "Based"
        self.record_version(
            version, "released", f"{method} on {evidence or 'the previous result'}."
        )
        for note in forecast.record.notes:
            logger.info("  %s", note)

    def record_upload(self, changes: SiteChanges, workspace: Workspace) -> None:
        """Record `changes`, and each new release that the destination's ledger caused to be held."""
        self.upload_changes = changes
        for day, result in self.days.items():
            if result.state == "released" and (held := workspace.read_record(day).held):
                self.record_version(held, result.state, result.detail)

    def record_failure(self, day: date, error: Exception) -> None:
        """Record a failed day. It is not logged, because `raise_for_failures` reports it."""
        self.days[day] = DayResult("failed", describe_error(error), error)

    def raise_for_failures(self) -> None:
        """Raise the error of a single failed day, a summary of several, or else `result_error`."""
        errors = {day: result.error for day, result in self.days.items() if result.error}
        if len(errors) > 1:
            is_input_error = all(isinstance(error, InputError) for error in errors.values())
            message = "\n".join(f"{day}: {self.days[day].detail}" for day in sorted(errors))
            raise (InputError if is_input_error else ForecastError)(message)
        if error := next(iter(errors.values()), self.result_error):
            raise error


@contextmanager
def _isolate_day(
    day: date, executor: Executor, workspace: Workspace, report: RunReport
) -> Iterator[Executor]:
    """Yield `executor` bound to `day`, and record any exception as the failure of that day alone."""
    try:
        yield executor.bind_day(day)
    except Exception as error:
        report.record_failure(day, error)
        workspace.update_record(day, failure=report.days[day].detail)


@contextmanager
def _lock_and_refresh(
    workspace: Workspace, executor: Executor, task: DayTask, forecast: Forecast
) -> Iterator[Forecast]:
    """Hold the edit lock, and yield a forecast that reflects every review decision so far.

    Decisions can change during a fit, through an editor or the hold of an earlier day.
    `task.snapshot` is then reloaded, and refitted without the lock if its evidence differs.
    """
    while True:
        fitted = task.snapshot
        with workspace.lock_for_edit():
            decisions = read_decisions(fitted.config, workspace)
            if decisions.fingerprint == fitted.decisions.fingerprint:
                yield forecast
                return
        task.snapshot = executor.run_step(
            load_snapshot, fitted.static, fitted.as_of, fitted.files, decisions
        )
        cache_hashes(workspace, task.snapshot)
        if task.snapshot.hashes != fitted.hashes:
            forecast = forecast_day(executor, task)


def _reject_late_days(
    config: ElectionConfig, days: Sequence[date], report: RunReport
) -> list[date]:
    """Report each day after the last polling day as failed, and return the other days without duplicates."""
    last_day = config.last_polling_day
    key = "system.second_round" if config.system.second_round else "polling_day"
    late_days = {day for day in days if day > (last_day or day)}
    for day in sorted(late_days):
        report.record_failure(day, InputError(f"{day} is after {key}, {last_day}."))
    return [day for day in dict.fromkeys(days) if day not in late_days]


def _report_if_current(
    workspace: Workspace, snapshot: InputSnapshot, quick: bool, report: RunReport
) -> bool:
    if version := find_reusable_version(workspace, snapshot, quick):
        workspace.update_record(snapshot.day, failure=None, stale=False)
        report.record_version(version, "current", "Nothing has changed.")
    return version is not None


def _report_stale_days(
    static: StaticInputs, workspace: Workspace, downloader: InputDownloader, report: RunReport
) -> None:
    """Check the days outside this run that a newly downloaded file can affect."""
    records = [
        r
        for r in workspace.list_records()
        if r.day not in report.days and downloader.may_affect_day(r.day)
    ]
    try:
        for day in mark_stale_days(static, workspace, downloader, records):
            report.days[day] = DayResult("stale", "Its inputs have changed.")
    except PullError as error:
        logger.warning("Earlier days were not checked for changes. %s", error)


def _report_result(config: ElectionConfig, workspace: Workspace, report: RunReport) -> None:
    """Store `tables.results` if it is due. An invalid file must not prevent rendering."""
    try:
        report.result_hold_reason = update_result(config, workspace).hold
    except (InputError, OSError) as error:
        report.result_error = error

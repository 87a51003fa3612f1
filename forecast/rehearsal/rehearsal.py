"""Replay a past or simulated night on the live loop, in a workspace of its own."""

import logging
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from forecast.config import DownloadableSource, ElectionConfig
from forecast.domain import Forecast
from forecast.errors import InputError, PublishError, PullError
from forecast.ingest.validation.area_screening import CONFIRMATION_SECONDS
from forecast.ingest.validation.polls_close import find_polls_close
from forecast.live.baseline import load_live_baseline
from forecast.live.monitor import Alert
from forecast.live.night_loop import NightLoop
from forecast.live.past_feed import PastFeed, download_past_feed
from forecast.live_pipeline import LiveBaseline
from forecast.publishing.releases import merge_remote_ledger
from forecast.rehearsal.isolation import (
    RehearsalMarker,
    isolate_config,
    open_rehearsal_workspace,
    reset_rehearsal,
    resolve_destination,
)
from forecast.rehearsal.night_clock import NightClock
from forecast.rehearsal.simulated_night import simulate_night
from forecast.storage import Workspace

logger = logging.getLogger(__name__)

SIMULATED_SOURCE = DownloadableSource(path=Path("feed.csv"))


@dataclass(frozen=True)
class RehearsalOptions:
    """`Project.rehearse` documents the fields."""

    speed: float
    destination: str | Path | None
    feed: str | Path | None
    seed: int | None
    until: float

    def __post_init__(self) -> None:
        if not self.speed > 0:
            raise InputError(f"--speed must be greater than 0, got {self.speed:g}.")
        if not 0 <= self.until <= 100:
            raise InputError(f"--until must be a percentage from 0 to 100, got {self.until:g}.")
        if self.seed is not None and (self.feed or self.seed < 0):
            raise InputError("--seed must not be negative, and cannot be used with --feed.")


def run_rehearsal(
    config: ElectionConfig,
    workspace: Workspace,
    options: RehearsalOptions,
    on_alert: Callable[[Alert], object] | None = None,
    on_start: Callable[[], None] | None = None,
) -> Forecast:
    """Replace the rehearsal of `workspace` by a new one, and return its last forecast.

    `on_start` is called when the first page is published, and the clock starts.
    """
    destination = resolve_destination(options.destination) if options.destination else None
    rehearsal = open_rehearsal_workspace(config, workspace, destination)
    round_config = config.isolate_round(workspace.round_number)
    polls_close = find_polls_close(round_config) or datetime.now(UTC)
    baseline, geography = _load_baseline(config, workspace, polls_close)
    feed, other_close = _select_feed(round_config, baseline, options, polls_close)
    marker = RehearsalMarker(destination=destination, feed=feed.source, polls_close=other_close)
    clock = NightClock(
        _select_times(feed, other_close or polls_close, options.until), options.speed
    )

    def send_labelled_alert(alert: Alert) -> None:
        if on_alert:
            on_alert(replace(alert, text=f"This is a rehearsal. {alert.text}"))

    reset_rehearsal(rehearsal, marker, feed.content)
    rehearsal.add_geography(baseline.geography or "", geography)
    config = isolate_config(config, rehearsal)
    loop = NightLoop(
        config,
        rehearsal,
        clock=clock.get_time,
        baseline=_label_baseline(baseline, config),
        on_alert=send_labelled_alert,
    )
    # Unlike a tick, `run_once` raises if the destination cannot be written.
    loop.run_once()
    logger.info("Rehearsing in %s, for %.0f s.", rehearsal.directory, clock.duration_seconds)
    if on_start:
        on_start()
    clock.start()
    stop = Event()
    loop.run_until(stop, on_tick=lambda: stop.set() if clock.has_stopped else None)
    return loop.run_once()


def _select_times(feed: PastFeed, start: datetime, percentage: float) -> list[datetime]:
    """Return `start` and the first `percentage` of the later report times.

    The whole night also includes the time in which screening confirms the last reports.
    """
    times = list(feed.times[feed.times >= start])
    times.append(times[-1] + timedelta(seconds=CONFIRMATION_SECONDS))
    return [start, *times[: int(len(times) * percentage / 100)]]


def _label_baseline(baseline: LiveBaseline, config: ElectionConfig) -> LiveBaseline:
    """Live forecasts inherit the baseline's record, which identifies the election."""
    record = baseline.forecast.record.model_copy(update={"id": config.id, "name": config.name})
    return replace(baseline, forecast=Forecast(record, baseline.forecast.tables))


def _load_baseline(
    config: ElectionConfig, workspace: Workspace, as_of: datetime
) -> tuple[LiveBaseline, bytes]:
    """Return the baseline and its maps, from hard links to the workspace's files.

    The real workspace gains no download, and a daily run or a real night never finds it busy.
    """
    workspace.directory.mkdir(parents=True, exist_ok=True)
    with (
        TemporaryDirectory(prefix=".rehearsal-", dir=workspace.directory) as directory,
        (copy := Workspace(directory)).lock_for_run(),
    ):
        with workspace.lock_for_edit():
            ignore = shutil.ignore_patterns(
                *(night.directory.name for night in workspace.nights.values())
            )
            for name in ("archive", "pulls", "cache"):
                if (path := workspace.directory / name).exists():
                    shutil.copytree(path, copy.directory / name, False, ignore, os.link)
        with suppress(PublishError):
            merge_remote_ledger(config, copy)
        baseline = load_live_baseline(config, copy, as_of)
        return baseline, copy.get_geography_path(baseline.geography or "").read_bytes()


def _select_feed(
    config: ElectionConfig, baseline: LiveBaseline, options: RehearsalOptions, polls_close: datetime
) -> tuple[PastFeed, datetime | None]:
    """Return the feed to replay and, unless it is of this election's night, when its polls closed."""
    source, election = config.tables.live_results, baseline.election
    if options.feed:
        changes = {"path": Path(options.feed), "address": None}
        source = (source or SIMULATED_SOURCE).model_copy(update=changes)
        feed = download_past_feed(source, config, election)
        if feed.times.empty:
            cause = feed.first_problem or "It needs a column 'time'."
            raise InputError(f"--feed {options.feed} has no report with a time. {cause}")
        is_this_night = (feed.times >= polls_close).any()
        return feed, None if is_this_night else feed.times[0].to_pydatetime()
    if source and options.seed is None:
        try:
            feed = download_past_feed(source, config, election)
        except PullError as error:
            logger.info("%s", error)
        else:
            if len(feed.times[feed.times >= polls_close]) > 1:
                return feed, None
            logger.info("tables.live_results has no past night, with times. %s", feed.first_problem)
    seed = config.seed if options.seed is None else options.seed
    logger.info("The night is simulated, with --seed %d.", seed)
    table = simulate_night(election, baseline.posteriors, polls_close, seed).feed
    return PastFeed(table.to_csv(index=False).encode(), SIMULATED_SOURCE, table), polls_close

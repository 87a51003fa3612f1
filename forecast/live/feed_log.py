"""Download the live feed, archive it, and screen its reports."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol, cast

import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import FeedAnomaly, VoteCounts
from forecast.errors import InputError
from forecast.ingest.download.feed_watcher import FeedWatcher
from forecast.ingest.readers.live_feed import read_reports
from forecast.ingest.validation.feed_screening import FeedScreener
from forecast.live_pipeline import LiveBaseline
from forecast.runtime import compute_hash
from forecast.storage import NightArchive


class Feed(Protocol):
    def download_if_changed(self) -> bytes | None: ...


@dataclass(frozen=True)
class ScreenedCount:
    """The inputs of one live forecast."""

    baseline: LiveBaseline
    counts: VoteCounts
    anomalies: list[FeedAnomaly]
    last_report_time: datetime | None
    accepted_ids: dict[str, list[str]]
    report_decisions: dict[str, bool]

    @cached_property
    def inputs_hash(self) -> str:
        record = self.baseline.forecast.record
        arrays = (array for count in self.counts.ballots.values() for array in astuple(count))
        winners = sorted(self.counts.at_large_winners.items())
        return compute_hash(
            f"{record.day} {sorted(record.hashes.items())} {winners}",
            *(array.tobytes() for array in arrays),
        )


class FeedLog:
    """The archive is the only durable state. The screener is rebuilt from it whenever necessary."""

    def __init__(self, config: ElectionConfig, night: NightArchive, feed: Feed | None) -> None:
        """`feed` replaces the download of `tables.live_results`."""
        self._config, self._archive = config, night.feed
        self._origin = self._file_name = "feed.csv"
        if source := config.tables.live_results:
            watcher = FeedWatcher(source)
            self._origin, self._file_name, feed = watcher.origin, watcher.file_name, feed or watcher
        if feed is None:
            raise InputError("the election file has no tables.live_results, the feed of the count.")
        self._feed = feed
        self._screener: tuple[LiveBaseline, FeedScreener] | None = None
        self._unread_content: bytes | None = None
        self._unlogged_reports: pd.DataFrame | None = None
        """These two keep a download until all its reports are in the log."""

    def poll_feed(
        self, baseline: LiveBaseline, clock: Callable[[], datetime], is_replay: bool
    ) -> None:
        """Archive the feed if it has changed, and log its new reports.

        If `is_replay`, a report from after the clock's time awaits a later call, and is no anomaly.
        """
        if (content := self._feed.download_if_changed()) is not None:
            self._unread_content = content
        if self._unread_content is None and self._unlogged_reports is None:
            return
        received_at = max([clock(), *self._archive.list_download_times()[-1:]])
        if self._unread_content is not None:
            self._archive.add_download(self._unread_content, received_at)
            self._unlogged_reports = self._read_reports(self._unread_content, baseline)
            self._unread_content = None
        reports = cast(pd.DataFrame, self._unlogged_reports)
        due = reports[~(reports["time"] > received_at)] if is_replay else reports
        screener = self._get_screener(baseline)
        self._screener = None  # it is ahead of the archive until the entries are stored
        if len(entries := screener.add_download(due, received_at)):
            self._archive.extend_log(entries)
        self._screener = baseline, screener
        self._unlogged_reports = reports if len(due) < len(reports) else None

    def screen_reports(
        self, baseline: LiveBaseline, as_of: datetime, decisions: dict[str, bool]
    ) -> ScreenedCount:
        screener = self._get_screener(baseline)
        counts, anomalies = screener.screen(as_of, decisions)
        last_report_time, ids = screener.get_last_report_time(as_of), screener.get_accepted_ids()
        return ScreenedCount(baseline, counts, anomalies, last_report_time, ids, decisions)

    def _read_reports(self, content: bytes, baseline: LiveBaseline) -> pd.DataFrame:
        with TemporaryDirectory(prefix="forecast-feed-") as directory:
            (path := Path(directory, self._file_name)).write_bytes(content)
            return read_reports(path, self._config, baseline.election, self._origin)

    def _get_screener(self, baseline: LiveBaseline) -> FeedScreener:
        if self._screener is None or self._screener[0] is not baseline:
            screener = FeedScreener(self._config, baseline.election, baseline.expected_shares)
            for entries in self._archive.read_log():
                screener.extend_log(entries)
            self._screener = baseline, screener
        return self._screener[1]

"""Download a feed once, to replay it in a rehearsal or a backtest."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from forecast.config import DownloadableSource, ElectionConfig
from forecast.domain import Election
from forecast.ingest.download.feed_watcher import FeedWatcher
from forecast.ingest.readers.live_feed import read_reports


@dataclass(frozen=True)
class PastFeed:
    content: bytes
    source: DownloadableSource
    """How to read `content`. Its path is a bare file name, and it has no address."""
    reports: pd.DataFrame
    """As from `read_reports`."""

    @property
    def times(self) -> pd.DatetimeIndex:
        """The distinct times of its reports, in ascending order."""
        return pd.DatetimeIndex(self.reports["time"].dropna().unique()).sort_values()

    @property
    def first_problem(self) -> str:
        """The message of the first report that could not be read, or else the empty string."""
        return next(filter(None, self.reports["message"]), "")


def download_past_feed(
    source: DownloadableSource, config: ElectionConfig, election: Election
) -> PastFeed:
    """Read `source` in place of `tables.live_results`. Raises `PullError` if it is unavailable."""
    watcher = FeedWatcher(source)
    content = watcher.download_if_changed() or b""
    source = source.model_copy(update={"path": Path(watcher.file_name), "address": None})
    tables = config.tables.model_copy(update={"live_results": source})
    with TemporaryDirectory(prefix="forecast-feed-") as directory:
        (path := Path(directory, watcher.file_name)).write_bytes(content)
        config = config.model_copy(update={"tables": tables})
        return PastFeed(content, source, read_reports(path, config, election, watcher.origin))

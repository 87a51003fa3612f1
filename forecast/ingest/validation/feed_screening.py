"""Turn a feed's downloads into the accepted count and the anomalies at any time."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial
from itertools import groupby

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import Election, FeedAnomaly, VoteCounts
from forecast.ingest.validation.report_log import ReportLog
from forecast.ingest.validation.screening_state import ExpectedShares, ScreeningState


class FeedScreener:
    """`screen` is a function of the log, `as_of` and the decisions, whatever was screened before.

    `expected_shares` has shape (areas, candidates) by race id and ballot id, and defaults to the
    previous result. A `polls_close` without a zone is in the election's.
    """

    def __init__(
        self,
        config: ElectionConfig,
        election: Election,
        expected_shares: ExpectedShares | None = None,
        polls_close: datetime | None = None,
    ) -> None:
        self._log = ReportLog()
        self._create_state = partial(
            ScreeningState, config, election, expected_shares or {}, polls_close
        )
        self._state = self._create_state({})
        self._applied_indices = np.zeros(0, int)

    def add_download(self, reports: pd.DataFrame, received_at: datetime) -> pd.DataFrame:
        """Log a table from `read_reports`, and return the entries that are new."""
        return self._log.add_download(reports, received_at)

    def extend_log(self, entries: pd.DataFrame) -> None:
        """Restore entries that `add_download` returned, in their original order."""
        self._log.extend(entries)

    def screen(
        self, as_of: datetime, decisions: Mapping[str, bool] | None = None
    ) -> tuple[VoteCounts, list[FeedAnomaly]]:
        """Return the accepted count and the anomalies, from the reports up to `as_of`.

        `decisions` maps the id of an anomaly or report to True to accept it, or False to reject it.
        Only new entries are screened, unless `as_of` has decreased or `decisions` has changed.
        """
        log, decisions = self._log, dict(decisions or {})
        indices = np.flatnonzero(log.times <= as_of.timestamp())
        start = len(self._applied_indices)
        if decisions != self._state.decisions or not np.array_equal(
            indices[:start], self._applied_indices
        ):
            self._state, start = self._create_state(decisions), 0
        self._applied_indices = indices
        for _, batch in groupby(indices[start:].tolist(), log.get_batch_key):
            self._state.apply_batch([log.entries[index] for index in batch])
        return self._state.summarize(as_of)

    def get_last_report_time(self, as_of: datetime) -> datetime | None:
        """Return the time of the latest report up to `as_of` that was not a fault of the file."""
        times = self._log.times[self._log.is_report & (self._log.times <= as_of.timestamp())]
        return datetime.fromtimestamp(times.max(), UTC) if len(times) else None

    def get_accepted_ids(self) -> dict[str, list[str]]:
        """Return the ids of the reports that stood at the last `screen`, by area code."""
        return self._state.get_accepted_ids()

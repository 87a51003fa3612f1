"""One report of an election-night feed, which is also a row of the tables that hold reports."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from forecast.domain.vote_counts import NO_WINNER

NO_CANDIDATE = -1


class FeedReport(NamedTuple):
    """An area's running totals on one ballot. With a `problem` and no `area`, a fault of the file."""

    id: str
    """A hash of the area and the figures. A repetition at a later time has the same id."""
    time: float = np.nan
    """Seconds since the Unix epoch; NaN if the feed gives no time. In a table, a UTC timestamp."""
    utc_offset: int = 0
    """The offset in seconds with which the feed wrote `time`."""
    race: str = ""
    """The race's id. It is empty, like `ballot`, for a contest that joins several areas."""
    ballot: str = ""
    area: str = ""
    votes: np.ndarray = np.zeros(0)
    """Shape (candidates,). NaN where the candidate has no row, or a blank one."""
    counted: float = np.nan
    """The percentage of the expected vote; NaN if the feed gives none."""
    winner: int = NO_WINNER
    """The declared winner's candidate index, or in a joint contest its party index."""
    leader: int = NO_CANDIDATE
    """The candidate index of the named party's row with most votes; `winner` in a tie."""
    is_last: bool = False
    """Whether it has the file's last row, so that a truncation could have removed some of its rows."""
    unterminated: int = NO_CANDIDATE
    """The candidate whose votes end the file without a line break, and so may lack digits."""
    problem: str = ""
    """The kind of fault that the file alone shows, or the empty string."""
    message: str = ""

    @property
    def key(self) -> tuple[str, str, str]:
        return self.race, self.ballot, self.area


def tabulate_reports(reports: Iterable[FeedReport]) -> pd.DataFrame:
    """Return one row for each report, in types that Parquet preserves."""
    table = pd.DataFrame(list(reports), columns=list(FeedReport._fields))
    table["time"] = pd.to_datetime(table["time"].to_numpy(float).astype("M8[s]"), utc=True)
    return table


def parse_report_table(table: pd.DataFrame) -> list[FeedReport]:
    """The inverse of `tabulate_reports`. Further columns are ignored."""
    seconds = (table["time"] - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    table = table.assign(time=seconds)
    columns = (table[name].tolist() for name in FeedReport._fields)
    return list(map(FeedReport, *columns, strict=True))

"""The real first round of single seats, with one row for each candidate."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd


class Status(StrEnum):
    ELECTED = "elected"
    QUALIFIED = "qualified"
    """The candidate is in the second round."""
    WITHDREW = "withdrew"
    ELIMINATED = "eliminated"


@dataclass(frozen=True)
class FirstRound:
    rows: pd.DataFrame
    """Columns `area` and `party` (indices), `name`, `votes` and `status`, by descending votes."""
    shape: tuple[int, int]
    """The numbers of areas and parties."""

    def aggregate_votes(self, function: str, *statuses: Status) -> np.ndarray:
        """Apply the pandas reduction `function` to the votes of each area and party.

        If `statuses` are given, only their candidates count. A cell without any is zero.
        """
        rows = self.rows[self.rows["status"].isin(statuses or list(Status))]
        grid = np.zeros(self.shape)
        by_cell = rows.groupby(["area", "party"])["votes"]
        grid[rows["area"], rows["party"]] = by_cell.transform(function)
        return grid

    def count_candidates(self, *statuses: Status) -> np.ndarray:
        """The number of candidates with one of `statuses`, with shape (areas, parties)."""
        return self.aggregate_votes("size", *statuses)

    def collect_names(self) -> np.ndarray:
        """Shape (areas, parties): the names of each party's finalists, or else its leader's."""
        rows, names = self.rows, np.full(self.shape, "", object)
        is_finalist = rows["status"] == Status.QUALIFIED
        leaders = rows.drop_duplicates(["area", "party"])
        names[leaders["area"], leaders["party"]] = leaders["name"]
        finalists = rows[is_finalist & (rows["name"] != "")]
        by_cell = finalists.groupby(["area", "party"])["name"]
        names[finalists["area"], finalists["party"]] = by_cell.transform(" / ".join)
        return names

"""Published polls, after parsing."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Self

import pandas as pd

from forecast.runtime import compute_hash, normalize_label

SURVEY_KEY_COLUMNS = ["pollster", "start", "end", "area"]
"""Polls that agree in these are variants of one survey, or its questions on different ballots."""
UNKNOWN_RANK = 1
POPULATION_PATTERNS = {
    0: r"a|(all_)?adults?(_.*)?",
    2: r"r?vs?|(registered|voters?)(_.*)?",
    3: r"lvs?|(likely|certain|definite).*",
}
"""The normalised labels of sampled populations, by rank."""


def rank_population(label: str) -> int:
    """Return 0 for adults, 2 for registered voters, 3 for likely voters and 1 for anything else."""
    key = re.sub(r"[.()]", "", normalize_label(label))
    ranks = (rank for rank, pattern in POPULATION_PATTERNS.items() if re.fullmatch(pattern, key))
    return next(ranks, UNKNOWN_RANK)


@dataclass(frozen=True)
class Polls:
    """Two frames with one row per poll and the same index."""

    details: pd.DataFrame
    """Columns: pollster, start, end, known (the first day on which it counts), sample_size,
    population, scope, area (blank if national), ballot (blank if there is only one),
    stated_undecided (the published percentage, or NaN), and undecided (the same, but 0 if `shares`
    are already of decided voters). If the file has the column, partisan is the code of the
    sponsor's party, or blank."""
    shares: pd.DataFrame
    """Percentages. NaN where a poll does not report a figure."""

    @classmethod
    def create_empty(cls) -> Self:
        dtypes = (
            dict.fromkeys(["pollster", "population", "scope", "area", "ballot"], "str")
            | dict.fromkeys(["start", "end", "known"], "M8[s]")
            | dict.fromkeys(["sample_size", "undecided", "stated_undecided"], "float")
        )
        return cls(pd.DataFrame(columns=list(dtypes)).astype(dtypes), pd.DataFrame())

    def __len__(self) -> int:
        return len(self.details)

    @property
    def fingerprint(self) -> str:
        """A hash of the content, independent of row order and of the forecast day."""
        rows = pd.concat(
            [self.details.drop(columns="age", errors="ignore"), self.shares], axis="columns"
        )
        return compute_hash(*sorted(rows.to_csv(index=False, header=False).splitlines()))

    def select_rows(self, rows: pd.Series | pd.Index) -> Self:
        """Return the polls that a mask or an index selects."""
        return type(self)(self.details.loc[rows], self.shares.loc[rows])

    def select_known_on(self, day: date) -> Self:
        """Return the polls that were available on `day`."""
        return self.select_rows(self.details["known"] <= pd.Timestamp(day))

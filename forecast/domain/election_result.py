"""The votes of a past election, by area and candidate."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

NATIONAL_AREA = "national"
"""The code of the only area, in an election that has no table of areas."""
MIN_UNOPPOSED_SHARE = 0.95
"""The smallest vote fraction of an unopposed winner. The remainder allows for write-in votes."""


@dataclass(frozen=True)
class ElectionResult:
    candidates: pd.DataFrame
    """Votes or shares, shape (areas, candidates). Columns are party codes, and may repeat."""

    @cached_property
    def votes(self) -> pd.DataFrame:
        """The sums by party, shape (areas, parties)."""
        party_indices, parties = self.candidates.columns.factorize()
        sums = self.candidates.to_numpy(float) @ np.eye(len(parties))[party_indices]
        return pd.DataFrame(sums, self.candidates.index, parties)

    def scale_areas(self, sizes: np.ndarray) -> ElectionResult:
        """Multiply each area's figures by its entry of `sizes`."""
        return ElectionResult(self.candidates.mul(sizes, axis="index"))

    def add_remainder(self, pooled: str) -> ElectionResult:
        """If shares omit the party `pooled`, give it each area's shortfall from 1 or 100."""
        if pooled in self.votes:
            return self
        totals = self.votes.sum(axis="columns")
        remainder = ((1 if totals.max() <= 1.02 else 100) - totals).clip(lower=0)
        return ElectionResult(self.candidates.assign(**{pooled: remainder}))

    def add_contests(self, at_large: Iterable[list[str]]) -> ElectionResult:
        """Append a row for each list of area codes in `at_large`, and number all rows from 0."""
        by_area = self.candidates
        by_contest = (by_area[by_area.index.isin(codes)].sum() for codes in at_large)
        votes = np.vstack([by_area, *by_contest])
        return ElectionResult(pd.DataFrame(votes, columns=by_area.columns))

    def find_winners(self, parties: list[str], at_large: Iterable[list[str]] = ()) -> np.ndarray:
        """Return the party of the leading candidate in each area, then in each at-large contest.

        Each is an index into `parties`, or -1. `at_large` lists each contest's area codes.
        """
        votes = self.add_contests(at_large).candidates
        return pd.Index(parties).get_indexer(votes.columns[votes.to_numpy().argmax(axis=1)])


def holds_shares(votes: pd.DataFrame) -> bool:
    """Return whether the (areas, parties) figures are shares, as no row sums to more than 102."""
    return bool(votes.sum(axis="columns").max() <= 102)

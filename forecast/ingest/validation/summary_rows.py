"""Find the rows of a table of votes that are sums of other rows, whatever their labels.

`rows` has the columns `count` (an id of the count, such as a country or a ballot, within which
areas are compared), `area`, `party` and `votes`.
"""

import numpy as np
import pandas as pd

from forecast.config import POOLED_LABELS
from forecast.ingest.formats.table import Table
from forecast.ingest.validation.total_rows import find_sum_column, match_labels
from forecast.runtime import normalize_label

REMAINDER_LABELS = frozenset(
    {
        *POOLED_LABELS,
        *("other_candidates", "other_lists", "other_votes", "all_other_parties", "minor_parties"),
        *("rest", "the_rest", "remainder", "misc", "miscellaneous", "scattering", "write-ins"),
    }
)
MIN_SUBTOTAL_FRACTION = 0.2
"""A smaller fraction of a contest's votes is never taken for a subtotal."""
MAX_ROUND_RATIO = 10
"""Votes are round numbers if the largest is at most this multiple of their common divisor."""


def is_remainder(label: str) -> bool:
    """Return whether `label` denotes all remaining candidates together."""
    return normalize_label(label.rstrip(":. ")) in REMAINDER_LABELS


def read_numeric_cells(table: Table, column: str) -> np.ndarray:
    """Return the numbers in `column`, skipping the cells that hold anything else."""
    return table.select_rows(table.has_number(column)).read_numbers(column)


def reject_summary_rows(
    table: Table, rows: pd.DataFrame, party_column: str, area_column: str, statistics: np.ndarray
) -> None:
    """Report the area sums and party sums in `rows`, which is aligned with `table`."""
    remedy = 'Remove it, or name it "Total".'
    table.reject_rows(
        find_area_sums(rows), area_column, f"this area is the sum of the others. {remedy}"
    )
    table.reject_rows(
        find_party_sums(rows, statistics, is_declared=match_labels(table, "kind", bool)),
        party_column,
        f"its votes are the sum of other rows. {remedy} If it is a list, set its column 'kind' to 'list'.",
    )


def find_party_sums(
    rows: pd.DataFrame, statistics: np.ndarray, is_declared: np.ndarray
) -> np.ndarray:
    """Return a mask of any party that, in all its contests, sums the other or the preceding rows.

    A total may also include one of `statistics`, the figures of excluded rows such as rejected
    ballots. A sum in a single contest is a coincidence if the row `is_declared` to be a list, or
    if the votes are round numbers and the row is not the contest's last.
    """
    votes = rows["votes"].to_numpy(float)
    contests = rows.groupby(["count", "area"]).ngroup().to_numpy()
    by_contest = pd.DataFrame({"votes": votes, "is_part": votes > 0}).groupby(contests)
    running_totals, running_counts = by_contest.cumsum().to_numpy(float).T
    totals, counts = by_contest.transform("sum").to_numpy(float).T
    is_total = np.isin((2 * votes - totals).round(6), [0, *statistics]) & (counts > 2)
    is_subtotal = np.isclose(2 * votes, running_totals, rtol=1e-9) & (running_counts > 2)
    is_match = is_total | (is_subtotal & (votes >= MIN_SUBTOTAL_FRACTION * totals))
    by_party = pd.Series(is_match).groupby(rows["party"].to_numpy())
    is_sum = by_party.transform("all").to_numpy(copy=True)
    is_single = by_party.transform("size").to_numpy() == 1
    for index in np.flatnonzero(is_sum & is_single):
        contest_rows = np.flatnonzero(contests == contests[index])
        is_sum[index] = index == contest_rows[-1] or not _are_round(votes[contest_rows])
    return is_sum & ~(is_single & is_declared)


def find_area_sums(rows: pd.DataFrame) -> np.ndarray:
    """Return a mask of any area that, for every party, sums the other areas of its count.

    A sum of round numbers is a coincidence.
    """
    is_sum = np.zeros(len(rows), bool)
    for indices in rows.groupby("count").indices.values():
        count_rows = rows.iloc[indices]
        if count_rows["area"].nunique() > 2 and not _are_round(count_rows["votes"].to_numpy(float)):
            votes = count_rows.pivot_table("votes", "party", "area", "sum", fill_value=0.0)
            is_sum[indices] = count_rows["area"] == find_sum_column(votes, min_part_count=2)
    return is_sum


def _are_round(votes: np.ndarray) -> bool:
    """True for figures such as 600, 400 and 200, or percentages, among which sums occur by chance."""
    if not votes.any() or np.isclose(np.log10(votes.sum()) % 1, 0):
        return True
    divisor = np.gcd.reduce(votes.astype(int))
    return not (votes % 1).any() and votes.max() <= MAX_ROUND_RATIO * divisor

"""Detect polls with data-entry errors. A poll that is merely surprising is not excluded."""

import numpy as np
import pandas as pd

from forecast.domain import Ballot, Polls
from forecast.runtime import normalize_label

MAX_TOTAL = 110
NEIGHBOUR_COUNT, MIN_POLL_COUNT = 6, 3
MIN_TYPO_POINTS, MIN_TYPO_ROOT_DIFFERENCE = 10, 2.5
"""A typo is off by this much both in points and in root percentages: 15 for 1.5, or 40 for 14."""
MIN_ISOLATED_TYPO_POINTS = 15
"""A difference this large is a typo at any level, if it alone explains a total far from 100."""
MIN_IMBALANCE_FRACTION = 0.75
"""The minimum fraction of a typo's size that must appear in the poll's total."""
MIN_TOTAL_RATIO = 0.55
"""The minimum ratio of a poll's total to the sum of its lists' medians. Real polls reach 0.7."""


def find_outliers(ballot: Ballot, polls: Polls) -> pd.Series:
    """Return the exclusion reason, by poll, for each implausible total or typo.

    A poll is compared with the others of its geography. The reasons are shown to readers.
    """
    totals = polls.shares.sum(axis="columns")
    reasons = totals[totals > MAX_TOTAL].map("Its shares add up to {:.0f}".format).to_dict()
    labels, shares = polls.details.index, polls.shares.to_numpy(float)
    days = polls.details["end"].to_numpy("M8[D]").astype(int)
    area_index = pd.factorize(polls.details["area"].map(normalize_label))[0]
    is_possible, named = ~labels.isin(list(reasons)), np.flatnonzero(ballot.is_named).tolist()
    undecided = np.nan_to_num(polls.details["undecided"].to_numpy(float))
    for area in np.flatnonzero(np.bincount(area_index) >= MIN_POLL_COUNT):
        rows = np.flatnonzero(is_possible & (area_index == area))
        area_shares = shares[rows]
        for row, expected in _find_low_totals(area_shares, undecided[rows]).items():
            reasons[labels[rows[row]]] = (
                f"Its shares add up to {np.nansum(area_shares[row]):.0f}, where other polls give about "
                f"{expected:.0f}"
            )
        for column in named:
            typos = _find_typos(area_shares, undecided[rows], days[rows], column)
            for row, typical in typos.items():
                reasons[labels[rows[row]]] = (
                    f"It gives {ballot.candidate_codes[column]} {area_shares[row, column]:g}, where "
                    f"the polls nearest in time give about {typical:.0f}, and no other share makes "
                    "up for it"
                )
    return pd.Series(reasons, dtype=str)


def _find_low_totals(shares: np.ndarray, undecided: np.ndarray) -> dict[int, float]:
    """Map each row whose total is far below its lists' medians to the sum of those medians."""
    totals = np.nansum(shares, axis=1) + undecided
    if not (totals < 100 * MIN_TOTAL_RATIO).any():
        return {}
    expected = np.isfinite(shares) @ pd.DataFrame(shares).median().fillna(0).to_numpy()
    return {int(row): expected[row] for row in np.flatnonzero(totals < MIN_TOTAL_RATIO * expected)}


def _find_typos(
    shares: np.ndarray, undecided: np.ndarray, days: np.ndarray, column: int
) -> dict[int, float]:
    """Map each row with a typo in `column` to the median of its neighbours in time.

    A typo is far from every neighbour and is not offset by other lists, unlike the first poll of a
    surge. Repeated typos would mask each other, so each poll is also compared with only those whose
    totals are much nearer to 100.
    """
    rows = np.flatnonzero(np.isfinite(shares[:, column]))
    values = shares[rows, column]
    if len(rows) < MIN_POLL_COUNT or np.ptp(values) < MIN_TYPO_POINTS:
        return {}
    imbalance = np.abs(np.nansum(shares, axis=1) + undecided - 100)
    typos = {}
    for row in rows.tolist():
        others = rows[rows != row]
        others = others[np.argsort(np.abs(days[others] - days[row]), kind="stable")]
        balanced = others[
            imbalance[others] <= imbalance[row] - MIN_IMBALANCE_FRACTION * MIN_TYPO_POINTS
        ]
        for candidates, isolated_points in ((others, np.inf), (balanced, MIN_ISOLATED_TYPO_POINTS)):
            nearest = candidates[:NEIGHBOUR_COUNT]
            if len(nearest) >= MIN_POLL_COUNT - 1 and _is_typo(
                shares, undecided, row, nearest, column, isolated_points
            ):
                typos[row] = float(np.median(shares[nearest, column]))
    return typos


def _is_typo(
    shares: np.ndarray,
    undecided: np.ndarray,
    row: int,
    nearest: np.ndarray,
    column: int,
    isolated_points: float,
) -> bool:
    differences = shares[row] - shares[nearest]
    is_far = _are_far_apart(shares[row, column], shares[nearest, column]).all()
    if not (is_far or (np.abs(differences[:, column]) >= isolated_points).all()):
        return False
    total_differences = np.nansum(differences, axis=1) + undecided[row] - undecided[nearest]
    ratio = np.median(total_differences / differences[:, column])
    return bool(ratio > MIN_IMBALANCE_FRACTION and (is_far or ratio < 1 / MIN_IMBALANCE_FRACTION))


def _are_far_apart(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (np.abs(one - other) >= MIN_TYPO_POINTS) & (
        np.abs(np.sqrt(one) - np.sqrt(other)) >= MIN_TYPO_ROOT_DIFFERENCE
    )

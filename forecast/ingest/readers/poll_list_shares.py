"""Sum a poll file's columns by the lists that they denote."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from forecast.domain import Race
from forecast.runtime import normalize_label

MIN_COMPLETE_TOTAL = 99
"""A poll whose figures sum to less does not imply the pooled list's share."""


class ListShares(NamedTuple):
    """Percentages, shape (polls, lists). NaN means not reported, which differs from zero."""

    totals: pd.DataFrame
    """By list index. The pooled list has every column that no named list claims."""
    reported: pd.DataFrame
    """As `totals`, but the pooled list needs a figure of its own, or a complete poll."""
    published: pd.DataFrame
    """By list code, and by the name of each joint figure, which is left undivided."""


def build_list_shares(race: Race, figures: pd.DataFrame, shares: pd.DataFrame) -> ListShares:
    """Sum `shares` by list. `figures` are the same before joint figures were divided."""
    values, is_pooled = shares.to_numpy(float), ~race.main_ballot.is_named
    totals = _sum_by_list(race, shares)
    is_reported = ~np.isnan(values) @ _match_columns(race, shares)
    is_reported[:, is_pooled] |= np.nansum(values, axis=1, keepdims=True) >= MIN_COMPLETE_TOTAL
    joint_names = {key: name for name in race.sisters if (key := normalize_label(name)) in figures}
    by_list = _sum_by_list(race, figures.drop(columns=list(joint_names))) if joint_names else totals
    published = by_list.set_axis(race.main_ballot.candidate_codes, axis="columns")
    if joint_names:
        published = published.combine_first(figures[list(joint_names)].rename(columns=joint_names))
    return ListShares(totals, totals.fillna(0).where(is_reported), published)


def _sum_by_list(race: Race, shares: pd.DataFrame) -> pd.DataFrame:
    values, matches = shares.to_numpy(float), _match_columns(race, shares)
    is_named = race.main_ballot.is_named
    matches[:, ~is_named] = ~matches[:, is_named].any(axis=1, keepdims=True)
    sums = np.column_stack([np.nansum(values[:, columns], axis=1) for columns in matches.T])
    return pd.DataFrame(np.where(~np.isnan(values) @ matches, sums, np.nan), shares.index)


def _match_columns(race: Race, shares: pd.DataFrame) -> np.ndarray:
    """Return a (columns, lists) mask of the columns that each list claims."""
    matches = [[name in candidate.poll_labels for candidate in race.candidates] for name in shares]
    return np.array(matches, bool).reshape(-1, len(race.candidates))

"""The first of two rounds in a single seat: who is elected at once, and who qualifies."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from forecast.config.law import RunoffRule
from forecast.domain.first_round import Status


class Qualification(NamedTuple):
    is_qualified: np.ndarray
    """Shape (candidates, ...). In a decided contest it is True for the winner alone."""
    is_decided: np.ndarray
    """Shape (...): True where the leader is elected in the first round."""
    second_votes: np.ndarray
    """Shape (...): the votes of the runner-up."""


def find_qualifiers(
    votes: np.ndarray, totals: np.ndarray | float, electorates: np.ndarray, rule: RunoffRule
) -> Qualification:
    """Apply `rule` to `votes` (candidates, ...), in the unit of `totals` and `electorates` (...).

    Candidates who tie for second place all qualify. A candidate without votes never does.
    """
    first, second = np.zeros((2, *votes.shape[1:]), votes.dtype)
    for row in votes:
        np.maximum(second, np.minimum(first, row), out=second)
        np.maximum(first, row, out=first)
    is_decided = (
        (100 * first > rule.outright_votes * totals)
        & (100 * first >= rule.outright_electorate * electorates)
        & (first > second)
    )
    cutoff = second
    if rule.qualifying_electorate is not None:
        cutoff = np.minimum(second, rule.qualifying_electorate * electorates / 100)
    cutoff = np.maximum(cutoff, first * is_decided).clip(np.finfo(votes.dtype).tiny)
    return Qualification(votes >= cutoff, is_decided, second)


def determine_statuses(
    area_indices: np.ndarray,
    votes: np.ndarray,
    is_candidate: np.ndarray,
    electorates: np.ndarray,
    rule: RunoffRule,
) -> np.ndarray:
    """The `Status` of each row of a real first round, before any withdrawal.

    `electorates` has shape (areas,). Rows outside the mask `is_candidate` only add valid votes.
    """
    cells = pd.Series(area_indices).groupby(area_indices).cumcount().to_numpy(), area_indices
    grid = np.zeros((cells[0].max() + 1, len(electorates)))
    grid[cells] = votes * is_candidate
    totals = np.bincount(area_indices, votes, len(electorates))
    is_qualified, is_decided, _ = find_qualifiers(grid, totals, electorates, rule)
    return np.select(
        [~is_qualified[cells], is_decided[area_indices]],
        [Status.ELIMINATED, Status.ELECTED],
        Status.QUALIFIED,
    )

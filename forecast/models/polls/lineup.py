"""Detect changes in the line-up of lists, and convert earlier polls to the current line-up.

A poll that omits a list bounds the list's share by its residual: what the named lists and the
undecided leave of 100. If that is too small for the list, the poll "excludes" it. Once pollsters
agree on an exclusion, the list is a dropout: its earlier values are discarded, and it becomes part
of the remainder like any list that no poll names.

Polls that predate a withdrawal or an entrant gain the detail `lineup_change`, the fraction of the
vote that their conversion moved. The random walk gives them a shared error in proportion to it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from forecast.domain import Ballot, Polls
from forecast.models.prior.tactical_voting import compute_recipient_weights

MIN_EXCESS = 3
"""In points. Omitted lists must exceed a poll's residual by more than rounding can explain."""
MAX_RESIDUAL_FRACTION = 2 / 3
"""A poll excludes the lists that it omits if its residual is under this fraction of their share."""
LARGE_SHARE = 10
"""In points. Every pollster would name such a list, so even a new pollster's omission counts."""
MEDIUM_SHARE = 5
"""In points. Smaller lists may be named by different polls through chance alone."""
RECENT_POLL_COUNT = 5


def transfer_withdrawn_shares(
    ballot: Ballot, polls: Polls, published: pd.DataFrame, allies: list[list[int]]
) -> Polls:
    """Transfer the share of each list that stands nowhere to its allies, or else pro rata.

    `published` has percentages (polls, lists), including those of withdrawn lists.
    """
    withdrawn_shares = np.nan_to_num(published.to_numpy(float)) * ~ballot.standing.any(axis=0)
    if not withdrawn_shares.any():
        return polls
    shares = polls.shares.to_numpy(float, copy=True)
    for members in allies:
        reported = shares[:, members] / 100
        weights = compute_recipient_weights(np.nan_to_num(reported), np.isfinite(reported))
        shares[:, members] += weights * withdrawn_shares[:, members].sum(axis=1, keepdims=True)
    totals = np.nansum(polls.shares, axis=1) + withdrawn_shares.sum(axis=1)
    shares *= (totals / np.nansum(shares, axis=1).clip(1e-9))[:, None]
    return _record_change(polls, shares, withdrawn_shares.sum(axis=1) / 100)


def reserve_entrant_shares(polls: Polls, entrant_shares: np.ndarray) -> Polls:
    """Scale down each poll by `entrant_shares` (polls,), the fraction of new lists that it excludes."""
    if not entrant_shares.any():
        return polls
    return _record_change(
        polls, polls.shares.to_numpy(float) * (1 - entrant_shares[:, None]), entrant_shares
    )


def _record_change(polls: Polls, shares: np.ndarray, change: np.ndarray) -> Polls:
    details = polls.details.assign(lineup_change=polls.details.get("lineup_change", 0) + change)
    return Polls(details, pd.DataFrame(shares, polls.shares.index, polls.shares.columns))


@dataclass(frozen=True)
class OmissionPattern:
    """Which lists each poll reports or excludes. Shares are percentages."""

    shares: np.ndarray
    """Shape (polls, lists), as for the masks below."""
    is_reported: np.ndarray
    is_excluded: np.ndarray
    """Whether the poll omits a list that others name, and its total cannot include that list."""
    has_successor: np.ndarray
    """Whether the poll gives the omitted share to lists that no poll names together with it."""
    typical_shares: np.ndarray
    """Shape (lists,): the median of the newest values of each list that only some polls name."""
    residual: np.ndarray
    """Shape (polls,): an upper bound on the total of the lists that the poll omits."""
    days: np.ndarray
    """Shape (polls,): the last day of fieldwork, in days since the epoch."""
    pollster_index: np.ndarray

    @classmethod
    def from_polls(cls, ballot: Ballot, polls: Polls) -> Self:
        """Analyse `polls`, whose shares have one column per candidate of `ballot`."""
        shares, details = polls.shares.to_numpy(float), polls.details
        days = details["end"].to_numpy("M8[D]").astype(int)
        is_reported = np.isfinite(shares) & ballot.is_named
        typical = np.zeros(shares.shape[1])
        newest_first = np.argsort(-days, kind="stable")
        for index in np.flatnonzero(is_reported.any(axis=0) & ~is_reported.all(axis=0)):
            rows = newest_first[is_reported[newest_first, index]]
            typical[index] = np.median(shares[rows[:RECENT_POLL_COUNT], index])

        named_shares = np.where(is_reported, shares, 0)
        undecided = np.nan_to_num(details["undecided"].to_numpy(float))
        residual = (100 - named_shares.sum(axis=1) - undecided).clip(0)
        omitted = ~is_reported @ typical
        min_residual = MAX_RESIDUAL_FRACTION * omitted
        exceeds_residual = (omitted - residual >= MIN_EXCESS) & (residual < min_residual)
        successors = named_shares @ ~(is_reported.T @ is_reported)
        has_successor = successors >= np.maximum(min_residual, MEDIUM_SHARE)[:, None]
        has_successor &= typical >= MIN_EXCESS
        is_excluded = ~is_reported & (typical > 0) & (exceeds_residual[:, None] | has_successor)
        return cls(
            shares,
            is_reported,
            is_excluded,
            has_successor,
            typical,
            residual,
            days,
            pd.factorize(details["pollster"])[0],
        )

    def find_dropouts(self) -> np.ndarray:
        """Return a mask (polls, lists) of the values of lists that polls have stopped naming."""
        is_obsolete = np.zeros(self.shares.shape, bool)
        for index in np.flatnonzero(self.is_excluded.any(axis=0)).tolist():
            is_obsolete[:, index] = self._find_obsolete_values(index)
        return is_obsolete

    def estimate_entrant_shares(self) -> np.ndarray:
        """Return each poll's total percentage for lists that it excludes and only later polls name."""
        days = self.days[:, None]
        first_days = np.where(self.is_reported, days, np.inf).min(axis=0, initial=np.inf)
        exceeds_residual = self.residual[:, None] < MAX_RESIDUAL_FRACTION * self.typical_shares
        return (self.is_excluded & exceeds_residual & (days < first_days)) @ self.typical_shares

    def find_alternative_lists(self) -> Iterator[tuple[int, list[int]]]:
        """Yield each large list that polls name only in place of some others, with those others.

        An example is an alliance and its members, which the trend would count twice. Dropouts must
        have been removed first.
        """
        is_reported, is_excluded, typical = self.is_reported, self.is_excluded, self.typical_shares
        for index in np.flatnonzero(is_excluded.any(axis=0)):
            rows = is_reported[:, index]
            is_member = is_excluded[rows].any(axis=0) & ~is_reported[rows].any(axis=0)
            is_member &= is_reported[is_excluded[:, index]].any(axis=0)
            if min(typical[index], typical[is_member].sum()) >= MEDIUM_SHARE:
                yield int(index), np.flatnonzero(is_member).tolist()

    def _find_obsolete_values(self, list_index: int) -> np.ndarray:
        """Mask the polls whose value for this list is discarded: none, unless it is a dropout.

        A pollster that never names the list, or names it intermittently, is not evidence.
        """
        values, is_excluded = self.shares[:, list_index], self.is_excluded[:, list_index]
        bound = min(np.median(self.residual[is_excluded]), self.typical_shares[list_index] / 2)
        is_naming = values > bound
        last_named_day = self.days[is_naming].max()
        is_evidence, has_stopped_pollster = np.zeros(len(values), bool), False
        for pollster in np.unique(self.pollster_index[is_excluded]):
            is_own = self.pollster_index == pollster
            own_named_days = self.days[is_own & is_naming]
            since = own_named_days.max() if own_named_days.size else last_named_day
            if self.days[is_own & is_excluded].min() > since:
                is_evidence |= is_own & is_excluded
                has_stopped_pollster |= bool(own_named_days.size)
        if not is_evidence.any():
            return is_evidence

        stopped = set(self.pollster_index[is_evidence])
        is_recent = self.days >= self.days[is_evidence].min()
        still_naming = set(self.pollster_index[is_naming & is_recent])
        is_replaced = self.has_successor[is_evidence, list_index].any()
        is_confirmed = len(stopped) > 1 or is_evidence.sum() > 2
        is_expected = has_stopped_pollster or self.typical_shares[list_index] >= LARGE_SHARE
        is_majority = len(stopped) > len(still_naming - stopped)
        return is_naming & (is_majority and (is_replaced or (is_confirmed and is_expected)))

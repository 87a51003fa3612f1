"""Predict constituency shares from list shares, with tickets split as at the previous election."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forecast.domain import Ballot, normalize_shares

MIN_CANDIDATE_SHARE = 0.005


@dataclass(frozen=True)
class SplitTicketModel:
    """Arrays have shape (areas, candidates)."""

    retention: np.ndarray
    """The fraction of a list's voters who also vote for its constituency candidate."""
    gains: np.ndarray
    """The share by which the constituency candidate exceeded the list."""
    standing: np.ndarray

    @classmethod
    def fit(cls, list_ballot: Ballot, constituency_ballot: Ballot) -> Self:
        """Where a party had no candidate last time, its retention is its average elsewhere."""
        standing = constituency_ballot.standing
        if list_ballot.previous_votes is None or constituency_ballot.previous_votes is None:
            return cls(1.0 * standing, np.zeros(standing.shape), standing)
        lists = normalize_shares(list_ballot.previous_votes)
        candidates = normalize_shares(constituency_ballot.previous_votes)
        had_both = (lists > 0) & (candidates > 0)
        retained = np.minimum(candidates, lists) * had_both
        mean_retention = (retained.sum(axis=0) + 1e-9) / ((lists * had_both).sum(axis=0) + 1e-9)
        retention = np.where(had_both, retained / lists.clip(1e-9), mean_retention)
        return cls(retention * standing, (candidates - lists).clip(0) * standing, standing)

    def predict_shares(self, list_shares: np.ndarray) -> np.ndarray:
        """Map list shares (..., areas, candidates) to constituency shares of that shape and dtype.

        Voters who are not retained go to the candidates who gained before, up to those gains.
        """
        retained = list_shares * self.retention.astype(list_shares.dtype)
        released = 1 - retained.sum(axis=-1, keepdims=True)
        fraction = np.minimum(1, released / self.gains.sum(axis=-1, keepdims=True).clip(1e-9))
        shares = np.maximum(retained + fraction * self.gains, MIN_CANDIDATE_SHARE * self.standing)
        return normalize_shares(shares).astype(list_shares.dtype)

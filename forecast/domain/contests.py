"""The reported contests: every area, followed by any at-large contests that join several areas."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from forecast.domain.known_winners import KnownWinners
from forecast.domain.shares import normalize_shares


@dataclass(frozen=True)
class Contests:
    """Each contest's seats, eligible parties and previous winner."""

    table: pd.DataFrame
    """Columns `name` and `seats`, indexed by contest code."""
    is_eligible: np.ndarray
    """Shape (contests, parties): True where the party can win."""
    previous_winners: np.ndarray | None = None
    """The index of each contest's previous winner, or -1 if it is none of the current parties."""
    at_large_areas: list[np.ndarray] = field(default_factory=list)
    """The area indices of each at-large contest."""
    previous_seats: np.ndarray | None = None
    """Each party's seats at the previous election. None if they follow from `previous_winners`."""
    known_winners: KnownWinners | None = None
    """Set on election night."""
    caucus_indices: np.ndarray | None = None
    """Shape (contests, parties): the party that a win counts toward. None if it is always its own."""
    needs_majority: np.ndarray | None = None
    """Shape (contests,): True where a later count decides if nobody has over half. None if none do."""

    @classmethod
    def from_eligibility(cls, is_eligible: np.ndarray) -> Self:
        """Unnamed contests of one seat each."""
        return cls(pd.DataFrame({"name": "", "seats": 1}, range(len(is_eligible))), is_eligible)

    @property
    def holders(self) -> np.ndarray:
        """`previous_winners`, or -1 for every contest if there is no previous result."""
        return (
            np.full(len(self.table), -1) if self.previous_winners is None else self.previous_winners
        )

    def sum_votes(self, area_votes: np.ndarray) -> np.ndarray:
        """Map votes from (..., areas, parties) to (..., contests, parties)."""
        at_large = [
            area_votes[..., indices, :].sum(axis=-2, keepdims=True)
            for indices in self.at_large_areas
        ]
        return np.concatenate([area_votes, *at_large], axis=-2) if at_large else area_votes

    def compute_shares(self, area_votes: np.ndarray) -> np.ndarray:
        """Map votes (..., areas, parties) to fractional shares (..., contests, parties)."""
        return normalize_shares(self.sum_votes(area_votes))

    def find_leaders(self, votes: np.ndarray) -> np.ndarray:
        """The eligible party with the most votes in each contest. The lowest index wins a tie.

        `votes` is (..., contests, parties). The loop is several times faster than `argmax`.
        """
        max_votes = np.full_like(votes[..., 0], -1)
        leaders = np.zeros_like(max_votes, np.int16)
        for party, is_eligible in enumerate(self.is_eligible.T):
            party_votes = votes[..., party] * is_eligible - ~is_eligible
            np.maximum(leaders, (party_votes > max_votes) * np.int16(party), out=leaders)
            np.maximum(max_votes, party_votes, out=max_votes)
        return leaders.astype(int)

    def count_seats(self, winners: np.ndarray) -> np.ndarray:
        """Map winners (..., contests) to seats (..., parties). The winner's caucus takes them all."""
        if self.caucus_indices is not None:
            caucuses = self.caucus_indices[np.arange(len(self.table)), winners]
            winners = np.where(winners < 0, winners, caucuses)
        seats, winners = self.table["seats"].to_numpy(np.float32), winners.astype(np.int16)
        if not (has_seats := seats > 0).all():
            seats, winners = seats[has_seats], winners[..., has_seats]
        by_party = [(winners == party) @ seats for party in range(self.is_eligible.shape[1])]
        return np.stack(by_party, axis=-1).astype(int)

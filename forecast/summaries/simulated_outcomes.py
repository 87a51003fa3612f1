"""Majorities, outright winners and tipping points in a forecast's stored simulations.

They are derived from the stored tables because they depend on which parties are sisters, which the
election file may change after the forecast is made.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forecast.domain import NO_WINNER, Forecast, compute_majority, merge_columns
from forecast.electoral_systems import SYSTEMS


@dataclass(frozen=True)
class SimulatedOutcomes:
    forecast: Forecast
    sisters: Collection[list[int]]
    """The party indices of each group of sisters. A group is counted under its first index."""

    @cached_property
    def party_totals(self) -> np.ndarray:
        """Shape (simulations, parties): seats, or shares in percent if no seats are allocated."""
        tables = self.forecast.tables
        seats = tables.simulated_seats
        return (tables.simulated_shares if seats is None else seats).to_numpy()

    @cached_property
    def totals(self) -> np.ndarray:
        """`party_totals` with sisters merged."""
        return self.merge_sisters(self.party_totals)

    @cached_property
    def unmodelled_seats(self) -> int:
        if (seats := self.forecast.tables.seats) is None:
            return 0
        return int(seats["seats"][~seats["party"].isin(self.forecast.parties)].sum())

    @cached_property
    def tie_break_index(self) -> int | None:
        code = self.forecast.record.tie_break
        return None if code is None else self.forecast.parties.index(code)

    @cached_property
    def winners(self) -> np.ndarray:
        """Shape (simulations,): the party index of the outright winner, or NO_WINNER."""
        return self.find_winners(self.party_totals)

    @cached_property
    def majorities(self) -> np.ndarray:
        """Shape (simulations,): the number of seats that makes a majority."""
        return self.compute_majorities(self.party_totals)

    @property
    def reversal_probability(self) -> float:
        """The probability that the party with the most votes wins fewer seats than another.

        Sisters count as one party.
        """
        seats, shares = self.totals, self.forecast.tables.simulated_shares.to_numpy()
        vote_leaders = self.merge_sisters(shares).argmax(axis=1)
        return float(np.mean(seats[np.arange(len(seats)), vote_leaders] < seats.max(axis=1)))

    def merge_sisters(self, party_totals: np.ndarray) -> np.ndarray:
        """Copy `party_totals`, shape (results, parties), moving sisters' totals to the first."""
        return merge_columns(party_totals, self.sisters)

    def wins_ties(self, members: Collection[int]) -> bool:
        """Whether the parties at `members` include the one that has the tie-break."""
        return self.tie_break_index in members

    def compute_majorities(
        self, party_totals: np.ndarray, members: Collection[int] = ()
    ) -> np.ndarray:
        """Return the seats that `members` need for each row of `party_totals` (results, parties)."""
        record, wins_ties = self.forecast.record, self.wins_ties(members)
        if record.majority_varies:
            return compute_majority(party_totals.sum(axis=1) + self.unmodelled_seats, wins_ties)
        return np.full(len(party_totals), self.get_majority(members))

    def get_majority(self, members: Collection[int]) -> int:
        """Return the seats that the parties at `members` need in a chamber of the mean size."""
        record = self.forecast.record
        return (
            compute_majority(record.chamber, True) if self.wins_ties(members) else record.majority
        )

    def has_majority(self, party_totals: np.ndarray, members: list[int]) -> np.ndarray:
        """Mask the rows of `party_totals` in which the parties at `members` have a majority."""
        return party_totals[:, members].sum(axis=1) >= self.compute_majorities(
            party_totals, members
        )

    def find_winners(self, party_totals: np.ndarray) -> np.ndarray:
        """Apply the electoral system's winning rule to simulated or actual `party_totals`."""
        winners = SYSTEMS[self.forecast.record.kind].find_outright_winners(
            self.merge_sisters(party_totals), self.compute_majorities(party_totals)
        )
        if (index := self.tie_break_index) is None:
            return winners
        side = next((members for members in self.sisters if index in members), [index])
        return np.where(self.has_majority(party_totals, side), side[0], winners)

    def find_even_splits(self, party_totals: np.ndarray) -> np.ndarray:
        """Mask the rows in which two sides have half of the seats each, and nobody wins."""
        has_half = 2 * self.merge_sisters(party_totals) == self.forecast.record.chamber
        return (has_half.sum(axis=1) == 2) & (self.find_winners(party_totals) == NO_WINNER)

    def compute_tie_probability(self, party_totals: np.ndarray) -> float:
        """Return the fraction of rows of `party_totals` with a tie for first place."""
        totals = self.merge_sisters(party_totals)
        return float(np.mean((totals == totals.max(axis=1, keepdims=True)).sum(axis=1) > 1))

    def compute_majority_probability(self, members: list[int]) -> float:
        """Return the probability that the parties at `members` have a majority together."""
        return float(np.mean(self.has_majority(self.party_totals, members)))

    def compute_tipping_probabilities(self, members: list[int]) -> np.ndarray:
        """Return each contest's probability of being the tipping point, shape (contests,).

        With the contests sorted by the margin of the parties at `members`, the tipping point is
        the one at which their holdovers and cumulative seats reach a majority.
        """
        tables = self.forecast.tables
        required_seats = self.get_majority(members) - self.forecast.holdovers.iloc[members].sum()
        seats = tables.contests["seats"].to_numpy()
        if not 0 < required_seats <= seats.sum():
            return np.zeros(len(seats))
        can_win = tables.candidates["can_win"].to_numpy().reshape(len(seats), -1)
        is_member = np.isin(self.forecast.caucus_indices, members)
        shares = self.forecast.get_area_simulations()
        best_rival, best_member = (
            shares.max(axis=2, initial=-100, where=can_win & mask)
            for mask in (~is_member, is_member)
        )
        order = np.argsort(best_rival - best_member, axis=1)
        ranks = (seats[order].cumsum(axis=1) < required_seats).sum(axis=1)
        return np.bincount(order[np.arange(len(order)), ranks], minlength=len(seats)) / len(order)

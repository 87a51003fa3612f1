"""The interface of an electoral system, and the result of applying one to votes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self, cast

import numpy as np

from forecast.config import Rule
from forecast.domain.applied_rule import AppliedRule, RuleScope
from forecast.domain.contests import Contests
from forecast.domain.known_winners import KnownWinners
from forecast.domain.share_distribution import ShareDistribution
from forecast.domain.vote_simulations import VoteSimulations


@dataclass(frozen=True)
class TierAllocation:
    """List seats by tier. The last two axes of every array are (lists, simulations)."""

    local: np.ndarray
    """Seats won in each district, or in each region's constituencies."""
    upper: np.ndarray | None = None
    """Compensatory or parallel list seats of the nation, or of each region. None with one tier."""
    is_qualified: np.ndarray | None = None
    """True where a list passes the national threshold by any route. None without a threshold."""
    overhang: np.ndarray | None = None
    """Seats beyond a list's entitlement. None unless they enlarge the chamber."""
    is_exceptional: np.ndarray | None = None
    """True where local wins or a seat cap, and not the vote share, determined a list's seats.

    None unless the lists' totals come from a single proportional count.
    """
    bonus: np.ndarray | None = None
    """The bonus seats, which `local` includes. None without a bonus."""

    @property
    def list_seats(self) -> np.ndarray:
        """Total seats, with shape (lists, simulations)."""
        local = self.local.sum(axis=0)
        return local if self.upper is None else local + self.upper.sum(axis=0)


@dataclass(frozen=True)
class SeatAllocation:
    """The result of a batch of simulations. Its candidates are those of the counted votes."""

    seats: np.ndarray
    """Shape (simulations, candidates)."""
    winners: np.ndarray | None = None
    """The index of each contest's winner, with shape (simulations, contests), or -1 for none."""
    contest_shares: np.ndarray | None = None
    """Vote shares with shape (simulations, contests, parties), if `winners` are of the reported contests."""
    final_votes: np.ndarray | None = None
    """The tallies after transfers, with the same shape; zero for an excluded candidate."""
    tiers: TierAllocation | None = None
    area_seats: np.ndarray | None = None
    """List seats with shape (areas, lists, simulations), if areas have lists and not winners.

    It is one row of zeros if the race is one district of several areas.
    """
    contest_means: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Further columns of the table `areas`: means over the batch, with shape (contests, parties)."""


class VotePrior(NamedTuple):
    voters: np.ndarray
    """Shape (areas,): the expected number of votes."""
    distribution: ShareDistribution


@dataclass(frozen=True)
class ListLayout:
    """The constants of a race whose seats are apportioned between lists."""

    rule: Rule
    uses_flows: bool
    """True if the race is counted with a table of transfer flows."""
    scope: RuleScope
    """Without `comparable` lists, which depend on the simulations."""
    max_seats: int
    """Upper bound on the seats of the race, including any overhang."""
    can_win: np.ndarray
    """By list: True if it can win a seat."""
    treatments: list[tuple[float, int, str]]
    """Each list's threshold, alliance index and kind. The law treats lists with equal tuples alike."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ElectoralSystem(ABC):
    """A stateless rule from votes to seats that holds all the data that it needs.

    A system with a `list_layout` counts the votes of its own race. A system without one is shared
    by all races, and counts the election's votes by reported area and party.
    """

    list_layout: ListLayout | None = None
    applied_rule: AppliedRule | None = None
    """The law that a run records, for a system without a `list_layout`."""
    vote_prior: VotePrior | None = None
    """Set if an earlier round predicts the votes. It then replaces all other evidence."""

    @abstractmethod
    def allocate_seats(self, votes: VoteSimulations, rng: np.random.Generator) -> SeatAllocation:
        """Count every simulation. A real result is one simulation. `rng` breaks ties and draws flow errors."""

    def find_certain_winners(self, votes: np.ndarray) -> np.ndarray:
        """Mask the winners that final `votes` (contests, candidates) determine, with any ties.

        By default they are the leaders. A contest without votes has none.
        """
        return (votes == votes.max(axis=1, keepdims=True)) & (votes > 0)

    def replace_winners(
        self, allocation: SeatAllocation, winners: np.ndarray, contests: Contests
    ) -> SeatAllocation:
        """For a system without a `list_layout`, impose `winners` (simulations, contests).

        By default all of a contest's seats follow its winner. A final count that had another
        winner is set to zero.
        """
        previous = cast(np.ndarray, allocation.winners)
        seats = allocation.seats + contests.count_seats(winners) - contests.count_seats(previous)
        if (final_votes := allocation.final_votes) is not None:
            final_votes = final_votes * (winners == previous)[..., None]
        return replace(allocation, seats=seats, winners=winners, final_votes=final_votes)

    def count_winner_seats(self, allocation: SeatAllocation) -> np.ndarray | None:
        """The seats that each contest's winner takes, with shape (simulations, contests).

        None if every winner is seated.
        """
        return None

    @property
    def has_single_winner(self) -> np.ndarray | bool:
        """For a system with a `list_layout`, the mask of the race's areas that elect one candidate."""
        return False

    def attach_count(self, winners: KnownWinners, is_complete: bool) -> Self:
        """For a system with a `list_layout`, return a copy in which its areas' `winners` are final.

        If `is_complete`, the votes that it will be given are the exact result.
        """
        return self

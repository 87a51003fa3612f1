"""Parallel voting: plurality in constituencies, and list seats that do not compensate."""

from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np

from forecast.config import ListTier
from forecast.domain import TierAllocation, VoteSimulations
from forecast.electoral_systems.components.chamber_size import find_list_tier_seats
from forecast.electoral_systems.components.lower_tier import (
    Districts,
    allocate_lower_tier,
    transpose_votes,
)
from forecast.electoral_systems.mixed_member import MixedMemberDefinition, MixedMemberSystem
from forecast.electoral_systems.party_lists import PartyListSystem


@dataclass(frozen=True, eq=False)
class ParallelSystem(MixedMemberSystem):
    """The nation or each region is a district of a list system, under the keys of `rule`."""

    @property
    def list_tier(self) -> ListTier:
        return cast(ListTier, self.rule.list_tier)

    def _allocate_tiers(
        self, votes: VoteSimulations, winners: np.ndarray, rng: np.random.Generator
    ) -> TierAllocation:
        lower, lists = self._aggregate_by_region(votes.main, winners), self.districts.lists
        list_votes, base = lower.votes, lower.base
        if not self.has_real_votes:
            self._rescale_votes(list_votes)
            base = list_votes.sum(axis=1)
        is_elected = lists.is_independent[:, None] & lower.seats.any(axis=0)
        seats = find_list_tier_seats(self.districts, self.list_tier)
        regions = Districts(lists, seats, self.regional_list_lengths, lower.regions)
        transferred = self._compute_transferred_votes(votes.local, winners)
        tier = allocate_lower_tier(
            list_votes * ~is_elected, regions, self.rule, rng, base, transferred
        )
        return TierAllocation(lower.seats, tier.local, tier.is_qualified)

    def _compute_transferred_votes(
        self, votes: np.ndarray, winners: np.ndarray
    ) -> np.ndarray | None:
        """The constituency `votes` that are added to the lists', as (regions, lists, simulations).

        A winner's surplus is the votes beyond one more than the best named runner-up's.
        """
        if self.list_tier.vote_transfer == "none":
            return None
        by_area = transpose_votes(votes)
        for area_votes, area_winners in zip(by_area, np.ascontiguousarray(winners.T), strict=True):
            is_winner = np.arange(len(area_votes))[:, None] == area_winners
            used = np.inf
            if self.list_tier.vote_transfer == "losers_and_surplus":
                is_rival = ~is_winner & self.districts.lists.is_named[:, None]
                used = (area_votes * is_rival).max(axis=0) + self.has_real_votes
            area_votes -= is_winner * np.minimum(area_votes, used)
        return np.tensordot(self.region_membership.astype(float), by_area, 1)


class ParallelDefinition(MixedMemberDefinition):
    system_class: ClassVar[type[PartyListSystem]] = ParallelSystem

"""Party lists in districts, with levelling seats that make the whole chamber proportional."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from forecast.domain import SeatAllocation, VoteSimulations
from forecast.electoral_systems.components.compensation import LowerTier, allocate_upper_tier
from forecast.electoral_systems.components.lower_tier import allocate_lower_tier, transpose_votes
from forecast.electoral_systems.party_lists import PartyListDefinition, PartyListSystem


@dataclass(frozen=True, eq=False)
class LevellingSystem(PartyListSystem):
    """The districts' lists also fill the levelling seats."""

    requires_area_seats: ClassVar[bool] = True

    def allocate_seats(self, votes: VoteSimulations, rng: np.random.Generator) -> SeatAllocation:
        districts, counts = self.districts, transpose_votes(votes.main)
        base = counts.sum(axis=1) if self.official_base is None else self.official_base
        seats = allocate_lower_tier(counts, districts, self.rule, rng, base).local
        seats = self._apply_known_winners(seats)
        caps = np.where(counts.any(axis=2), districts.list_lengths, 0)[..., None]
        lower = LowerTier(counts, seats, caps, base, districts.seats, districts.regions)
        tiers = allocate_upper_tier(lower, districts.lists, self.rule, rng)
        return SeatAllocation(tiers.list_seats.T, tiers=tiers, area_seats=tiers.local)


class LevellingDefinition(PartyListDefinition):
    system_class: ClassVar[type[PartyListSystem]] = LevellingSystem

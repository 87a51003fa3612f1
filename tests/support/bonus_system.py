"""A toy electoral system: plurality, with bonus seats for the party with the most votes."""

from dataclasses import dataclass, replace

import numpy as np

from forecast.electoral_systems.base import SystemDefinition, attach_systems
from forecast.electoral_systems.components.area_contests import build_area_contests
from forecast.electoral_systems.plurality import PluralitySystem


@dataclass(frozen=True, eq=False)
class BonusSystem(PluralitySystem):
    bonus: int

    def allocate_seats(self, votes, rng):
        allocation, totals = super().allocate_seats(votes, rng), votes.main.sum(axis=1)
        is_leader = np.arange(totals.shape[1]) == totals.argmax(axis=1, keepdims=True)
        return replace(allocation, seats=allocation.seats + self.bonus * is_leader)


class BonusDefinition(SystemDefinition):
    bonus: int = 1

    def build_systems(self, config, election, inputs):
        contests = build_area_contests(config, election.local_ballot)
        return attach_systems(election, contests, BonusSystem(contests, self.bonus))

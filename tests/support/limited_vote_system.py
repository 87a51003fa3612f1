"""A toy electoral system: each contest's runner-up takes one seat, and its leader takes the rest."""

import numpy as np

from forecast.domain import SeatAllocation
from forecast.electoral_systems.base import attach_systems
from forecast.electoral_systems.components.area_contests import build_area_contests
from forecast.electoral_systems.plurality import PluralityDefinition, PluralitySystem


class LimitedVoteSystem(PluralitySystem):
    def allocate_seats(self, votes, rng):
        shares = self.contests.compute_shares(votes.local)
        parties, leaders = np.arange(shares.shape[-1]), self.contests.find_leaders(shares)
        is_leader = leaders[..., None] == parties
        is_runner_up = self.contests.find_leaders(shares * ~is_leader)[..., None] == parties
        leader_seats = self.contests.table[["seats"]].to_numpy() - 1
        seats = is_leader * leader_seats + is_runner_up
        return SeatAllocation(seats.sum(axis=1), leaders, shares)


class LimitedVoteDefinition(PluralityDefinition):
    def build_systems(self, config, election, inputs):
        contests = build_area_contests(config, election.local_ballot, at_large=self.at_large)
        return attach_systems(election, contests, LimitedVoteSystem(contests))

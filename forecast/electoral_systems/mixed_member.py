"""Mixed-member proportional: plurality in constituencies, and list seats that compensate."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self, cast

import numpy as np

from forecast.config import BallotId, ElectionConfig, Rule
from forecast.domain import (
    Contests,
    Election,
    ElectoralSystem,
    ListLayout,
    Race,
    SeatAllocation,
    TierAllocation,
    VoteSimulations,
    normalize_shares,
)
from forecast.electoral_systems.base import SystemInputs
from forecast.electoral_systems.components.apportionment import add_tie_breaker
from forecast.electoral_systems.components.area_contests import build_area_contests
from forecast.electoral_systems.components.compensation import (
    LowerTier,
    allocate_upper_tier,
)
from forecast.electoral_systems.components.returns_grid import ReturnsGrid
from forecast.electoral_systems.components.winner_seats import assign_winner_seats
from forecast.electoral_systems.party_lists import PartyListDefinition, PartyListSystem
from forecast.ingest.readers.vote_returns import BLANK_KIND, ReturnSeats, VoteReturns


@dataclass(frozen=True, eq=False)
class MixedMemberSystem(PartyListSystem):
    """Its `districts` are the constituencies. Its tiers are by region if lists or seats are regional."""

    contests: Contests | None = None
    """The constituencies, if they are the reported contests. Otherwise any named list can win one."""
    declared_winners: np.ndarray | None = None
    """Each constituency's winner, or -1 for none of the lists. It overrides the constituency votes."""

    @property
    def list_regions(self) -> np.ndarray:
        """For each constituency, the index of the region whose lists cover it."""
        tier, regions = self.rule.upper_tier, self.districts.regions
        is_regional = self.rule.has_regional_seats or (tier and tier.regional_lists)
        return regions if is_regional else np.zeros_like(regions)

    @property
    def region_membership(self) -> np.ndarray:
        """The mask (regions, constituencies) of `list_regions`."""
        regions = self.list_regions
        return regions == np.arange(regions.max() + 1)[:, None]

    @property
    def regional_list_lengths(self) -> np.ndarray:
        """Shape (regions, lists): the largest of each list's lengths in the region's constituencies."""
        lengths = self.districts.list_lengths
        return np.array([lengths[mask].max(axis=0) for mask in self.region_membership])

    def allocate_seats(self, votes: VoteSimulations, rng: np.random.Generator) -> SeatAllocation:
        winners, shares = self._find_winners(votes.local, rng)
        if self.known_winners:
            winners = self.known_winners.override_winners(winners, rng)
        tiers = self._allocate_tiers(votes, winners, rng)
        return SeatAllocation(tiers.list_seats.T, winners, shares, tiers=tiers)

    def find_certain_winners(self, votes: np.ndarray) -> np.ndarray:
        return ElectoralSystem.find_certain_winners(self, votes)

    def count_winner_seats(self, allocation: SeatAllocation) -> np.ndarray | None:
        tier, shares = self.rule.upper_tier, allocation.contest_shares
        if not tier or tier.excess != "unseated" or shares is None:
            return None
        return self.assign_winner_seats(allocation, shares)

    def assign_winner_seats(self, allocation: SeatAllocation, shares: np.ndarray) -> np.ndarray:
        """Seat the winners in descending order of their `shares` (simulations, constituencies, lists)."""
        winners, tiers = (
            cast(np.ndarray, allocation.winners),
            cast(TierAllocation, allocation.tiers),
        )
        winning_shares = np.take_along_axis(shares, winners[..., None], axis=2)[..., 0]
        return assign_winner_seats(
            winners, winning_shares, self.districts.seats, self.list_regions, tiers.local
        )

    @property
    def has_single_winner(self) -> bool:
        return True

    def adapt_to_previous_election(self, race: Race) -> Self:
        system = super().adapt_to_previous_election(race)
        return replace(system, contests=None, declared_winners=race.local_ballot.previous_winners)

    def _allocate_tiers(
        self, votes: VoteSimulations, winners: np.ndarray, rng: np.random.Generator
    ) -> TierAllocation:
        lower = self._aggregate_by_region(votes.main, winners)
        return allocate_upper_tier(lower, self.districts.lists, self.rule, rng)

    def _find_winners(
        self, votes: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The winners (simulations, constituencies), and the shares if the contests are reported."""
        if self.declared_winners is not None:
            return np.tile(self.declared_winners, (len(votes), 1)), None
        if self.contests:
            shares = self.contests.compute_shares(votes)
            return self.contests.find_leaders(shares), shares
        if self.official_base is not None:  # Only official votes can tie.
            votes = add_tie_breaker(votes, rng)
        return np.where(self.districts.lists.is_named, votes, -1).argmax(axis=2), None

    def _sum_by_region(self, votes: np.ndarray) -> np.ndarray:
        """Map (simulations, constituencies, lists) to (regions, lists, simulations)."""
        regional_votes = self.region_membership.astype(votes.dtype) @ votes.T
        return np.ascontiguousarray(regional_votes.transpose(1, 0, 2), float)

    def _aggregate_by_region(self, votes: np.ndarray, winners: np.ndarray) -> LowerTier:
        districts, regions = self.districts, self.list_regions
        is_member, regional_votes = self.region_membership, self._sum_by_region(votes)
        lengths = self.regional_list_lengths
        seats = _count_constituency_seats(winners, regions, districts.seats, votes.shape[2])
        return LowerTier(
            regional_votes,
            seats,
            seat_caps=seats + np.where(regional_votes > 0, lengths[..., None], 0),
            base=regional_votes.sum(axis=1)
            if self.official_base is None
            else is_member @ self.official_base,
            district_sizes=is_member @ districts.seats,
            regions=np.arange(len(is_member)),
        )


class MixedMemberDefinition(PartyListDefinition):
    system_class: ClassVar[type[PartyListSystem]] = MixedMemberSystem
    ballot_ids: ClassVar[tuple[BallotId, ...]] = (BallotId.LIST, BallotId.CONSTITUENCY)
    has_equal_areas: ClassVar[bool] = True

    @classmethod
    def count_returns(
        cls, returns: VoteReturns, rule: Rule, rng: np.random.Generator
    ) -> ReturnSeats:
        """Without a column `ballot`, each vote counts on both ballots."""
        grid, rows = ReturnsGrid(returns, rule), returns.rows
        if (rows["ballot"] == "first").any():
            raise returns.build_error("ballot", "the law's ballots are 'list' and 'constituency'.")
        list_rows = rows[rows["ballot"] != "constituency"]
        local_rows = rows[(rows["ballot"] != "list") & (rows["kind"] != BLANK_KIND)]
        rows_by_ballot = dict(zip(cls.ballot_ids, (list_rows, local_rows), strict=True))
        for ballot_id, ballot_rows in rows_by_ballot.items():
            if not ballot_rows["votes"].any():
                raise returns.build_error("ballot", f"there are no {ballot_id} votes.")
        seats = returns.get_area_seats(grid.areas, grid.areas.isin(local_rows["area"]).astype(int))
        grid.require_votes(local_rows, seats > 0, "constituency votes")

        districts = grid.build_districts(list_rows, seats)
        system = cast(type[MixedMemberSystem], cls.system_class)(
            rule, districts, official_base=grid.compute_threshold_base(list_rows)
        )
        votes = VoteSimulations(
            {id: grid.pivot_column(own, "votes")[None] for id, own in rows_by_ballot.items()}
        )
        regions = system.list_regions
        regional_totals = np.bincount(regions, votes.main[0].sum(axis=1))
        if (missing := grid.get_region_labels()[regional_totals[regions] == 0]).size:
            raise returns.build_no_votes_error(missing[0], "list votes")
        allocation = system.allocate_seats(votes, rng)
        tiers = cast(TierAllocation, allocation.tiers)
        shares = add_tie_breaker(normalize_shares(votes.local), rng)
        is_winner = np.eye(len(grid.parties), dtype=int)[cast(np.ndarray, allocation.winners)[0]]
        area_seats = is_winner * system.assign_winner_seats(allocation, shares).T
        return grid.build_return_seats(local_rows, area_seats, tiers)

    def _build_contests(
        self,
        config: ElectionConfig,
        election: Election,
        inputs: SystemInputs,
        systems: list[PartyListSystem],
    ) -> tuple[Contests, list[PartyListSystem]]:
        """If the lists are the parties, the pooled party can win a seat where it can win a constituency."""
        if not all(candidate.party for race in election.races for candidate in race.candidates):
            return super()._build_contests(config, election, inputs, systems)
        (system,) = cast(list[MixedMemberSystem], systems)
        contests = build_area_contests(config, election.local_ballot, system.districts.seats)
        layout = cast(ListLayout, system.list_layout)
        layout = replace(layout, can_win=layout.can_win | contests.is_eligible.any(axis=0))
        return contests, [replace(system, contests=contests, list_layout=layout)]


def _count_constituency_seats(
    winners: np.ndarray, regions: np.ndarray, seats: np.ndarray, list_count: int
) -> np.ndarray:
    """Map `winners` (simulations, constituencies) to seats (regions, lists, simulations)."""
    shape = simulation_count, region_count, slot_count = (
        len(winners),
        regions.max() + 1,
        list_count + 1,  # Slot 0 counts the winner -1.
    )
    cells = winners + (regions * slot_count + 1)
    cells += np.arange(simulation_count)[:, None] * region_count * slot_count
    weights = None if (seats == 1).all() else np.tile(seats, simulation_count)
    counts = np.bincount(cells.ravel(), weights, np.prod(shape)).reshape(shape)
    return np.ascontiguousarray(counts[..., 1:].transpose(1, 2, 0), np.int32)

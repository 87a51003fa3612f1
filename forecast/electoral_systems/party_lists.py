"""Party lists: each district's seats are apportioned under a law that is given as data."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self, cast

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig, Hyperparameters, Law, LawName, Rule, load_law
from forecast.domain import (
    Contests,
    Election,
    ElectoralSystem,
    KnownWinners,
    ListLayout,
    Race,
    RuleScope,
    SeatAllocation,
    TierAllocation,
    VoteSimulations,
)
from forecast.electoral_systems.base import SystemDefinition, SystemInputs, attach_systems
from forecast.electoral_systems.components.chamber_size import compute_max_seats
from forecast.electoral_systems.components.flow_groups import build_race_flows
from forecast.electoral_systems.components.lower_tier import (
    Districts,
    allocate_lower_tier,
    sum_over_areas,
    transpose_votes,
)
from forecast.electoral_systems.components.returns_grid import ReturnsGrid, find_district_seats
from forecast.electoral_systems.components.thresholds import ListAttributes, compute_thresholds
from forecast.electoral_systems.components.transfer_flows import (
    NO_FLOW_ERROR,
    FlowError,
    TransferFlows,
)
from forecast.errors import InputError, suggest_name
from forecast.ingest.readers.transfer_table import read_transfers
from forecast.ingest.readers.vote_returns import ReturnSeats, VoteReturns

NOMINAL_VOTER_COUNT = 10_000_000
"""Simulated votes are rescaled to this total, so that the rounding of a quota is negligible."""


@dataclass(frozen=True, eq=False)
class PartyListSystem(ElectoralSystem):
    """Pooled votes count toward thresholds, and win no list seat."""

    requires_area_seats: ClassVar[bool] = False

    rule: Rule
    districts: Districts
    flow_error: FlowError = NO_FLOW_ERROR
    official_base: np.ndarray | None = None
    """For official votes, each district's threshold denominator, with shape (districts, 1).

    None for simulated votes, of which only the proportions are meaningful.
    """
    known_winners: KnownWinners | None = None
    """On election night, those of the race's areas."""
    has_exact_votes: bool = False
    """True if the simulations are all of a complete count, so that a quota is rounded as in law."""

    @classmethod
    def from_race(
        cls, race: Race, rule: Rule, flows: TransferFlows | None, flow_error: FlowError
    ) -> Self:
        """Raises if the areas table of `race` does not suit `rule`."""
        if rule.has_regional_seats and "region" not in race.areas.table:
            raise InputError(
                "tables.areas: the law adds seats by region, so give a column 'region'."
            )
        has_seats = "seats" in race.areas.table or rule.constituencies
        if (cls.requires_area_seats or rule.requires_area_seats) and not has_seats:
            raise InputError("tables.areas: give each district's own seats in a column 'seats'.")
        area_seats = _find_area_seats(race, rule)
        if rule.has_two_tiers and not area_seats.any():
            raise InputError("the areas' column 'seats': no area has a seat.")
        districts = _build_districts(race, rule, area_seats, flows)
        return cls(
            rule, districts, flow_error, list_layout=_build_list_layout(race, rule, districts)
        )

    def allocate_seats(self, votes: VoteSimulations, rng: np.random.Generator) -> SeatAllocation:
        districts, area_votes = self.districts, votes.main
        if districts.flows:
            flows = districts.flows.sample_errors(self.flow_error, len(votes), rng)
            districts = replace(districts, flows=flows)
        is_by_area = len(districts.seats) == area_votes.shape[1]
        counts = transpose_votes(area_votes if is_by_area else sum_over_areas(area_votes)[:, None])
        if not self.has_real_votes:
            self._rescale_votes(counts)
        tiers = allocate_lower_tier(counts, districts, self.rule, rng, self.official_base)
        if (local := self._apply_known_winners(tiers.local)) is not tiers.local:
            tiers = replace(tiers, local=local, is_exceptional=None)
        area_seats = tiers.local if is_by_area else np.zeros_like(tiers.local)
        return SeatAllocation(tiers.list_seats.T, tiers=tiers, area_seats=area_seats)

    def find_certain_winners(self, votes: np.ndarray) -> np.ndarray:
        """Thresholds, alliances and transfers can deny the leading list even a single seat."""
        return np.zeros(votes.shape, bool)

    @property
    def has_real_votes(self) -> bool:
        """True for official votes or a complete count, whose absolute numbers are meaningful."""
        return self.official_base is not None or self.has_exact_votes

    @property
    def has_single_winner(self) -> np.ndarray | bool:
        return (self.districts.seats == 1) & (not self.rule.national_first)

    def attach_count(self, winners: KnownWinners, is_complete: bool) -> Self:
        layout = cast(ListLayout, self.list_layout)
        layout = replace(layout, can_win=layout.can_win | winners.mask.any(axis=0))
        return replace(self, list_layout=layout, known_winners=winners, has_exact_votes=is_complete)

    def adapt_to_previous_election(self, race: Race) -> Self:
        """A copy without the current list lengths, and without flow error."""
        unlimited = np.full_like(self.districts.list_lengths, np.inf)
        return replace(
            self,
            districts=replace(self.districts, list_lengths=unlimited),
            flow_error=NO_FLOW_ERROR,
        )

    def _apply_known_winners(self, seats: np.ndarray) -> np.ndarray:
        """Copy `seats` (districts, lists, simulations), giving each declared seat to its winner."""
        if self.known_winners is None or not (mask := self.known_winners.mask).any():
            return seats
        return np.where(mask.any(axis=1)[:, None, None], mask[..., None], seats)

    def _rescale_votes(self, votes: np.ndarray) -> None:
        """Scale (districts, lists, simulations) in place, if the formula rounds a quota."""
        if self.rule.formula == "largest_remainder":
            count = 1 if self.rule.national_first else len(votes)
            votes *= NOMINAL_VOTER_COUNT * count / votes.sum(axis=(0, 1))
        if self.districts.flows:
            votes *= NOMINAL_VOTER_COUNT / votes.sum(axis=1, keepdims=True).clip(1e-200)


class PartyListDefinition(SystemDefinition):
    system_class: ClassVar[type[PartyListSystem]] = PartyListSystem

    law: LawName
    flow_error: FlowError = FlowError()

    def adjust_hyperparameters(self, hyperparameters: Hyperparameters) -> Hyperparameters:
        """Remove the effects of a party's position in a contest that has a single winner.

        One of them is the volatility of a small party's strongest areas.
        """
        swing = hyperparameters.swing.model_copy(
            update={"tactical_squeeze": 0.0, "incumbency_effect": 0.0}
        )
        change = hyperparameters.change.model_copy(
            update={"position_sd": 0.0, "party_size_exponent": 0.0}
        )
        return hyperparameters.model_copy(update={"swing": swing, "change": change})

    def load_inputs(self, config: ElectionConfig) -> SystemInputs:
        law, source = load_law(self.law), config.tables.transfers
        law.require_system(self.kind)
        transfers = read_transfers(source) if source and law.ranks_candidates else None
        return SystemInputs(law, transfers, self.flow_error)

    def build_systems(
        self, config: ElectionConfig, election: Election, inputs: SystemInputs
    ) -> Election:
        law, races = cast(Law, inputs.law), election.races
        ranked = [race for race in races if law.get_rule(race.country).formula == "transferable"]
        flows = build_race_flows(config, ranked, inputs.transfers) if inputs.transfers else {}
        systems = [
            self.system_class.from_race(
                race, law.get_rule(race.country), flows.get(race.id), inputs.flow_error
            )
            for race in races
        ]
        _validate_countries(election, systems, law)
        contests, systems = self._build_contests(config, election, inputs, systems)
        election = attach_systems(election, contests, systems)
        if election.main_ballot.previous_votes is None:
            return election
        previous_seats = (
            contests.count_seats(contests.holders)
            if _is_plurality(election)
            else _count_previous_seats(election, systems)
        )
        return replace(election, contests=replace(contests, previous_seats=previous_seats))

    def find_effective_kind(self, election: Election) -> str:
        return "plurality" if election.has_whole_parties and _is_plurality(election) else self.kind

    @classmethod
    def find_outright_winners(cls, totals: np.ndarray, majorities: np.ndarray) -> np.ndarray:
        """The largest party, with ties broken at random."""
        return (totals + np.random.default_rng(0).random(totals.shape)).argmax(axis=1)

    @classmethod
    def count_returns(
        cls, returns: VoteReturns, rule: Rule, rng: np.random.Generator
    ) -> ReturnSeats:
        """Independent districts are counted separately, so a list's attributes may differ between them."""
        returns.require_single_ballot()
        seats = find_district_seats(returns, rule)
        if rule.national_first or rule.national_threshold or rule.upper_tier:
            return cls._count_districts(ReturnsGrid(returns, rule), seats, rng)
        by_area = returns.rows.groupby("area", sort=False)
        grids = (ReturnsGrid(replace(returns, rows=rows), rule) for _, rows in by_area)
        return ReturnSeats(pd.concat(cls._count_districts(g, seats, rng).seats for g in grids))

    @classmethod
    def _count_districts(
        cls, grid: ReturnsGrid, seats: pd.Series, rng: np.random.Generator
    ) -> ReturnSeats:
        rows = grid.returns.rows
        districts = grid.build_districts(rows, seats.loc[grid.areas].to_numpy(int))
        if not grid.rule.national_first or not rows["votes"].any():
            grid.require_votes(rows, districts.seats > 0)
        system = cls.system_class(
            grid.rule, districts, official_base=grid.compute_threshold_base(rows)
        )
        votes = VoteSimulations.from_arrays(
            cls.ballot_ids, [grid.pivot_column(rows, "votes")[None]]
        )
        tiers = cast(TierAllocation, system.allocate_seats(votes, rng).tiers)
        return grid.build_return_seats(rows, tiers.local[..., 0], tiers)

    def _build_contests(
        self,
        config: ElectionConfig,
        election: Election,
        inputs: SystemInputs,
        systems: list[PartyListSystem],
    ) -> tuple[Contests, list[PartyListSystem]]:
        """The reported contests, and `systems`, to which a subclass may attach those contests."""
        ballot = election.local_ballot
        seats, is_eligible = np.zeros(len(ballot), int), np.zeros(ballot.standing.shape, bool)
        for race, system in zip(election.races, systems, strict=True):
            np.add.at(seats, race.area_indices, _find_area_seats(race, system.rule))
            can_win = race.main_ballot.standing & race.main_ballot.is_named
            np.logical_or.at(is_eligible, race.area_indices, can_win @ race.party_weights > 0)
        names = election.areas.table["name"]
        if len(election.countries) > 1:
            names = names.map(inputs.get_country_name)
        table = pd.DataFrame({"name": names, "seats": seats})
        return Contests(table, is_eligible, ballot.previous_winners), systems


def _validate_countries(election: Election, systems: list[PartyListSystem], law: Law) -> None:
    for country in election.countries:
        rule, pairs = law.get_rule(country), zip(election.races, systems, strict=True)
        race_seats = [system.districts.seats.sum() for r, system in pairs if r.country == country]
        if len(race_seats) > 1 and (rule.has_two_tiers or rule.national_threshold or rule.bonus):
            raise InputError(
                f"system.law: {law.name!r} counts the whole country together, so one set of "
                f"polls must cover all of {country or 'its areas'}."
            )
        if rule.total_seats not in (None, sum(race_seats)):
            raise InputError(
                f"the areas' column 'seats': {country or 'the election'} has {sum(race_seats)}, "
                f"but the law gives it {rule.total_seats}."
            )


def _is_plurality(election: Election) -> bool:
    """True if every contest has one seat, which the law gives to its leading list."""
    return (cast(Contests, election.contests).table["seats"] == 1).all() and all(
        len({treatment[:2] for treatment in layout.treatments}) == 1
        and not (layout.rule.has_two_tiers or layout.rule.national_threshold)
        and not (layout.rule.national_first or layout.uses_flows)
        for layout in (race.system.list_layout for race in election.races if race.system)
        if layout
    )


def _count_previous_seats(election: Election, systems: list[PartyListSystem]) -> np.ndarray:
    """Each party's seats if the previous votes are counted on the current districts."""
    rng, seats = np.random.default_rng(0), np.zeros(len(election.parties))
    for race, system in zip(election.races, systems, strict=True):
        previous = {id: ballot.previous_votes for id, ballot in race.ballots.items()}
        votes = VoteSimulations({id: own[None] for id, own in previous.items() if own is not None})
        allocation = system.adapt_to_previous_election(race).allocate_seats(votes, rng)
        seats += allocation.seats[0] @ race.party_weights
    return seats.astype(int)


def _find_area_seats(race: Race, rule: Rule) -> np.ndarray:
    """Each area's seats: from the areas table, or else from `rule`, or else 1.

    They are all zero if the law gives only a total, so that the areas together are one district.
    """
    table = race.areas.table
    if "seats" in table:
        return table["seats"].to_numpy(int)
    if len(table) == 1 or not rule.total_seats:
        return np.full(len(table), rule.total_seats or 1)
    if not rule.constituencies:
        return np.zeros(len(table), int)
    seats = [
        rule.get_constituency_seats(code) or rule.get_constituency_seats(name)
        for code, name in table["name"].items()
    ]
    if None in seats:
        name = table["name"].iloc[seats.index(None)]
        raise InputError(
            f"the law has no constituency {name!r}. {suggest_name(name, rule.constituencies)}"
        )
    return np.array(seats)


def _build_districts(
    race: Race, rule: Rule, area_seats: np.ndarray, flows: TransferFlows | None
) -> Districts:
    """One district for each area, or a single one if `area_seats` is all zero."""
    ballot = race.main_ballot
    lists = ListAttributes.from_rows((c.kind, c.alliance, c.member_count) for c in race.candidates)
    lengths = (
        np.full(ballot.standing.shape, np.inf)
        if ballot.list_lengths is None
        else ballot.list_lengths
    )
    if area_seats.any():
        regions = race.areas.regions
        labels = list(map(str, regions.categories))
        return Districts(lists, area_seats, lengths, regions.codes.astype(int), flows, labels)
    seats = np.array([rule.total_seats or 0])
    return Districts(lists, seats, lengths.max(axis=0, keepdims=True), np.zeros(1, int), flows)


def _build_list_layout(race: Race, rule: Rule, districts: Districts) -> ListLayout:
    """Raises if the districts do not suit the law's second tier."""
    lists, max_seats = districts.lists, compute_max_seats(districts, rule)
    default = rule.threshold or rule.national_threshold
    thresholds = compute_thresholds(default, rule, lists, int(districts.seats.max()))[:, 0]
    has_ally = np.bincount(lists.alliance)[lists.alliance] > 1
    alliances = np.where(has_ally, lists.alliance, -1)
    return ListLayout(
        rule=rule,
        uses_flows=districts.flows is not None,
        scope=_build_scope(race, districts),
        max_seats=max_seats,
        can_win=lists.is_named,
        treatments=list(zip(thresholds, alliances, lists.kind, strict=True)),
    )


def _build_scope(race: Race, districts: Districts) -> RuleScope:
    lists, codes = districts.lists, np.array(race.main_ballot.candidate_codes, object)
    is_coalition = (lists.member_count > 1) & (lists.kind == "list")
    alliances = (codes[(lists.alliance == index) & lists.is_named] for index in set(lists.alliance))
    return RuleScope(
        district_count=int(np.count_nonzero(districts.seats)),
        region_count=len(set(districts.regions)),
        has_list_lengths=bool(np.isfinite(districts.list_lengths[:, lists.is_named]).any()),
        coalitions=dict(zip(codes[is_coalition], lists.member_count[is_coalition], strict=True)),
        alliances=[list(members) for members in alliances if len(members) > 1],
        independents=list(codes[lists.is_independent]),
        minorities=list(codes[lists.is_minority]),
    )

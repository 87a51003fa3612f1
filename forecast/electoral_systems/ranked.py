"""Ranked ballots in single-member areas, counted by instant runoff with a table of transfer flows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, cast

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from forecast.config import BallotId, ElectionConfig, Hyperparameters, LawName, Rule, load_law
from forecast.domain import (
    POOLED_KIND,
    Contests,
    Election,
    ElectionResult,
    ElectoralSystem,
    SeatAllocation,
    Transfers,
    VoteSimulations,
)
from forecast.electoral_systems.base import SystemInputs, WinnerCounter, attach_systems
from forecast.electoral_systems.components.area_contests import AtLargeContest
from forecast.electoral_systems.components.flow_groups import (
    build_party_flows,
    build_row_flows,
)
from forecast.electoral_systems.components.instant_runoff import count_instant_runoff
from forecast.electoral_systems.components.transfer_flows import (
    NO_FLOW_ERROR,
    FlowError,
    TransferFlows,
)
from forecast.electoral_systems.plurality import PluralityDefinition
from forecast.errors import InputError
from forecast.ingest.readers.transfer_table import read_transfers
from forecast.ingest.readers.vote_returns import BLANK_KIND, ReturnSeats, VoteReturns


@dataclass(frozen=True, eq=False)
class RankedSystem(ElectoralSystem):
    contests: Contests
    flows: TransferFlows
    flow_error: FlowError = NO_FLOW_ERROR
    has_exact_votes: bool = False
    """True for real votes, which are not rescaled to shares, so that their ties stay exact."""

    def allocate_seats(self, votes: VoteSimulations, rng: np.random.Generator) -> SeatAllocation:
        shares = self.contests.compute_shares(votes.local)
        flows = self.flows.sample_errors(self.flow_error, len(votes), rng)
        tallies = votes.local if self.has_exact_votes else shares
        final = count_instant_runoff(tallies, self.contests.is_eligible, flows, rng)
        return SeatAllocation(
            self.contests.count_seats(final.winners), final.winners, shares, final.votes
        )

    def find_certain_winners(self, votes: np.ndarray) -> np.ndarray:
        """Without a majority of first preferences, the winner depends on transfers."""
        return 2 * votes > votes.sum(axis=1, keepdims=True)


class RankedDefinition(PluralityDefinition):
    has_unit_rule: ClassVar[bool] = True

    law: LawName | None = None
    """Optional: a law for this system has no provisions, and only selects the kind."""
    flow_error: FlowError = FlowError()
    independent_flow: float = Field(default=50, ge=0, lt=100)
    """The percentage of every group's transfers that an independent in the first two gets."""

    @field_validator("at_large")
    @classmethod
    def _reject_at_large(cls, contests: dict[str, AtLargeContest]) -> dict[str, AtLargeContest]:
        if contests:
            raise ValueError("ranked ballots are counted in each area alone")
        return contests

    def adjust_hyperparameters(self, hyperparameters: Hyperparameters) -> Hyperparameters:
        """A ranked ballot for a third party is not wasted, so there is no tactical squeeze."""
        swing = hyperparameters.swing.model_copy(update={"tactical_squeeze": 0.0})
        return super().adjust_hyperparameters(hyperparameters.model_copy(update={"swing": swing}))

    def load_inputs(self, config: ElectionConfig) -> SystemInputs:
        if self.law:
            load_law(self.law).require_system(self.kind)
        if config.tables.transfers is None:
            raise InputError(
                "tables.transfers: ranked ballots need a table of flows, "
                "with the columns from, to and share."
            )
        return SystemInputs(None, read_transfers(config.tables.transfers), self.flow_error)

    def build_systems(
        self, config: ElectionConfig, election: Election, inputs: SystemInputs
    ) -> Election:
        """The incumbents are the previous winners on preferences, who may be pooled candidates."""
        race, ballot = election.races[0], election.local_ballot
        contests = self._build_contests(config, ballot)
        if (previous := _get_previous_result(election)) is not None:
            previous = previous.add_contests(self.find_joint_contests(ballot.areas.table).values())
            winners = _count_result(config, inputs, contests.is_eligible, previous)
            if (pooled := config.pooled_index) is not None:
                stands = contests.sum_votes(ballot.standing)[:, pooled] > 0
                contests.is_eligible[:, pooled] |= (winners == pooled) & stands
            contests = replace(contests, previous_winners=winners)
            if ballot is race.local_ballot:  # Otherwise `winners` are groups, not the race's lists.
                ballot = replace(ballot, previous_winners=winners, pooled_winners_stand=True)
                election = election.replace_race(race.replace_ballot(ballot))
        flows = _build_flows(config, inputs, election.parties)
        return attach_systems(election, contests, RankedSystem(contests, flows, inputs.flow_error))

    def serialize_inputs(self, election: Election, inputs: SystemInputs) -> str:
        previous = _get_previous_result(election)
        return super().serialize_inputs(election, inputs) + (
            previous.candidates.to_csv() if previous else ""
        )

    def build_winner_counter(
        self, config: ElectionConfig, inputs: SystemInputs, can_win: np.ndarray
    ) -> WinnerCounter:
        return partial(_count_result, config, inputs, can_win)

    @classmethod
    def count_returns(
        cls, returns: VoteReturns, rule: Rule, rng: np.random.Generator
    ) -> ReturnSeats:
        """Each row is one candidate."""
        returns.require_single_ballot()
        if returns.transfers is None:
            raise InputError(
                "--transfers: this law counts ranked ballots, so give a table of flows "
                "with the columns from, to and share."
            )
        rows, seats = returns.rows, pd.Series(0, returns.rows.index)
        flows = build_row_flows(returns, rows, returns.transfers)
        for area in _find_contested_areas(returns):
            indices = np.flatnonzero((rows["area"] == area) & (rows["kind"] != BLANK_KIND))
            votes = rows["votes"].to_numpy(float)[indices]
            is_eligible = rows["kind"].to_numpy()[indices] != POOLED_KIND
            if not votes[is_eligible].any():
                raise returns.build_no_votes_error(area)
            area_flows = replace(flows, groups=flows.groups[indices])
            seats.iloc[indices[_count_votes(votes[None], is_eligible[None], area_flows, rng)]] = 1
        return ReturnSeats(seats)


def _build_flows(config: ElectionConfig, inputs: SystemInputs, codes: list[str]) -> TransferFlows:
    independent_flow = cast(RankedDefinition, config.system).independent_flow
    return build_party_flows(config, cast(Transfers, inputs.transfers), codes, independent_flow)


def _count_votes(
    votes: np.ndarray, is_eligible: np.ndarray, flows: TransferFlows, rng: np.random.Generator
) -> np.ndarray:
    """Each area's winner, for real `votes` with shape (areas, candidates)."""
    system = RankedSystem(Contests.from_eligibility(is_eligible), flows, has_exact_votes=True)
    allocation = system.allocate_seats(VoteSimulations({BallotId.SINGLE: votes[None]}), rng)
    return cast(np.ndarray, allocation.winners)[0]


def _count_result(
    config: ElectionConfig, inputs: SystemInputs, can_win: np.ndarray, result: ElectionResult
) -> np.ndarray:
    """The index of the party that wins each area, or -1 if it is none of the current parties.

    Pooled candidates are counted separately if `result` has a column for each. As one column, they
    stay in the count only where the mask `can_win` (areas, parties) allows it.
    """
    labels, pooled = list(result.candidates.columns), config.pooled_index
    party_indices = pd.Index(list(config.parties)).get_indexer(labels)
    votes = result.candidates.to_numpy(float)
    is_eligible = np.ones(votes.shape, bool)
    if pooled is not None and (party_indices == pooled).sum() == 1:
        is_eligible[:, party_indices == pooled] = can_win[:, [pooled]]
    flows = _build_flows(config, inputs, labels)
    return party_indices[
        _count_votes(votes, is_eligible, flows, np.random.default_rng(config.seed))
    ]


def _get_previous_result(election: Election) -> ElectionResult | None:
    """By individual candidate if it was read that way, and otherwise by party."""
    ballot = election.main_ballot
    if ballot.previous_votes is None:
        return None
    if ballot.previous_by_candidate is None:
        return ElectionResult(pd.DataFrame(ballot.previous_votes, columns=ballot.candidate_codes))
    return ElectionResult(ballot.previous_by_candidate)


def _find_contested_areas(returns: VoteReturns) -> pd.Index:
    """The areas that have a seat. Raises if one has several."""
    areas = pd.Index(returns.rows["area"].unique())
    seats = returns.get_area_seats(areas, default=np.ones(len(areas), int))
    if seats.max() > 1:
        raise InputError(
            f"{returns.areas_file}, column 'seats': {areas[seats.argmax()]!r} has {seats.max()}, but "
            'this law fills one in each area. For more, use a law with formula = "transferable".'
        )
    return areas[seats > 0]

"""Single seats in two rounds. Until the first round both are simulated, and then only the second."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, cast

import numpy as np
import pandas as pd
from pydantic import Field

from forecast.config import ElectionConfig, LawName, Rule, load_hyperparameters, load_law
from forecast.config.hyperparameter_tables.seat_runoffs import SeatRunoffHyperparameters
from forecast.config.law import RunoffRule
from forecast.domain import (
    POOLED_KIND,
    AppliedRule,
    Ballot,
    Contests,
    Election,
    ElectoralSystem,
    SeatAllocation,
    ShareDistribution,
    VoteSimulations,
    get_area_sizes,
    normalize_shares,
)
from forecast.domain.allocation import VotePrior
from forecast.domain.first_round import FirstRound, Status
from forecast.electoral_systems.base import SystemDefinition, SystemInputs, attach_systems
from forecast.electoral_systems.components.area_contests import build_area_contests
from forecast.electoral_systems.components.flow_groups import build_party_flows
from forecast.electoral_systems.components.qualification import determine_statuses, find_qualifiers
from forecast.electoral_systems.components.runoff_simulation import (
    DrawPool,
    RunoffSimulator,
    sample_lognormal,
)
from forecast.electoral_systems.components.second_round import (
    SecondRoundModel,
    build_alliances,
    compute_personal_log_odds,
    infer_alliances,
)
from forecast.errors import InputError
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.first_round_seats import (
    CandidateNames,
    parse_first_round,
    read_candidate_names,
)
from forecast.ingest.readers.transfer_table import read_transfers
from forecast.ingest.readers.vote_returns import BLANK_KIND, ReturnSeats, VoteReturns

PROBABILITY_COLUMNS = ("outright_probability", "qualification_probability", "runoff_probability")
"""Of a first-round win, of qualifying for the second round, and of standing in it."""


@dataclass(frozen=True, eq=False)
class FirstRoundSystem(ElectoralSystem):
    """Takes the first-round votes of each party, and simulates the rest of the election."""

    contests: Contests
    simulator: RunoffSimulator
    electorates: np.ndarray
    turnout: np.ndarray
    """Shape (areas,): the expected valid votes per elector."""

    def allocate_seats(self, votes: VoteSimulations, rng: np.random.Generator) -> SeatAllocation:
        shares = self.contests.compute_shares(votes.local)
        winners, probabilities = self.simulator.simulate_rounds(
            shares.T,
            self._sample_turnout(votes.local, rng),
            normalize_shares(votes.local.sum(axis=1)).T,
            self.contests.is_eligible.T,
            rng,
        )
        if known := self.contests.known_winners:
            probabilities *= ~known.mask.any(axis=1, keepdims=True)
            probabilities[0] += normalize_shares(known.mask * 1.0)
        means = dict(zip(PROBABILITY_COLUMNS, probabilities, strict=True))
        seats = self.contests.count_seats(winners)
        return SeatAllocation(seats, winners, shares, contest_means=means)

    def find_certain_winners(self, votes: np.ndarray) -> np.ndarray:
        """Only a party's sole candidate is known to have all of its votes."""
        own_votes = votes.T * (self.simulator.candidate_counts <= 1).astype(float)
        is_qualified, is_decided, _ = find_qualifiers(
            own_votes, votes.sum(axis=1), self.electorates, self.simulator.rule
        )
        return (is_qualified & is_decided).T

    def _sample_turnout(self, votes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Shape (areas, simulations). Only on election night do `votes` have uncertain totals."""
        if self.contests.known_winners:
            return (votes.sum(axis=2) / self.electorates).T.astype(np.float32).clip(1e-6)
        parameters = self.simulator.hyperparameters
        shape = len(self.turnout), len(votes)
        turnout = DrawPool.sample_lognormal(parameters.turnout_area_sd, shape, rng).get_draws()
        turnout *= sample_lognormal(parameters.turnout_shared_sd, (len(votes),), rng)
        turnout *= self.turnout[:, None].astype(np.float32)
        return turnout.clip(1e-6, 1, out=turnout)


@dataclass(frozen=True, eq=False)
class SecondRoundSystem(ElectoralSystem):
    """Takes each party's votes in the round that decides each seat."""

    contests: Contests
    leading_fractions: np.ndarray
    """Shape (areas, parties): the part of a party's votes that its leading finalist has, or 0."""
    first_round_columns: dict[str, np.ndarray]

    def allocate_seats(self, votes: VoteSimulations, rng: np.random.Generator) -> SeatAllocation:
        shares = self.contests.compute_shares(votes.local)
        winners = self.contests.find_leaders(shares * self.leading_fractions.astype(shares.dtype))
        seats = self.contests.count_seats(winners)
        return SeatAllocation(seats, winners, shares, contest_means=self.first_round_columns)

    def find_certain_winners(self, votes: np.ndarray) -> np.ndarray:
        """The sum of a party's several finalists does not show whether one of them beat a rival."""
        is_finalist = self.leading_fractions > 0
        is_unopposed = is_finalist.sum(axis=1, keepdims=True) == 1
        is_leader = super().find_certain_winners(votes) & (self.leading_fractions == 1)
        return np.where(is_unopposed, is_finalist, is_leader)


@dataclass(frozen=True, kw_only=True)
class RunoffInputs(SystemInputs):
    rule: Rule
    hyperparameters: SeatRunoffHyperparameters
    names: CandidateNames = field(default_factory=dict)


class RunoffDefinition(SystemDefinition):
    has_unit_rule: ClassVar[bool] = True
    has_equal_areas: ClassVar[bool] = True
    has_two_rounds: ClassVar[bool] = True

    law: LawName | None = None
    """Without one, a majority of the votes wins at once, and otherwise the first two qualify."""
    turnout: float | None = Field(default=None, gt=1, le=100)
    """The expected valid votes in the first round, as a percentage of all electors."""

    def load_inputs(self, config: ElectionConfig) -> RunoffInputs:
        law, source = load_law(self.law) if self.law else None, config.tables.transfers
        if law:
            law.require_system(self.kind)
        return RunoffInputs(
            law,
            read_transfers(source) if source else None,
            rule=law.get_rule("") if law else Rule(),
            hyperparameters=load_hyperparameters(config.sizes).seat_runoffs,
            names=read_candidate_names(config),
        )

    def serialize_inputs(self, election: Election, inputs: SystemInputs) -> str:
        ballot = election.local_ballot
        arrays = ballot.candidate_counts, ballot.is_incumbent
        return super().serialize_inputs(election, inputs) + "".join(
            str(array.tolist()) for array in arrays if array is not None
        )

    def build_systems(
        self, config: ElectionConfig, election: Election, inputs: SystemInputs
    ) -> Election:
        inputs, ballot = cast(RunoffInputs, inputs), election.local_ballot
        if len(election.races) > 1 or (get_area_sizes(ballot.areas.table, "seats") != 1).any():
            raise InputError("tables.areas: in two rounds, each of its rows must have one seat.")
        system: FirstRoundSystem | SecondRoundSystem
        if inputs.first_round is None:
            system = self._build_first_round_system(config, ballot, inputs)
            exponent = inputs.hyperparameters.personal_vote_exponent
            ballot = replace(ballot, personal_log_odds=compute_personal_log_odds(ballot, exponent))
        else:
            first_round = read_seat_first_round(inputs.first_round, config, ballot, inputs)
            system = _build_second_round_system(config, ballot, inputs, first_round)
            ballot = _build_second_ballot(ballot, first_round, cast(VotePrior, system.vote_prior))
        election = election.replace_race(election.races[0].replace_ballot(ballot))
        return attach_systems(election, system.contests, system)

    def _build_first_round_system(
        self, config: ElectionConfig, ballot: Ballot, inputs: RunoffInputs
    ) -> FirstRoundSystem:
        contests, counts = _build_contests(config, ballot), ballot.candidate_counts
        if counts is None:
            counts = ballot.standing.astype(int)
        elif counts[:, ~ballot.is_named].max(initial=0) > 1:  # The table lists each of the pooled.
            contests = replace(contests, is_eligible=ballot.standing)
        alliances = build_alliances(len(ballot.candidates), config.ally_indices)
        rule, model = _get_runoff_rule(inputs.rule), _build_model(config, ballot, inputs, alliances)
        electorates = _get_electorates(ballot, rule)
        turnout = np.full(len(ballot), inputs.hyperparameters.turnout)
        if ballot.previous_votes_cast is not None:
            turnout = ballot.previous_votes_cast / electorates
        if self.turnout:
            turnout = turnout * self.turnout / 100 / np.average(turnout, weights=electorates)
        return FirstRoundSystem(
            contests,
            RunoffSimulator(rule, model, inputs.hyperparameters, counts.T, alliances),
            electorates,
            turnout,
            applied_rule=_describe_rule(inputs),
        )

    @classmethod
    def count_returns(
        cls, returns: VoteReturns, rule: Rule, rng: np.random.Generator
    ) -> ReturnSeats:
        """Each row is one candidate. Rows of a second round are counted by plurality."""
        returns.require_single_ballot()
        runoff_rule = _get_runoff_rule(rule)
        rows = returns.rows[returns.rows["kind"] != BLANK_KIND]
        statuses = pd.Series("", returns.rows.index)
        for round_number, counted in rows.groupby("round"):
            area_indices, areas = counted["area"].factorize()
            votes = counted["votes"].to_numpy(float)
            if not (totals := np.bincount(area_indices, votes)).all():
                raise returns.build_no_votes_error(areas[totals.argmin()])
            if (returns.get_area_seats(areas, np.ones(len(areas))) != 1).any():
                raise InputError(
                    f"{returns.areas_file}, column 'seats': this law needs 1 in each area."
                )
            if round_number == 2:
                shuffled = counted.sample(frac=1, random_state=rng)
                statuses[counted.index] = Status.ELIMINATED
                statuses[shuffled.groupby("area")["votes"].idxmax()] = Status.ELECTED
                continue
            electorates = totals
            if _uses_electorate(runoff_rule):
                reason = "this law's thresholds are shares of the electorate"
                electorates = returns.require_area_values("electorate", areas, reason)
            is_candidate = (counted["kind"] != POOLED_KIND) | (counted["person"] != "")
            statuses[counted.index] = determine_statuses(
                area_indices, votes, is_candidate.to_numpy(), electorates, runoff_rule
            )
        return ReturnSeats((statuses == Status.ELECTED).astype(int), status=statuses)


def read_seat_first_round(
    table: Table, config: ElectionConfig, ballot: Ballot, inputs: RunoffInputs
) -> FirstRound:
    """Parse `table`, and apply the law to the rows that have no status.

    The pooled party's row is a sum, and cannot qualify, if no area has several such rows.
    """
    rule = _get_runoff_rule(inputs.rule)

    def apply_law(rows: pd.DataFrame) -> np.ndarray:
        areas, is_named = rows["area"].to_numpy(), ballot.is_named[rows["party"]]
        is_candidate = is_named | (rows["name"] != "") | rows["area"][~is_named].duplicated().any()
        votes, electorates = rows["votes"].to_numpy(), _get_electorates(ballot, rule)
        return determine_statuses(areas, votes, is_candidate.to_numpy(), electorates, rule)

    return parse_first_round(table, config, ballot, inputs.names, apply_law)


def _build_second_round_system(
    config: ElectionConfig, ballot: Ballot, inputs: RunoffInputs, first_round: FirstRound
) -> SecondRoundSystem:
    """A seat that is already filled keeps its first-round shares, without error."""
    declared = build_alliances(len(ballot.candidates), config.ally_indices)
    model = _build_model(config, ballot, inputs, np.maximum(declared, infer_alliances(first_round)))
    leading, totals = model.predict_votes(first_round)
    first_votes = first_round.aggregate_votes("sum")
    voters = first_votes.sum(axis=1)
    masks = [
        first_round.count_candidates(*statuses) > 0
        for statuses in ([Status.ELECTED], [Status.QUALIFIED, Status.WITHDREW], [Status.QUALIFIED])
    ]
    is_decided = masks[0].any(axis=1, keepdims=True)
    means = normalize_shares(np.where(is_decided, first_votes, totals))
    root_sd = np.sqrt(means) / 2 * ~is_decided  # Per unit of error in the logarithm of a vote.
    parameters = inputs.hyperparameters
    distribution = ShareDistribution(
        means, parameters.area_sd * root_sd, parameters.shared_sd * root_sd.T[..., None]
    )
    columns = {name: mask * 1.0 for name, mask in zip(PROBABILITY_COLUMNS, masks, strict=True)}
    columns["first_round_share"] = 100 * first_round.aggregate_votes("max") / voters[:, None]
    return SecondRoundSystem(
        replace(_build_contests(config, ballot), is_eligible=leading > 0),
        leading / totals.clip(1e-30),
        columns,
        applied_rule=_describe_rule(inputs),
        vote_prior=VotePrior(voters, distribution),
    )


def _build_second_ballot(ballot: Ballot, first_round: FirstRound, prior: VotePrior) -> Ballot:
    """It has no previous votes, as those of a first round are not comparable with a second's."""
    return Ballot(
        ballot.areas,
        ballot.candidates,
        standing=prior.distribution.means > 0,
        previous_totals=prior.voters,
        previous_votes_cast=prior.voters,
        candidate_names=first_round.collect_names(),
        caucus_indices=ballot.caucus_indices,
    )


def _build_contests(config: ElectionConfig, ballot: Ballot) -> Contests:
    """Only the column `held_by` gives the holders, as the previous votes are of a first round."""
    contests = build_area_contests(config, ballot)
    if "held_by" in ballot.areas.table:
        return contests
    unknown_seats = np.full(len(ballot.candidates), np.nan)
    return replace(contests, previous_winners=None, previous_seats=unknown_seats)


def _build_model(
    config: ElectionConfig, ballot: Ballot, inputs: RunoffInputs, alliances: np.ndarray
) -> SecondRoundModel:
    flows = None
    if inputs.transfers:
        flows = build_party_flows(config, inputs.transfers, ballot.candidate_codes, 0)
    return SecondRoundModel.create(ballot, alliances, flows, inputs.hyperparameters)


def _describe_rule(inputs: RunoffInputs) -> AppliedRule:
    keys = dict(inputs.rule) | {"runoff": _get_runoff_rule(inputs.rule)}
    return AppliedRule.model_validate(keys | {"by_flows": inputs.transfers is not None})


def _get_runoff_rule(rule: Rule) -> RunoffRule:
    return rule.runoff or RunoffRule()


def _uses_electorate(rule: RunoffRule) -> bool:
    return bool(rule.outright_electorate or rule.qualifying_electorate)


def _get_electorates(ballot: Ballot, rule: RunoffRule) -> np.ndarray:
    """Shape (areas,). They are arbitrary if `rule` does not use them and the areas have none."""
    if not _uses_electorate(rule):
        return ballot.area_weights
    table = ballot.areas.table
    electorates = pd.to_numeric(table.get("electorate", pd.Series(0, table.index)), errors="coerce")
    if len(invalid := table.index[~(electorates > 0)]):
        raise InputError(
            f"tables.areas, column 'electorate': there is no positive number for {invalid[0]!r}, "
            "and the law's thresholds are shares of the electorate."
        )
    return electorates.to_numpy(float)

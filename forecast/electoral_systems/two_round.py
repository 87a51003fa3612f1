"""One office in two rounds: unless the leader wins outright, the first two meet in a run-off.

The ballot is that of the round that is next. Between the rounds only the finalists stand, and the
first round is its previous result.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from forecast.config import ConfigSection, ElectionConfig, Hyperparameters
from forecast.domain import (
    Ballot,
    Contests,
    Election,
    ElectoralSystem,
    SeatAllocation,
    VoteSimulations,
    holds_shares,
    normalize_shares,
    sample_student_t,
)
from forecast.domain.runoffs import NO_FINALIST, RunoffAllocation, RunoffModel
from forecast.electoral_systems.base import SystemDefinition, SystemInputs, attach_systems
from forecast.electoral_systems.components.area_contests import AtLargeContest, build_area_contests
from forecast.errors import InputError
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.first_round import FirstRoundResult

OFFICE_CODE, OFFICE_NAME = "overall", "The whole country"
"""The contest that joins all areas, if there are several."""
TOLERANCE = 1e-9
"""In percentage points. It keeps a share that equals a bound from crossing it by rounding."""


class OutrightRule(ConfigSection):
    """One way to win in the first round. Every bound is in percent of the valid votes, and all must hold."""

    over: float = Field(default=0, ge=0, lt=100)
    at_least: float = Field(default=0, ge=0, le=100)
    lead_over: float = Field(default=0, ge=0, lt=100)
    lead_at_least: float = Field(default=0, ge=0, le=100)

    @model_validator(mode="after")
    def _require_bound(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("give over, at_least, lead_over or lead_at_least")
        return self

    def is_met(self, share: np.ndarray, lead: np.ndarray) -> np.ndarray:
        """Test the leader's `share` and its `lead` over the runner-up, both in percent."""
        return (
            (share > self.over + TOLERANCE)
            & (share >= self.at_least - TOLERANCE)
            & (lead > self.lead_over + TOLERANCE)
            & (lead >= self.lead_at_least - TOLERANCE)
        )


def rank_first_round(
    votes: np.ndarray, is_eligible: np.ndarray, rules: list[OutrightRule]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the first two candidates (results, 2), and whether the first wins outright (results,).

    `votes` has shape (results, candidates). The lowest index wins a tie.
    """
    shares = np.where(is_eligible, 100 * normalize_shares(votes.astype(float)), -1)
    leaders = np.argsort(-shares, axis=1, kind="stable")[:, :2]
    first, second = np.take_along_axis(shares, leaders, axis=1).T
    is_outright = second < 0
    for rule in rules:
        is_outright |= rule.is_met(first, first - second)
    return leaders, is_outright


@dataclass(frozen=True, eq=False)
class TwoRoundSystem(ElectoralSystem):
    """The last contest is the office. Any others are its areas, whose winners are their leaders."""

    contests: Contests
    outright_rules: list[OutrightRule]
    is_runoff: bool
    """True if the votes that it is given are those of the second round."""
    model: RunoffModel | None = None
    """Set once the first round is estimated. Without it, the first round's leader wins the run-off."""

    def allocate_seats(self, votes: VoteSimulations, rng: np.random.Generator) -> SeatAllocation:
        shares = self.contests.compute_shares(votes.local)
        winners, national = self.contests.find_leaders(shares), shares[:, -1]
        leaders, is_outright = self._rank_candidates(national)
        finalists = np.sort(leaders, axis=1)
        first, second = finalists.T
        margins = np.subtract(*np.take_along_axis(national, finalists, axis=1).T)
        if (model := self.model) and not self.is_runoff:
            errors = sample_student_t(rng, (len(votes), 1), model.degrees_of_freedom)[:, 0]
            margins = margins + model.gains[first, second] + model.gain_sd[first, second] * errors
        winners[:, -1] = np.where(is_outright, leaders[:, 0], np.where(margins >= 0, first, second))
        return RunoffAllocation(
            self.contests.count_seats(winners),
            winners,
            shares,
            finalists=np.where(is_outright[:, None], NO_FINALIST, finalists),
            runoff_shares=(1 + margins.clip(-1, 1)) / 2,
            poll_counts=model.poll_counts if model else np.zeros(2 * national.shape[1:], int),
        )

    def find_certain_winners(self, votes: np.ndarray) -> np.ndarray:
        """A complete first round decides the office only if it is won outright."""
        is_winner = super().find_certain_winners(votes)
        is_winner[-1] &= self.is_runoff | self._rank_candidates(votes[-1:])[1][0]
        return is_winner

    def _rank_candidates(self, votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rules = [] if self.is_runoff else self.outright_rules
        return rank_first_round(votes, self.contests.is_eligible[-1], rules)


class TwoRoundDefinition(SystemDefinition):
    has_unit_rule: ClassVar[bool] = True
    has_two_rounds: ClassVar[bool] = True
    has_national_runoff: ClassVar[bool] = True

    outright: list[OutrightRule] = [OutrightRule(over=50)]
    """The leader wins in the first round if any one of these is met."""

    @model_validator(mode="after")
    def _reject_seat_keys(self) -> Self:
        if self.unmodelled or self.majority or self.sisters or self.coalitions:
            raise ValueError(
                f"kind {self.kind!r} fills one office, so omit unmodelled, majority, sisters and coalitions"
            )
        return self

    def find_joint_contests(self, areas: pd.DataFrame) -> dict[str, list[str]]:
        return {OFFICE_CODE: list(areas.index)} if len(areas) > 1 else {}

    def adjust_hyperparameters(self, hyperparameters: Hyperparameters) -> Hyperparameters:
        """An area has no incumbent or tactical vote of its own."""
        changes = {"tactical_squeeze": 0.0, "incumbency_effect": 0.0}
        swing = hyperparameters.swing.model_copy(update=changes)
        return hyperparameters.model_copy(update={"swing": swing})

    def apply_first_round(
        self, config: ElectionConfig, election: Election, first_round: Table
    ) -> Election:
        """Only the finalists stand. After an outright win, the ballot remains the first round's."""
        (race,) = election.races
        ballot = race.main_ballot
        result = FirstRoundResult.from_table(first_round, config, ballot)
        leaders, is_outright = self._rank_result(result, ballot)
        is_standing = np.isin(np.arange(len(ballot.candidates)), leaders)
        if is_outright:
            is_standing = result.votes.any(axis=0)
        totals = result.votes.sum(axis=1)
        ballot = Ballot.create(
            ballot.areas,
            ballot.candidates,
            np.tile(is_standing, (len(ballot), 1)),
            previous_votes=result.votes,
            previous_totals=totals,
            previous_votes_cast=None if holds_shares(pd.DataFrame(result.votes)) else totals,
        )
        return election.replace_race(race.replace_ballot(ballot))

    def build_systems(
        self, config: ElectionConfig, election: Election, inputs: SystemInputs
    ) -> Election:
        if config.tables.lists:
            raise InputError(f"system.kind: {self.kind!r} cannot be used with tables.lists.")
        ballot = election.local_ballot
        at_large = {
            code: AtLargeContest(name=OFFICE_NAME, areas=areas, seats=1)
            for code, areas in self.find_joint_contests(ballot.areas.table).items()
        }
        contests = build_area_contests(config, ballot, 0 if at_large else 1, at_large)
        is_eligible = contests.is_eligible.copy()
        is_eligible[-1] &= ballot.is_named
        is_runoff = False
        if inputs.first_round is not None:
            result = FirstRoundResult.from_table(inputs.first_round, config, ballot)
            leaders, is_outright = self._rank_result(result, ballot)
            is_runoff = not is_outright
            is_eligible[-1] &= is_runoff | (np.arange(len(ballot.candidates)) == leaders[0])
        contests = replace(contests, is_eligible=is_eligible)
        return attach_systems(
            election, contests, TwoRoundSystem(contests, self.outright, is_runoff)
        )

    def _rank_result(self, result: FirstRoundResult, ballot: Ballot) -> tuple[np.ndarray, bool]:
        """A withdrawal changes who is in the run-off, but cannot make a win outright."""
        votes = result.votes.sum(axis=0, keepdims=True)
        leaders, is_outright = rank_first_round(votes, ballot.is_named, self.outright)
        if not is_outright[0]:
            leaders = rank_first_round(votes, ballot.is_named & ~result.is_out, [])[0]
        return leaders[0], bool(is_outright[0])

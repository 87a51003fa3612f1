"""Plurality (first past the post): the leading candidate takes all of a contest's seats."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig, Hyperparameters
from forecast.domain import (
    Ballot,
    Contests,
    Election,
    ElectoralSystem,
    SeatAllocation,
    VoteSimulations,
)
from forecast.electoral_systems.base import SystemDefinition, SystemInputs, attach_systems
from forecast.electoral_systems.components.area_contests import (
    AtLargeContest,
    build_area_contests,
    expand_contest_codes,
    group_areas_by_column,
)
from forecast.errors import InputError
from forecast.runtime import normalize_label

MAJORITY_RULES = ("runoff", "ranked")
"""The values of the areas' column `rule` under which a leader needs over half of the votes."""


@dataclass(frozen=True, eq=False)
class PluralitySystem(ElectoralSystem):
    contests: Contests

    def allocate_seats(self, votes: VoteSimulations, rng: np.random.Generator) -> SeatAllocation:
        shares = self.contests.compute_shares(votes.local)
        winners = self.contests.find_leaders(shares)
        if (mask := self.contests.needs_majority) is not None:
            winners[:, mask] = _sample_majority_winners(
                shares[:, mask] * self.contests.is_eligible[mask], winners[:, mask], rng
            )
        return SeatAllocation(self.contests.count_seats(winners), winners, shares)

    def find_certain_winners(self, votes: np.ndarray) -> np.ndarray:
        is_leader = super().find_certain_winners(votes)
        if (mask := self.contests.needs_majority) is None:
            return is_leader
        return is_leader & (~mask[:, None] | (2 * votes > votes.sum(axis=1, keepdims=True)))


def _sample_majority_winners(
    shares: np.ndarray, leaders: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Give each runner-up a uniform fraction of the votes outside the top two, and its leader the rest.

    `shares` is (simulations, contests, parties) with zero for a party that cannot win, and `leaders`
    and the result are (simulations, contests).
    """
    rivals = np.where(np.arange(shares.shape[2]) == leaders[..., None], 0, shares)
    second_shares = rivals.max(axis=2)
    transfers = rng.random(leaders.shape) * (1 - shares.max(axis=2) - second_shares)
    is_overtaken = (second_shares > 0) & (second_shares + transfers > 0.5)
    return np.where(is_overtaken, rivals.argmax(axis=2), leaders)


class PluralityDefinition(SystemDefinition):
    has_unit_rule: ClassVar[bool] = True
    has_equal_areas: ClassVar[bool] = True
    can_join_areas: ClassVar[bool] = True

    at_large: dict[str, AtLargeContest] = {}

    def find_joint_contests(self, areas: pd.DataFrame) -> dict[str, list[str]]:
        return {code: contest.areas for code, contest in self._collect_contests(areas).items()}

    def adjust_hyperparameters(self, hyperparameters: Hyperparameters) -> Hyperparameters:
        """An area that is only part of a contest has no incumbent or tactical vote of its own."""
        if not self.contest_column:
            return hyperparameters
        changes = {"tactical_squeeze": 0.0, "incumbency_effect": 0.0}
        swing = hyperparameters.swing.model_copy(update=changes)
        return hyperparameters.model_copy(update={"swing": swing})

    def build_systems(
        self, config: ElectionConfig, election: Election, inputs: SystemInputs
    ) -> Election:
        contests = self._build_contests(config, election.local_ballot)
        return attach_systems(election, contests, PluralitySystem(contests))

    def _build_contests(self, config: ElectionConfig, ballot: Ballot) -> Contests:
        """An area that `contest_column` makes part of a contest has no seat of its own."""
        areas = ballot.areas.table
        parts = [area for contest in self._group_areas(areas).values() for area in contest.areas]
        seats = np.where(areas.index.isin(parts), 0, areas.get("seats", 1))
        contests = build_area_contests(config, ballot, seats, self._collect_contests(areas))
        mask = np.array([normalize_label(str(r)) in MAJORITY_RULES for r in areas.get("rule", [])])
        if not mask.any():
            return contests
        return replace(contests, needs_majority=contests.sum_votes(mask[:, None])[:, 0] > 0)

    def _collect_contests(self, areas: pd.DataFrame) -> dict[str, AtLargeContest]:
        """The contests of `contest_column`, then those of `at_large`, which may name the former."""
        contests = self._group_areas(areas)
        if duplicates := contests.keys() & self.at_large.keys():
            raise InputError(
                f"system.at_large.{min(duplicates)}: that code is already a contest's."
            )
        return contests | {
            code: contest.model_copy(
                update={"areas": expand_contest_codes(contest.areas, contests)}
            )
            for code, contest in self.at_large.items()
        }

    def _group_areas(self, areas: pd.DataFrame) -> dict[str, AtLargeContest]:
        return group_areas_by_column(areas, self.contest_column) if self.contest_column else {}

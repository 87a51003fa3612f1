"""One vote that electors cast: its candidates, where they stand, and its previous result."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from forecast.config import BallotId
from forecast.domain.areas import SIZE_COLUMNS, Areas, get_area_sizes
from forecast.domain.candidate import Candidate
from forecast.errors import InputError
from forecast.runtime import compute_hash

WEAK_SHARE = 0.15
"""A party below this share where it stood is assumed to have support beyond those areas."""
MAX_ISOLATED_COUNT, MAX_ISOLATED_FRACTION = 2, 0.05
"""A party's absences are isolated if they are within either bound, of the areas where it stood."""
PERSONAL_VOTE_RATIO = 3
"""A winner's vote is personal if its share is over this multiple of its party's national share."""


@dataclass(frozen=True)
class Ballot:
    """Arrays have shape (areas, candidates) unless stated. An array that is unknown is None."""

    areas: Areas
    candidates: tuple[Candidate, ...]
    standing: np.ndarray
    """True where the candidate is on the ballot."""
    previous_votes: np.ndarray | None = None
    """Votes at the previous election, imputed in areas that were won unopposed."""
    previous_totals: np.ndarray | None = None
    """Shape (areas,): previous votes for all candidates, including those that no longer stand."""
    previous_votes_cast: np.ndarray | None = None
    """Equal to `previous_totals` if the result was given in votes; None if it was in shares."""
    previous_winners: np.ndarray | None = None
    """The holder's index in each area and then each at-large contest; -1 if not a candidate now."""
    lacks_previous_result: np.ndarray | bool = False
    """Shape (areas,): True where `previous_votes` are all zero and `previous_totals` is imputed."""
    previous_by_candidate: pd.DataFrame | None = None
    """The result as read: areas by individual candidates, each column headed by its party."""
    unopposed_votes: np.ndarray | None = None
    """The reported votes in areas where `previous_votes` is imputed, and zero elsewhere."""
    parent_votes: np.ndarray | None = None
    """The previous votes of each candidate's parent party, and zero if it has none."""
    candidate_predictors: dict[str, np.ndarray] = field(default_factory=dict)
    """Predictors that vary by candidate within an area, by name."""
    candidate_names: np.ndarray | None = None
    candidate_counts: np.ndarray | None = None
    """The number of rows in `tables.candidates`. A party's nominees in an area share one column."""
    is_incumbent: np.ndarray | None = None
    """True where a sitting member is among the party's nominees."""
    personal_log_odds: np.ndarray | float = 0.0
    """The personal vote that the electoral system adds to swing."""
    caucus_indices: np.ndarray | None = None
    """The party that a seat counts toward if the candidate wins. None if it is always its own."""
    withdrawal_dates: np.ndarray | None = None
    """The first day on which the candidate no longer stands, or NaT."""
    has_pooled_contender: np.ndarray | bool = False
    """Shape (areas,): whether local polls put a candidate of the pooled party in contention."""
    pooled_winners_stand: bool = False
    """Whether a pooled candidate who won an area is assumed to stand there again."""
    list_lengths: np.ndarray | None = None
    """The number of people on each list; infinite where it is unknown."""
    sister_indices: list[list[int]] = field(default_factory=list)
    """The candidate indices of each set of `system.sisters`."""
    id: BallotId = BallotId.SINGLE

    @classmethod
    def create(
        cls,
        areas: Areas,
        candidates: Sequence[Candidate],
        standing: np.ndarray | None = None,
        **fields: Any,
    ) -> Self:
        """Construct a ballot on which every candidate stands everywhere, unless `standing` is given."""
        if standing is None:
            standing = np.ones((len(areas), len(candidates)), bool)
        return cls(areas, tuple(candidates), standing, **fields)

    def __len__(self) -> int:
        """The number of areas."""
        return len(self.areas)

    @property
    def candidate_codes(self) -> list[str]:
        return [candidate.code for candidate in self.candidates]

    @cached_property
    def is_named(self) -> np.ndarray:
        """Shape (candidates,): False for the pool of all other candidates."""
        return np.array([not candidate.is_pooled for candidate in self.candidates])

    @property
    def pooled_index(self) -> int | None:
        return next((index for index, each in enumerate(self.candidates) if each.is_pooled), None)

    @property
    def stood_previously(self) -> np.ndarray:
        """True where the candidate had votes at the previous election."""
        if self.previous_votes is None:
            return np.zeros_like(self.standing)
        return self.previous_votes > 0

    @property
    def is_listed(self) -> np.ndarray:
        """True where the candidate stands, or stood until a withdrawal."""
        if self.withdrawal_dates is None:
            return self.standing
        return self.standing | ~np.isnat(self.withdrawal_dates)

    @property
    def baseline_votes(self) -> np.ndarray:
        """Each candidate's previous votes if it has any, else its parent's, else zeros."""
        votes = np.zeros(self.standing.shape)
        for known in (self.parent_votes, self.previous_votes):
            if known is not None:
                votes = np.where(known.any(axis=0), known, votes)
        return votes

    @property
    def is_incumbent_absent(self) -> np.ndarray:
        """Shape (areas,): whether the previous winner's party has an isolated absence there.

        A party that leaves many areas has stood aside, rather than lost its incumbents.
        """
        if self.previous_winners is None:
            return np.zeros(len(self), bool)
        stood = self.stood_previously
        max_count = np.maximum(MAX_ISOLATED_COUNT, MAX_ISOLATED_FRACTION * stood.sum(axis=0))
        is_isolated = (stood & ~self.standing).sum(axis=0) <= max_count
        winners = self.previous_winners[: len(self)]
        return (winners >= 0) & ~self.standing[np.arange(len(self)), winners] & is_isolated[winners]

    @cached_property
    def has_personal_vote(self) -> np.ndarray:
        """True where a single seat's previous winner stands, and owes its share little to a party.

        That is an independent, or a member of a party with only isolated seats and a much smaller
        national share.
        """
        if self.previous_votes is None or self.previous_winners is None:
            return np.zeros_like(self.standing)
        won = self.previous_winners[: len(self), None] == np.arange(len(self.candidates))
        shares = self.previous_votes / self.area_weights[:, None]
        is_isolated = (won.sum(axis=0) <= MAX_ISOLATED_COUNT) & (
            shares > PERSONAL_VOTE_RATIO * self.previous_shares
        )
        is_independent = np.array([candidate.is_independent for candidate in self.candidates])
        is_personal = np.where(
            self.is_named, is_isolated | is_independent, self.pooled_winners_stand
        )
        is_single_seat = get_area_sizes(self.areas.table, "seats")[:, None] == 1
        return won & is_single_seat & self.standing & is_personal

    @property
    def was_unopposed(self) -> np.ndarray:
        """Shape (areas,): whether the previous votes are imputed."""
        if self.unopposed_votes is None:
            return np.zeros(len(self), bool)
        return self.unopposed_votes.any(axis=1)

    @property
    def as_reported(self) -> Self:
        """A copy for display, with the reported previous votes in place of imputed ones."""
        if self.unopposed_votes is None or self.previous_votes is None:
            return self
        votes = np.where(self.was_unopposed[:, None], self.unopposed_votes, self.previous_votes)
        totals = np.where(self.was_unopposed, self.unopposed_votes.sum(axis=1), self.area_weights)
        return replace(self, previous_votes=votes, previous_totals=totals)

    @property
    def area_weights(self) -> np.ndarray:
        """Shape (areas,): previous votes, else the electorate, else seats. Used without a frame."""
        if self.previous_totals is not None:
            return self.previous_totals
        return get_area_sizes(self.areas.table, *SIZE_COLUMNS)

    @property
    def previous_shares(self) -> np.ndarray:
        """Shape (candidates,): fractions of all previous votes; zeros without a previous result."""
        if self.previous_votes is None:
            return np.zeros(len(self.candidates))
        known_weights = np.where(self.lacks_previous_result, 0, self.area_weights)
        return self.previous_votes.sum(axis=0) / known_weights.sum()

    @cached_property
    def fingerprint(self) -> str:
        return compute_hash(*self.serialize_content())

    def serialize_content(self) -> list[str]:
        """The strings that stored content hashes cover. Changing them makes archived days stale."""
        arrays = [
            self.standing,
            self.previous_votes,
            self.previous_winners,
            self.unopposed_votes,
            self.parent_votes,
            self.candidate_names,
            self.list_lengths,
            self.caucus_indices,
            *self.candidate_predictors.values(),
        ]
        return [
            self.areas.table.to_csv(),
            *self.candidate_codes,
            *self.candidate_predictors,
            *(str(array.tolist()) for array in arrays if array is not None),
        ]

    def apply_withdrawals(self, day: date) -> Self:
        """Remove the candidates who have withdrawn by `day`. Raises if an area has none left."""
        if self.withdrawal_dates is None:
            return self
        standing = self.standing & ~(self.withdrawal_dates <= np.datetime64(day))
        if not standing.any(axis=1).all():
            code = self.areas.codes[standing.any(axis=1).argmin()]
            raise InputError(f"candidates, column 'withdrawn': nobody stands in {code!r} on {day}.")
        return replace(self, standing=standing)

    def select_areas(self, indices: np.ndarray) -> Ballot:
        """A ballot for a subset of the areas, with only their candidacies and predictors."""
        return Ballot(
            Areas(self.areas.table.iloc[indices]),
            self.candidates,
            self.standing[indices],
            candidate_predictors={
                name: values[indices] for name, values in self.candidate_predictors.items()
            },
            id=self.id,
        )

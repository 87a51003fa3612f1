"""A set of areas that one file of polls covers and one electoral system counts."""

from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from forecast.config import BallotId
from forecast.domain.allocation import ElectoralSystem
from forecast.domain.areas import Areas
from forecast.domain.ballot import Ballot
from forecast.domain.candidate import Candidate
from forecast.runtime import compute_hash


@dataclass(frozen=True)
class FixedPrior:
    """A normal prior for areas of a referendum that are not modelled. Arrays have shape (areas,)."""

    voters: np.ndarray
    share: np.ndarray
    """The mean of the first answer's share, from 0 to 1."""
    sd: np.ndarray


@dataclass(frozen=True)
class Race:
    id: str
    ballots: dict[BallotId, Ballot]
    """All have the same areas and candidates. See `main_ballot` and `local_ballot` for the order."""
    party_count: int
    """The number of parties that the election reports."""
    area_indices: np.ndarray
    """Shape (areas,): the index in `Election.areas` of the area that each counts toward."""
    country: str = ""
    poll_file: str = ""
    """The stem of its file of polls, if the election has several."""
    sisters: dict[str, list[str]] = field(default_factory=dict)
    """The codes of candidates that a poll may report together, by the name of the joint figure."""
    fixed_prior: FixedPrior | None = None
    system: ElectoralSystem | None = None
    """Set by `build_systems`, which needs the candidacies of the forecast day."""

    @property
    def main_ballot(self) -> Ballot:
        """The first ballot, whose national shares are reported."""
        return next(iter(self.ballots.values()))

    @property
    def local_ballot(self) -> Ballot:
        """The last ballot, which decides each area's own contest."""
        return next(reversed(self.ballots.values()))

    @property
    def areas(self) -> Areas:
        return self.main_ballot.areas

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        return self.main_ballot.candidates

    @property
    def is_modelled(self) -> bool:
        return self.fixed_prior is None

    @property
    def sister_indices(self) -> list[list[int]]:
        """The candidate indices of each set of `sisters`."""
        return self.main_ballot.sister_indices

    @cached_property
    def party_weights(self) -> np.ndarray:
        """Shape (candidates, parties): the fraction of each candidate's votes that each party gets."""
        weights = [
            np.bincount(each.party_indices, minlength=self.party_count) / len(each.party_indices)
            for each in self.candidates
        ]
        return np.array(weights, np.float32)

    def replace_ballot(self, ballot: Ballot) -> Self:
        """A copy with `ballot` in place of the one that has its id."""
        return replace(self, ballots=self.ballots | {ballot.id: ballot})

    def apply_withdrawals(self, day: date) -> Self:
        """Remove from every ballot the candidates who have withdrawn by `day`."""
        ballots = {each.id: each.apply_withdrawals(day) for each in self.ballots.values()}
        return replace(self, ballots=ballots)

    def serialize_content(self) -> str:
        """The text that stored content hashes cover. Changing it makes archived days stale."""
        ballot_hash = self.local_ballot.fingerprint
        for ballot in reversed(list(self.ballots.values())[:-1]):
            ballot_hash = compute_hash(*ballot.serialize_content(), ballot_hash)
        # A party's poll labels include its display name, which must not affect the hash.
        omitted = ["poll_columns"] if all(each.party for each in self.candidates) else []
        candidates = pd.DataFrame(
            {
                "poll_columns": list(each.poll_labels),
                "groups": list(each.party_indices),
                "kind": each.kind,
                "alliance": each.alliance,
                "members": each.member_count,
            }
            for each in self.candidates
        )
        return ballot_hash + candidates.drop(columns=omitted).to_csv()

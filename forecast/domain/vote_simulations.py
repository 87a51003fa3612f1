"""Simulated votes of one race: the output of the models, and the input of an electoral system."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from forecast.config import BallotId


@dataclass(frozen=True)
class VoteSimulations:
    by_ballot: dict[BallotId, np.ndarray]
    """Vote counts with shape (simulations, areas, candidates), in the order of `Race.ballots`."""

    @classmethod
    def from_arrays(cls, ballot_ids: Iterable[BallotId], arrays: Iterable[np.ndarray]) -> Self:
        """Pair each ballot id with its (simulations, areas, candidates) array."""
        return cls(dict(zip(ballot_ids, arrays, strict=True)))

    def __len__(self) -> int:
        """The number of simulations."""
        return len(self.main)

    def __getitem__(self, ballot_id: BallotId) -> np.ndarray:
        return self.by_ballot[ballot_id]

    @property
    def main(self) -> np.ndarray:
        """Votes on the first ballot, whose national shares are reported."""
        return next(iter(self.by_ballot.values()))

    @property
    def local(self) -> np.ndarray:
        """Votes on the last ballot, which decides each area's own contest."""
        return next(reversed(self.by_ballot.values()))

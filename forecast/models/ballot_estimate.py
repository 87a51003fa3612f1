"""One ballot's distribution of shares at any stage from prior to posterior, with its derivation."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from forecast.config import BallotId
from forecast.domain import Ballot, Race, ShareDistribution, VoteSimulations, normalize_shares
from forecast.models.polls.national import NationalProjection
from forecast.models.prior.split_ticket import SplitTicketModel


class AttributionStep(NamedTuple):
    name: str
    """A column of the table `moves`."""
    shares: np.ndarray
    """Shape (areas, candidates): the shares after this step."""


@dataclass(frozen=True)
class Remainder:
    """On election night, the votes that are fixed and the distribution of the rest."""

    counted_votes: np.ndarray
    """Shape (areas, candidates)."""
    voters: np.ndarray
    """Shape (areas,): the expected number of uncounted votes; zero in a complete area."""
    voters_log_sd: np.ndarray
    """Shape (areas,): the sd of the logarithm of that number."""
    distribution: ShareDistribution
    """Of the shares among the uncounted votes."""


@dataclass(frozen=True)
class BallotEstimate:
    race: Race
    ballot: Ballot
    voters: np.ndarray
    """Shape (areas,): the expected number of votes."""
    distribution: ShareDistribution
    draws: np.ndarray | None = None
    """Shape (draws, areas, candidates): shares to add the errors to, in place of the means."""
    steps: tuple[AttributionStep, ...] = ()
    """In the order in which they were applied. A published method or a fixed prior has none."""
    projection: NationalProjection | None = None
    """From this ballot's national polls."""
    uses_swing: bool = False
    """Whether swing from the previous result is part of the prior."""
    split_ticket: SplitTicketModel | None = None
    """Set if the ballot follows the main one. Its errors are then additional to that ballot's."""
    remainder: Remainder | None = None
    """Set once votes are counted. `voters` and `distribution` still describe the final result."""

    @property
    def uncounted_distribution(self) -> ShareDistribution:
        """The distribution of shares among the votes that are simulated."""
        return self.remainder.distribution if self.remainder else self.distribution

    @property
    def uncounted_fractions(self) -> np.ndarray:
        """Shape (areas,): the expected fraction of the votes that is still to be counted."""
        return (self.remainder or self).voters / self.voters.clip(1e-30)

    @property
    def expected_votes(self) -> np.ndarray:
        """Shape (areas, candidates)."""
        return self.distribution.means * self.voters[:, None]

    @property
    def national_shares(self) -> np.ndarray:
        """Shape (candidates,): expected fractions of the race's votes."""
        return normalize_shares(self.expected_votes.sum(axis=0))

    def compute_split_ticket_ratios(
        self, main_shares: np.ndarray, main_means: np.ndarray
    ) -> np.ndarray:
        """Return the factors on a following ballot's shares if `main_shares` replace `main_means`."""
        assert self.split_ticket
        predict_shares = self.split_ticket.predict_shares
        return predict_shares(main_shares) / predict_shares(main_means).clip(1e-12)

    def add_step(self, name: str, distribution: ShareDistribution) -> Self:
        """Replace the distribution, and attribute the change in its means to `name`."""
        steps = (*self.steps, AttributionStep(name, distribution.means))
        return replace(self, distribution=distribution, steps=steps)


@dataclass(frozen=True)
class RacePosterior:
    ballots: dict[BallotId, BallotEstimate]
    """In the order of `Race.ballots`."""

    @property
    def main(self) -> BallotEstimate:
        """The estimate of `Race.main_ballot`."""
        return next(iter(self.ballots.values()))

    @property
    def expected_votes(self) -> VoteSimulations:
        """The expected votes on every ballot, as a single simulation."""
        return VoteSimulations({id: each.expected_votes[None] for id, each in self.ballots.items()})


type Posteriors = dict[str, RacePosterior]
"""By race id, in the order of `Election.races`."""

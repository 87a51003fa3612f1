"""Areas that are complete without any vote, such as a seat that is won unopposed.

They have no shares of their own, so they keep their estimated shares with a negligible weight.
"""

from dataclasses import replace

import numpy as np

from forecast.domain import BallotCount, VoteCounts
from forecast.models.ballot_estimate import BallotEstimate, Posteriors, RacePosterior

EMPTY_AREA_WEIGHT = 1e-9


def reopen_empty_areas(counts: VoteCounts) -> VoteCounts:
    """Return `counts` as if those areas had not reported."""
    ballots = {
        key: replace(count, is_complete=count.is_complete & ~_find_empty_areas(count))
        for key, count in counts.ballots.items()
    }
    return replace(counts, ballots=ballots)


def shrink_empty_areas(posteriors: Posteriors, counts: VoteCounts) -> Posteriors:
    """Multiply those areas' expected numbers of votes by `EMPTY_AREA_WEIGHT`."""
    return {
        race_id: RacePosterior(
            {
                ballot_id: _shrink_voters(estimate, counts.ballots[race_id, ballot_id])
                for ballot_id, estimate in posterior.ballots.items()
            }
        )
        for race_id, posterior in posteriors.items()
    }


def _shrink_voters(estimate: BallotEstimate, count: BallotCount) -> BallotEstimate:
    weights = np.where(_find_empty_areas(count), EMPTY_AREA_WEIGHT, 1)
    if remainder := estimate.remainder:
        remainder = replace(remainder, voters=weights * remainder.voters)
    return replace(estimate, voters=weights * estimate.voters, remainder=remainder)


def _find_empty_areas(count: BallotCount) -> np.ndarray:
    return count.is_complete & ~count.votes.any(axis=1)

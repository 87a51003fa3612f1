"""The plain baseline of election night: the declared areas' mean swing, applied to all others."""

import numpy as np

from forecast.domain import (
    NO_WINNER,
    Ballot,
    BallotCount,
    Election,
    VoteCounts,
    VoteSimulations,
    normalize_shares,
)
from forecast.electoral_systems.election_count import aggregate_simulations, allocate_election_seats
from forecast.electoral_systems.live_count import attach_counts
from forecast.evaluation.scoring.night_scores import PointEstimate
from forecast.summaries.list_seats import sum_party_seats


def estimate_declared_swing(election: Election, counts: VoteCounts) -> PointEstimate | None:
    """Count the swung votes under the election's systems. None without a previous result."""
    ballots = [ballot for race in election.races for ballot in race.ballots.values()]
    if any(ballot.previous_votes is None for ballot in ballots):
        return None
    election = attach_counts(election, counts)
    votes = {
        race.id: VoteSimulations.from_arrays(
            race.ballots,
            (_apply_swing(b, counts.ballots[race.id, id])[None] for id, b in race.ballots.items()),
        )
        for race in election.races
    }
    allocations = allocate_election_seats(election, votes, np.random.default_rng(0))
    assert election.contests
    shares = election.contests.compute_shares(aggregate_simulations(election, votes).local[0])
    winners = allocations[0].winners
    if winners is None or len(allocations) > 1:
        winners = election.contests.find_leaders(shares[None])
    return PointEstimate(100 * shares, winners[0], sum_party_seats(election, allocations))


def find_declared_areas(count: BallotCount) -> np.ndarray:
    """Shape (areas,): True where the count is complete, or a winner is declared."""
    return count.is_complete | (count.winners != NO_WINNER)


def _apply_swing(ballot: Ballot, count: BallotCount) -> np.ndarray:
    """Return votes (areas, candidates). A candidate's swing is its mean where it stands."""
    assert ballot.previous_votes is not None
    previous, counted = ballot.previous_votes / ballot.area_weights[:, None], count.votes
    is_declared = (find_declared_areas(count) & counted.any(axis=1))[:, None]
    is_observed = is_declared & ballot.standing
    changes = np.where(is_observed, normalize_shares(counted) - previous, 0)
    swing = changes.sum(axis=0) / is_observed.sum(axis=0).clip(1)
    shares = np.where(is_declared, counted, (previous + swing).clip(1e-9) * ballot.standing)
    return normalize_shares(shares) * ballot.area_weights[:, None]

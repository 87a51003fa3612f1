"""Instant-runoff voting (the alternative vote): the last candidate is excluded until two remain."""

from dataclasses import dataclass

import numpy as np

from forecast.electoral_systems.components.transfer_flows import (
    ContestFlows,
    TransferFlows,
    find_minimum_rows,
)

CHUNK_SIZE = 100_000
"""The number of tallies that are counted together, chosen to fit in the CPU cache."""
EXCLUDED_OFFSET = 1e30
"""Added to the tallies of excluded candidates, so that they are never the minimum."""


@dataclass(frozen=True)
class FinalCount:
    votes: np.ndarray
    """Shape (simulations, contests, candidates): zero for all but the final two."""
    winners: np.ndarray
    """Shape (simulations, contests)."""


def count_instant_runoff(
    votes: np.ndarray, is_eligible: np.ndarray, flows: TransferFlows, rng: np.random.Generator
) -> FinalCount:
    """Count floating-point first preferences with shape (simulations, contests, candidates).

    Candidates for whom `is_eligible` (contests, candidates) is False are excluded first. Ties are
    broken at random.
    """
    simulation_count, contest_count, candidate_count = votes.shape
    final_votes = np.empty((candidate_count, simulation_count, contest_count), votes.dtype)
    winners = np.empty((simulation_count, contest_count), np.intp)
    step = max(CHUNK_SIZE // (contest_count * candidate_count), 1)
    for start in range(0, simulation_count, step):
        chunk = slice(start, start + step)
        tallies = votes[chunk].reshape(-1, candidate_count).T.copy()
        contest_flows = ContestFlows.from_flows(flows, chunk, tallies, rng)
        _exclude_ineligible(tallies, np.tile(is_eligible.T, len(votes[chunk])), contest_flows)
        _exclude_until_two(tallies, contest_flows, rng)
        final_votes[:, chunk] = tallies.reshape(candidate_count, -1, contest_count)
        winners[chunk] = find_minimum_rows(-tallies, rng).reshape(-1, contest_count)
    return FinalCount(np.moveaxis(final_votes, 0, -1), winners)


def _exclude_ineligible(tallies: np.ndarray, is_eligible: np.ndarray, flows: ContestFlows) -> None:
    has_votes = tallies > 0
    is_excluded = has_votes & ~is_eligible
    continuing = (has_votes & is_eligible).astype(tallies.dtype)
    for candidate in np.flatnonzero(is_excluded.any(axis=1)).tolist():
        ballots = tallies[candidate] * is_excluded[candidate]
        tallies[candidate] -= ballots
        tallies += flows.transfer_votes(ballots, candidate, continuing)


def _exclude_until_two(tallies: np.ndarray, flows: ContestFlows, rng: np.random.Generator) -> None:
    """`tallies` is (candidates, contests). Each round counts the contests with the most candidates."""
    candidate_counts = np.count_nonzero(tallies, axis=0)
    for count in range(candidate_counts.max(), 2, -1):
        contests = np.flatnonzero(candidate_counts >= count)
        if 2 * len(contests) > len(candidate_counts):  # A mask is cheaper than a copy of most.
            _exclude_last(tallies, candidate_counts >= count, flows, rng)
        else:
            subset = tallies.take(contests, axis=1)
            _exclude_last(subset, True, flows.select_contests(contests), rng)
            tallies[:, contests] = subset


def _exclude_last(
    tallies: np.ndarray, is_active: np.ndarray | bool, flows: ContestFlows, rng: np.random.Generator
) -> None:
    last = find_minimum_rows(tallies + np.float32(EXCLUDED_OFFSET) * (tallies == 0), rng)
    flat_indices, flat_tallies = last * len(last) + np.arange(len(last)), tallies.reshape(-1)
    last_tallies = flat_tallies[flat_indices]
    ballots = last_tallies * is_active
    flat_tallies[flat_indices] = last_tallies - ballots
    tallies += flows.transfer_votes(ballots, last, (tallies > 0).astype(tallies.dtype))

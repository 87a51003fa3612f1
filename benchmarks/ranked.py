"""Compare instant runoff and the single transferable vote with votelib, for `benchmarks.allocation`.

votelib counts ballots rather than transfer flows, so it is given the smallest equivalent set: one
ranking for each candidate, who is followed by the rest of the party and then by the others in a
common order. Our count is timed with flow errors, and its results are compared without them. With
several seats a few results differ, because votelib transfers a candidate's ballots to one running
mate rather than evenly to all.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from votelib.evaluate.sequential import TransferableVoteSelector

from benchmarks.timing import time_call
from forecast.electoral_systems.components.instant_runoff import count_instant_runoff
from forecast.electoral_systems.components.transfer_flows import FlowError, TransferFlows
from forecast.electoral_systems.components.transferable_vote import (
    count_transferable_vote,
    estimate_candidate_counts,
)

SIMULATION_COUNT, BATCH_SIZE, COMPARED_CONTEST_COUNT = 100_000, 2_500, 300
SHARES = np.array([0.38, 0.34, 0.11, 0.07, 0.06, 0.04])
PARTY_COUNT = len(SHARES)
NO_SEAT_CAPS = np.full((PARTY_COUNT, 1), np.inf)
ORDERED_FLOWS = TransferFlows(
    np.arange(PARTY_COUNT),
    np.tile([*1e-5 ** np.arange(PARTY_COUNT), 0], (1, PARTY_COUNT, 1)).astype(float),
)
"""Transfers almost every vote to the remaining party with the lowest index."""

type SeatCounter = Callable[[np.ndarray, int, TransferFlows, np.random.Generator], np.ndarray]
"""Maps votes (simulations, areas, parties) and the seats per area to seats (simulations, parties)."""
type Rankings = dict[tuple[str, ...], int]
"""The number of ballots with each ordering of candidates."""


def time_ranked_counts(rng: np.random.Generator) -> Iterator[dict[str, object]]:
    cases: dict[str, tuple[SeatCounter, int, int]] = {
        "151 single seats": (_count_single_seats, 151, 1),
        "13 districts of five, transferable": (_count_multiple_seats, 13, 5),
    }
    for name, (count_seats, area_count, seat_count) in cases.items():
        shares = rng.dirichlet(40 * SHARES, (BATCH_SIZE, area_count))
        votes = (1e5 * shares).round().astype(np.float32)
        count_batch = partial(_count_with_flow_error, count_seats, votes, seat_count, rng)
        seconds = sum(time_call(count_batch)[0] for _ in range(SIMULATION_COUNT // BATCH_SIZE))
        contests = votes[:COMPARED_CONTEST_COUNT, :1].astype(float)
        rankings = [_build_rankings(row, seat_count) for row in contests[:, 0]]
        peer_seconds, peer_seats = time_call(partial(_count_with_votelib, rankings, seat_count))
        seats = count_seats(contests, seat_count, ORDERED_FLOWS, rng)
        seconds_per_contest = seconds / SIMULATION_COUNT / area_count
        yield {
            "ranked ballots": name,
            "seconds for 100,000": seconds,
            "votelib / ours": peer_seconds / COMPARED_CONTEST_COUNT / seconds_per_contest,
            "same result": (seats == peer_seats).all(axis=1).mean(),
        }


def _count_with_flow_error(
    count_seats: SeatCounter, votes: np.ndarray, seat_count: int, rng: np.random.Generator
) -> None:
    count_seats(votes, seat_count, ORDERED_FLOWS.sample_errors(FlowError(), len(votes), rng), rng)


def _count_single_seats(
    votes: np.ndarray, seat_count: int, flows: TransferFlows, rng: np.random.Generator
) -> np.ndarray:
    winners = count_instant_runoff(votes, np.ones(votes.shape[1:], bool), flows, rng).winners
    return np.stack([(winners == party).sum(axis=1) for party in range(PARTY_COUNT)], axis=1)


def _count_multiple_seats(
    votes: np.ndarray, seat_count: int, flows: TransferFlows, rng: np.random.Generator
) -> np.ndarray:
    seats = [
        count_transferable_vote(area_votes, seat_count, NO_SEAT_CAPS, flows, rng)
        for area_votes in votes.transpose(1, 2, 0)
    ]
    return np.sum(seats, axis=0).T


def _build_rankings(votes: np.ndarray, seat_count: int) -> Rankings:
    """Divide each party's `votes` between its candidates, who are named by party index and a letter."""
    lengths = estimate_candidate_counts(votes[:, None], seat_count, NO_SEAT_CAPS)[:, 0].astype(int)
    slates = [[f"{party}{letter}" for letter in "abcde"[:n]] for party, n in enumerate(lengths)]
    rankings = {}
    for slate, total in zip(slates, votes, strict=True):
        others = [name for other in slates if other is not slate for name in other]
        for first in range(len(slate)):
            rankings[(*slate[first:], *slate[:first], *others)] = int(total / len(slate)) + first
    return rankings


def _count_with_votelib(contests: list[Rankings], seat_count: int) -> list[list[int]]:
    selector = TransferableVoteSelector(transferer="Gregory")
    results = (
        Counter(name[0] for name in selector.evaluate(rankings, seat_count))
        for rankings in contests
    )
    return [[seats[str(party)] for party in range(PARTY_COUNT)] for seats in results]

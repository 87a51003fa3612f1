"""Plurality and the electoral college, on one simulation of four areas."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from forecast.config import BallotId
from forecast.domain import (
    Areas,
    Ballot,
    Contests,
    Election,
    ElectionResult,
    VoteSimulations,
    build_candidates,
)
from forecast.electoral_systems.base import SystemInputs
from forecast.electoral_systems.election_count import count_result_seats
from forecast.electoral_systems.plurality import PluralitySystem
from forecast.ingest.readers.previous_result import add_previous_votes
from tests.support.sandbox import build_config
from tests.support.seat_summaries import build_votes

VOTES = np.array([[60, 30, 10], [40, 50, 10], [20, 30, 50], [30, 25, 45]])
CODES = ["ME-1", "ME-2", "X", "Y"]


def count_seats(system, other=None, previous=None):
    parties = {"a": {}, "b": {}, "other": other or {}}
    config = build_config(parties=parties, tables={"respondents": "r", "frame": "f"}, system=system)
    areas = Areas(pd.DataFrame({"name": CODES, "seats": [1, 1, 10, 20]}, CODES))
    ballot = Ballot.create(areas, build_candidates(config))
    if previous is not None:
        result = ElectionResult(pd.DataFrame(previous, CODES, list(parties)))
        ballot = add_previous_votes(ballot, result)
    election = Election.from_ballots(config, {BallotId.SINGLE: ballot})
    votes = build_votes(election, VOTES[None])
    return count_result_seats(config, election, SystemInputs(), votes).tolist()


def test_at_large_seats_go_to_the_statewide_leader():
    system = {"kind": "electoral_college", "at_large": {"ME": {"areas": CODES[:2], "seats": 2}}}
    assert count_seats(system) == [1 + 20 + 2, 1 + 10, 0]


def test_pooled_party_wins_only_where_allowed_or_incumbent():
    assert count_seats({}) == [21, 11, 0]
    assert count_seats({}, other={"can_win": ["Y"]}) == [1, 11, 20]
    assert count_seats({}, previous=[[5, 1, 1], [5, 1, 1], [1, 1, 5], [5, 1, 1]]) == [21, 1, 10]


def test_leader_below_half_can_lose_only_where_a_majority_is_needed():
    votes = np.array([[48.0, 44, 8], [48, 44, 8], [51, 41, 8]])
    contests = Contests.from_eligibility(np.ones((3, 3), bool))
    system = PluralitySystem(replace(contests, needs_majority=np.array([False, True, True])))
    simulations = VoteSimulations({BallotId.SINGLE: np.tile(votes, (4000, 1, 1))})
    winners = system.allocate_seats(simulations, np.random.default_rng(1)).winners
    # The runner-up needs 6 of the other 8 points, which a uniform division gives a quarter of the time.
    assert (winners == 1).mean(axis=0) == pytest.approx([0, 0.25, 0], abs=0.02)
    assert system.find_certain_winners(votes)[:, 0].tolist() == [True, False, True]

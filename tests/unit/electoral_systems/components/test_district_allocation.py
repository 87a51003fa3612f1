"""Formulas, thresholds and alliances in one district."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from votelib.evaluate.core import Tie
from votelib.evaluate.proportional import HighestAverages, LargestRemainder

from forecast.config import Rule
from forecast.electoral_systems.components.lower_tier import Districts, allocate_lower_tier
from forecast.electoral_systems.components.thresholds import ListAttributes


def compute_seats(
    votes,
    seat_count,
    simulation_count=1,
    base=None,
    kind="list",
    alliance="",
    members=1,
    **rule_keys,
):
    """A list of seats for one simulation, and an array (simulations, lists) for several."""
    columns = (np.broadcast_to(column, len(votes)).tolist() for column in (kind, alliance, members))
    lists = ListAttributes.from_rows(zip(*columns, strict=True))
    district = Districts(
        lists, np.array([seat_count]), np.full((1, len(votes)), np.inf), np.zeros(1, int)
    )
    tiled = np.tile(np.array(votes, float)[None, :, None], simulation_count)
    base = base and np.full((1, simulation_count), base)
    tiers = allocate_lower_tier(tiled, district, Rule(**rule_keys), np.random.default_rng(0), base)
    return tiers.list_seats[:, 0].tolist() if simulation_count == 1 else tiers.list_seats.T


METHODS = {
    "dhondt": ({}, HighestAverages("d_hondt")),
    "sainte_lague": ({"formula": "sainte_lague"}, HighestAverages("sainte_lague")),
    "modified": (
        {"formula": "sainte_lague", "first_divisor": 1.5},
        HighestAverages(lambda n: 4 * n + 2 if n else 3),
    ),
    "hare": ({"formula": "largest_remainder"}, LargestRemainder("hare")),
    "droop": ({"formula": "largest_remainder", "quota": "droop"}, LargestRemainder("droop")),
    "bischoff": (
        {"formula": "largest_remainder", "quota": "hagenbach_bischoff"},
        LargestRemainder("hagenbach_bischoff", on_overaward="subtract"),
    ),
}
VOTES = st.lists(
    st.sampled_from([0, 500, 1000, 2000, 3000]) | st.integers(500, 10**6), min_size=2, max_size=8
).filter(any)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=200, deadline=None, derandomize=True)
@given(votes=VOTES, seats=st.integers(1, 20), threshold=st.sampled_from([0, 5, 10, 25, 60]))
def test_formula_matches_votelib(method, votes, seats, threshold):
    options, reference = METHODS[method]
    running = {k: v for k, v in enumerate(votes) if v}
    qualified = {k: v for k, v in running.items() if 100 * v >= threshold * sum(votes)} or running
    actual = compute_seats(votes, seats, threshold=threshold, **options)
    assert sum(actual) == seats
    expected = (
        reference.evaluate(qualified, seats)
        if len(qualified) > 1
        else dict.fromkeys(qualified, seats)
    )
    for k, list_seats in enumerate(actual):
        certain = expected.get(k, 0)
        tied_seats = [n for tie, n in expected.items() if isinstance(tie, Tie) and k in tie]
        assert list_seats in {certain, *(certain + np.sign(n) for n in tied_seats)}


@pytest.mark.parametrize("method", METHODS)
def test_ties_are_broken_uniformly_and_reproducibly(method):
    seats = compute_seats([1000, 1000, 1000], 4, simulation_count=3000, **METHODS[method][0])
    assert seats.mean(axis=0) == pytest.approx([4 / 3] * 3, abs=0.04)
    assert np.array_equal(
        seats, compute_seats([1000, 1000, 1000], 4, simulation_count=3000, **METHODS[method][0])
    )


def test_threshold_depends_on_base_members_and_kind():
    assert compute_seats([95, 5], 20, threshold=5) == [19, 1]
    assert compute_seats([95, 5], 20, threshold=5, base=101) == [20, 0]
    assert compute_seats(
        [84, 7, 9], 100, threshold=5, coalition_thresholds=[8, 10], members=[1, 2, 2]
    ) == [91, 0, 9]
    assert compute_seats(
        [96, 4], 25, threshold=5, independent_threshold="quota", kind=["list", "independent"]
    ) == [24, 1]


@pytest.mark.parametrize("formula", ["dhondt", "sainte_lague", "largest_remainder"])
def test_independent_wins_at_most_one_seat(formula):
    options = {"formula": formula, "independent_surplus": "set_aside"}
    kind = ["independent", "list", "list"]
    assert compute_seats([700, 200, 100], 7, kind=kind, **options) == [1, 4, 2]


def test_allies_pool_votes_and_an_allied_minority_takes_a_seat():
    assert (
        compute_seats([50, 24, 22], 2, alliance=["", "x", "x"])
        == [1, 1, 0]
        != compute_seats([50, 24, 22], 2)
    )
    allied = {"alliance": ["", "x", "x"], "kind": ["list", "list", "minority"], "threshold": 4}
    assert compute_seats([600, 395, 5], 10, **allied) == [6, 3, 1]
    assert compute_seats([600, 395, 5], 10, minority_threshold=1, **allied) == [6, 4, 0]

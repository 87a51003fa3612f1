"""The integer programme that chooses headline seats."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from forecast.domain import compute_seat_quantiles, count_frequencies
from forecast.summaries.headline_seats import (
    ListSeatDistribution,
    choose_list_seats,
    choose_party_seats,
)


def build_distribution(probabilities, party_index, party_count=3):
    """A list of race 0, all of whose seats go to one party."""
    party_split = np.outer(np.arange(len(probabilities)), np.arange(party_count) == party_index)
    return ListSeatDistribution(0, np.array(probabilities, float), party_split)


def choose_valid_seats(seats, total):
    """The headline for simulated `seats`, asserted to sum to `total` and to lie in the intervals."""
    frequencies = count_frequencies(seats, total)
    headline = choose_party_seats(frequencies, total)
    low, _, high = compute_seat_quantiles(frequencies)
    assert headline.sum() == total and (low <= headline).all() and (headline <= high).all()
    return headline


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(1, 700), st.integers(2, 9), st.integers(0, 999))
def test_headline_seats_sum_to_the_total_within_their_intervals(total, party_count, seed):
    rng = np.random.default_rng(seed)
    choose_valid_seats(rng.multinomial(total, rng.dirichlet(np.full(party_count, 0.4), 101)), total)


def test_headline_avoids_seat_counts_that_a_threshold_excludes():
    rng = np.random.default_rng(0)
    small = np.where(rng.random((4_000, 2)) < 0.3, rng.integers(30, 40, (4_000, 2)), 0)
    first = rng.binomial(600 - small.sum(axis=1), 0.5)
    seats = np.column_stack([small, first, 600 - small.sum(axis=1) - first])
    assert choose_valid_seats(seats, 600)[:2].tolist() == [0, 0]


def test_small_list_does_not_absorb_the_seats_of_lists_near_a_threshold():
    rng = np.random.default_rng(0)
    marginal = np.where(rng.random((4_000, 3)) < 0.4, rng.integers(30, 36, (4_000, 3)), 0)
    small = rng.choice(3, 4_000, p=[0.3, 0.6, 0.1])
    remaining = 630 - marginal.sum(axis=1) - small
    first = rng.binomial(remaining, 0.55)
    seats = np.column_stack([small, marginal, first, remaining - first])
    assert choose_valid_seats(seats, 630)[1:4].tolist() == [0, 0, 0]


def test_seats_never_increase_along_a_ranking():
    """Only the third list's 3 seats would give its party the median."""
    lists = [
        build_distribution([0, 0, 0, 0, 0.3, 0, 0, 0.4, 0, 0, 0.3], 0),
        build_distribution([0.45, 0, 0, 0.55], 1),
        build_distribution([0.55, 0, 0, 0.45], 2),
    ]
    parties = np.zeros((3, 11))
    parties[0] = lists[0].probabilities
    parties[1, [0, 3]], parties[2, [0, 3]] = [0.9, 0.1], [0.1, 0.9]
    assert choose_list_seats(lists, parties, 10).tolist() == [7, 0, 3]
    assert choose_list_seats(lists, parties, 10, [[0, 1, 2]]).tolist() == [7, 3, 0]


def test_count_outside_an_interval_is_chosen_only_to_fill_the_chamber():
    distribution = np.tile([0.98, 0.02], (50, 1))
    distribution[7] = [0.979, 0.021]
    assert np.flatnonzero(choose_party_seats(distribution, 1)).tolist() == [7]

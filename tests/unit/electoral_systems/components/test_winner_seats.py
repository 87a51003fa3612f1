"""The seats of constituency winners, where a list may have fewer seats than winners."""

import numpy as np
import pytest

from forecast.electoral_systems.components.winner_seats import assign_winner_seats


@pytest.mark.parametrize("seed", range(5))
def test_winners_are_seated_in_descending_order_of_share_within_each_region(seed):
    rng = np.random.default_rng(seed)
    winners, shares = rng.integers(-1, 3, (20, 12)), rng.random((20, 12))
    seat_counts, regions = rng.integers(0, 4, 12), rng.integers(0, seed + 1, 12)
    regional_seats = rng.integers(0, 5, (seed + 1, 3, 20))
    actual = assign_winner_seats(winners, shares, seat_counts, regions, regional_seats)

    expected, remaining = np.zeros_like(winners), regional_seats.copy()
    for simulation, area in sorted(np.argwhere(winners >= 0).tolist(), key=lambda c: -shares[*c]):
        cell = regions[area], winners[simulation, area], simulation
        expected[simulation, area] = min(seat_counts[area], remaining[cell])
        remaining[cell] -= expected[simulation, area]
    assert actual.tolist() == expected.tolist()

"""Rounding preserves totals, thresholds and interval coverage."""

import numpy as np
import pytest

from forecast.rendering.rounding import format_bounds, round_chances, round_to_total


@pytest.mark.parametrize("digits", [0, 1])
def test_rounded_shares_keep_their_sum_and_order(digits):
    rng = np.random.default_rng(1)
    for _ in range(500):
        shares = 100 * rng.dirichlet(np.full(rng.integers(1, 15), rng.choice([0.1, 1, 10])))
        rounded = np.array(round_to_total(shares, digits))
        assert rounded.sum() == pytest.approx(100)
        assert abs(rounded - shares).max() < 10**-digits
        assert (np.diff(rounded[np.argsort(shares)]) >= 0).all()


def test_rounded_share_stays_on_its_side_of_a_threshold():
    assert round_to_total([4.96, 5.04, 90], 1, [5]) == [4.9, 5.1, 90]
    assert round_to_total([49.98, 50.02], 1, [50]) == [49.9, 50.1]
    rng = np.random.default_rng(2)
    for _ in range(500):
        near = rng.uniform(4.85, 5.15, 4)
        rounded = np.array(round_to_total([*near, 100 - near.sum(), 0], 1, [5]))
        assert ((rounded[:4] >= 5) == (near >= 5)).all()
        assert rounded.sum() == pytest.approx(100) and rounded[-1] == 0


def test_formatted_bounds_enclose_the_rounded_central_value():
    assert format_bounds(32.4, 41.6, 37.4) == ("32", "42")
    assert format_bounds(2.6, 3.45, 3.2) == ("2.6", "3.5")
    assert format_bounds(3.6, 6.2, 3.8) == ("3.6", "6.2")
    rng = np.random.default_rng(3)
    for _ in range(2_000):
        low, central, high = np.sort(rng.uniform(0, 50) + rng.exponential(rng.choice([0.1, 2]), 3))
        printed = rng.choice([np.floor, np.ceil])(10 * central) / 10
        bottom, top = map(float, format_bounds(low, high, printed))
        assert bottom <= printed <= top
        assert (bottom, top) == pytest.approx((low, high), abs=0.5)


def test_rounded_probabilities_sum_to_1():
    assert round_chances([0.3355, 0.3356, 0.3288, 0.0001]) == [0.33, 0.34, 0.33, 0]

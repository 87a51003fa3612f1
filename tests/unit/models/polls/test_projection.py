"""Properties of the projection to polling day, on random shares."""

import numpy as np
import pytest

from forecast.models.polls.projection import (
    MIN_LEADING_SHARE,
    apply_mean_reversion,
    compute_total_sd,
    count_effective_lists,
)
from tests.support.synthetic_polls import POLL_HYPERPARAMETERS


def sample_shares(list_count):
    """Return current and previous shares, shape (elections, lists). Some lists are new."""
    rng = np.random.default_rng(list_count)
    current, previous = rng.dirichlet(np.ones(list_count), (2, 200))
    return current, previous * (rng.random(previous.shape) > 0.2)


@pytest.mark.parametrize("list_count", [2, 4, 12])
@pytest.mark.parametrize("days_left", [1, 100, 2000])
def test_unchanged_small_list_keeps_its_share_whatever_the_others_do(list_count, days_left):
    current, previous = sample_shares(list_count)
    previous[:, 0] = current[:, 0]
    projected = apply_mean_reversion(current, previous, days_left, POLL_HYPERPARAMETERS)
    is_small = current[:, 0] <= MIN_LEADING_SHARE
    assert projected[is_small, 0] == pytest.approx(current[is_small, 0])
    assert projected.sum(axis=1) == pytest.approx(1) and (projected > 0).all()


def test_lead_shrinks_without_changing_the_order():
    current, _ = sample_shares(3)
    projected = apply_mean_reversion(current, 0 * current, 365, POLL_HYPERPARAMETERS)
    assert (projected.argsort() == current.argsort()).all()
    is_contested = np.sort(current)[:, -2] > MIN_LEADING_SHARE
    assert (projected.max(axis=1) < current.max(axis=1))[is_contested].all()


def test_error_grows_with_the_number_of_polled_lists():
    def compute_leader_sd(rival_count, polled_count):
        shares = np.array([0.3, *[0.7 / rival_count] * rival_count])
        polled = np.arange(len(shares)) < polled_count
        return compute_total_sd(shares, shares, polled, 0.01, 1, POLL_HYPERPARAMETERS)[0]

    assert compute_leader_sd(7, 8) > 1.1 * compute_leader_sd(2, 3)
    assert compute_leader_sd(7, 1) == pytest.approx(compute_leader_sd(2, 1))
    assert count_effective_lists(np.full(6, 1 / 6), np.ones(6, bool)) == pytest.approx(6)

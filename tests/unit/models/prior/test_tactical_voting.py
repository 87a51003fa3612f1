"""Tactical voting is continuous in the shares, and conserves votes."""

import numpy as np
import pytest

from forecast.models.prior.tactical_voting import compute_squeeze_exposure, transfer_ally_votes

SWEEP = np.linspace(0, 0.55, 1_101)
SHARES = np.column_stack([SWEEP, 0.55 - SWEEP, np.full_like(SWEEP, 0.35), np.full_like(SWEEP, 0.1)])
"""The first two parties pass every rank, in steps of 0.05 points."""


def test_squeeze_is_continuous_and_spares_the_first_two_parties():
    exposure = compute_squeeze_exposure(SHARES)
    assert np.abs(np.diff(exposure, axis=0)).max() < 0.02
    assert ((exposure > 0).sum(axis=1) <= 2).all() and exposure.max() > 0.9


@pytest.mark.parametrize("transfer_rate", [0.2, 1])
def test_transfers_are_continuous_and_favour_the_leading_ally(transfer_rate):
    transferred = transfer_ally_votes(SHARES, [[0, 1]], transfer_rate)
    assert np.abs(np.diff(transferred, axis=0)).max() < 5 * 0.0005
    assert transferred.sum(axis=1) == pytest.approx(1)
    assert transferred.sum(axis=0) == pytest.approx(SHARES.sum(axis=0))
    # The leading ally ties with the rival at 0.35, and has the weight 0.35^4 / (0.35^4 + 0.2^4).
    assert transferred[700, 0] == pytest.approx(0.35 + transfer_rate * 0.147, abs=1e-3)

"""Tactical voting: the squeeze on parties behind the first two, and transfers between allies.

Every function is continuous in the shares, so that no forecast jumps when two parties change rank.
"""

import numpy as np

from forecast.domain import normalize_shares, rake_to_totals

CLOSE_MARGIN_SCALE = 0.2
"""The margin at which tactical voting falls to 1/e of its level in a tied contest."""
VIABILITY_EXPONENT = 4
"""The odds that voters regard one party as stronger than another, as a power of their shares' ratio."""
MIN_RECIPIENT_SHARE = 1e-4


def compute_squeeze_exposure(shares: np.ndarray) -> np.ndarray:
    """Return the closeness of the first two parties times each party's deficit to them, from 0 to 1."""
    second, first = np.sort(shares)[:, -2:].T[..., None]
    deficits = 1 - (shares / second.clip(MIN_RECIPIENT_SHARE)).clip(max=1) ** VIABILITY_EXPONENT
    return deficits * np.exp((second - first) / CLOSE_MARGIN_SCALE)


def compute_recipient_weights(shares: np.ndarray, standing: np.ndarray) -> np.ndarray:
    """Return each ally's fraction of a transfer, given the allies' `shares` as fractions.

    All arrays have shape (rows, allies). A row in which no ally is `standing` is zero.
    """
    return normalize_shares(standing * shares.clip(MIN_RECIPIENT_SHARE) ** VIABILITY_EXPONENT)


def transfer_ally_votes(
    votes: np.ndarray, ally_indices: list[list[int]], transfer_rate: float
) -> np.ndarray:
    """Apply each alliance's transfers to `votes` (areas, candidates), keeping the national shares."""
    national_shares = normalize_shares(votes.sum(axis=0))
    for allies in ally_indices:
        votes = rake_to_totals(
            _transfer_within_alliance(votes, allies, transfer_rate), national_shares
        )
    return votes


def _transfer_within_alliance(
    votes: np.ndarray, allies: list[int], transfer_rate: float
) -> np.ndarray:
    """Redistribute a fraction of the allies' votes: `transfer_rate` where they tie with a rival."""
    shares = normalize_shares(votes)
    ally_shares, rival_shares = shares[:, allies], np.delete(shares, allies, axis=1)
    margins = ally_shares.max(axis=1) - rival_shares.max(axis=1, initial=0)
    fractions = transfer_rate * np.exp(-np.abs(margins) / CLOSE_MARGIN_SCALE)
    result, transfers = votes.copy(), votes[:, allies] * fractions[:, None]
    weights = compute_recipient_weights(ally_shares, ally_shares > 0)
    result[:, allies] += weights * transfers.sum(axis=1, keepdims=True) - transfers
    return result

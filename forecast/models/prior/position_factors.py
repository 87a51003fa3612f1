"""The covariates along which a party's errors are correlated between areas in a similar position.

They are continuous in the expected shares, so a small change in the polls changes them little.
"""

import numpy as np

from forecast.domain import Ballot, merge_columns
from forecast.models.prior.tactical_voting import CLOSE_MARGIN_SCALE

CHALLENGER_GAP_SCALE = 0.1
"""The gap to the strongest challenger at which a party's challenger covariate falls to 1/e."""
MAX_STRENGTH_FACTOR_COUNT = 8


def compute_position_covariates(ballot: Ballot, shares: np.ndarray) -> np.ndarray:
    """Return how far each party is the holder, the challenger and in a close race, from 0 to 1.

    `shares` has shape (areas, candidates), and the result (candidates, areas, 3).
    """
    is_holder = np.zeros(shares.shape, bool)
    if ballot.previous_winners is not None:
        is_holder = ballot.previous_winners[: len(ballot), None] == np.arange(shares.shape[1])
    gaps = shares - (shares * ~is_holder).max(axis=1, keepdims=True)
    challenger = np.exp(gaps / CHALLENGER_GAP_SCALE) * ~is_holder
    ordered = np.sort(np.column_stack([np.zeros(len(shares)), shares]))
    second, first = ordered[:, -2:].T[..., None]
    margins = np.maximum(first - shares, shares - second)
    closeness = np.exp(-margins / CLOSE_MARGIN_SCALE)
    return np.stack([is_holder.T, challenger.T, closeness.T], axis=-1)


def compute_strength_covariates(ballot: Ballot) -> np.ndarray:
    """Return the centred previous root shares that vary most between areas, shape (areas, parties).

    Sisters count as one party, because the boundary between their areas is no change in strength.
    """
    if ballot.previous_votes is None:
        return np.zeros((len(ballot), 0))
    votes = merge_columns(ballot.previous_votes, ballot.sister_indices)
    roots = np.sqrt(votes / ballot.area_weights[:, None])
    indices = np.argsort(-roots.var(axis=0), kind="stable")[:MAX_STRENGTH_FACTOR_COUNT]
    return (roots - roots.mean(axis=0))[:, indices]

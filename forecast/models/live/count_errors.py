"""A count as a measurement of the final shares. Its error shrinks to zero as it completes."""

import numpy as np
from scipy import sparse

from forecast.config import LiveCountHyperparameters
from forecast.domain import Areas, Observation, normalize_shares
from forecast.models.prior.error_covariance import MIN_SCALING_SHARE

SHARED_FRACTION = 1 / 3
"""A judgement: all areas share this much of the bias's variance, and an area's groups as much again."""
EARLY_FRACTION = 0.02
"""The counted fraction at which the bias's variance doubles, as so few votes come from one place."""


def compute_count_errors(
    shares: np.ndarray, counted_votes: np.ndarray, remaining_fractions: np.ndarray, bias_sd: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sd of the bias of each counted root share, and the sd of its sampling error.

    `shares` and both results have shape (areas, candidates), and the other arrays (areas,).
    """
    remaining = remaining_fractions[:, None]
    bias = bias_sd * remaining * np.sqrt(2 * shares.clip(MIN_SCALING_SHARE))
    clustering_variance = bias**2 * EARLY_FRACTION / (1 - remaining).clip(1e-9)
    binomial_variance = remaining / (4 * counted_votes[:, None].clip(1))
    return bias, np.sqrt(clustering_variance + binomial_variance)


def compute_group_basis(areas: Areas) -> np.ndarray:
    """Return the indicators (areas, groups) of all groupings, scaled so that each row has unit norm."""
    groupings = areas.group_indicators
    return np.hstack([np.zeros((len(areas), 0)), *groupings]) / np.sqrt(max(len(groupings), 1))


def build_count_observation(
    areas: Areas,
    shares: np.ndarray,
    votes: np.ndarray,
    remaining_fractions: np.ndarray,
    hyperparameters: LiveCountHyperparameters,
) -> Observation:
    """Observe each area that has `votes`. `shares`, also (areas, candidates), are the prior means."""
    rows = np.flatnonzero(votes.any(axis=1))
    votes, remaining = votes[rows], remaining_fractions[rows]
    counted_shares = normalize_shares(votes)
    # The bias scales with the final shares, which may be far from the prior means.
    final_shares = counted_shares + remaining[:, None] * (shares[rows] - counted_shares)
    bias_sd, sampling_sd = compute_count_errors(
        final_shares, votes.sum(axis=1), remaining, hyperparameters.bias_sd
    )
    # A remainder within the error of `counted` may be only low turnout, which is correlated with
    # swing. If it loaded on the shared bias, that correlation would be taken for a bias.
    certain_part = (1 - 2 * hyperparameters.counted_sd / remaining.clip(1e-9)).clip(0)
    factors = np.column_stack([np.ones(len(rows)), compute_group_basis(areas)[rows]])
    factors *= np.sqrt(SHARED_FRACTION) * certain_part[:, None]
    own_fractions = 1 - np.square(factors).sum(axis=1, keepdims=True)
    # A complete report with no votes for a candidate shows an absence, and no lack of support.
    is_observed = (votes > 0) | (remaining[:, None] > 0)
    return Observation(
        sparse.eye_array(len(areas), format="csr")[rows],
        np.where(is_observed, np.sqrt(counted_shares), np.nan),
        np.sqrt(own_fractions * bias_sd**2 + sampling_sd**2),
        bias_sd.T[..., None] * factors[:, factors.any(axis=0)],
    )

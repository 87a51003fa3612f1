"""Contenders: candidates with no record, such as independents, who poll strongly in one area."""

from dataclasses import replace

import numpy as np

from forecast.domain import Ballot, Polls, ShareDistribution, normalize_shares

MIN_RATIO_TO_LEADER = 0.5
MIN_GAIN = 0.1
"""Over the previous share, so that minor candidates' usual total is not taken for one contender."""
SUFFICIENT_RATIO_TO_LEADER = 0.6
"""A share this near the leader's needs no gain, so no candidate becomes eligible while competitive."""
CONTENDER_SD = 0.06
"""A judgement: the sd of a contender's root share about its polls, which is 6 points at 50%."""


def find_contender_shares(ballot: Ballot, local: Polls, national: Polls) -> np.ndarray:
    """Return each contender's mean polled share, and zero elsewhere, as (areas, candidates)."""
    polled = np.zeros(ballot.standing.shape)
    for geography, shares in local.shares.groupby(local.details["geography"], sort=False):
        if len(geography.area_indices) == 1:
            polled[geography.area_indices] = normalize_shares(
                shares.mean().fillna(0).to_numpy(float)
            )
    previous = 0 if ballot.previous_votes is None else normalize_shares(ballot.previous_votes)
    is_unpolled = national.shares.isna().all().to_numpy()
    is_contender = (
        (~ballot.is_named | (is_unpolled & ~ballot.stood_previously))
        & ballot.standing
        & (polled >= compute_contender_thresholds(polled, previous))
    )
    return polled * is_contender


def compute_contender_thresholds(shares: np.ndarray, previous: np.ndarray | float) -> np.ndarray:
    """Return the lowest share of a contender, given fractions with shape (areas, candidates)."""
    leading = shares.max(axis=1, keepdims=True)
    return np.clip(
        previous + MIN_GAIN, MIN_RATIO_TO_LEADER * leading, SUFFICIENT_RATIO_TO_LEADER * leading
    )


def add_contenders(
    distribution: ShareDistribution, contender_shares: np.ndarray, standing: np.ndarray
) -> ShareDistribution:
    """Set contenders' shares to their polls, which the update would otherwise treat as outliers.

    Any support for parties that are not `standing` is unchanged.
    """
    is_contender, means = contender_shares > 0, distribution.means
    remainder = 1 - contender_shares.sum(axis=1, keepdims=True)
    valid = contender_shares + remainder * normalize_shares(means * (standing & ~is_contender))
    return replace(
        distribution,
        means=np.where(standing, valid * (means * standing).sum(axis=1, keepdims=True), means),
        idiosyncratic_sd=np.where(is_contender, CONTENDER_SD, distribution.idiosyncratic_sd),
    )

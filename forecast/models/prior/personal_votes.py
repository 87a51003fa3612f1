"""Personal votes: the shares of sitting members who are far stronger than their parties."""

import numpy as np

from forecast.domain import Ballot, normalize_shares, rake_to_totals

SHARE_RANGE = (0.01, 0.99)
MAX_OFFSET_RATIO = 4
"""The largest factor by which a party's votes in other areas change to keep its national total."""


def retain_personal_votes(ballot: Ballot, baseline: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """Move each personal vote by additive swing, and rake the other areas to the totals of `votes`.

    A power of the previous share would shrink it toward the party's level elsewhere. `baseline` is
    the previous shares with today's candidates. The arrays have shape (areas, candidates).
    """
    is_personal = ballot.has_personal_vote & (ballot.standing.sum(axis=1, keepdims=True) > 1)
    is_held = is_personal.any(axis=1)
    if not is_held.any():
        return votes
    totals, area_totals = votes.sum(axis=0), votes.sum(axis=1, keepdims=True)
    coverage = normalize_shares(ballot.area_weights) @ ballot.standing
    change = (normalize_shares(totals) - ballot.previous_shares) / coverage.clip(1e-12)
    personal = (baseline + change).clip(*SHARE_RANGE) * is_personal
    rivals = (1 - personal.sum(axis=1, keepdims=True)) * normalize_shares(votes * ~is_personal)
    result = (personal + rivals) * area_totals

    elsewhere = votes[~is_held].sum(axis=0)
    remainder = totals - result[is_held].sum(axis=0)
    target = remainder.clip(elsewhere / MAX_OFFSET_RATIO, elsewhere * MAX_OFFSET_RATIO)
    result[~is_held] = rake_to_totals(votes[~is_held], normalize_shares(target))
    return result

"""The majority bonus: seats that the list with the most votes takes before the apportionment."""

import numpy as np

from forecast.config import Bonus
from forecast.electoral_systems.components.apportionment import add_tie_breaker
from forecast.electoral_systems.components.thresholds import meets_threshold

STEP_TOLERANCE = 1e-9
"""In steps. It keeps a share that lies exactly on a step from being rounded below it."""


def award_bonus(
    votes: np.ndarray,
    base: np.ndarray,
    member_count: np.ndarray,
    bonus: Bonus,
    rng: np.random.Generator,
) -> np.ndarray:
    """Each list's bonus seats, with the shape (lists, simulations) of the qualifying `votes`.

    `base` is each simulation's valid votes, and `member_count` each list's number of parties.
    """
    scores, members = add_tie_breaker(votes, rng), member_count[:, None]
    if bonus.per_member and (members > 1).any():
        scores = scores / members * ((members == 1) | (scores == scores.max(axis=0)))
    is_recipient = scores == scores.max(axis=0)
    if np.count_nonzero(is_recipient) > len(base):  # The tie breakers were equal.
        is_recipient &= is_recipient.cumsum(axis=0) == 1
    recipient_votes = (votes * is_recipient).sum(axis=0)
    points_above = 100 * recipient_votes / base.clip(1e-200) - bonus.threshold
    steps = np.floor(points_above / (bonus.step or np.inf) + STEP_TOLERANCE)
    seats = (bonus.seats + steps).clip(bonus.seats, bonus.seat_limit)
    is_awarded = meets_threshold(recipient_votes, base, bonus.threshold) & (recipient_votes > 0)
    return is_recipient * (seats * is_awarded)

"""Divisor and quota methods, vectorized over simulations. Arrays have shape (lists, simulations).

A list with no votes wins no seat. Ties are broken at random. `seat_caps` may have one column.
"""

from collections.abc import Callable

import numpy as np

from forecast.config import Divisors, Rule

QUOTA_ROUNDINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "down": np.floor,
    "nearest": lambda quota: np.floor(quota + 0.5),
    "up": np.ceil,
}
TIE_BREAKER_SCALE = 1e-12
"""Far below any real relative difference between two quotients, and far above rounding error."""


def compute_quotients(votes: np.ndarray, seats: np.ndarray, divisors: Divisors) -> np.ndarray:
    """Each list's votes over the divisor of its next seat, given that it has `seats`."""
    divisor = seats + 1.0 if divisors.step == 1 else divisors.step * seats + 1.0
    return votes / (np.maximum(divisor, divisors.first) if divisors.first > 1 else divisor)


def add_tie_breaker(votes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A copy of `votes` with relative random noise that is only large enough to break ties."""
    return (rng.random(votes.shape) * TIE_BREAKER_SCALE + 1) * votes


def add_remainder_tie_breaker(quotas: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A copy of `quotas` with absolute random noise, so that a tie does not favour the larger list."""
    return rng.random(quotas.shape) * (100 * TIE_BREAKER_SCALE) + quotas


def allocate_highest_averages(
    votes: np.ndarray,
    seat_count: np.ndarray | int,
    seat_caps: np.ndarray,
    rng: np.random.Generator,
    divisors: Divisors,
    min_seats: np.ndarray | None = None,
) -> np.ndarray:
    """Apportion `seat_count` seats by a divisor method, such as D'Hondt or Sainte-Laguë.

    One division gives a lower bound on each list's seats, and only the rest are awarded one at a
    time. `min_seats` are guaranteed: they are part of `seat_count` and advance the divisors.
    """
    step, first = divisors
    open_seats = seat_count if min_seats is None else seat_count - min_seats.sum(axis=0)
    certain = open_seats if step == 1 else np.maximum(open_seats - _count_true(votes > 0) / 2, 0)
    quotas = votes * (certain / votes.sum(axis=0).clip(1e-200))
    seats = np.floor(quotas if step == 1 else quotas + 0.5)
    if first > 1:
        seats *= step * quotas >= first
    finite_caps = seat_caps if np.isfinite(seat_caps).any() else None
    if finite_caps is not None:
        np.minimum(seats, finite_caps, out=seats)
    if min_seats is not None:
        np.maximum(seats, min_seats, out=seats)
    remaining = seat_count - seats.sum(axis=0)
    return _award_by_quotient(seats, remaining, add_tie_breaker(votes, rng), finite_caps, divisors)


def allocate_largest_remainders(
    votes: np.ndarray,
    seat_count: np.ndarray | int,
    seat_caps: np.ndarray,
    is_independent: np.ndarray,
    valid_votes: np.ndarray,
    rule: Rule,
    rng: np.random.Generator,
) -> np.ndarray:
    """Apportion `seat_count` seats by the quota of `rule` and then by largest remainders.

    `votes` are those of the qualifying lists, and `valid_votes` is each simulation's total over all
    lists. Deferred seats count toward the quota but are not awarded.
    """
    if rule.independent_surplus == "set_aside":
        # An elected independent keeps one quota, so the lists share the other seats as if alone.
        is_elected = is_independent[:, None] & (votes * seat_count > votes.sum(axis=0))
        list_seat_count = np.maximum(seat_count - is_elected.sum(axis=0), 1)
        list_quota = (votes * ~is_elected).sum(axis=0) / list_seat_count
        trimmed = np.where(is_elected & (list_quota > 0), list_quota, votes)
        votes, valid_votes = trimmed, valid_votes - (votes - trimmed).sum(axis=0)
    nominal_count = seat_count + rule.deferred
    quotas = _compute_quotas(votes, nominal_count, valid_votes, rule)
    perturbed, whole_quotas = add_remainder_tie_breaker(quotas, rng), np.floor(quotas)
    awarded_count = nominal_count if rule.defer == "smallest_remainder" else seat_count
    seats = award_remainder_seats(
        np.minimum(whole_quotas, seat_caps), awarded_count, perturbed, seat_caps, votes > 0
    )
    while (overfull := np.flatnonzero(seats.sum(axis=0) > seat_count)).size:
        remainders = perturbed[:, overfull] - whole_quotas[:, overfull]
        loser = np.where(seats[:, overfull] > 0, remainders, np.inf).argmin(axis=0)
        seats[loser, overfull] -= 1
        whole_quotas[loser, overfull] -= 1
    return seats


def allocate_remainders_with_minimums(
    votes: np.ndarray,
    seat_count: np.ndarray,
    seat_caps: np.ndarray,
    rng: np.random.Generator,
    min_seats: np.ndarray,
) -> np.ndarray:
    """Apportion `seat_count` seats by the Hare quota and largest remainders, above `min_seats`.

    If a list falls short, every list with no more than its `min_seats` is fixed at them, and the
    others are recounted. A list that gains by a recount is fixed at its first allocation.
    """
    tie_breaker = add_remainder_tie_breaker(np.zeros(votes.shape), rng)

    def apportion_seats(votes: np.ndarray, seat_count: np.ndarray) -> np.ndarray:
        quotas = votes * seat_count / votes.sum(axis=0).clip(1e-200)
        whole = np.minimum(np.floor(quotas), seat_caps)
        return award_remainder_seats(whole, seat_count, quotas + tie_breaker, seat_caps, votes > 0)

    seats = apportion_seats(votes, seat_count)
    max_seats, is_fixed = np.maximum(seats, min_seats), np.zeros(votes.shape, bool)
    while ((bounded := seats.clip(min_seats, max_seats)) != seats).any():
        is_fixed |= np.where((seats < min_seats).any(axis=0), seats <= min_seats, seats > max_seats)
        fixed = bounded * is_fixed
        seats = fixed + apportion_seats(votes * ~is_fixed, seat_count - fixed.sum(axis=0))
    return seats


def award_remainder_seats(
    seats: np.ndarray,
    seat_count: np.ndarray | int,
    quotas: np.ndarray,
    seat_caps: np.ndarray,
    has_votes: np.ndarray,
) -> np.ndarray:
    """Add to `seats` in place, one for each list in order of remainders, until they sum to `seat_count`."""
    remaining = seat_count - seats.sum(axis=0)
    while (remaining > 0).any():
        can_gain = has_votes & (seats < seat_caps)
        remainders = np.where(can_gain, quotas - seats, -np.inf)
        gains = can_gain & (_compute_ranks(remainders) < remaining.astype(np.int16))
        if not gains.any():
            break
        seats += gains
        remaining -= _count_true(gains)
    return seats


def _compute_quotas(
    votes: np.ndarray, seat_count: np.ndarray | int, valid_votes: np.ndarray, rule: Rule
) -> np.ndarray:
    """Each list's votes as a fractional number of quotas."""
    base = valid_votes if rule.quota_base == "all" else votes.sum(axis=0)
    divisor = seat_count + (rule.quota != "hare")
    if rule.quota == "droop":
        quotas = votes / (np.floor(base / divisor) + 1)
    elif rule.quota_rounding == "none":
        quotas = votes * divisor / base.clip(1e-300)  # Multiplying first keeps integers exact.
    else:
        quotas = votes / QUOTA_ROUNDINGS[rule.quota_rounding](base / divisor).clip(1)
    if not rule.second_quota:
        return quotas
    whole, first_quota = np.floor(quotas), votes.sum(axis=0) / quotas.sum(axis=0).clip(1e-300)
    remaining = seat_count - whole.sum(axis=0)
    unused_votes = (base - first_quota * whole.sum(axis=0)).clip(1e-300)
    return whole + (quotas - whole) * first_quota * (remaining + 1) / unused_votes


def _compute_ranks(values: np.ndarray) -> np.ndarray:
    """Descending ranks from 0 in each column. For few lists, comparing all pairs is faster than sorting."""
    ranks = np.zeros(values.shape, np.int16)
    for row in range(1, len(values)):
        is_smaller = values[:row] < values[row]
        ranks[:row] += is_smaller
        ranks[row] = row - _count_true(is_smaller)
    return ranks


def _count_true(mask: np.ndarray) -> np.ndarray:
    return mask.sum(axis=0, dtype=np.int16)


def _award_by_quotient(
    seats: np.ndarray,
    remaining: np.ndarray,
    votes: np.ndarray,
    seat_caps: np.ndarray | None,
    divisors: Divisors,
) -> np.ndarray:
    """Give each `remaining` seat to the highest quotient, unless every list is at its cap.

    Once under a third of the simulations are unfinished, it recurses on a compact copy of those.
    """
    is_pending = remaining > 0
    while 3 * np.count_nonzero(is_pending) > len(is_pending):
        quotients = compute_quotients(votes, seats, divisors)
        if seat_caps is not None:
            quotients *= seats < seat_caps
        highest = quotients.max(axis=0)
        is_pending &= highest > 0
        gains = quotients == np.where(is_pending, highest, -1)
        if np.count_nonzero(gains) > np.count_nonzero(is_pending):  # The tie breakers were equal.
            gains &= gains.cumsum(axis=0) == 1
        seats += gains
        remaining -= 1
        is_pending &= remaining > 0
    if (pending := np.flatnonzero(is_pending)).size:
        if seat_caps is not None and seat_caps.shape[1] > 1:
            seat_caps = seat_caps.take(pending, axis=1)
        pending_seats, pending_votes = seats.take(pending, axis=1), votes.take(pending, axis=1)
        seats[:, pending] = _award_by_quotient(
            pending_seats, remaining[pending], pending_votes, seat_caps, divisors
        )
    return seats

"""The upper tier: compensatory seats that raise each list to its proportional entitlement.

Arrays have shape (districts, lists, simulations). In a mixed-member system, the constituencies
that one set of lists covers are aggregated into one district.
"""

from dataclasses import dataclass

import numpy as np

from forecast.config import Divisors, Rule, UpperTier
from forecast.domain import TierAllocation
from forecast.electoral_systems.components.apportionment import (
    add_tie_breaker,
    allocate_highest_averages,
    allocate_remainders_with_minimums,
    compute_quotients,
)
from forecast.electoral_systems.components.thresholds import (
    ListAttributes,
    find_qualifying_lists,
    meets_threshold,
)


@dataclass(frozen=True)
class LowerTier:
    """The result that an upper tier compensates. The first axis of every array is districts."""

    votes: np.ndarray
    seats: np.ndarray
    seat_caps: np.ndarray
    """The most seats that each list can fill, including its local seats."""
    base: np.ndarray
    """The denominator of the threshold, with shape (districts, simulations)."""
    district_sizes: np.ndarray
    regions: np.ndarray

    def select_region(self, region: int) -> LowerTier:
        mask = self.regions == region
        return LowerTier(**{name: values[mask] for name, values in vars(self).items()})


def get_upper_tier(rule: Rule) -> UpperTier:
    """Return the upper tier of a rule that is known to have one."""
    assert rule.upper_tier, "Law validation requires an upper_tier under a two-tier system."
    return rule.upper_tier


def allocate_upper_tier(
    lower: LowerTier, lists: ListAttributes, rule: Rule, rng: np.random.Generator
) -> TierAllocation:
    """Add the compensatory seats of the nation or of each region, and apply the rule for excess seats."""
    if get_upper_tier(rule).level == "nation":
        return _compensate_lists(lower, lists, rule, rng)
    local, regional = np.zeros_like(lower.seats), []
    for region in range(lower.regions.max() + 1):
        regional.append(_compensate_lists(lower.select_region(region), lists, rule, rng))
        local[lower.regions == region] = regional[-1].local
    upper = np.array([tiers.list_seats - tiers.local.sum(axis=0) for tiers in regional])
    overhangs = [tiers.overhang for tiers in regional if tiers.overhang is not None]
    return TierAllocation(local, upper, overhang=np.sum(overhangs, axis=0) if overhangs else None)


def _compensate_lists(
    lower: LowerTier, lists: ListAttributes, rule: Rule, rng: np.random.Generator
) -> TierAllocation:
    tier = get_upper_tier(rule)
    votes, local_seats = lower.votes.sum(axis=0), lower.seats.sum(axis=0)
    # A winner without a list keeps the seat, which is deducted from the seats to apportion.
    lacks_list = (lists.is_independent | ~lists.is_named)[:, None] | (votes == 0)
    is_listless_winner = lacks_list & (local_seats > 0)
    is_over_threshold = meets_threshold(votes, lower.base.sum(axis=0), tier.threshold)
    is_exempt = lists.is_minority[:, None] & tier.lifted_for_minorities
    is_admitted = is_over_threshold | is_exempt | (local_seats >= (tier.lifted_by_wins or np.inf))
    if tier.has_regional_route(lower.regions.max() + 1):
        is_admitted |= _meets_regional_quotas(lower, tier)
    is_qualified = find_qualifying_lists(votes * ~is_listless_winner, is_admitted, lists)
    deducted = local_seats * (is_listless_winner if tier.excess == "unseated" else ~is_qualified)

    seat_count = tier.get_total_seats(int(lower.district_sizes.sum())) - deducted.sum(axis=0)
    caps = np.minimum(lower.seat_caps.sum(axis=0), lists.compute_seat_caps())
    allows_vacancies = tier.exhausted_lists == "vacant"
    limits = lists.compute_seat_caps() if allows_vacancies else caps
    is_protected = _find_protected_districts(lower.district_sizes, tier)
    min_seats = lower.seats[is_protected].sum(axis=0) * is_qualified
    votes = votes * is_qualified
    proportional = (
        allocate_remainders_with_minimums(votes, seat_count, limits, rng, min_seats)
        if tier.formula
        else allocate_highest_averages(votes, seat_count, limits, rng, rule.divisors, min_seats)
    )
    entitlements = proportional
    if tier.majority_guarantee:
        held = np.maximum(proportional + deducted, local_seats * (tier.excess == "overhang"))
        entitlements = np.maximum(
            proportional, _compute_majority_seats(votes, held).clip(0, limits)
        )
    totals = np.minimum(entitlements, caps).astype(np.int32) + deducted

    local, overhang = lower.seats, None
    if tier.excess == "overhang":
        overhang = np.maximum(local_seats - totals, 0)
        totals += overhang
    elif tier.excess == "returned":
        local = _reallocate_excess_seats(
            lower.votes, local, totals, lower.seat_caps, ~is_protected, rng, rule.divisors
        )
    elif tier.excess == "unseated":
        regional_seats, vacancies = _allocate_to_regions(
            lower, entitlements, allows_vacancies, rng, rule.divisors
        )
        local = np.where(is_listless_winner, local, np.minimum(local, regional_seats))
        totals = entitlements.astype(np.int32) - vacancies + deducted
    is_bounded = (totals == min_seats) | (totals != proportional) | (totals >= caps)
    return TierAllocation(
        local,
        upper=(totals - local.sum(axis=0))[None],
        is_qualified=is_qualified if tier.threshold else None,
        overhang=overhang,
        is_exceptional=(totals > 0) & (~is_over_threshold | is_listless_winner | is_bounded),
    )


def _meets_regional_quotas(lower: LowerTier, tier: UpperTier) -> np.ndarray:
    """True where a list has the mean valid votes per local seat in enough regions."""
    assert tier.lifted_by_regions
    required_count, region_count = tier.lifted_by_regions
    regions = map(lower.select_region, range(region_count))
    has_quota = [
        meets_threshold(each.votes.sum(axis=0), each.base.sum(axis=0), 100 / seat_count)
        for each in regions
        if (seat_count := each.district_sizes.sum())
    ]
    return np.sum(has_quota, axis=0) >= required_count


def _compute_majority_seats(votes: np.ndarray, seats: np.ndarray) -> np.ndarray:
    """One more than the other lists' `seats` for a list with over half of `votes`, and otherwise 0."""
    return (2 * votes > votes.sum(axis=0)) * (seats.sum(axis=0) - seats + 1)


def _find_protected_districts(district_sizes: np.ndarray, tier: UpperTier) -> np.ndarray:
    """The mask of districts in which a list keeps an excess seat at the expense of other lists."""
    if tier.excess == "returned":
        return district_sizes < tier.smallest_returning_district
    return np.full(len(district_sizes), tier.excess == "kept")


def _allocate_to_regions(
    lower: LowerTier,
    seats: np.ndarray,
    allows_vacancies: bool,
    rng: np.random.Generator,
    divisors: Divisors,
) -> tuple[np.ndarray, np.ndarray]:
    """Divide each list's `seats` between its regional lists, and count those that they cannot fill.

    A list is skipped if it has no local seat and can have no vacancy.
    """
    regional_seats, vacancies = np.zeros_like(lower.seats), np.zeros(seats.shape, np.int32)
    for index in range(len(seats)):
        votes = np.ascontiguousarray(lower.votes[:, index])
        caps = np.where(votes > 0, lower.seat_caps[:, index], np.inf)
        if allows_vacancies and np.isfinite(caps).any():
            due = allocate_highest_averages(votes, seats[index], np.array(np.inf), rng, divisors)
            regional_seats[:, index], vacancies[index] = due, (due - caps).clip(0).sum(axis=0)
        elif lower.seats[:, index].any():
            regional_seats[:, index] = allocate_highest_averages(
                votes, seats[index], caps, rng, divisors
            )
    return regional_seats, vacancies


def _reallocate_excess_seats(
    votes: np.ndarray,
    district_seats: np.ndarray,
    entitlements: np.ndarray,
    seat_caps: np.ndarray,
    can_return: np.ndarray,
    rng: np.random.Generator,
    divisors: Divisors,
) -> np.ndarray:
    """Return the new `district_seats`, with shape (districts, lists, simulations).

    A list over its `entitlements` (lists, simulations) returns the seats that it won with its lowest
    quotients, in districts where `can_return` is True. Each seat stays in its district, and goes to
    the highest quotient among the lists that are under their entitlement.
    """
    affected = np.flatnonzero((district_seats.sum(axis=0) > entitlements).any(axis=0))
    votes = add_tie_breaker(np.moveaxis(votes, 2, 0)[affected], rng)
    seats = np.moveaxis(district_seats, 2, 0)[affected]
    excess = seats.sum(axis=1) - entitlements.T[affected]
    vacancies = np.zeros(seats.shape[:2], int)

    while (excess_cells := np.nonzero(excess > 0))[0].size:
        simulation, party = excess_cells
        party_seats = seats[simulation, :, party]
        quotients = compute_quotients(
            votes[simulation, :, party], np.maximum(party_seats - 1, 0), divisors
        )
        district = np.where((party_seats > 0) & can_return, quotients, np.inf).argmin(axis=1)
        seats[simulation, district, party] -= 1
        np.add.at(vacancies, (simulation, district), 1)
        excess[excess_cells] -= 1

    pending = np.flatnonzero(vacancies.any(axis=1))
    while pending.size:
        pending_seats = seats[pending]
        can_gain = (
            (vacancies[pending, :, None] > 0)
            & (excess[pending, None] < 0)
            & (pending_seats < seat_caps[..., 0])
        )
        quotients = compute_quotients(votes[pending], pending_seats, divisors) * can_gain
        quotients = quotients.reshape(len(pending), -1)
        best = quotients.argmax(axis=1)
        is_filled = quotients[np.arange(len(pending)), best] > 0
        pending, (district, party) = pending[is_filled], np.divmod(best[is_filled], seats.shape[2])
        seats[pending, district, party] += 1
        vacancies[pending, district] -= 1
        excess[pending, party] += 1
        pending = pending[vacancies[pending].any(axis=1)]

    reallocated = district_seats.copy()
    reallocated[..., affected] = np.moveaxis(seats, 0, 2)
    return reallocated

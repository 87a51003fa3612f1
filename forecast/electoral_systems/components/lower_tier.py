"""Apportion the seats of every district. Arrays have shape (districts, lists, simulations)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from forecast.config import Rule
from forecast.domain import TierAllocation
from forecast.electoral_systems.components.apportionment import (
    add_remainder_tie_breaker,
    allocate_highest_averages,
    allocate_largest_remainders,
    award_remainder_seats,
)
from forecast.electoral_systems.components.bonus import award_bonus
from forecast.electoral_systems.components.thresholds import (
    ListAttributes,
    compute_thresholds,
    find_qualifying_lists,
    meets_threshold,
)
from forecast.electoral_systems.components.transfer_flows import TransferFlows
from forecast.electoral_systems.components.transferable_vote import count_transferable_vote

TRANSPOSE_BLOCK_SIZE = 128
"""The number of simulations that fit in the CPU cache while they are transposed."""


@dataclass(frozen=True)
class Districts:
    """The districts of a race and the lists that stand in them."""

    lists: ListAttributes
    seats: np.ndarray
    list_lengths: np.ndarray
    """Shape (districts, lists): the number of candidates, or infinity if it is unknown."""
    regions: np.ndarray
    """Each district's region index."""
    flows: TransferFlows | None = None
    """The flows between lists, if the single transferable vote is counted."""
    region_labels: Sequence[str] = ()
    """The label of each region index."""


def sum_over_areas(votes: np.ndarray) -> np.ndarray:
    """Map (simulations, areas, lists) to (simulations, lists). `einsum` is fast in any memory order."""
    return np.einsum("...ak->...k", votes)


def transpose_votes(votes: np.ndarray) -> np.ndarray:
    """Copy (simulations, districts, lists) to float64 with shape (districts, lists, simulations)."""
    transposed = np.empty((*votes.shape[1:], len(votes)))
    for start in range(0, len(votes), TRANSPOSE_BLOCK_SIZE):
        block = slice(start, start + TRANSPOSE_BLOCK_SIZE)
        transposed[..., block] = votes[block].transpose(1, 2, 0)
    return transposed


def allocate_lower_tier(
    votes: np.ndarray,
    districts: Districts,
    rule: Rule,
    rng: np.random.Generator,
    base: np.ndarray | None = None,
    transferred_votes: np.ndarray | None = None,
) -> TierAllocation:
    """Apply the thresholds, any bonus and the formula of `rule` in each district.

    `base` is the denominator of thresholds, with shape (districts, simulations). It defaults to the
    sum of `votes` over lists. `transferred_votes` count toward seats but not toward thresholds.
    """
    base = votes.sum(axis=1) if base is None else base
    if rule.national_first and len(votes) > 1:
        return _allocate_national_first(votes, districts, rule, rng, base)
    lists = districts.lists
    is_over_national = _meets_national_threshold(votes, base, lists, districts.seats.sum(), rule)
    seats, is_qualified_anywhere = np.zeros(votes.shape, np.int32), np.zeros(votes.shape[1:], bool)
    bonus = None
    for index in np.flatnonzero(districts.seats):
        district_votes, seat_count = votes[index], int(districts.seats[index])
        is_over = is_over_national
        if rule.threshold or not rule.national_threshold:
            thresholds = compute_thresholds(rule.threshold, rule, lists, seat_count)
            is_over = is_over | meets_threshold(district_votes, base[index], thresholds)
        is_qualified = find_qualifying_lists(district_votes, is_over, lists)
        caps = lists.compute_seat_caps(districts.list_lengths[index])
        if transferred_votes is not None:
            district_votes = district_votes + transferred_votes[index]
        if rule.bonus:
            seats[index], bonus = _allocate_with_bonus(
                district_votes * is_qualified, seat_count, caps, base[index], lists, rule, rng
            )
        elif districts.flows is None:
            seats[index] = _allocate_district(
                district_votes * is_qualified, seat_count, caps, base[index], lists, rule, rng
            )
        else:
            seats[index] = count_transferable_vote(
                district_votes, seat_count, np.where(is_qualified, caps, 0), districts.flows, rng
            )
        is_qualified_anywhere |= is_qualified
    has_national_threshold = rule.national_threshold or (rule.threshold and len(votes) == 1)
    is_single_count = len(votes) == 1 and districts.flows is None
    is_exceptional = seats[0] >= districts.list_lengths.T if is_single_count else None
    if is_exceptional is not None and rule.bonus and rule.bonus.per_member:
        is_exceptional |= lists.member_count[:, None] > 1
    return TierAllocation(
        seats,
        is_qualified=is_qualified_anywhere if has_national_threshold else None,
        is_exceptional=is_exceptional,
        bonus=bonus,
    )


def _meets_national_threshold(
    votes: np.ndarray, base: np.ndarray, lists: ListAttributes, seat_count: int, rule: Rule
) -> np.ndarray:
    """Exceptions for joint lists and independents apply here only if there is no district threshold."""
    if not rule.national_threshold:
        return np.zeros(votes.shape[1:], bool)
    thresholds = (
        rule.national_threshold
        if rule.threshold
        else compute_thresholds(rule.national_threshold, rule, lists, seat_count)
    )
    return meets_threshold(votes.sum(axis=0), base.sum(axis=0), thresholds)


def _allocate_national_first(
    votes: np.ndarray, districts: Districts, rule: Rule, rng: np.random.Generator, base: np.ndarray
) -> TierAllocation:
    """Apportion nationally, then divide each list's seats between districts by largest remainders."""
    list_lengths = np.where(votes.any(axis=2), districts.list_lengths, 0)
    nation = replace(
        districts,
        seats=districts.seats.sum(keepdims=True),
        list_lengths=list_lengths.sum(axis=0)[None],
        regions=np.zeros(1, int),
    )
    totals = votes.sum(axis=0, keepdims=True)
    national = allocate_lower_tier(totals, nation, rule, rng, base.sum(axis=0, keepdims=True))
    quotas, caps = votes * national.local / totals.clip(1e-200), list_lengths[..., None]
    whole, perturbed = np.minimum(np.floor(quotas), caps), add_remainder_tie_breaker(quotas, rng)
    seats = award_remainder_seats(whole, national.local[0], perturbed, caps, votes > 0)
    return replace(national, local=seats.astype(np.int32))


def _allocate_with_bonus(
    votes: np.ndarray,
    seat_count: int,
    seat_caps: np.ndarray,
    base: np.ndarray,
    lists: ListAttributes,
    rule: Rule,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Each list's seats, and the bonus among them. The arguments are those of `_allocate_district`."""
    assert rule.bonus
    bonus = np.minimum(award_bonus(votes, base, lists.member_count, rule.bonus, rng), seat_caps)
    apportioned = _allocate_district(
        votes, seat_count - bonus.sum(axis=0), seat_caps - bonus, base, lists, rule, rng
    )
    return apportioned + bonus, bonus.astype(np.int32)


def _allocate_district(
    votes: np.ndarray,
    seat_count: np.ndarray | int,
    seat_caps: np.ndarray,
    base: np.ndarray,
    lists: ListAttributes,
    rule: Rule,
    rng: np.random.Generator,
) -> np.ndarray:
    """Apportion between alliances and then within each. Returns seats (lists, simulations).

    `votes` has that shape, and is zero for lists that did not qualify. `seat_caps` may have one column.
    `base` is each simulation's valid votes.
    """

    def apply_formula(
        votes: np.ndarray, caps: np.ndarray, is_independent: np.ndarray
    ) -> np.ndarray:
        if rule.formula == "largest_remainder":
            return allocate_largest_remainders(
                votes, seat_count, caps, is_independent, base, rule, rng
            )
        return allocate_highest_averages(votes, seat_count, caps, rng, rule.divisors)

    alliance_sizes = np.bincount(lists.alliance)
    if alliance_sizes.max() == 1:
        return apply_formula(votes, seat_caps, lists.is_independent)

    is_member = lists.alliance == np.arange(len(alliance_sizes))[:, None]
    membership, is_minority = is_member.astype(float), lists.is_minority
    # An allied minority list qualifies only if one of its partners does.
    has_partner = membership[:, ~is_minority] @ votes[~is_minority] > 0
    is_eligible = has_partner | (alliance_sizes[:, None] == 1)
    votes = votes * (is_eligible[lists.alliance] | ~is_minority[:, None])
    list_caps = np.where(votes > 0, seat_caps, 0)
    alliance_seats = apply_formula(
        membership @ votes,
        np.array([list_caps[members].sum(axis=0) for members in is_member]),
        np.bincount(lists.alliance, lists.is_independent) == alliance_sizes,
    )
    seats = alliance_seats[lists.alliance]
    for alliance in np.flatnonzero(alliance_sizes > 1):
        rows, remaining = np.flatnonzero(is_member[alliance]), alliance_seats[alliance]
        for row in rows[is_minority[rows]] if not is_minority[rows].all() else []:
            is_over_threshold = 100 * votes[row] >= rule.minority_threshold * base
            seats[row] = (remaining > 0) & (votes[row] > 0) & is_over_threshold
            remaining, rows = remaining - seats[row], rows[rows != row]
        seats[rows] = allocate_highest_averages(
            votes[rows], remaining, seat_caps[rows], rng, rule.divisors
        )
    return seats

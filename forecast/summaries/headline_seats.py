"""Choose headline seats: integers near the medians that lie in their intervals and sum to the chamber."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import optimize, sparse

from forecast.domain import compute_seat_quantiles, normalize_shares

RARE_DENSITY = 0.1
"""A seat count is rare if its probability is below this fraction of uniform over the 95% range."""
RARE_COST = 1e2
MEAN_COST = 0.25
"""Per seat from the mean, up to one seat. Means sum to the chamber, and medians need not."""
OUT_OF_RANGE_COST = 1e4
"""Per seat. Such a count is considered only if no solution lies in every 95% interval."""
PARTY_WEIGHT = 3
"""The cost of a party's error relative to a list's, as parties' totals lead the front page."""


@dataclass(frozen=True)
class ListSeatDistribution:
    race_index: int
    probabilities: np.ndarray
    """The probability of winning 0, 1, 2, ... seats."""
    party_split: np.ndarray
    """Shape (seat counts, parties): each party's part of the seats that the list wins."""

    @property
    def mean(self) -> float:
        return float(self.probabilities @ np.arange(len(self.probabilities)))


def choose_party_seats(distribution: np.ndarray, total: int) -> np.ndarray:
    """Headline seats that sum to `total`, for frequencies with shape (parties, seat counts)."""
    no_split = np.zeros((distribution.shape[1], 0))
    parties = [
        ListSeatDistribution(0, probabilities, no_split)
        for probabilities in normalize_shares(distribution * 1.0)
    ]
    return choose_list_seats(parties, no_split.T, total)


def choose_list_seats(
    lists: Sequence[ListSeatDistribution],
    party_distribution: np.ndarray,
    total: int,
    rankings: Sequence[Sequence[int]] = (),
) -> np.ndarray:
    """Each list's headline seats, minimising the expected error of lists and parties together.

    They sum to `total` and fill every race. Each of `rankings` holds indices of `lists` in
    descending order of votes, along which seats never increase.
    """
    distributions = [
        *(each.probabilities for each in lists),
        *normalize_shares(party_distribution * 1.0),
    ]
    weights = [1] * len(lists) + [PARTY_WEIGHT] * len(party_distribution)
    costs = [
        weight * _compute_costs(row) for weight, row in zip(weights, distributions, strict=True)
    ]
    quantiles = (compute_seat_quantiles(row[None])[:, 0] for row in distributions)
    in_interval = [np.arange(low, high + 1) for low, _, high in quantiles]
    for options in (in_interval, [np.arange(len(row)) for row in distributions]):
        result = optimize.milp(
            np.concatenate([cost[counts] for cost, counts in zip(costs, options, strict=True)]),
            constraints=_build_constraints(lists, options, total, rankings),
            integrality=1,
            bounds=optimize.Bounds(0, 1),
            options={"mip_rel_gap": 0},
        )
        if result.success:
            break
    return np.concatenate(options)[result.x > 0.5][: len(lists)]


def _compute_costs(probabilities: np.ndarray) -> np.ndarray:
    """The expected absolute error of each seat count, plus penalties.

    A threshold makes a distribution bimodal. A count between the modes is penalised, and so is
    each such count between a candidate count and the median, to keep to the median's mode.
    """
    seats = np.arange(len(probabilities))
    low, median, high = compute_seat_quantiles(probabilities[None])[:, 0]
    is_rare = (probabilities < RARE_DENSITY / (high - low + 1)) & (seats != median)
    error_steps = 2 * probabilities.cumsum()[:-1] - 1
    absolute_error = np.r_[seats @ probabilities, error_steps].cumsum()
    rare_below = is_rare.cumsum()
    return (
        absolute_error
        + MEAN_COST * np.abs(seats - seats @ probabilities).clip(max=1)
        + RARE_COST * is_rare
        + np.abs(rare_below - rare_below[median])
        + OUT_OF_RANGE_COST * np.abs(seats - seats.clip(low, high))
    )


def _build_constraints(
    lists: Sequence[ListSeatDistribution],
    options: list[np.ndarray],
    total: int,
    rankings: Sequence[Sequence[int]],
) -> list[optimize.LinearConstraint]:
    """Constraints on one binary variable for each seat count in `options`: lists first, then parties."""
    row_indices = np.repeat(np.arange(len(options)), [len(counts) for counts in options])
    cells, list_count = (row_indices, np.arange(len(row_indices))), len(lists)
    selected = sparse.csr_array((np.ones(len(row_indices)), cells))
    seats = sparse.csr_array((np.concatenate(options), cells))
    list_seats, party_seats = seats[:list_count], seats[list_count:]

    race = np.array([each.race_index for each in lists])
    in_race = sparse.csr_array((np.ones(list_count), (race, np.arange(list_count))))
    race_size = (in_race @ np.array([each.mean for each in lists])).round(6)

    splits = [each.party_split[counts] for each, counts in zip(lists, options, strict=False)]
    from_lists = sparse.csr_array(np.vstack(splits).T)
    from_lists.resize(party_seats.shape)

    pairs = [pair for ranking in rankings for pair in pairwise(ranking)]
    larger, smaller = np.array(pairs, int).reshape(-1, 2).T
    return [
        optimize.LinearConstraint(selected, 1, 1),
        optimize.LinearConstraint(list_seats.sum(axis=0), total, total),
        optimize.LinearConstraint(in_race @ list_seats, np.floor(race_size), np.ceil(race_size)),
        optimize.LinearConstraint(from_lists - party_seats, 0, 0),
        optimize.LinearConstraint(seats[larger] - seats[smaller], lb=0),
    ]

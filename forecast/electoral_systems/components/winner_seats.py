"""Which constituency winners are seated, where a list may have fewer seats than winners."""

import numpy as np


def assign_winner_seats(
    winners: np.ndarray,
    shares: np.ndarray,
    seat_counts: np.ndarray,
    regions: np.ndarray,
    regional_seats: np.ndarray,
) -> np.ndarray:
    """Give each list's `regional_seats` to its winners in that region, in descending order of share.

    `winners` and the result are (simulations, constituencies), and `shares` are the winners'
    fractions with that shape. `seat_counts` and `regions` are by constituency. `regional_seats` is
    (regions, lists, simulations). The winner -1 gets no seat.
    """
    region_count, list_count, simulation_count = regional_seats.shape
    # A group is one list in one region. Each region's first group is for the winner -1.
    available = np.zeros((simulation_count, region_count, list_count + 1), np.int32)
    available[..., 1:] = regional_seats.transpose(2, 0, 1)
    groups = np.ascontiguousarray(winners + (regions * (list_count + 1) + 1))
    order = np.argsort(groups - shares.astype(float) / 2, axis=1)
    claimed = seat_counts.astype(np.int32).take(order)

    # Flat indices are several times faster than indexing on two axes.
    simulations = np.arange(simulation_count)[:, None]
    order += simulations * len(regions)
    groups = groups.take(order) + simulations * available[0].size
    preceding = claimed.cumsum(axis=1, dtype=np.int32) - claimed
    preceding -= np.maximum.accumulate(preceding * (groups != np.roll(groups, 1)), axis=1)
    seats = np.empty_like(claimed)
    seats.put(order, (available.take(groups) - preceding).clip(0, claimed))
    return seats

"""Rounding for display that preserves totals, thresholds and interval coverage."""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

MIN_INTEGER_UPPER_BOUND = 3
"""In percent. An interval whose upper bound is lower than this is printed to one decimal."""


def round_to_total(
    values: ArrayLike, digits: int, thresholds: Collection[float] = ()
) -> list[float]:
    """Largest-remainder rounding: the results sum to the rounded sum of `values`.

    A value below one of `thresholds` is not rounded up to it, and the largest value takes any
    deficit that this leaves. Ties go to the lower index.
    """
    scale = 10**digits
    units = (scale * np.asarray(values, float)).round(4)
    floors, remainders = np.divmod(units, 1)
    can_round_up = remainders > 0
    for threshold in thresholds:
        can_round_up &= (floors + 1) / scale != threshold
    order = np.argsort(-remainders.round(4), kind="stable")
    total = round(units.sum())
    floors[order[can_round_up[order]][: total - int(floors.sum())]] += 1
    floors[np.argsort(-units)[:1]] += total - floors.sum()
    return (floors / scale).tolist()


def format_bounds(low: float, high: float, central: float | None = None) -> tuple[str, str]:
    """Format percentages as integers if they differ and enclose `central`, else to one decimal."""
    central = (low + high) / 2 if central is None else central
    encloses = round(low) <= central <= round(high) and round(low) < round(high)
    digits = 0 if encloses and high >= MIN_INTEGER_UPPER_BOUND else 1
    return f"{min(low, central):.{digits}f}", f"{max(high, central):.{digits}f}"


def round_chances(probabilities: ArrayLike) -> list[float]:
    """Round mutually exclusive probabilities to two decimals, keeping their sum."""
    return round_to_total(probabilities, 2)


def round_to_percent(probability: float) -> int:
    """Round half up, as JavaScript's Math.round does."""
    return int(100 * probability + 0.5)

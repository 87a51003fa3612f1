"""Find a level of a cross-table whose counts are the sum of other levels' counts."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy.optimize import nnls

from forecast.runtime import normalize_label

TOTAL_WORDS = re.compile(
    r"total|gesamt|^(all|alle|both|every(one|body)|overall|sum|persons|nation|ensemble|tous|todos)"
    r"($|[_:](?!other))"
)
ROUNDING_TOLERANCE = 0.02
"""Relative error of a published sum, whose cells were rounded or perturbed separately."""
EXACT_TOLERANCE = 1e-9
MAX_COINCIDENCE_PROBABILITY = 1e-4
MAX_INDEPENDENT_STRATA = 6
"""Strata are correlated, so further ones add no evidence against a coincidence."""
MAX_ENUMERATED_PARTS = 7
MAX_SUBTOTAL_LEVELS = 60


def find_aggregate(
    counts: np.ndarray, labels: Sequence[str], min_exact_parts: float
) -> tuple[int, list[int]] | None:
    """Return the index of a level that sums others, and theirs. `counts` has shape (strata, levels).

    Small round numbers often add up by chance. A sum is therefore reported only if its label
    suggests one, or a coincidence is improbable, or it is the exact total of all other levels and
    those number at least `min_exact_parts`.
    """
    totals = counts.sum(axis=0)
    present = np.flatnonzero(totals)
    searched_count = len(present) if len(present) <= MAX_SUBTOTAL_LEVELS else 1
    for level in present[np.argsort(-totals[present], kind="stable")][:searched_count]:
        others = present[present != level].tolist()
        for parts in _propose_parts(counts, labels, level, others):
            if len(parts) < 2:
                continue
            residuals = np.abs(counts[:, level] - counts[:, parts].sum(axis=1))
            error, is_total = residuals.sum() / totals[level], parts == others
            exceeds_parts = (counts[:, level] >= counts[:, parts].sum(axis=1)).all()
            if is_total and exceeds_parts and TOTAL_WORDS.search(normalize_label(labels[level])):
                return int(level), parts  # a total may include people who are in no listed level
            if error <= ROUNDING_TOLERANCE and (
                (is_total and error <= EXACT_TOLERANCE and len(parts) >= min_exact_parts)
                or _is_named_as_sum(labels[level], [labels[part] for part in parts])
                or _estimate_coincidence_probability(counts[:, parts], residuals)
                < MAX_COINCIDENCE_PROBABILITY
            ):
                return int(level), parts
    return None


def _propose_parts(
    counts: np.ndarray, labels: Sequence[str], level: int, others: list[int]
) -> Iterator[list[int]]:
    yield others
    if len(others) >= MAX_SUBTOTAL_LEVELS:
        return
    yield [
        other
        for other in others
        if normalize_label(labels[level]) in normalize_label(labels[other])
    ]
    totals = counts.sum(axis=0)
    smaller = [other for other in others if totals[other] < totals[level]]
    if len(smaller) <= MAX_ENUMERATED_PARTS:
        for size in range(2, len(smaller) + 1):
            yield from map(list, combinations(smaller, size))
    elif len(counts) > len(smaller):
        coefficients, _ = nnls(counts[:, smaller], counts[:, level])
        yield np.array(smaller)[coefficients > 0.5].tolist()


def _is_named_as_sum(label: str, parts: list[str]) -> bool:
    """True for `All ages`, or for `Owned` beside `Owned outright` and `Owned with a mortgage`."""
    is_prefix = all(
        re.match(rf"{re.escape(normalize_label(label))}[\W_]", normalize_label(part))
        for part in parts
    )
    return is_prefix or bool(TOTAL_WORDS.search(normalize_label(label)))


def _estimate_coincidence_probability(parts: np.ndarray, residuals: np.ndarray) -> float:
    """Approximate the probability that unrelated counts have `residuals` this small in every stratum.

    A residual is compared with how far its stratum's parts are from their overall composition.
    Equal strata count once, and a residual is at least the rounding unit of the counts.
    """
    parts, first_indices = np.unique(parts, axis=0, return_index=True)
    is_integer = (parts % 1 == 0).all()
    unit = np.gcd.reduce(parts.astype(np.int64), axis=None) if is_integer else 0
    expected = np.outer(parts.sum(axis=1), parts.sum(axis=0) / parts.sum())
    deviations = np.abs(parts - expected).sum(axis=1)
    resolution = max(unit, 4 * residuals[first_indices].mean(), 1e-4 * parts.mean())
    # The mean is over all strata, so that a few chance fits do not count as evidence.
    ratio = resolution / max(float(deviations.mean()), resolution)
    return float(ratio ** min(int(np.count_nonzero(deviations)), MAX_INDEPENDENT_STRATA))

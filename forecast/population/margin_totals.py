"""Compare the totals of margins of counts with each other and with the electorate."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from forecast.population.raking import MARGIN_TOLERANCE, RakingMargin, raise_on_problems

MAX_TOTAL_RATIO = 1.8
"""Residents and electors differ by up to about 1.6 in real areas. A doubled table gives 2."""


def check_equal_totals(margins: Sequence[RakingMargin]) -> None:
    """Raise `InputError` unless all margins of counts have the same total in each unit."""
    problems = [
        description
        for pair in combinations(margins, 2)
        for ratio, description in _compare_totals(*pair)
        if abs(ratio - 1) > MARGIN_TOLERANCE
    ]
    raise_on_problems(
        "Margins disagree.",
        problems,
        "Set `electorate` on the step to rake margins as shares of it.",
    )


def check_proportional_totals(margins: Sequence[RakingMargin]) -> None:
    """Raise `InputError` unless the ratio of each pair of margins' totals is similar in all units.

    Margins that will be raked as shares may count different populations.
    """
    problems = []
    for pair in combinations(margins, 2):
        comparisons = list(_compare_totals(*pair))
        ratios = [ratio for ratio, _ in comparisons]
        medians = (np.quantile(ratios, 0.5, method=method) for method in ("lower", "higher"))
        typical = min(medians, key=lambda median: abs(median - 1))
        problems += [text for ratio, text in comparisons if _is_far_from(ratio, typical)]
    raise_on_problems(
        "Margins disagree far more in these places than in the others.",
        problems,
        "Look for a missing row or a wrong figure there. If it is right, give the margin as `share`.",
    )


def check_against_electorate(margins: Sequence[RakingMargin], electorate: RakingMargin) -> None:
    """Raise `InputError` if a margin of counts is beyond `MAX_TOTAL_RATIO` of `electorate`."""
    problems = [
        description
        for margin in margins
        for ratio, description in _compare_totals(margin, electorate)
        if _is_far_from(ratio, 1)
    ]
    raise_on_problems(
        "Margins disagree with the electorate in the areas table.",
        problems,
        'Correct the figures, or set electorate = "electorate" on the step to rake them as shares.',
    )


def _is_far_from(ratio: float, expected: float) -> bool:
    """False for NaN, which is the ratio to an unknown electorate."""
    return ratio > expected * MAX_TOTAL_RATIO or ratio < expected / MAX_TOTAL_RATIO


def _compare_totals(first: RakingMargin, second: RakingMargin) -> Iterator[tuple[float, str]]:
    """Yield the ratio of the totals and its description, per coarser unit or else nationally."""
    coarse, fine = sorted([first, second], key=lambda margin: len(margin.target))
    nesting = pd.DataFrame(
        {"fine": fine.units.codes, "coarse": coarse.units.codes}
    ).drop_duplicates()
    if nesting["fine"].is_unique:
        units, given = list(coarse.units.categories), coarse.target.sum(axis=1)
        summed = np.bincount(nesting["coarse"], fine.target.sum(axis=1)[nesting["fine"]])
    else:
        units = ["the nation"]
        given, summed = (margin.target.sum().reshape(1) for margin in (coarse, fine))
    for unit, coarse_total, fine_total in zip(units, given, summed, strict=True):
        yield (
            fine_total / max(coarse_total, 1e-9),
            f"{unit}: {coarse.name} adds up to {coarse_total:,.0f}, "
            f"but {fine.name} to {fine_total:,.0f}.",
        )

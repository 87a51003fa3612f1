"""Check each area's total in the previous result against its electorate and the other areas."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from forecast.config import TableSource
from forecast.domain import ElectionResult, get_area_sizes, holds_shares
from forecast.errors import InputError
from forecast.ingest.readers.results import AMOUNT_COLUMNS, open_result_table
from forecast.runtime import normalize_label

MAX_TURNOUT = 1.05
"""Per seat. It exceeds 1 because the electorate may be counted at a later date than the votes."""
TURNOUT_RATIO_LIMITS = (0.4, 1.35)
"""Relative to the median turnout, both of all areas and of a large region, such as voters abroad.

In 26 real elections the extremes are 0.57 and 1.30 of the former.
"""
MAX_VOTE_COUNT_RATIO = 2.25
"""Relative to the median total of single seats. In the same elections the maximum is 2.13."""
MIN_Z_SCORE = 5
MAD_TO_SD = 1.48
MIN_AREA_COUNT = 10
ELECTORATE_ADVICE = 'If the votes are right, correct the electorate or set ignore = ["electorate"] for tables.areas.'


def validate_totals(
    result: ElectionResult, area_table: pd.DataFrame, source: TableSource, has_equal_areas: bool
) -> None:
    """Report the first area whose total is implausible.

    `has_equal_areas` is true if the areas are drawn to hold similar numbers of voters.
    """
    totals = result.votes.sum(axis="columns")
    problems = list(_find_share_problems(totals))
    if not holds_shares(result.votes):
        if "electorate" in area_table:
            problems += _find_turnout_problems(totals, area_table)
        elif has_equal_areas and len(totals) >= MIN_AREA_COUNT:
            problems += _find_size_problems(totals)
    if problems:
        _reject_area(*problems[0], source, list(area_table.index))


def _find_share_problems(totals: pd.Series) -> Iterator[tuple[str, str]]:
    """Shares may omit minor parties, so a shortfall counts only if most areas have none."""
    for expected_total in (1, 100):
        fractions = totals / expected_total
        if 0.9 <= (median := fractions.median()) <= 1.02:
            is_implausible = (fractions > 1.02) | ((fractions < 0.9) & (median >= 0.99))
            for area, total in totals[is_implausible].items():
                yield (
                    str(area),
                    (
                        f"its shares add up to {total:g}, and most areas' to {expected_total}. "
                        "Correct the figures, or give the remainder as 'other'."
                    ),
                )


def _find_turnout_problems(
    totals: pd.Series, area_table: pd.DataFrame
) -> Iterator[tuple[str, str]]:
    electorates = pd.to_numeric(area_table["electorate"], errors="coerce")
    turnout = (totals / electorates[electorates > 0]).dropna()
    seat_counts = pd.Series(get_area_sizes(area_table, "seats").clip(1), area_table.index)
    is_implausible = turnout > MAX_TURNOUT * seat_counts[turnout.index]
    if turnout.median() <= 1:  # above that, each voter has several votes
        regions = area_table.get("region", pd.Series("", area_table.index))[turnout.index]
        by_region = turnout.groupby(regions)
        is_regional_outlier = by_region.transform(_find_outliers, *TURNOUT_RATIO_LIMITS) | (
            by_region.transform("size") < MIN_AREA_COUNT
        )
        is_implausible |= _find_outliers(turnout, *TURNOUT_RATIO_LIMITS) & is_regional_outlier
    for area in turnout.index[is_implausible]:
        yield (
            area,
            (
                f"it has {totals[area]:,.0f} votes from an electorate of {electorates[area]:,.0f}, a turnout "
                f"of {turnout[area]:.0%} where the median is {turnout.median():.0%}. {ELECTORATE_ADVICE}"
            ),
        )


def _find_size_problems(totals: pd.Series) -> Iterator[tuple[str, str]]:
    for area in totals.index[_find_outliers(totals, 0, MAX_VOTE_COUNT_RATIO)]:
        yield (
            area,
            (
                f"it has {totals[area]:,.0f} votes, where the median is {totals.median():,.0f}. "
                "If that is right, add a column 'electorate' to tables.areas."
            ),
        )


def _find_outliers(values: pd.Series, min_ratio: float, max_ratio: float) -> pd.Series:
    """Mask the values whose ratio to the median is outside the limits and has a large robust z-score."""
    ratios = values / values.median()
    distances = np.log(ratios).abs()
    is_extreme = distances > MIN_Z_SCORE * MAD_TO_SD * distances.median()
    return is_extreme & ~ratios.between(min_ratio, max_ratio)


def _reject_area(area: str, cause: str, source: TableSource, areas: list[str]) -> None:
    """Report the area's largest row. A result on other boundaries has no row for it."""
    table = open_result_table(source, areas)
    message = f"the total for {area!r} is implausible: {cause}"
    labels = table.read_text("area") if "area" in table else np.full(len(table), area)
    rows = np.array([normalize_label(label) == normalize_label(area) for label in labels])
    if not rows.any():
        raise InputError(f"{source.path}: {message}")
    if amount_column := table.find_first_column(*AMOUNT_COLUMNS):
        votes = np.nan_to_num(table.read_numbers(amount_column, allow_blank=True))
        rows = np.arange(len(table)) == np.argmax(votes * rows)
    table.reject_rows(rows, amount_column or "area", message)

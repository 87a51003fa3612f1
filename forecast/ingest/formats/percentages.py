"""Convert poll figures that are fractions to percentages. A spreadsheet stores 38% as 0.38."""

import numpy as np
import pandas as pd

MIN_PERCENTAGE_TOTAL = 70
"""A poll's percentages seldom sum to less, even if they are of a base that includes the undecided."""
MAX_ROUNDED_TOTAL = 103
"""The largest sum of rounded percentages of one whole."""
ROUNDING_TOLERANCE = 1.5
MIN_EXACT_POLL_COUNT = 3


def convert_to_percentages(
    figures: pd.DataFrame, is_percentage: pd.DataFrame
) -> tuple[pd.DataFrame, list[str]]:
    """Scale the rows and columns of `figures` that are fractions, and return notes that say so.

    `is_percentage` marks the cells that are written with `%` or `<`, which are never scaled.
    """
    values = figures.to_numpy(float, copy=True)
    is_candidate = (values <= 1) & ~is_percentage.to_numpy(bool)
    is_fraction = is_candidate & (is_candidate | np.isnan(values)).all(axis=1, keepdims=True)
    values[is_fraction] *= 100
    is_candidate &= ~is_fraction & (values > 0) & (values < 1)
    for index in np.argsort(-np.where(is_candidate, values, 0).sum(axis=0)):
        rows = is_candidate[:, index]
        if rows.any() and _holds_fractions(values, rows, index):
            values[rows, index] *= 100
            is_fraction[rows, index] = True
    if not is_fraction.any():
        return figures, []
    note = f"Read as fractions, such as 0.38 for 38%: {is_fraction.sum():,} figures."
    return pd.DataFrame(values.round(10), figures.index, figures.columns), [note]


def _holds_fractions(values: np.ndarray, rows: np.ndarray, column_index: int) -> bool:
    """Return whether a column's cells in `rows` are fractions, not a very small party's percentages.

    After scaling, no poll may exceed `MAX_ROUNDED_TOTAL`, the totals must be nearer to 100, and the
    cells must agree with the rest of the column. There must also be evidence that undecided
    respondents cannot explain: very low totals, extra decimal places, or exact scaled totals.
    """
    column = values[:, column_index]
    cells, percentages = column[rows], column[column > 1]
    totals = np.nansum(values[rows], axis=1)
    scaled_totals = totals + 99 * cells
    distances = np.abs(scaled_totals - 100)
    if scaled_totals.max() > MAX_ROUNDED_TOTAL or distances.mean() >= np.abs(totals - 100).mean():
        return False
    if percentages.size and not 0.5 <= 100 * np.median(cells) / np.median(percentages) <= 2:
        return False
    return bool(
        np.median(totals) < MIN_PERCENTAGE_TOTAL
        or (_has_hundredths(cells) and not _has_hundredths(values[values > 1]))
        or (len(cells) >= MIN_EXACT_POLL_COUNT and distances.max() <= ROUNDING_TOLERANCE)
    )


def _has_hundredths(values: np.ndarray) -> bool:
    return not np.allclose(values, values.round(1), rtol=0, atol=1e-6)

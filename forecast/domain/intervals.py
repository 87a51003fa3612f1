"""Central 95% intervals of simulated values, and tables of shares that carry them."""

import numpy as np
import pandas as pd

from forecast.domain.shares import normalize_shares

INTERVAL_LEVELS = (0.025, 0.975)


def compute_interval(values: np.ndarray) -> np.ndarray:
    """The central 95% interval over the first axis, with shape (2, *values.shape[1:]).

    The quantile estimator is unbiased for normal data, so the intervals of batches can be averaged.
    """
    count, ordered = len(values), np.array(values.T, order="C")
    ordered.sort()
    ranks = np.quantile(np.arange(count), INTERVAL_LEVELS, method="normal_unbiased")
    below, above = (ordered.T[rounding(ranks).astype(int)] for rounding in (np.floor, np.ceil))
    return below + ((above - below).T * (ranks % 1)).T


def extend_range(bounds: np.ndarray, central: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The smallest range that contains both the interval `bounds` and `central`.

    A central share is a mean, which can lie outside the 95% interval of a very skewed distribution.
    """
    return np.minimum(bounds[0], central), np.maximum(bounds[-1], central)


def build_share_table(
    rows: pd.DataFrame,
    parties: list[str],
    share: np.ndarray,
    bounds: np.ndarray,
    **extra_columns: np.ndarray,
) -> pd.DataFrame:
    """A long table of the columns of `rows`, then party, share, low and high in percent.

    `share` is fractions with shape (rows, parties), and `bounds` is (2, rows, parties). Each extra
    column has the shape of `share` and is not scaled. Cells with a share of zero are omitted,
    unless they have a `win_probability`, as a winner may be declared before it has any votes,
    or a `first_round_share`, as a candidate may have been eliminated.
    """
    retained = (extra_columns.get(name, 0) for name in ("win_probability", "first_round_share"))
    row, party = np.nonzero(share + sum(retained))
    low, high = extend_range(bounds, share)
    fractions = {"share": share, "low": low, "high": high}
    percentages = {name: 100 * values.astype(float) for name, values in fractions.items()}
    labels = {name: column.array.take(row) for name, column in rows.items()}
    cells = {name: values[row, party] for name, values in (percentages | extra_columns).items()}
    return pd.DataFrame({**labels, "party": np.array(parties, object)[party], **cells})


def count_frequencies(values: np.ndarray, max_value: int) -> np.ndarray:
    """Map integers (simulations, columns) to the frequencies (columns, max_value + 1) of each value."""
    return np.array([np.bincount(column, minlength=max_value + 1) for column in values.T])


def compute_seat_quantiles(frequencies: np.ndarray) -> np.ndarray:
    """Map frequencies (parties, seat counts) to the 2.5%, 50% and 97.5% quantiles (3, parties)."""
    cumulative = normalize_shares(frequencies.astype(float)).cumsum(axis=1)
    levels = INTERVAL_LEVELS[0], 0.5, INTERVAL_LEVELS[1]
    return np.array([(cumulative < level - 1e-12).sum(axis=1) for level in levels])

"""Decide which values of a table of people a message may quote, whatever the column is called."""

import numpy as np
import pandas as pd

from forecast.runtime import MISSING_LABELS

MIN_COMMON_ROW_COUNT = 10
MAX_QUOTED_LABELS = 30


def find_quotable_values(
    texts: pd.Series, counts: np.ndarray, is_requested: np.ndarray
) -> np.ndarray:
    """Return a mask of the requested values that are category labels and not identifiers.

    All arguments have one entry per distinct value of a column; `counts` are row counts. A value
    is quotable if few are requested, and it is either common, or has no digit or `@` and lies in a
    column whose rows mostly hold common or unrequested values.
    """
    counts = counts * ~texts.str.lower().isin(MISSING_LABELS).to_numpy()
    is_common = counts >= MIN_COMMON_ROW_COUNT
    is_word = ~texts.str.contains(r"[\d@]").to_numpy(bool)
    is_categorical = counts[is_common | ~is_requested].sum() > counts.sum() / 2
    is_label = is_common | (is_word & is_categorical)
    return is_requested & (is_requested.sum() <= MAX_QUOTED_LABELS) & is_label

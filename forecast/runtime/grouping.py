"""Group and hash the rows of a table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse


def group_rows(columns: Sequence[np.ndarray], row_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct rows of integer `columns` (values of -1 or more), in sorted order.

    Returns each row's group index, shape (rows,), and one row index per group, shape (groups,).
    """
    keys = np.zeros(row_count, np.int64)
    for column in columns:
        if keys.max(initial=0) > 2**31:  # renumber, so that the next product cannot overflow
            keys = pd.factorize(keys, sort=True)[0]
        keys = keys * (int(column.max(initial=0)) + 2) + column + 1
    group_indices, distinct_keys = pd.factorize(keys, sort=True)
    representative_rows = np.empty(len(distinct_keys), np.int64)
    representative_rows[group_indices] = np.arange(row_count)
    return group_indices, representative_rows


def build_membership_matrix(group: np.ndarray) -> sparse.csr_array:
    """Return the (rows, groups) indicator matrix of `group`. Its transpose sums rows by group."""
    return sparse.csr_array((np.ones(len(group)), group, np.arange(len(group) + 1)))


def hash_rows(rows: pd.DataFrame) -> np.ndarray:
    """Return a uint64 hash of each row's cells, plus the number of identical earlier rows."""
    hashes = pd.util.hash_pandas_object(rows.sort_index(axis="columns"), index=False)
    return hashes.to_numpy() + hashes.groupby(hashes, sort=False).cumcount().to_numpy(np.uint64)

"""A summary of evidence rows that is safe to publish: it has no digest of a single interview."""

import numpy as np
import pandas as pd

from forecast.runtime import compute_hash

MIN_HASHED_ROWS = 10
"""The content of fewer interviews could be recovered from their hash by brute force."""


def summarize_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Replace each date's interviews by one row of kind `dates`, with their count and hash."""
    is_interview = rows["kind"] == "interviews"
    if not is_interview.any():
        return rows.reindex(columns=["date", "digest", "kind", "row_count"])
    by_date = rows[is_interview].groupby("date", dropna=False)["digest"]
    counts = by_date.size()
    hashes = np.array([_hash_digests(digests) for _, digests in by_date], np.uint64)
    dates = {"date": counts.index, "digest": hashes, "kind": "dates", "row_count": counts.array}
    return pd.concat([rows[~is_interview], pd.DataFrame(dates)], ignore_index=True)


def find_shared_dates(rows: pd.DataFrame, released_rows: pd.DataFrame) -> pd.Series:
    """The dates whose interviews are the released ones, or those and a minority of late rows."""
    current, released = (
        summarize_rows(each).query("kind == 'dates'") for each in (rows, released_rows)
    )
    pairs = current.merge(released, on="date", suffixes=("", "_released"))
    growth = pairs["row_count"] / pairs["row_count_released"]
    is_unchanged = (pairs["digest"] == pairs["digest_released"]) | pairs["date"].isna()
    return pairs["date"][is_unchanged | growth.between(1, 2, inclusive="right")]


def _hash_digests(digests: pd.Series) -> int:
    if len(digests) < MIN_HASHED_ROWS:
        return 0
    return int(compute_hash(np.sort(digests.to_numpy()).tobytes())[:16], 16)

"""Read the previous result of an election whose lists sit in groups."""

import numpy as np
import pandas as pd

from forecast.config import TableSource
from forecast.ingest.formats.table import Table
from forecast.ingest.validation.summary_rows import read_numeric_cells, reject_summary_rows
from forecast.ingest.validation.total_rows import exclude_total_rows, is_not_votes, match_labels
from forecast.runtime import normalize_label

SHARE_TOTAL_BOUNDS = (70, 102)
"""Bounds on the sum of a constituency's previous percentages, which may omit small lists."""


def read_previous_percentages(
    source: TableSource | None, constituencies: pd.DataFrame
) -> pd.DataFrame:
    """Percentages indexed like `constituencies`, with a column for each normalised list name.

    The table may give votes, percentages or fractions. A list that did not stand is NaN.
    """
    if source is None:
        return pd.DataFrame(index=constituencies.index)
    full_table = Table(
        source, ["list"], aliases={"area": "constituency", "party": "list", "share": "share_pct"}
    )
    table = drop_summary_rows(full_table)
    table.require_rows()
    column = table.find_first_column("share_pct", "votes") or "share_pct"
    table.require_columns(column)
    keys = pd.DataFrame(
        {
            key: read_matching_labels(table, key, constituencies)
            for key in ("country", "constituency")
        }
    )
    indices = keys.merge(constituencies.reset_index(), how="left")["index"]
    table.reject_rows(
        indices.isna().to_numpy(), "constituency", "this country has no such constituency."
    )
    rows = pd.DataFrame(
        {
            "count": keys["country"],
            "area": indices,
            "party": [*map(normalize_label, table.read_labels("list"))],
            "votes": table.read_numbers(column, minimum=0),
        }
    )
    table.reject_duplicates(
        [indices.to_numpy(), rows["party"].to_numpy()], "list", "the list appears twice here."
    )
    totals = rows.groupby("area")["votes"].transform("sum").to_numpy()
    table.reject_rows(totals == 0, column, "this constituency has no votes.")
    statistic_rows = full_table.select_rows(match_labels(full_table, "list", is_not_votes))
    reject_summary_rows(
        table, rows, "list", "constituency", read_numeric_cells(statistic_rows, column)
    )
    if column == "votes":
        scale = 100 / totals
    else:
        scale = 100 if np.median(totals) <= SHARE_TOTAL_BOUNDS[1] / 100 else 1
        _validate_share_totals(table, scale * totals, indices.to_numpy())
    return rows.assign(percent=rows["votes"] * scale).pivot_table("percent", "area", "party")


def read_matching_labels(table: Table, column: str, constituencies: pd.DataFrame) -> np.ndarray:
    """Read `column` as spelt in `constituencies`. It is optional if it has only one value there."""
    labels = list(constituencies[column].unique())
    if column not in table and len(labels) == 1:
        return np.full(len(table), labels[0], object)
    table.require_columns(column)
    return table.read_labels(column, labels, "in the constituencies table")


def drop_summary_rows(table: Table) -> Table:
    """Remove totals, and rows whose `list` is a statistic such as the electorate."""
    table = exclude_total_rows(table, "list", "constituency", "country")
    return table.select_rows(~match_labels(table, "list", is_not_votes))


def _validate_share_totals(table: Table, totals: np.ndarray, indices: np.ndarray) -> None:
    """For each row, `indices` has its constituency and `totals` that constituency's percentage sum."""
    low, high = SHARE_TOTAL_BOUNDS
    if (is_invalid := (totals < low) | (totals > high)).any():
        first = is_invalid.argmax()
        table.reject_rows(
            indices == indices[first],
            "share_pct",
            f"this constituency's shares add up to {totals[first]:.0f}%, but must sum to between "
            f"{low} and {high}. Give any remaining lists' share in a row named 'other'.",
        )

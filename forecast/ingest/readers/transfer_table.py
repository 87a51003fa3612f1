"""Read the table of preference flows."""

import numpy as np
import pandas as pd

from forecast.config import TableSource
from forecast.domain import EXHAUSTED, Transfers
from forecast.errors import InputError, suggest_name
from forecast.ingest.formats.table import Table
from forecast.ingest.validation.total_rows import exclude_total_rows
from forecast.runtime import normalize_label

ROUNDING_TOLERANCE = 0.03
"""The largest relative difference between a group's total and 1, or 100."""


def read_transfers(source: TableSource) -> Transfers:
    """Read the columns `from`, `to` and `share`, and rescale each group's shares to sum to 1."""
    table = exclude_total_rows(Table(source, ["from", "to", "share"]), "from", "to")
    table.require_rows()
    origins, targets = (
        np.array([*map(normalize_label, table.read_labels(column))]) for column in ("from", "to")
    )
    values = table.read_numbers("share", minimum=0)
    table.reject_rows(origins == EXHAUSTED, "from", "exhausted ballots go no further.")
    table.reject_duplicates([origins, targets], "to", "the flow is listed twice.")
    shares = pd.Series(values, [origins, targets]).unstack(fill_value=0.0)

    totals = shares.sum(axis="columns")
    expected_total = 100 if totals.median() > 10 else 1
    if len(invalid := totals[(totals / expected_total - 1).abs() > ROUNDING_TOLERANCE + 1e-9]):
        raise InputError(
            f"{source.path}, column {table.get_header_name('share')!r}: the flows from "
            f"{invalid.index[0]!r} add up to {invalid.iloc[0]:g}, not {expected_total}. "
            f"Ballots with no further preference go to {EXHAUSTED!r}."
        )
    groups = [*shares.index, EXHAUSTED]
    if len(unknown := shares.columns.difference(groups)):
        raise InputError(
            f"{source.path}, column {table.get_header_name('to')!r}: {unknown[0]!r} has no flows of "
            f"its own. {suggest_name(unknown[0], groups)} Every group needs rows under 'from'."
        )
    return Transfers(source.path, shares.div(totals, axis="index"))

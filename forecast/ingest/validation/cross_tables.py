"""Find the rows of a table of counts that would count people twice: totals, subtotals and repeats."""

import json
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from forecast.ingest.formats.distinct_values import get_column_rule, is_recoded
from forecast.ingest.formats.table import Table
from forecast.ingest.problems import report_problems
from forecast.ingest.validation.aggregates import find_aggregate
from forecast.ingest.validation.total_rows import is_total
from forecast.runtime import group_rows, normalize_label, parse_band_limits

MAX_STRATA = 200
"""Further strata are merged, which preserves any sum and bounds the work."""
MIN_GEOGRAPHIC_STRATA = 10
MIN_EXACT_LEVELS, MIN_EXACT_AREAS = 2.0, 3.0
MAX_QUOTED_PARTS = 5


def drop_total_rows(table: Table, columns: Sequence[str], counts: np.ndarray) -> np.ndarray:
    """Remove the rows labelled as a total in one of `columns`, and return the remaining `counts`.

    A level that is smaller than another, as "total" may be beside "partial", is not a total.
    """
    for column in columns:
        if any(map(is_total, table.get_levels(column))):
            codes, labels = pd.factorize(table.read_text(column))
            sums, has_total_label = np.bincount(codes, counts), np.array([*map(is_total, labels)])
            if not has_total_label.all():
                is_kept = ~(has_total_label & (sums >= sums[~has_total_label].max()))[codes]
                table.keep_rows(is_kept)
                counts = counts[is_kept]
    return counts


def reject_double_counting(
    table: Table, columns: Sequence[str], geography: str | None, counts: np.ndarray, is_margin: bool
) -> None:
    """Report a level that includes others of its column, unless the column is under `keep`.

    `counts` has one entry per row. A margin's levels are the frame's, so if `is_margin`, being
    exactly half of the total does not by itself make a level a sum.
    """
    encoded = {column: _read_source_labels(table, column) for column in columns}
    unit_codes = encoded[geography][0] if geography else np.zeros(len(table), int)
    for column, (codes, labels) in encoded.items():
        if get_column_rule(column, table.source.keep) or len(labels) < 2:
            continue
        if column != geography and unit_codes.max() + 1 >= MIN_GEOGRAPHIC_STRATA:
            strata = unit_codes
        else:
            other_codes = [other for name, (other, _) in encoded.items() if name != column]
            strata = group_rows(other_codes, len(table))[0]
        cells = (strata % MAX_STRATA) * len(labels) + codes
        size = min(strata.max() + 1, MAX_STRATA) * len(labels)
        matrix = np.bincount(cells, counts, size).reshape(-1, len(labels))
        min_exact_parts = MIN_EXACT_AREAS if column == geography else MIN_EXACT_LEVELS
        if is_margin or all(map(parse_band_limits, labels)):
            min_exact_parts = np.inf
        if column != geography and (overlap := _find_overlapping_bands(matrix, labels)):
            level, cause = overlap[0], f"overlaps {labels[overlap[1]]!r}"
        elif aggregate := find_aggregate(matrix, labels, min_exact_parts):
            level, parts = aggregate
            addends = " + ".join(repr(labels[part]) for part in parts[:MAX_QUOTED_PARTS])
            cause = f"is the sum of {addends}{' + ...' * (len(parts) > MAX_QUOTED_PARTS)}"
        else:
            continue
        _report_level(table, column, codes == level, labels[level], cause)


def reject_duplicated_level(table: Table, cells: pd.DataFrame, weights: np.ndarray) -> None:
    """Report a level whose rows are nearly all duplicates, if nearly no other row is.

    `cells` has each row's codes. Duplicates throughout the table are normal in microdata.
    """
    is_duplicate = cells.assign(weight=weights).duplicated(keep=False).to_numpy()
    for name, column in cells.items():
        codes = pd.factorize(column)[0]
        is_suspect = (np.bincount(codes, is_duplicate) / np.bincount(codes) > 0.95)[codes]
        if not is_suspect.all() and is_duplicate[~is_suspect].mean() < 0.02:
            table.reject_rows(
                is_suspect, str(name), "the rows with this label appear more than once."
            )


def find_repeated_rows(table: Table, excluded: Sequence[str]) -> np.ndarray:
    """Return a mask of the rows that equal an earlier one in all but the `excluded` columns.

    Rows that differ only before recoding, or in an ignored column, are meant to be summed.
    """
    columns = [name for name in table.all_columns if name not in excluded]
    keys = [_read_source_labels(table, name)[0] for name in columns]
    return pd.Series(group_rows(keys, len(table))[0]).duplicated().to_numpy()


def _read_source_labels(table: Table, column: str) -> tuple[np.ndarray, list[str]]:
    """Return each row's index among the column's labels before recoding, and those labels."""
    if not is_recoded(column, table.source):
        labels = table.get_levels(column)
        codes = table.read_codes(column, labels, "a label", allow_blank=True).astype(np.int64)
        return (codes + 1, ["", *labels]) if (codes < 0).any() else (codes, labels)
    codes, texts = pd.factorize(table.read_raw_text(column))
    keys = [normalize_label(text) for text in texts]
    _, first_indices, key_indices = np.unique(keys, return_index=True, return_inverse=True)
    return key_indices[codes], [text.strip() for text in texts[first_indices]]


def _find_overlapping_bands(counts: np.ndarray, labels: list[str]) -> tuple[int, int] | None:
    """Return the indices of two bands that overlap and share a stratum, the wider first.

    Bands that only share an end point, such as `18-25` and `25-35`, do not overlap.
    """
    limits = {i: band for i, label in enumerate(labels) if (band := parse_band_limits(label))}
    widest_first = sorted(limits, key=lambda index: limits[index][0] - limits[index][1])
    for wide, narrow in combinations(widest_first, 2):
        starts, ends = zip(limits[wide], limits[narrow], strict=True)
        if min(ends) - max(starts) > 1 and (counts[:, [wide, narrow]] > 0).all(axis=1).any():
            return wide, narrow
    return None


def _report_level(table: Table, column: str, rows: np.ndarray, label: str, cause: str) -> None:
    """The message quotes the label, so for a table of people it names no row."""
    message = (
        f"{label!r} {cause}, so people would be counted twice. "
        f"Set drop.{column} = {json.dumps([label], ensure_ascii=False)}, "
        f"or if they are different people, list every label under keep.{column}."
    )
    if table.source.is_personal:
        header_name = table.get_header_name(column)
        report_problems([f"{table.source.path}, column {header_name!r}: {message}"])
    else:
        table.reject_rows(rows, column, message)

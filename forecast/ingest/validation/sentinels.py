"""Find missing-value codes, such as an age of 999, among the numbers of a banded variable."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from forecast.ingest.formats.distinct_values import apply_recodes, get_column_rule
from forecast.ingest.formats.parsing import parse_numbers
from forecast.ingest.formats.table import Table
from forecast.runtime import build_band_matcher, normalize_label, parse_band_limits

AGE_COLUMN = re.compile(r"(^|_)(age|âge|alter|edad|idade|età|leeftijd|ålder|alder)")
MIN_AGE, MAX_AGE = 14, 115
VOTING_AGES = (15, 21)
"""The range in which the youngest band of electors starts."""
MIN_OLDEST_BAND_START = 30
AGE_SENTINELS = (98, 99)
MIN_SENTINEL_ROWS = 3
SENTINELS = (77, 88, 97, 98, 99, 777, 888, 996, 997, 998, 999)


def reject_sentinels(table: Table, column: str, levels: Sequence[str], key: str) -> np.ndarray:
    """Report the rows whose number cannot be a value of the banded `levels`, and return their mask.

    `key` is the source setting that the message recommends. The message names a row, so it quotes no value.
    """
    may_hold_numbers = get_column_rule(column, table.source.bands) or table.has_number(column).any()
    if not (may_hold_numbers and build_band_matcher(levels)):
        return np.zeros(len(table), bool)
    values = _read_unbanded_numbers(table, column)
    limits = sorted(filter(None, map(parse_band_limits, levels)))
    if _is_age(column, limits):
        is_invalid = _find_implausible_ages(values, limits)
        cause = "the number is not a plausible age, and may be a year of birth or"
    else:
        is_invalid = _find_isolated_sentinels(values, limits)
        cause = "the number is far from the column's others, and may be"
    table.reject_rows(
        is_invalid,
        column,
        f"{cause} a missing-value code. List such codes under {key}.{column}, "
        f"or give a true value its band under recode.{column}.",
    )
    return is_invalid


def _read_unbanded_numbers(table: Table, column: str) -> np.ndarray:
    """Return the numbers after `missing` and `recode` but before `bands`; NaN for other cells."""
    codes, texts = pd.factorize(table.read_raw_text(column))
    stripped = pd.Series(texts, dtype="str").str.strip().str.removesuffix(".0")
    recoded = apply_recodes(stripped, column, table.source)
    return parse_numbers(recoded.str.replace(",", "."), ".")[codes]


def _is_age(column: str, limits: list[tuple[float, float]]) -> bool:
    starts_at_voting_age = VOTING_AGES[0] <= limits[0][0] <= VOTING_AGES[1]
    is_named = bool(AGE_COLUMN.search(normalize_label(column)))
    return (is_named or starts_at_voting_age) and limits[-1][0] >= MIN_OLDEST_BAND_START


def _find_implausible_ages(ages: np.ndarray, limits: list[tuple[float, float]]) -> np.ndarray:
    """98 and 99 are codes if they outnumber the ages from 90 to 97, which true ages do not."""
    has_band_for_children = limits[0][0] < MIN_AGE and limits[0][1] <= VOTING_AGES[1]
    minimum = 0 if has_band_for_children else MIN_AGE
    is_sentinel = np.isin(ages, AGE_SENTINELS)
    neighbour_count = int(((ages >= 90) & (ages < min(AGE_SENTINELS))).sum())
    is_spike = is_sentinel.sum() >= max(MIN_SENTINEL_ROWS, neighbour_count + 1)
    return (ages < minimum) | (ages > MAX_AGE) | (is_sentinel & is_spike)


def _find_isolated_sentinels(values: np.ndarray, limits: list[tuple[float, float]]) -> np.ndarray:
    """Mask negative numbers, and SENTINELS above twice all other values and the last band's start."""
    is_sentinel = np.isin(values, SENTINELS)
    largest = np.nanmax(values[~is_sentinel], initial=limits[-1][0])
    return (values < 0) | (is_sentinel & (values > 2 * largest) & np.isinf(limits[-1][1]))

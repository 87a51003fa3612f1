"""Recognise totals and statistics by their labels, so that they are not read as areas or parties."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from forecast.ingest.formats.table import Table
from forecast.runtime import normalize_label

TOTAL_LABELS = frozenset(
    {
        *("total", "totals", "grand_total", "subtotal", "sub-total", "national_total"),
        *("total_votes", "valid_votes", "total_valid_votes", "all_areas", "all_parties"),
    }
)
STATISTIC_LABEL = re.compile(
    r"((all|total|number|no|of|the)_)*("
    r"electorate|electors|(electoral_)?(register|roll)|registration|enroll?ment|turnout|majority"
    r"|(registered|eligible|enrolled)(_(voters|electors))?|voters|voted|non-?_?voters"
    r"|abstentions?|did_not_vote|(ballots?|ballot_papers|votes)(_(cast|issued|counted|polled))?"
    r"|(valid|formal)(_(votes?|ballots?|ballot_papers))?(_cast)?"
    r"|((invalid|informal|rejected|spoil[et]d?|void|blank|null|declined|unmarked)(_and_|_or_|/|_)?)+"
    r"(votes?|ballots?|papers?|ballot_papers)?|(over|under)-?_?votes?"
    r"|wahlberechtigte|wähler|wählende|(un)?gültige(_stimmen)?"
    r"|inscrits|votants|exprimés|blancs|nuls|censo|votantes|abstención|(votos_)?(nulos|válidos)"
    r")"
)


def is_not_votes(label: str) -> bool:
    """Return whether `label` is a statistic listed among candidates, such as the electorate."""
    return is_total(label) or bool(STATISTIC_LABEL.fullmatch(normalize_label(label.rstrip(": "))))


def is_total(label: str) -> bool:
    """Return whether `label` is one of `TOTAL_LABELS`, ignoring case and a final colon."""
    return normalize_label(label.rstrip(": ")) in TOTAL_LABELS


def match_labels(table: Table, column: str, predicate: Callable[[str], bool]) -> np.ndarray:
    """Return a mask of the rows whose `column` satisfies `predicate`; all False if it is absent."""
    if column not in table:
        return np.zeros(len(table), bool)
    codes, labels = pd.factorize(table.read_text(column))
    return np.array([predicate(label) for label in labels], bool)[codes]


def find_total_rows(table: Table, *columns: str) -> np.ndarray:
    """Return a mask of the rows that are labelled as a total in any of `columns`."""
    return np.any([match_labels(table, column, is_total) for column in columns], axis=0)


def exclude_total_rows(table: Table, *keys: str) -> Table:
    """Return a view without the rows labelled as a total in a key, or anywhere if a key is blank."""
    is_total_row = find_total_rows(table, *keys)
    has_blank_key = np.any([table.is_blank(key) for key in keys if key in table], axis=0)
    if has_blank_key.any():
        is_total_row |= has_blank_key & find_total_rows(table, *table.columns)
    return table.select_rows(~is_total_row)


def find_sum_column(figures: pd.DataFrame, min_part_count: int) -> str | None:
    """Return the column that in every row is the sum of at least `min_part_count` others, if any."""
    if figures.any().sum() <= min_part_count:
        return None
    half_totals = figures.sum(axis="columns").to_numpy()[:, None] / 2
    return next(
        iter(figures.columns[np.isclose(figures, half_totals, rtol=1e-9).all(axis=0)]), None
    )

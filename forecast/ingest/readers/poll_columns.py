"""Read the figure columns of a poll file, and classify them as lists, joint figures or statistics."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from forecast.domain import Race
from forecast.ingest.formats.parsing import FOOTNOTES
from forecast.ingest.formats.table import Table
from forecast.ingest.validation.total_rows import is_not_votes
from forecast.runtime import normalize_label

UNDECIDED_LABEL = re.compile(
    r"(.*[_/])?(undecideds?|dont_know|do_not_know|dk|uncertain|unsure|not_sure|refused|no_answer"
    r"|(prefer|rather)_not_(to_)?(say|answer)|(wont|wouldnt|(will|would)_not)_(vote|say)|not_voting"
    r")([_/].*)?"
)
"""Labels of the respondents who choose no party, who all count as undecided."""
AREA_COLUMN = re.compile(
    r"(.*_)?(area|region|state|province|county|district|constituency|riding|seat|ward|geography"
    r"|location)(_(name|code|id|number))?"
)
STATISTIC_LABELS = (
    *("participation", "turnout", "precision", "moe", "margin_of_error"),
    *("lead", "margin", "total", "id", "unnamed:_0"),
)


def map_columns_to_lists(race: Race) -> dict[str, str]:
    """Return the list code of each normalised poll label. Named lists take precedence."""
    pooled_first = sorted(race.candidates, key=lambda candidate: not candidate.is_pooled)
    return {label: candidate.code for candidate in pooled_first for label in candidate.poll_labels}


def get_joint_columns(race: Race) -> dict[str, list[str]]:
    """Return the codes of each set of sister parties, by the normalised label of its joint column."""
    return {normalize_label(name): codes for name, codes in race.sisters.items()}


def is_statistic(label: str) -> bool:
    """Return whether a normalised label, such as `lead`, is neither a party nor the undecided."""
    return label in STATISTIC_LABELS or is_not_votes(label)


def split_joint_figures(shares: pd.DataFrame, is_national: pd.Series, race: Race) -> pd.DataFrame:
    """Divide each joint column among its sisters in proportion to the previous national result.

    The joint figure is discarded in a local poll, and in one that also gives a sister's own figure.
    """
    ballot, list_codes = race.main_ballot, map_columns_to_lists(race)
    previous = pd.Series(ballot.previous_shares + 1e-9, ballot.candidate_codes)
    for column, codes in get_joint_columns(race).items():
        if column in shares:
            sister_columns = [name for name in shares if list_codes.get(name) in codes]
            is_used = is_national & shares[sister_columns].isna().all(axis="columns")
            joint, total = shares[column].where(is_used), previous[codes].sum()
            parts = {normalize_label(code): joint * previous[code] / total for code in codes}
            shares = shares.drop(columns=column).combine_first(pd.DataFrame(parts))
    return shares


def describe_column_roles(
    header_names: dict[str, str], ignored: list[str], race: Race
) -> list[str]:
    """Return one note per role, listing the file's labels that were read in that role."""
    named = {candidate.code for candidate in race.candidates if not candidate.is_pooled}
    names = {label: code for label, code in map_columns_to_lists(race).items() if code in named}
    names |= {label: " and ".join(codes) for label, codes in get_joint_columns(race).items()}
    roles: dict[str, list[str]] = {"parties": [], "others": [], "undecided": [], "ignored": ignored}
    for column, label in header_names.items():
        if name := names.get(column):
            is_same = normalize_label(name) == normalize_label(label)
            roles["parties"].append(label if is_same else f"{label} (as {name})")
        else:
            roles["undecided" if UNDECIDED_LABEL.fullmatch(column) else "others"].append(label)
    return [f"Read as {role}: {', '.join(labels)}." for role, labels in roles.items() if labels]


class RawFigures(NamedTuple):
    """Figures as written. Both frames are (polls, normalised labels)."""

    values: pd.DataFrame
    is_percentage: pd.DataFrame
    """True where a cell has `%` or `<`."""
    header_names: dict[str, str]
    """The file's spelling of each label."""


def strip_column_suffix(column: str) -> str:
    """Normalise a column name, without its trailing footnote marks and percent sign."""
    return normalize_label(re.sub(FOOTNOTES, "", column.replace("_", " ")).removesuffix("%"))


def read_wide_figures(table: Table, columns: list[str]) -> RawFigures:
    """Read `columns`, with one poll in each row."""
    index = pd.RangeIndex(len(table))
    labels = {column: strip_column_suffix(column) for column in columns}
    return RawFigures(
        pd.DataFrame({labels[c]: _read_percentages(table, c) for c in columns}, index, dtype=float),
        pd.DataFrame({labels[c]: _find_percent_signs(table, c) for c in columns}, index),
        {labels[column]: table.get_header_name(column) for column in columns},
    )


def read_long_figures(table: Table, poll_indices: np.ndarray, amount_column: str) -> RawFigures:
    """Read `party` and `amount_column`, where `poll_indices` gives each row's poll."""
    labels = np.array([*map(normalize_label, table.read_labels("party"))], object)
    table.reject_duplicates(
        [poll_indices, table.read_raw_text("party")],
        "party",
        "the poll gives the party twice. If these are two polls, distinguish them in a column 'poll'.",
    )
    values = pd.Series(_read_percentages(table, amount_column))
    is_percentage = pd.Series(_find_percent_signs(table, amount_column))
    return RawFigures(
        values.groupby([poll_indices, labels]).sum(min_count=1).unstack(),
        is_percentage.groupby([poll_indices, labels]).any().unstack(fill_value=False),
        {normalize_label(label): label for label in table.get_levels("party")},
    )


def _read_percentages(table: Table, column: str) -> np.ndarray:
    values = table.read_numbers(column, allow_blank=True, minimum=0)
    table.reject_rows(values > 100, column, "a share cannot be above 100.")
    return values


def _find_percent_signs(table: Table, column: str) -> np.ndarray:
    texts = table.read_text(column, allow_errors=True)
    return np.array(["%" in text or "<" in text for text in texts], bool)

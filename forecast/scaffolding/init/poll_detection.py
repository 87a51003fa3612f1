"""Detect a table of published polls, and assign its columns."""

import re

import numpy as np
import pandas as pd

from forecast.runtime import normalize_label
from forecast.scaffolding.init.table_profile import (
    DAY_RANGE,
    UNDECIDED,
    TableProfile,
    get_only_item,
    parse_ambiguous_date,
    split_words,
)

POLL_TOTAL_BOUNDS = (70, 103)
"""Bounds on the sum of a poll's percentages, allowing for undecided respondents and rounding."""
MAX_PARTY_LABELS = 100
MAX_SHARE_COLUMNS = 12
"""The number of numeric columns to try as the share in long format, most varied first."""
DATE_COLUMNS = ("start", "end", "published")
RESERVED_COLUMNS = ("population", "scope", "ballot", "year", "lead", "poll", "area")
NON_SHARE_KEYWORDS = {
    "moe",
    "margin",
    "error",
    "turnout",
    "participation",
    "precision",
    "id",
    "lead",
}


def is_poll_table(profile: TableProfile) -> bool:
    """Whether the table has dates, and either pollsters or percentages that sum to about 100."""
    has_dates = profile.date_columns or profile.find_column_by_name("end")
    if not (has_dates and (columns := _find_percentage_columns(profile))):
        return False
    totals = pd.DataFrame({c: profile.get_numbers(c) for c in columns}).fillna(0).cumsum(axis=1)
    has_valid_total = any(totals[c].between(*POLL_TOTAL_BOUNDS).mean() >= 0.75 for c in columns[1:])
    pollster, vote = (
        profile.find_column_by_name(name, profile.text_columns) for name in ("pollster", "vote")
    )
    return bool((pollster and not vote) or has_valid_total or _match_long_format(profile))


def match_poll_columns(profile: TableProfile) -> None:
    """Assign all columns except the parties, and the pollster and area, which need the area labels."""
    profile.columns |= _match_long_format(profile)
    _match_date_columns(profile)
    profile.columns |= {name: name for name in profile.filter_unassigned(RESERVED_COLUMNS)}
    numeric = profile.numeric_columns
    large = [c for c in profile.filter_unassigned(numeric) if profile.get_numbers(c).median() > 100]
    profile.assign_column(
        "sample_size", profile.find_column_by_name("sample_size", numeric) or get_only_item(large)
    )
    profile.suggest_column("sample_size", next(iter(large), None))
    profile.assign_column(
        "undecided", next(filter(UNDECIDED.search, profile.get_unassigned_columns()), None)
    )
    if "population" not in profile.columns:
        texts = profile.filter_unassigned(profile.text_columns)
        profile.assign_column("population", profile.find_column_within(["lv", "rv", "a"], texts))
    shares = [] if "party" in profile.columns else _find_percentage_columns(profile)
    used = {*shares, *profile.suggestions.values()}
    profile.ignored = [c for c in profile.filter_unassigned(numeric) if c not in used]


def match_poll_labels(profile: TableProfile, area_labels: list[str]) -> None:
    """Assign the pollster and area columns. `area_labels` names every area and group of areas."""
    profile.assign_by_name("pollster", profile.text_columns)
    if "area" not in profile.columns:
        profile.assign_column(
            "area", profile.find_column_within(area_labels, profile.get_unassigned_columns())
        )
    texts = profile.filter_unassigned(profile.text_columns)
    if "pollster" not in profile.columns:
        profile.assign_column("pollster", get_only_item(texts))
        profile.suggest_column("pollster", next(iter(texts), None))


def get_polled_shares(profile: TableProfile) -> pd.DataFrame:
    """Percentages, with a column for each possible party. Long format gives one row of medians."""
    if "party" not in profile.columns:
        return pd.DataFrame(
            {
                profile.table.get_header_name(c): profile.get_numbers(c)
                for c in profile.filter_unassigned(_find_percentage_columns(profile))
            }
        )
    party, share = profile.columns["party"], profile.columns["share"]
    labels = pd.Series(profile.table.read_text(party)).map(normalize_label)
    medians = profile.get_numbers(share).groupby(labels).median()
    return pd.DataFrame(
        {
            label: [medians[normalize_label(label)]]
            for label in profile.levels[party]
            if not UNDECIDED.search(normalize_label(label))
        }
    )


def format_date_question(profile: TableProfile) -> list[str]:
    """A FIXME for `date_format`, if a date column parses differently in both day-month orders."""
    for column in filter(None, map(profile.columns.get, DATE_COLUMNS)):
        day_first, month_first = (
            [parse_ambiguous_date(x, first) for x in profile.levels[column]]
            for first in (True, False)
        )
        if all(day_first) and all(month_first) and day_first != month_first:
            _, separator, year = re.split(r"([./-])\d+[./-]", profile.levels[column][0], maxsplit=1)
            pattern = separator.join(["%d", "%m", "%y" if len(year) == 2 else "%Y"])
            return [f'# date_format = "{pattern}"  # FIXME: is the day first, or the month?']
    return []


def _find_percentage_columns(profile: TableProfile) -> list[str]:
    return [
        c
        for c in profile.numeric_columns
        if not NON_SHARE_KEYWORDS & split_words(c) and 0 <= profile.get_numbers(c).median() <= 100
    ]


def _match_long_format(profile: TableProfile) -> dict[str, str]:
    """The party and share columns, if rows that agree in all other columns sum to about 100."""
    party, share = (
        profile.find_column_by_name("party", profile.text_columns),
        profile.find_column_by_name("share", profile.numeric_columns),
    )
    percentages = _find_percentage_columns(profile)
    if party and share and len(percentages) <= 2:
        return {"party": party, "share": share}
    # A row's key is the sum of its cells' hashes, so omitting a column costs one subtraction.
    omitted = set(profile.unique_columns) - set(profile.date_columns)
    row_hashes = sum(
        (
            _hash_column(profile, column)
            for column in profile.table.columns
            if column not in omitted
        ),
        np.zeros(len(profile.table), np.uint64),
    )
    most_varied = sorted(percentages, key=lambda c: -len(profile.levels[c]))[:MAX_SHARE_COLUMNS]
    keys_by_share = {
        column: row_hashes if column in omitted else row_hashes - _hash_column(profile, column)
        for column in percentages
        if column in most_varied
    }
    for party in (c for c in profile.text_columns if len(profile.levels[c]) <= MAX_PARTY_LABELS):
        party_hashes = 0 if party in omitted else _hash_column(profile, party)
        for share, keys in keys_by_share.items():
            poll_index = pd.factorize(keys - party_hashes)[0]
            if np.median(np.bincount(poll_index)) >= 2:
                totals = profile.get_numbers(share).groupby(poll_index).sum()
                if POLL_TOTAL_BOUNDS[0] <= totals.median() <= POLL_TOTAL_BOUNDS[1]:
                    return {"party": party, "share": share}
    return {}


def _hash_column(profile: TableProfile, column: str) -> np.ndarray:
    """A uint64 for each row, which depends on the column's name and on the cell's text."""
    codes, texts = pd.factorize(profile.table.read_text(column))
    cells = np.array([f"{column}={text}" for text in texts], object)
    return pd.util.hash_array(cells, categorize=False)[codes]


def _match_date_columns(profile: TableProfile) -> None:
    ranges = [c for c in profile.date_columns if profile.is_majority_match(c, DAY_RANGE.search)]
    profile.assign_column("dates", next(iter(ranges), None))
    if ranges:
        years = [
            c
            for c in profile.numeric_columns
            if profile.get_numbers(c).dropna().between(1900, 2100).all()
        ]
        has_year = profile.is_majority_match(ranges[0], lambda text: re.search(r"\d{4}", text))
        profile.assign_column(
            "year",
            profile.find_column_by_name("year", years)
            or (None if has_year else get_only_item(years)),
        )
    for canonical in DATE_COLUMNS:
        profile.assign_column(
            canonical,
            canonical
            if canonical in profile.get_unassigned_columns()
            else profile.find_column_by_name(canonical, profile.date_columns),
        )
    unnamed = sorted(
        profile.filter_unassigned(profile.date_columns),
        key=lambda column: _compute_mean_date(profile, column),
    )
    missing = [canonical for canonical in DATE_COLUMNS if canonical not in profile.columns]
    if ranges:
        profile.suggest_column("published", get_only_item(unnamed))
    elif len(unnamed) == 1 and "end" in missing:
        profile.assign_column("end", unnamed[0])
    elif "end" in missing:
        profile.columns |= dict(zip(missing, unnamed, strict=False))
        profile.suggest_column("end", profile.columns.get("published"))
    elif column := get_only_item(unnamed):
        is_earlier = _compute_mean_date(profile, column) <= _compute_mean_date(
            profile, profile.columns["end"]
        )
        profile.suggest_column("start" if is_earlier else "published", column)


def _compute_mean_date(profile: TableProfile, column: str) -> float:
    readings = [
        {text: parse_ambiguous_date(text, first) for text in profile.levels[column]}
        for first in (True, False)
    ]
    days = max(readings, key=lambda reading: sum(map(bool, reading.values())))
    ordinals = {text: day.toordinal() for text, day in days.items() if day}
    return float(pd.Series(profile.table.read_text(column)).map(ordinals).mean())

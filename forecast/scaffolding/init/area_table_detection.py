"""Detect the tables that are keyed by area or party: areas, a result, candidates and transfers."""

import re

import pandas as pd

from forecast.ingest.readers.result_candidates import merge_party_lines, read_candidate_names
from forecast.ingest.readers.results import NON_PARTY_COLUMNS
from forecast.ingest.validation.total_rows import find_sum_column, is_not_votes
from forecast.runtime import normalize_label, strip_label
from forecast.scaffolding.init.label_matching import (
    is_pooled_label,
    pair_similar_labels,
)
from forecast.scaffolding.init.table_profile import TableProfile, get_only_item, split_words

MAX_PARTY_COUNT = 500
MAX_AREA_SEATS = 500
NON_VOTE_KEYWORDS = {
    "total",
    "valid",
    "electors",
    "rejected",
    "spoilt",
    "invalid",
    "id",
    *NON_PARTY_COLUMNS,
}
CODE_WORDS = frozenset({"code", "cd", "id", "key", "geoid", "fips", "nr", "number"})
CODE_VALUE = re.compile(r"[A-Z]{2,3}|\S*\d\S*")
ColumnMapping = dict[str, str]
"""A table's column for each canonical name."""


def match_candidate_columns(
    profile: TableProfile, polled: list[str], others: list[TableProfile]
) -> ColumnMapping | None:
    """The area and party columns, if the table has about one row for each pair of their values."""
    if (party := _find_party_column(profile, polled)) is None:
        return None
    area = _find_area_column(profile, others, party)
    if area and max(len(profile.levels[area]), len(profile.levels[party])) > 0.75 * len(
        profile.table
    ):
        return None  # labels that seldom repeat may be people's ids
    columns = {"area": area, "party": party} if area else {"party": party}
    keys = [*columns.values(), *profile.filter_unassigned(["ballot"])]
    repeated = pd.DataFrame({c: profile.table.read_text(c) for c in keys}).duplicated()
    return columns if repeated.mean() < 0.4 else None


def match_result_columns(
    profile: TableProfile, polled: list[str], others: list[TableProfile]
) -> ColumnMapping | None:
    """The columns of a result. If the mapping has no `party`, the result is in wide format."""
    if columns := match_candidate_columns(profile, polled, others):
        amounts = [
            c
            for c in profile.numeric_columns
            if c not in columns.values() and "seats" not in split_words(c)
        ]
        largest = max(
            (c for c in amounts if len(profile.levels[c]) > 2),
            key=lambda c: profile.get_numbers(c).std(),
            default=None,
        )
        votes = profile.find_column_by_name("votes", amounts) or largest
        return columns | {"votes": votes} if votes else None
    if len(pair_similar_labels(profile.numeric_columns, polled)) >= 2:
        area = _find_area_column(profile, others, None) or next(iter(profile.text_columns), None)
        if area is None or area in profile.unique_columns:
            return {"area": area} if area else {}
    return None


def match_transfer_columns(profile: TableProfile) -> ColumnMapping | None:
    """Match two columns of the same labels, with shares that sum to 1 or 100 for each origin."""
    if len(profile.text_columns) != 2 or not (share := get_only_item(profile.numeric_columns)):
        return None
    one, other = sorted(
        profile.text_columns, key=lambda c: (c != "from", profile.table.columns.index(c))
    )
    for origin, target in ((one, other), (other, one)):
        totals = profile.get_numbers(share).groupby(profile.table.read_text(origin)).sum()
        is_complete = totals.between(0.97, 1.03).all() or totals.between(97, 103).all()
        if is_complete and profile.find_column_within(profile.levels[target], [origin]):
            return {"from": origin, "to": target, "share": share}
    return None


def find_area_key(profile: TableProfile, codes: list[str]) -> str | None:
    """The unique-valued column that contains the most of `codes`, if it has over half of them."""
    expected = set(map(normalize_label, codes))
    match_counts = {
        c: len(expected & profile.get_normalized_levels(c)) for c in profile.unique_columns
    }
    return max(
        (c for c in match_counts if match_counts[c] > len(expected) / 2),
        key=match_counts.__getitem__,
        default=None,
    )


def match_area_columns(profile: TableProfile) -> None:
    """Assign `name`, `region`, `seats` and `electorate`.

    A match by content alone is only suggested, except for `name`, which does not affect the forecast.
    """
    names = [
        c
        for c in profile.filter_unassigned(profile.text_columns)
        if len(profile.levels[c]) > 0.9 * len(profile.table)
    ]
    profile.assign_column(
        "name", profile.find_column_by_name("name", ["name", *names]) or get_only_item(names)
    )
    groups = [
        c
        for c in profile.filter_unassigned(profile.text_columns)
        if 1 < len(profile.levels[c]) < len(profile.table)
    ]
    profile.assign_by_name("region", groups)
    profile.suggest_column("region", next(iter(groups), None))
    counts = [
        c
        for c in profile.filter_unassigned(profile.numeric_columns)
        if c not in profile.ignored and (profile.get_numbers(c).dropna() % 1 == 0).all()
    ]
    small = [c for c in counts if profile.get_numbers(c).max() <= MAX_AREA_SEATS]
    large = [c for c in counts if c not in small]
    for canonical, columns in (("seats", small), ("electorate", large)):
        profile.assign_by_name(canonical, columns)
        profile.suggest_column(canonical, get_only_item(columns))


def read_party_rows(profile: TableProfile) -> pd.DataFrame:
    """Each row's area and party, for a table with a `party` column. Rows with no party are omitted."""
    area, party = profile.columns.get("area"), profile.columns["party"]
    spelling = {normalize_label(label): label for label in profile.levels[party]}
    labels = [spelling.get(normalize_label(label)) for label in profile.table.read_text(party)]
    return pd.DataFrame(
        {"area": profile.table.read_text(area) if area else "", "party": labels}
    ).dropna()


def read_result_rows(profile: TableProfile) -> pd.DataFrame:
    """The result in long format, with `area`, `ballot`, `party` and `votes`. Blank votes are 0."""
    if "party" in profile.columns:
        ballot = pd.Series(profile.table.read_text("ballot")) if "ballot" in profile.table else ""
        rows = read_party_rows(profile).assign(
            ballot=ballot, votes=profile.get_numbers(profile.columns["votes"]).fillna(0)
        )
        areas = rows["area"].reindex(range(len(profile.table))).fillna("").to_numpy()
        entries = rows.assign(
            label=rows["party"],
            person=read_candidate_names(profile.table, areas)[rows.index],
        )
        return rows.assign(party=merge_party_lines(entries, pd.Series(True, rows.index))["label"])
    area = profile.columns.get("area")
    wide = pd.DataFrame(
        {
            profile.table.get_header_name(c): profile.get_numbers(c)
            for c in find_party_columns(profile)
        }
    )
    long = (
        wide.assign(area=profile.table.read_text(area) if area else "")
        .melt("area", var_name="party", value_name="_votes")
        .rename(columns={"_votes": "votes"})
        .assign(ballot="")
        .fillna({"votes": 0})
    )
    # A zero means not standing. A column of zeros keeps its rows, as its label needs a recode.
    return long[(long["votes"] > 0) | (long.groupby("party")["votes"].transform("sum") == 0)]


def drop_statistics(profile: TableProfile, result: pd.DataFrame, polled: list[str]) -> pd.DataFrame:
    """Exclude unpolled labels that are not votes: known statistics, and then a sum of the others."""
    polled_labels = set(map(strip_label, polled))
    labels = [
        x
        for x in result["party"].unique()
        if is_not_votes(x) and strip_label(x) not in polled_labels
    ]
    votes = result[~result["party"].isin(labels)].pivot_table(
        "votes", ["area", "ballot"], "party", "sum", fill_value=0.0
    )
    if (total := find_sum_column(votes, 2)) and not pair_similar_labels([total], polled):
        labels.append(total)
    if "party" in profile.columns:
        profile.dropped += labels
    else:
        profile.ignored += map(normalize_label, labels)
    return result[~result["party"].isin(labels)]


def find_party_columns(profile: TableProfile) -> list[str]:
    """The columns of votes in a wide-format result."""
    return [
        c
        for c in profile.filter_unassigned(profile.numeric_columns)
        if is_pooled_label(c) or not (NON_VOTE_KEYWORDS & split_words(c) or is_not_votes(c))
    ]


def _find_party_column(profile: TableProfile, polled: list[str]) -> str | None:
    columns = [c for c in profile.text_columns if len(profile.levels[c]) <= MAX_PARTY_COUNT]
    expected = set(map(strip_label, polled))
    matches = {c: len(expected & set(map(strip_label, profile.levels[c]))) for c in columns}
    if max(matches.values(), default=0) >= 2:
        return max(columns, key=matches.__getitem__)
    similar = (
        c
        for c in reversed(columns)
        if len(pair_similar_labels(polled, profile.levels[c])) > len(polled) / 2
    )
    return profile.find_column_by_name("party") or next(similar, None)


def _find_area_column(
    profile: TableProfile, others: list[TableProfile], party: str | None
) -> str | None:
    """Prefer a column whose labels another table lists, and then one whose header suggests an area."""
    columns = [c for c in profile.table.columns if c != party and len(profile.levels[c]) > 1]
    listed = [
        c for c in columns if any(find_area_key(other, profile.levels[c]) for other in others)
    ]
    labels = [c for c in profile.text_columns if c in listed]
    return (
        profile.find_column_by_name("area", labels or listed or columns)
        or next(iter(labels or listed), None)
        or get_only_item([c for c in profile.text_columns if c in columns])
    )


def choose_code_column(profile: TableProfile, column: str, others: list[TableProfile]) -> str:
    """Of `column` and the columns in one-to-one correspondence with it, the one in most `others`.

    Ties are broken in favour of codes over names.
    """
    if column == "area":
        return column
    equivalents = [
        candidate
        for candidate in profile.get_unassigned_columns()
        if _is_label_column(profile, candidate) and _is_one_to_one(profile, column, candidate)
    ]

    def rank_column(candidate: str) -> tuple[int, bool, bool]:
        table_count = sum(
            bool(other.find_column_within(profile.levels[candidate], other.table.columns))
            for other in others
        )
        return (
            table_count,
            profile.is_majority_match(candidate, CODE_VALUE.fullmatch),
            bool(CODE_WORDS & split_words(candidate)),
        )

    return max([column, *equivalents], key=rank_column)


def _is_label_column(profile: TableProfile, column: str) -> bool:
    """A numeric column needs a code-like header, as counts and row numbers may also be unique."""
    if column in profile.numeric_columns:
        return column != "id" and bool(CODE_WORDS & split_words(column))
    return column in profile.text_columns


def _is_one_to_one(profile: TableProfile, first: str, second: str) -> bool:
    if len(profile.levels[first]) != len(profile.levels[second]):
        return False
    pairs = zip(profile.table.read_text(first), profile.table.read_text(second), strict=True)
    return len(set(pairs)) == len(profile.levels[first])

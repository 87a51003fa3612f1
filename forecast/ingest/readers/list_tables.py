"""Read an election whose lists sit in groups, from `tables.lists` and `tables.constituencies`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from forecast.config import POOLED_CODE, ElectionConfig, TableSource
from forecast.domain import POOLED_KIND, Areas, Ballot, Candidate, Election, Race, concatenate_areas
from forecast.errors import InputError, suggest_name
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.list_results import (
    drop_summary_rows,
    read_matching_labels,
    read_previous_percentages,
)
from forecast.ingest.validation.summary_rows import is_remainder
from forecast.ingest.validation.total_rows import exclude_total_rows
from forecast.runtime import normalize_label

LIST_KINDS = ["list", "independent", "minority"]
COALITION_KIND = "coalition"
MAX_LISTS, MAX_CONSTITUENCIES = 2_000, 5_000


def read_list_election(config: ElectionConfig) -> Election:
    """Read one race for each poll file in each country.

    The reported areas are the countries if there are several, and otherwise the constituencies.
    """
    tables = config.tables
    assert tables.lists and tables.constituencies and config.pooled_index is not None
    constituencies = _read_constituencies(tables.constituencies)
    lists = _read_lists(tables.lists, config, constituencies)
    percentages = read_previous_percentages(tables.previous, constituencies)
    pooled = Candidate(POOLED_CODE, (config.pooled_index,), None, (POOLED_CODE,), POOLED_KIND)
    ballots = {}
    for (country, poll_file), rows in constituencies.groupby(["country", "poll_file"], sort=False):
        race_lists = lists[(lists["country"] == country) & (lists["poll_file"] == poll_file)]
        if race_lists.empty:
            raise InputError(
                f"{tables.lists.path}: no list stands in {country} {rows['constituency'].iloc[0]}."
            )
        shares = percentages.reindex(rows.index).dropna(axis="columns", how="all").fillna(0.0) / 100
        if tables.previous:
            _require_previous_lists(race_lists, shares, tables.lists, str(country))
            _require_every_constituency(rows, shares, tables.previous)
        areas = Areas(rows.set_index("constituency")[["name", "seats", "region"]])
        ballot = Ballot.create(
            areas, [*race_lists["candidate"], pooled], id=config.system.ballot_ids[0]
        )
        ballots[str(country), str(poll_file)] = _add_previous_shares(ballot, race_lists, shares)
    return _assemble_election(ballots, list(config.parties))


def read_optional_labels(table: Table, column: str) -> np.ndarray:
    """Each row's label in its most common spelling; empty if the cell or the column is missing."""
    if column not in table:
        return np.full(len(table), "", object)
    return table.read_labels(column, allow_blank=True)


def read_list_attributes(table: Table, kinds: list[str] = LIST_KINDS) -> pd.DataFrame:
    """Read the optional columns `kind`, `alliance` and `members`, with defaults for missing values.

    The kind "coalition" means a list with at least two `members`.
    """
    labels = [*kinds, COALITION_KIND]
    kind_indices = (
        table.read_codes("kind", labels, "a kind of list", allow_blank=True).clip(0)
        if "kind" in table
        else 0
    )
    members = table.read_numbers("members", allow_blank=True, minimum=1, default=1)
    return pd.DataFrame(
        {
            "kind": np.array([*kinds, "list"])[kind_indices],
            "alliance": read_optional_labels(table, "alliance"),
            "members": np.fmax(members, 1 + (kind_indices == len(kinds))),
        }
    )


def _assemble_election(ballots: dict[tuple[str, str], Ballot], parties: list[str]) -> Election:
    """`ballots` has each race's only ballot, by country and poll file."""
    areas = concatenate_areas(ballot.areas for ballot in ballots.values())
    area_counts, indices = [len(ballot) for ballot in ballots.values()], np.arange(len(areas))
    countries = list(dict.fromkeys(country for country, _ in ballots))
    if len(countries) > 1:
        indices = np.repeat([countries.index(country) for country, _ in ballots], area_counts)
        seats = np.bincount(indices, areas.table["seats"])
        areas = Areas(pd.DataFrame({"name": countries, "seats": seats}, countries))
    races = [
        Race("/".join(key), {ballot.id: ballot}, len(parties), area_indices, *key)
        for (key, ballot), area_indices in zip(
            ballots.items(), np.split(indices, np.cumsum(area_counts)[:-1]), strict=True
        )
    ]
    return Election(parties, areas, races)


def _require_previous_lists(
    lists: pd.DataFrame, shares: pd.DataFrame, source: TableSource, country: str
) -> None:
    """A `previous_list` or `parent` that is given explicitly must be a column of `shares`."""
    for column in ("previous_list", "parent"):
        for name in lists[column][~lists[column].isin(["", *lists["default_previous_list"]])]:
            if normalize_label(name) not in shares:
                raise InputError(
                    f"{source.path}, column {column!r}: {name!r} has no previous result in "
                    f"{country or 'these constituencies'}. {suggest_name(name, shares.columns)}"
                )


def _require_every_constituency(
    constituencies: pd.DataFrame, shares: pd.DataFrame, source: TableSource
) -> None:
    """A race must have a previous result in all of its constituencies, or in none."""
    missing = constituencies["constituency"][shares.sum(axis="columns") == 0]
    if not shares.empty and len(missing):
        raise InputError(
            f"{source.path}, column 'constituency': there are no rows for {missing.iloc[0]!r}, "
            "which is in tables.constituencies."
        )


def _add_previous_shares(ballot: Ballot, lists: pd.DataFrame, shares: pd.DataFrame) -> Ballot:
    """Set the previous result from `shares`. The pooled list, which is last, gets the remainder.

    Each constituency is weighted by its seats. A list stands where it or its parent had votes, or
    everywhere if neither had any.
    """
    if shares.empty:
        return ballot
    seats = ballot.areas.table["seats"].to_numpy(float)
    previous, parent = (
        shares.reindex(columns=lists[column].map(normalize_label), fill_value=0.0).to_numpy(float)
        for column in ("previous_list", "parent")
    )
    largest = shares.loc[:, ~shares.columns.map(is_remainder).to_numpy(bool)].max(axis=1)
    baseline = np.where(previous.any(axis=0), previous, parent)
    standing = (baseline > 0) | ~baseline.any(axis=0)
    remainder = (1 - previous.sum(axis=1)).clip(0)
    return replace(
        ballot,
        standing=np.column_stack([standing, np.ones(len(seats), bool)]),
        previous_votes=np.column_stack([previous, remainder]) * seats[:, None],
        previous_totals=seats,
        previous_winners=np.where(previous.max(axis=1) < largest, -1, previous.argmax(axis=1)),
        parent_votes=np.pad(parent, ((0, 0), (0, 1))) * seats[:, None],
    )


def _read_constituencies(source: TableSource) -> pd.DataFrame:
    table = exclude_total_rows(
        Table(source, ["constituency"], aliases={"area": "constituency"}), "constituency", "country"
    )
    if not 1 <= len(table) <= MAX_CONSTITUENCIES:
        raise InputError(
            f"{table.source.path}: it must have 1 to {MAX_CONSTITUENCIES:,} rows, got {len(table):,}."
        )
    seats = table.read_numbers("seats", minimum=1, default=1)
    table.reject_rows(
        (seats % 1 != 0) | (seats > 2_000), "seats", "seats must be a whole number up to 2,000."
    )
    rows = pd.DataFrame(
        {
            column: read_optional_labels(table, column)
            for column in ("country", "poll_file", "name", "region")
        }
    ).assign(constituency=table.read_labels("constituency"), seats=seats.astype(int))
    table.reject_duplicates(
        [rows["country"].to_numpy(), rows["constituency"].to_numpy()],
        "constituency",
        "it is listed twice.",
    )
    return rows.assign(name=rows["name"].where(rows["name"] != "", rows["constituency"]))


def _read_lists(
    source: TableSource, config: ElectionConfig, constituencies: pd.DataFrame
) -> pd.DataFrame:
    """One row per list. `poll_columns`, `previous_list` and `group` default to the list's name."""
    table = drop_summary_rows(
        Table(source, ["list"], aliases={"group_expected": "group", "party": "list"})
    )
    if len(table) > MAX_LISTS:
        raise InputError(f"{table.source.path}: more than the limit of {MAX_LISTS:,} lists.")
    names = table.read_labels("list")
    poll_texts, previous_lists, group_texts = (
        table.read_text(column) if column in table else names
        for column in ("poll_columns", "previous_list", "group")
    )
    party_indices = _parse_groups(table, group_texts, config)
    poll_labels = [tuple(map(normalize_label, _split_labels(text))) for text in poll_texts]
    attributes = read_list_attributes(table).to_dict("records")
    candidates = [
        Candidate(name, indices, None, labels, row["kind"], row["alliance"], row["members"])
        for name, indices, labels, row in zip(
            names, party_indices, poll_labels, attributes, strict=True
        )
    ]
    lists = pd.DataFrame(
        {
            "candidate": candidates,
            "country": read_matching_labels(table, "country", constituencies),
            "poll_file": read_matching_labels(table, "poll_file", constituencies),
            "previous_list": previous_lists,
            "default_previous_list": "" if "previous_list" in table else names,
            "parent": read_optional_labels(table, "parent"),
        }
    )
    table.reject_duplicates(
        [lists["country"].to_numpy(), lists["poll_file"].to_numpy(), names],
        "list",
        "the list appears twice.",
    )
    return lists


def _parse_groups(table: Table, texts: np.ndarray, config: ElectionConfig) -> list[tuple[int, ...]]:
    """The party indices that each text names. An unknown group is reported, and read as index 0."""
    indices = {normalize_label(label): i for label, i in config.party_indices_by_label.items()}
    sequences = [_split_labels(text) or [""] for text in texts]
    for row, groups in enumerate(sequences):
        if unknown := [group for group in groups if normalize_label(group) not in indices]:
            table.reject_rows(
                np.arange(len(table)) == row,
                "group" if "group" in table else "list",
                f"{unknown[0]!r} is not one of the parties. {suggest_name(unknown[0], config.parties)}",
            )
    return [tuple(indices.get(normalize_label(g), 0) for g in groups) for groups in sequences]


def _split_labels(text: str) -> list[str]:
    return [part.strip() for part in text.split("|") if part.strip()]

"""Read an election result: long or wide, in votes or shares, on the election's boundaries or others.

Both layouts become `entries`, a frame with one row per figure and the columns `row` (its index in
the table), `area`, `raw_label`, `label` (after `recode`), `person` and `votes`.
"""

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig, TableSource
from forecast.domain import NATIONAL_AREA, ElectionResult, holds_shares
from forecast.errors import InputError
from forecast.ingest.formats.distinct_values import get_column_rule
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.overlap import assign_rows_to_areas
from forecast.ingest.readers.result_candidates import (
    assign_candidate_numbers,
    merge_party_lines,
    read_candidate_names,
)
from forecast.ingest.validation.result_labels import (
    get_party_codes,
    get_pooled_code,
    match_parties,
    reject_result_sums,
)
from forecast.ingest.validation.total_rows import exclude_total_rows, is_not_votes, is_total
from forecast.runtime import normalize_label

AMOUNT_COLUMNS = ("votes", "count", "share", "share_pct", "percent", "pct")
NON_PARTY_COLUMNS = ("area", "electorate", "turnout", "majority", "year", "seats")


def read_result(
    source: TableSource,
    areas: list[str],
    config: ElectionConfig | None,
    boundaries: TableSource | None = None,
    require_all_areas: bool = True,
) -> ElectionResult:
    """Read the votes in `areas`. With no `config`, or no matching party, the file's labels stay."""
    result = parse_result(open_result_table(source, areas), areas, config, boundaries)
    require_votes(result.candidates, source, require_all_areas)
    return result


def open_result_table(source: TableSource, areas: list[str]) -> Table:
    """Open a result file, without its total rows."""
    table = Table(
        source,
        [] if areas == [NATIONAL_AREA] else ["area"],
        aliases={"candidate": "party"},
        header_hints=["party", *AMOUNT_COLUMNS],
    )
    table = exclude_total_rows(table, "area", "party")
    table.require_rows()
    return table


def require_votes(votes: pd.DataFrame, source: TableSource, require_all_areas: bool) -> None:
    """Raise if no area has votes, or with `require_all_areas`, if any area has none."""
    empty_areas = votes.index[votes.sum(axis="columns") == 0]
    if len(empty_areas) == len(votes) or (require_all_areas and len(empty_areas)):
        raise InputError(f"{source.path}: there are no votes for the area {empty_areas[0]!r}.")


def parse_result(
    table: Table, areas: list[str], config: ElectionConfig | None, boundaries: TableSource | None
) -> ElectionResult:
    """Convert an open result table to votes by area and candidate. An absent area has zeros."""
    row_count = len(table)
    row_areas = table.read_labels("area") if "area" in table else np.full(row_count, NATIONAL_AREA)
    entries = _read_entries(table, row_areas, config)
    if areas == [NATIONAL_AREA]:
        rows, area_indices = np.arange(row_count), np.zeros(row_count, int)
        fractions = np.ones(row_count)
        changes_areas = len(set(row_areas)) > 1
    else:
        rows, area_indices, fractions = assign_rows_to_areas(table, areas, boundaries)
        changes_areas = bool(np.any(fractions != 1))
    if changes_areas and holds_shares(entries.groupby("area")[["votes"]].sum()):
        raise InputError(
            f"{table.source.path}: apportioning a result to other areas needs votes, not shares."
        )
    assigned = entries.merge(
        pd.DataFrame({"row": rows, "area_index": area_indices, "fraction": fractions})
    )
    assigned["votes"] *= assigned["fraction"]
    votes = assigned.pivot_table(
        "votes", "area_index", ["party", "candidate"], "sum", fill_value=0.0
    )
    votes = votes.reindex(range(len(areas)), fill_value=0.0).set_axis(pd.Index(areas, name="area"))
    return ElectionResult(votes.droplevel("candidate", axis="columns"))


def _read_entries(
    table: Table, row_areas: np.ndarray, config: ElectionConfig | None
) -> pd.DataFrame:
    """Return the entries that are votes, with the further columns `party` and `candidate`."""
    party_codes, pooled_code = get_party_codes(config), get_pooled_code(config)
    if "party" in table:
        entries = _read_long_entries(table, row_areas)
    else:
        entries = _read_wide_entries(table, row_areas, set(party_codes))
    entries["area"] = row_areas[entries["row"]]
    parties = entries["label"].map(normalize_label).map(party_codes)
    if config:
        entries = entries[parties.notna() | ~entries["label"].map(is_not_votes)]
    reject_result_sums(entries, table, config)
    entries = merge_party_lines(entries, parties.fillna(pooled_code) != pooled_code)
    entries["party"] = match_parties(entries, table, config) if config else entries["label"]
    is_pooled = entries["party"].map(normalize_label) == normalize_label(pooled_code)
    entries["candidate"] = assign_candidate_numbers(entries, is_pooled)

    may_repeat = is_pooled & (entries["person"] == "")
    keys = entries[["area", "person"]].assign(label=entries["raw_label"].map(normalize_label))
    table.reject_rows(
        np.isin(np.arange(len(table)), entries["row"][keys.duplicated() & ~may_repeat]),
        "party",
        "this area already has a row for the party. "
        "If they are two candidates, give their names in a column 'candidate'.",
    )
    return entries


def _read_long_entries(table: Table, row_areas: np.ndarray) -> pd.DataFrame:
    """A blank is zero votes, except in an area's only row, which is its unopposed winner."""
    amount_column = table.find_first_column(*AMOUNT_COLUMNS) or "votes"
    table.require_columns(amount_column)
    votes = table.read_numbers(amount_column, allow_blank=True, minimum=0)
    is_only_row = ~pd.Series(row_areas).duplicated(keep=False)
    is_unopposed = is_only_row & (is_only_row.mean() < 0.5) & ~(votes > 0)
    return pd.DataFrame(
        {
            "row": np.arange(len(table)),
            "raw_label": table.read_raw_text("party"),
            "label": table.read_labels("party"),
            "person": read_candidate_names(table, row_areas),
            "votes": np.where(is_unopposed, 1.0, np.nan_to_num(votes)),
        }
    )


def _read_wide_entries(table: Table, row_areas: np.ndarray, parties: set[str]) -> pd.DataFrame:
    columns = [
        name
        for name in table.columns
        if name not in NON_PARTY_COLUMNS and not is_total(name) and table.is_numeric(name)
    ]
    for name in sorted(parties.intersection(table.columns).difference(columns)):
        table.read_numbers(name, allow_blank=True)  # reports the text in a party's column
    if len(columns) < 2:
        table.require_columns("party")
    table.reject_duplicates([row_areas], "area", "the area is listed twice.")
    rule = get_column_rule("party", table.source.recode) or {}
    recodes = {normalize_label(old): new for old, new in rule.items()}
    votes = pd.DataFrame(
        {name: table.read_numbers(name, allow_blank=True, minimum=0) for name in columns}
    )
    entries = votes.fillna(0).stack().rename_axis(["row", "raw_label"]).reset_index(name="votes")
    return entries.assign(label=entries["raw_label"].replace(recodes), person="")

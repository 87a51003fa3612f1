"""Determine who stands where, from `tables.candidates` or from the previous result."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from forecast.config import BallotId, ElectionConfig
from forecast.domain import NATIONAL_AREA, WEAK_SHARE, Ballot
from forecast.errors import InputError
from forecast.ingest.formats.table import BLANK, Table
from forecast.ingest.readers.area_table import read_region_labels
from forecast.ingest.readers.ballot_column import match_ballot_rows
from forecast.ingest.validation.total_rows import exclude_total_rows, is_total

RESERVED_COLUMNS = ("area", "party", "name", "withdrawn", "candidates", "ballot", "caucus")
"""Every other numeric column is a candidate-level predictor."""
INCUMBENT_COLUMNS = ("incumbent", "previous_winner")


def read_candidate_rows(config: ElectionConfig, ballot: Ballot) -> Table | None:
    """The rows of `tables.candidates` for `ballot`, or None if there are none."""
    if (source := config.tables.candidates) is None:
        return None
    table = Table(source, ["party"] if ballot.areas.codes == [NATIONAL_AREA] else ["area", "party"])
    table = exclude_total_rows(table, "area", "party")
    if ballot.id is BallotId.SINGLE:
        table.require_rows()
        return table
    mask = match_ballot_rows(table, ballot.id, default=BallotId.CONSTITUENCY)
    return table.select_rows(mask) if mask.any() else None


def apply_candidate_table(ballot: Ballot, table: Table, config: ElectionConfig) -> Ballot:
    """Set the ballot's candidacies, predictors, names, withdrawal dates and list lengths."""
    rows, area_indices = _expand_rows_to_areas(table, ballot, config)
    party_indices = table.read_codes("party", config.party_indices_by_label, "one of the parties")
    cells = [area_indices, party_indices[rows]]

    def build_grid(values: np.ndarray, fill_value: object) -> np.ndarray:
        grid = np.full(ballot.standing.shape, fill_value, values.dtype)
        grid[*cells] = values
        return grid

    standing = build_grid(np.ones(len(rows), bool), False)
    if not standing.any(axis=1).all():
        code = ballot.areas.codes[standing.any(axis=1).argmin()]
        raise InputError(f"{table.source.path}, column 'area': nobody stands in {code!r}.")
    if ballot.pooled_index is not None and not config.tables.respondents:
        standing[:, ballot.pooled_index] |= not standing[:, ballot.pooled_index].any()
    # A party may hold only seats that are not up, and an election may have no independents.
    is_optional = [
        each.is_independent or bool(config.tables.holdovers) for each in ballot.candidates
    ]
    if ballot.id is BallotId.SINGLE and (is_absent := ~(standing.any(axis=0) | is_optional)).any():
        code = ballot.candidate_codes[is_absent.argmax()]
        raise InputError(f"{table.source.path}, column 'party': {code!r} stands nowhere.")

    def reduce_by_cell(values: np.ndarray, function: str | Callable[[pd.Series], str]) -> pd.Series:
        """Give each candidacy the aggregate of `values` over its party's rows in its area."""
        return pd.Series(values[rows]).groupby(cells).transform(function)

    predictors = ballot.candidate_predictors | {
        name: build_grid(table.read_numbers(name, allow_blank=True)[rows], np.nan)
        for name in table.columns
        if name not in RESERVED_COLUMNS and not is_total(name) and table.is_numeric(name)
    }
    counts = build_grid(reduce_by_cell(np.ones(len(table), int), "sum").to_numpy(), 0)
    ballot = replace(
        ballot, standing=standing, candidate_predictors=predictors, candidate_counts=counts
    )
    if (column := table.find_first_column(*INCUMBENT_COLUMNS)) and table.is_numeric(column):
        flags = reduce_by_cell(table.read_numbers(column, allow_blank=True), "max")
        predictors[column] = build_grid(flags.to_numpy(), np.nan)
        ballot = replace(ballot, is_incumbent=predictors[column] > 0)
    if "caucus" in table:
        caucuses = read_caucus_indices(table, config)
        table.reject_rows(
            np.isin(np.arange(len(table)), rows[reduce_by_cell(caucuses, "nunique") > 1]),
            "caucus",
            "the candidates of one party in one area must have the same caucus.",
        )
        if (caucuses != party_indices).any():
            own_indices = np.arange(len(ballot.candidates))
            ballot = replace(ballot, caucus_indices=build_grid(caucuses[rows], own_indices))
    if "name" in table:
        names = reduce_by_cell(table.read_text("name"), _join_names)
        ballot = replace(ballot, candidate_names=build_grid(names.to_numpy(object), ""))
    if "withdrawn" in table:
        # A party with several candidates in an area stands until the last of them withdraws.
        dates = pd.Series(table.read_dates("withdrawn", config.timezone)[rows])
        last_dates = dates.groupby(cells).transform("max", skipna=False).to_numpy("M8[D]")
        ballot = replace(ballot, withdrawal_dates=build_grid(last_dates, np.datetime64("NaT", "D")))
    if "candidates" in table:
        lengths = np.floor(table.read_numbers("candidates", allow_blank=True, minimum=1))[rows]
        ballot = replace(ballot, list_lengths=build_grid(np.nan_to_num(lengths, nan=np.inf), 0))
    return ballot


def read_caucus_indices(table: Table, config: ElectionConfig) -> np.ndarray:
    """The index of the party that each row's seats count toward: its `caucus`, or else its `party`."""
    labels, indices = config.party_indices_by_label, np.full(len(table), BLANK)
    if "caucus" in table:
        indices = table.read_codes("caucus", labels, "one of the parties", allow_blank=True)
    if (is_blank := indices == BLANK).any():
        unaffiliated = table.select_rows(is_blank)
        indices[is_blank] = unaffiliated.read_codes("party", labels, "one of the parties")
    return indices


def infer_standing(ballot: Ballot, stands_everywhere: np.ndarray) -> Ballot:
    """Assume that each candidate stands where it had previous votes, or else `stands_everywhere`.

    A candidate with less than `WEAK_SHARE` where it stood is likely to contest more areas, so it is
    assumed to stand throughout those regions. `stands_everywhere` has shape (candidates,).
    """
    if ballot.previous_votes is None:
        return ballot
    stood, regions = ballot.stood_previously, ballot.areas.region_indicators
    if regions.shape[1] > 1:
        is_weak = ballot.previous_votes.sum(axis=0) < WEAK_SHARE * (ballot.area_weights @ stood)
        stood = np.where(is_weak, regions @ (regions.T @ stood) > 0, stood)
    is_unknown = np.reshape(ballot.lacks_previous_result, (-1, 1)) & stood.any(axis=0)
    return replace(ballot, standing=stood | is_unknown | stands_everywhere)


def _join_names(names: pd.Series) -> str:
    return " / ".join(dict.fromkeys(filter(None, names)))


def _expand_rows_to_areas(
    table: Table, ballot: Ballot, config: ElectionConfig
) -> tuple[np.ndarray, ...]:
    """Row and area indices of each candidacy. A list's row may name a region, or be blank for all."""
    areas, rows = ballot.areas, np.arange(len(table))
    if "area" not in table:
        return rows, np.zeros(len(table), int)
    if ballot.id is not BallotId.LIST:
        return rows, table.read_codes("area", areas.codes, "one of the areas")
    regions = read_region_labels(config)
    codes = table.read_codes(
        "area", [*areas.codes, *regions], "an area or a region", allow_blank=True
    )
    in_region = np.equal.outer(list(regions.values()), np.asarray(areas.regions))
    coverage = np.vstack([np.eye(len(areas), dtype=bool), in_region.reshape(-1, len(areas))])
    return np.nonzero(coverage[codes] | (codes == BLANK)[:, None])

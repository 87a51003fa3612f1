"""Read a table of official votes, with the tables of its areas and transfers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from forecast.config import TableSource
from forecast.domain import POOLED_KIND, Transfers
from forecast.errors import InputError
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.list_tables import (
    LIST_KINDS,
    read_list_attributes,
    read_optional_labels,
)
from forecast.ingest.readers.result_candidates import NAME_COLUMNS
from forecast.ingest.readers.result_rounds import read_round_numbers
from forecast.ingest.readers.transfer_table import read_transfers
from forecast.ingest.validation.summary_rows import (
    is_remainder,
    read_numeric_cells,
    reject_summary_rows,
)
from forecast.ingest.validation.total_rows import (
    exclude_total_rows,
    find_total_rows,
    is_not_votes,
    match_labels,
)
from forecast.runtime import normalize_label

BLANK_KIND = "blank"
BALLOT_LABELS = ["list", "constituency", "first"]
UNSEATED_KINDS = [BLANK_KIND, POOLED_KIND]
"""The kinds of row whose votes count toward thresholds but win no seat."""


@dataclass(frozen=True)
class VoteReturns:
    table: Table
    """The whole file of votes, including the rows that are not counted."""
    rows: pd.DataFrame
    """Columns election, country, area, round, ballot, party, person, group, votes, base, candidates,
    kind, alliance and members.

    The index is the row index in `table`. Totals and statistics are omitted. A label column that
    the file lacks is empty strings.
    """
    area_column: str
    """The column of `table` that names the areas."""
    areas: pd.DataFrame
    """Indexed by area, with the columns `seats`, `region` and `electorate` if `areas_file` has them."""
    areas_file: Path | None
    transfers: Transfers | None

    def build_error(self, column: str, cause: str) -> InputError:
        country = self.rows["country"].iloc[0]
        prefix = f"country {country!r}, " if country else ""
        return InputError(f"{self.table.source.path}, {prefix}column {column!r}: {cause}")

    def build_no_votes_error(self, area: str, description: str = "votes") -> InputError:
        return self.build_error(
            "votes", f"there are no {description} in {repr(area) if area else 'the contest'}."
        )

    def require_single_ballot(self) -> None:
        if self.rows["ballot"].nunique() > 1:
            raise self.build_error(
                "ballot", "the rows are of several ballots, but the law has one."
            )

    def require_area_values(self, column: str, codes: pd.Index, reason: str) -> np.ndarray:
        """The values of `column` for the areas `codes`. If it is missing, the error gives `reason`."""
        if self.areas_file is None:
            raise InputError(
                f"--areas: {reason}, so give a table with the columns area and {column}."
            )
        if column not in self.areas:
            raise InputError(f"{self.areas_file}: there is no column {column!r}, and {reason}.")
        return self.areas[column].loc[codes].to_numpy()

    def get_area_seats(self, codes: pd.Index, default: np.ndarray) -> np.ndarray:
        """The seats of the areas `codes` in `areas_file`, or `default` if it gives none."""
        return self.areas["seats"].loc[codes].to_numpy() if "seats" in self.areas else default


@dataclass(frozen=True)
class ReturnSeats:
    seats: pd.Series
    """Local seats, with the index of `VoteReturns.rows`."""
    upper: pd.DataFrame | None = None
    """The upper tier's seats, in the columns area, party and seats."""
    status: pd.Series | None = None
    """Under a law of two rounds, each row's outcome, with the index of `seats`."""


def read_vote_returns(
    votes: Path, areas: Path | None, transfers: Path | None, has_rounds: bool = False
) -> VoteReturns:
    """Read and validate the files. Rows that are totals or statistics are not counted.

    If `has_rounds`, the columns `round` and `candidate` distinguish a party's rows in an area.
    """
    full_table = Table(TableSource(path=votes), ["party", "votes"], aliases={"list": "party"})
    area_column = full_table.find_first_column("constituency", "area") or "area"
    is_counted = ~_find_uncounted_rows(full_table, area_column)
    table = full_table.select_rows(is_counted)
    table.require_rows()
    area_table = _read_areas(areas, has_rounds) if areas else pd.DataFrame()
    lengths = table.read_numbers("candidates", allow_blank=True, minimum=0, default=np.nan)
    table.reject_rows(lengths % 1 > 0, "candidates", "it must be a whole number.")
    if areas:
        table.require_columns(area_column)
    rows = pd.DataFrame(
        {
            "election": read_optional_labels(table, "election"),
            "country": read_optional_labels(table, "country"),
            "area": table.read_labels(area_column, list(area_table.index), f"an area of {areas}")
            if areas
            else read_optional_labels(table, area_column),
            "ballot": table.read_labels("ballot", BALLOT_LABELS, "a ballot")
            if "ballot" in table
            else "",
            "party": table.read_labels("party"),
            "group": read_optional_labels(table, "group"),
            "votes": table.read_numbers("votes", minimum=0),
            "base": table.read_numbers(
                "threshold_base_votes", allow_blank=True, minimum=0, default=np.nan
            ),
            "candidates": lengths,
        }
    ).join(read_list_attributes(table, [*LIST_KINDS, BLANK_KIND]))
    rows["round"], rows["person"] = 1, ""
    if has_rounds:
        rows["round"] = read_round_numbers(table)
        rows["person"] = read_optional_labels(
            table, table.find_first_column(*NAME_COLUMNS) or "name"
        )
    count_keys = ["election", "country", "round", "ballot"]
    table.reject_duplicates(
        [rows[key].to_numpy() for key in (*count_keys, "area", "party", "person")],
        "party",
        "this contest already has a row for the party.",
    )
    is_pooled = match_labels(table, "party", is_remainder) & (rows["kind"] == "list")
    rows.loc[is_pooled, "kind"] = POOLED_KIND
    count_ids = rows.groupby(count_keys).ngroup()
    statistics = read_numeric_cells(full_table.select_rows(~is_counted), "votes")
    reject_summary_rows(table, rows.assign(count=count_ids), "party", area_column, statistics)
    rows.index = pd.Index(np.flatnonzero(is_counted))
    flows = read_transfers(TableSource(path=transfers)) if transfers else None
    returns = VoteReturns(full_table, rows, area_column, area_table, areas, flows)
    if "seats" in area_table:
        _require_votes_for_every_seat(returns, area_table.index[area_table["seats"] > 0])
    return returns


def _find_uncounted_rows(table: Table, area_column: str) -> np.ndarray:
    """The mask of totals and statistics. Rows of the `kind` "blank" are counted."""
    is_blank = match_labels(table, "kind", lambda kind: normalize_label(kind) == BLANK_KIND)
    is_statistic = match_labels(table, "party", is_not_votes) & ~is_blank
    return is_statistic | find_total_rows(table, "party", "country", area_column)


def _read_areas(file: Path, reads_electorate: bool) -> pd.DataFrame:
    table = Table(TableSource(path=file), ["area"], aliases={"constituency": "area"})
    table = exclude_total_rows(table, "area")
    table.require_rows()
    areas = pd.DataFrame(index=pd.Index(table.read_labels("area")))
    table.reject_duplicates([areas.index.to_numpy()], "area", "the area is listed twice.")
    if "seats" in table:
        seats = table.read_numbers("seats", minimum=0)
        table.reject_rows(
            (seats % 1 != 0) | (seats > 2_000), "seats", "it must be whole, up to 2,000."
        )
        if not seats.any():
            raise InputError(f"{file}, column 'seats': no area has a seat.")
        areas["seats"] = seats.astype(int)
    if reads_electorate and "electorate" in table:
        areas["electorate"] = table.read_numbers("electorate", minimum=1)
    if "region" in table and not table.is_blank("region").all():
        areas["region"] = read_optional_labels(table, "region")
    return areas


def _require_votes_for_every_seat(returns: VoteReturns, contested: pd.Index) -> None:
    for _, rows in returns.rows.groupby("election"):
        if (missing := contested.difference(pd.Index(rows["area"]))).size:
            cause = (
                f"there are no votes in {missing[0]!r}, which has seats in {returns.areas_file}."
            )
            raise returns.build_error(returns.area_column, cause)

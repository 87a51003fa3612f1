"""Arrange one country's official votes as arrays of areas by lists, and map seats back to rows."""

import numpy as np
import pandas as pd

from forecast.config import Rule
from forecast.domain import POOLED_KIND, TierAllocation
from forecast.electoral_systems.components.chamber_size import compute_max_seats
from forecast.electoral_systems.components.flow_groups import build_row_flows
from forecast.electoral_systems.components.lower_tier import Districts
from forecast.electoral_systems.components.thresholds import ListAttributes
from forecast.errors import InputError, suggest_name
from forecast.ingest.readers.vote_returns import (
    BLANK_KIND,
    UNSEATED_KINDS,
    ReturnSeats,
    VoteReturns,
)


class ReturnsGrid:
    """The areas and lists of `returns`, in order of first appearance. `rows` are subsets of its rows."""

    def __init__(self, returns: VoteReturns, rule: Rule) -> None:
        self.returns, self.rule, rows = returns, rule, returns.rows
        self.areas, self.parties = pd.Index(rows["area"].unique()), pd.Index(rows["party"].unique())

    def pivot_column(self, rows: pd.DataFrame, column: str, fill_value: float = 0) -> np.ndarray:
        """The values of `column` with shape (areas, lists)."""
        grid = np.full((len(self.areas), len(self.parties)), float(fill_value))
        grid[self._get_cells(rows)] = rows[column]
        return grid

    def compute_threshold_base(self, rows: pd.DataFrame) -> np.ndarray:
        """Each area's `threshold_base_votes`, or else the sum of its votes. Shape (areas, 1)."""
        votes = self.pivot_column(rows, "votes").sum(axis=1)
        stated = np.fmax.reduce(self.pivot_column(rows, "base", np.nan), axis=1)
        if (stated < votes * 0.999).any():
            raise self.returns.build_error(
                "threshold_base_votes", "threshold_base_votes is less than the lists' own votes."
            )
        return np.where(np.isnan(stated), votes, stated)[:, None]

    def build_districts(self, rows: pd.DataFrame, seats: np.ndarray) -> Districts:
        """One district for each area. Raises if they do not suit the law's second tier."""
        returns, rule, flows = self.returns, self.rule, None
        members = returns.rows.groupby("party")["members"].transform("max")
        list_rows = returns.rows.assign(members=members).drop_duplicates("party")
        attributes = list_rows[["kind", "alliance", "members"]].replace(
            {"kind": {BLANK_KIND: POOLED_KIND}}
        )
        if rule.formula == "transferable" and returns.transfers:
            flows = build_row_flows(returns, list_rows, returns.transfers)
        regions, region_labels = pd.factorize(self.get_region_labels())
        districts = Districts(
            ListAttributes.from_rows(attributes.to_numpy()),
            seats,
            self.pivot_column(rows.fillna({"candidates": np.inf}), "candidates"),
            regions,
            flows,
            list(region_labels),
        )
        try:
            compute_max_seats(districts, rule)
        except InputError as error:
            raise InputError(
                f"{returns.areas_file or returns.table.source.path}: {error}"
            ) from None
        return districts

    def get_region_labels(self) -> np.ndarray:
        """Each area's region. Regional seats require the column, and other regional rules use it if given."""
        tier, returns = self.rule.upper_tier, self.returns
        uses_regions = tier and (tier.regional_lists or tier.lifted_by_regions)
        if not (self.rule.has_regional_seats or (uses_regions and "region" in returns.areas)):
            return np.full(len(self.areas), "", object)
        regions = returns.require_area_values("region", self.areas, "the law adds seats by region")
        if (missing := self.areas[regions == ""]).size:
            raise InputError(f"{returns.areas_file}, column 'region': {missing[0]!r} has none.")
        return regions

    def require_votes(
        self, rows: pd.DataFrame, is_required: np.ndarray, description: str = "votes"
    ) -> None:
        """Raise if an area that `is_required` has no votes for a list that can win."""
        votes = self.pivot_column(rows[~rows["kind"].isin(UNSEATED_KINDS)], "votes")
        if (missing := self.areas[is_required & ~votes.any(axis=1)]).size:
            raise self.returns.build_no_votes_error(missing[0], description)

    def build_return_seats(
        self, rows: pd.DataFrame, area_seats: np.ndarray, tiers: TierAllocation
    ) -> ReturnSeats:
        """Map `area_seats` (areas, lists) to `rows`, and the upper tier of `tiers` to new rows."""
        row_seats = pd.Series(area_seats[self._get_cells(rows)], rows.index)
        if tiers.upper is None:
            return ReturnSeats(row_seats)
        is_regional = self.rule.has_regional_seats
        labels = pd.unique(self.get_region_labels()) if is_regional else np.array([""], object)
        region, party = np.nonzero(tiers.upper[..., 0])
        seats = tiers.upper[region, party, 0]
        upper = pd.DataFrame({"area": labels[region], "party": self.parties[party], "seats": seats})
        return ReturnSeats(row_seats, upper)

    def _get_cells(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        return self.areas.get_indexer(pd.Index(rows["area"])), self.parties.get_indexer(
            pd.Index(rows["party"])
        )


def find_district_seats(returns: VoteReturns, rule: Rule) -> pd.Series:
    """Each district's seats, by code: from the areas file, or else from `rule`, or else 1."""
    codes, column = pd.Index(returns.rows["area"].unique()), returns.area_column
    requires_seats = rule.upper_tier or rule.requires_area_seats
    allows_single_seats = not requires_seats and (column != "area" or not rule.threshold)
    if "seats" in returns.areas or not (rule.total_seats or allows_single_seats):
        seats = returns.require_area_values(
            "seats", codes, "the law does not give the districts' seats"
        )
        if rule.total_seats not in (None, seats.sum()):
            raise InputError(
                f"{returns.areas_file}, column 'seats': the areas have {seats.sum()}, "
                f"but the law gives {rule.total_seats}."
            )
        return pd.Series(seats, codes)
    if not rule.total_seats:
        return pd.Series(1, codes)
    if rule.national_first:  # Only the sum is used.
        return pd.Series([rule.total_seats, *[0] * (len(codes) - 1)], codes)
    if rule.seats and len(codes) > 1:
        raise returns.build_error(
            column, "it is one constituency under this law, but the rows name several."
        )
    if unknown := [code for code in codes if rule.get_constituency_seats(code) is None]:
        hint = suggest_name(unknown[0], rule.constituencies)
        raise returns.build_error(column, f"the law has no constituency {unknown[0]!r}. {hint}")
    return pd.Series([rule.get_constituency_seats(code) for code in codes], codes)

"""A forecast's tables with shares and probabilities rounded once, so that all pages agree."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from forecast.domain import Forecast
from forecast.rendering.rounding import round_chances, round_to_total


@dataclass(frozen=True)
class RoundedTables:
    forecast: Forecast
    thresholds: Mapping[str, list[float]]
    """By country, in percent."""

    def round_shares(self, shares: ArrayLike, area: str = "") -> list[float]:
        """Round one ballot's shares to one decimal, keeping their sum and side of each threshold.

        If `area` is not a country, the thresholds of all countries apply.
        """
        thresholds = self.thresholds.get(area, chain(*self.thresholds.values()))
        return round_to_total(shares, 1, list(thresholds))

    def round_area_shares(self, areas: pd.DataFrame) -> np.ndarray:
        """Round the `share` column of an `areas` table within each area."""
        shares = areas["share"].to_numpy(float, copy=True)
        for code, rows in areas.groupby("area").indices.items():
            shares[rows] = self.round_shares(shares[rows], str(code))
        return shares

    @cached_property
    def national(self) -> pd.DataFrame:
        """The `national` table, with `rounded_share`."""
        national = self.forecast.national
        return national.assign(rounded_share=self.round_shares(national["share"]))

    @cached_property
    def areas(self) -> pd.DataFrame:
        """The `areas` table, with `rounded_share`, `chance` and `final_chance`."""
        areas = self.forecast.areas
        columns = ["win_probability", "final_two_probability"]
        wins, finals = areas.reindex(columns=columns, fill_value=0).to_numpy(float).T.copy()
        for rows in areas.groupby("area").indices.values():
            wins[rows] = round_chances(wins[rows])
            if finals[rows].any():
                finals[rows] = round_chances(finals[rows])
        shares = self.round_area_shares(areas)
        return areas.assign(rounded_share=shares, chance=wins, final_chance=finals)

    @cached_property
    def lists(self) -> pd.DataFrame | None:
        """The `lists` table in descending order of `share`, which is rounded.

        A list that is a whole party gets the party's rounded share.
        """
        if (lists := self.forecast.tables.lists) is None:
            return None
        areas = lists["country"].where(lists["country"].isin(self.forecast.countries), "")
        by_area = pd.concat([self.national.assign(area=""), self.areas])
        keys = list(zip(areas, lists["group"], strict=True))
        parties = by_area.set_index(["area", "party"]).reindex(keys)
        shares = lists["share"].to_numpy(float, copy=True)
        is_party = np.isclose(shares, parties["share"], rtol=0, atol=1e-3)
        shares[is_party] = parties["rounded_share"][is_party]
        for (country, _), rows in lists.groupby(["country", "poll_file"]).indices.items():
            unlisted = max(0, 100 - shares[rows].sum())
            shares[rows] = self.round_shares([*shares[rows], unlisted], country)[:-1]
        return lists.assign(share=shares).loc[lists.sort_values("share", ascending=False).index]

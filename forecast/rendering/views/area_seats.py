"""The seats that parties take in each area: apportioned seats, and winners who may not be seated."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from forecast.domain import TABLE_COLUMNS, Forecast
from forecast.rendering.rounding import round_to_total
from forecast.rendering.view_models import PartyView


@dataclass(frozen=True)
class PartySeats:
    party: PartyView
    central: int
    """`mean`, rounded jointly with those of the other parties to keep the area's total."""
    mean: float
    interval: tuple[int, int] | None
    """The 95% interval, extended to `central`. None without the table `area_seats`."""
    chance: float | None
    """The probability of at least one seat. None without the table `area_seats`."""


def build_party_seats(
    forecast: Forecast, parties: Mapping[str, PartyView]
) -> dict[str, list[PartySeats]]:
    """By area, in descending order of seats, the parties that can take any of its apportioned seats.

    Empty for countries and for a single district, which have headline seats instead.
    """
    areas, party_seats = forecast.areas, defaultdict(list)
    if "mean_seats" not in areas or forecast.countries or len(forecast.tables.contests) == 1:
        return {}
    rows = _join_area_seats(forecast, areas[areas["mean_seats"] > 0])
    rows = rows.sort_values("mean_seats", ascending=False, kind="stable")
    centrals = rows.groupby("area")["mean_seats"].transform(round_to_total, 0).astype(int)
    for row, central in zip(rows.itertuples(), centrals, strict=True):
        interval, chance = None, None
        if not np.isnan(row.seat_probability):
            interval = min(int(row.low), central), max(int(row.high), central)
            chance = row.seat_probability
        party_seats[row.area].append(
            PartySeats(parties[row.party], central, row.mean_seats, interval, chance)
        )
    return party_seats


def compute_seated_fractions(forecast: Forecast) -> dict[str, dict[str, float]]:
    """By area and party, the probability of being seated conditional on winning.

    Empty unless the forecast has the seats of single winners.
    """
    areas, fractions = forecast.areas, defaultdict[str, dict[str, float]](dict)
    if "mean_seats" in areas or "area_seats" not in forecast.tables:
        return {}
    rows = _join_area_seats(forecast, areas[areas["win_probability"] > 0])
    for row in rows.fillna({"seat_probability": 0}).itertuples():
        fractions[row.area][row.party] = round(row.seat_probability / row.win_probability, 6)
    return fractions


def _join_area_seats(forecast: Forecast, areas: pd.DataFrame) -> pd.DataFrame:
    """Replace the share intervals of `areas` by the columns of `area_seats`, or NaN if it has no row."""
    keys, columns = ["area", "party"], TABLE_COLUMNS["area_seats"]
    areas = areas.drop(columns=["low", "high"])
    if (seats := forecast.tables.area_seats) is None:
        return areas.assign(**dict.fromkeys(columns[len(keys) :], np.nan))
    return areas.merge(seats, how="left", on=keys)

"""The invariants that a forecast's figures must satisfy before it is stored."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from forecast.domain import Forecast
from forecast.errors import FitError

FIGURE_COLUMNS = ["share", "low", "high", "seats", "mean"]
SUMMARY_TABLES = ("national", "areas", "regions", "groups", "seats", "lists")
INTERVALS = [
    *((name, "share", "low", "high") for name in ("national", "areas", "regions", "groups")),
    *((name, "seats", "low", "high") for name in ("seats", "lists")),
    ("lists", "share", "share_low", "share_high"),
]
"""Each is a table, the column of a point estimate, and the columns of its interval."""
GROUP_KEYS = ["variable", "level", "variable_2", "level_2"]
RACE_KEYS = ["country", "poll_file"]
TOLERANCE = 0.01


def validate_forecast(forecast: Forecast) -> None:
    """Raise FitError for the first invariant that `forecast` violates."""
    for check in (_check_finite_values, _check_totals, _check_intervals, _check_lists):
        if violation := next(check(forecast), None):
            raise FitError(f"The forecast of {forecast.day} was not stored, because {violation}.")


def _check_finite_values(forecast: Forecast) -> Iterator[str]:
    for name, table in forecast.tables.items():
        if name in SUMMARY_TABLES:
            table = table[[c for c in table if c in FIGURE_COLUMNS or c.endswith("_probability")]]
        elif not name.startswith("simulated_"):
            continue
        if not np.isfinite(table.to_numpy()).all():
            yield f"its table {name!r} holds a figure that is not a number"


def _check_intervals(forecast: Forecast) -> Iterator[str]:
    for name, estimate, low, high in INTERVALS:
        if (table := forecast.tables.get(name)) is None:
            continue
        for _, row in table[~table[estimate].between(table[low], table[high])].iterrows():
            yield (
                f"in its table {name!r}, {row.get('party', row.get('list'))!r} has {estimate} = "
                f"{row[estimate]:g}, outside the range {row[low]:g} to {row[high]:g}"
            )


def _check_totals(forecast: Forecast) -> Iterator[str]:
    tables = forecast.tables
    by_area = tables.areas.groupby("area")[["share", "win_probability"]].sum()
    by_area = by_area.reindex(tables.contests["area"], fill_value=0)
    totals = {
        "national shares": (tables.national["share"].sum(), 100),
        "probabilities of the most votes": (tables.national["most_votes_probability"].sum(), 1),
        "simulated shares": (tables.simulated_shares.sum(axis="columns"), 100),
        "regions' shares": (tables.regions.groupby("region")["share"].sum(), 100),
        "areas' shares": (by_area["share"], 100),
        "areas' win probabilities": (by_area["win_probability"], 1),
    }
    if tables.groups is not None:
        totals["groups' shares"] = tables.groups.groupby(GROUP_KEYS)["share"].sum(), 100
    if tables.seats is not None:
        totals["seats"] = tables.seats["seats"].sum(), forecast.record.chamber
    for name, (actual, expected) in totals.items():
        if not np.allclose(actual, expected, rtol=0, atol=TOLERANCE):
            yield f"its {name} do not sum to {expected}"


def _check_lists(forecast: Forecast) -> Iterator[str]:
    if (lists := forecast.tables.lists) is None:
        return
    races = lists.groupby(RACE_KEYS)[["seats", "mean", "share"]].sum()
    if ((races["seats"] - races["mean"]).abs().round(6) >= 1).any():
        yield "its lists' seats do not sum to each country's"
    if (races["share"] > 100 + TOLERANCE).any():
        yield "its lists' shares sum to more than 100"
    party_seats = forecast.seats.set_index("party")["seats"].filter(forecast.parties)
    party_seats -= forecast.holdovers[party_seats.index]
    if _sum_seats_by_party(lists, forecast.tables.seat_order) != Counter(party_seats.to_dict()):
        yield "its lists' seats do not sum to the parties'"
    yield from _check_monotonicity(forecast, lists.set_index([*RACE_KEYS, "list"]))


def _sum_seats_by_party(lists: pd.DataFrame, seat_order: pd.DataFrame | None) -> Counter[str]:
    keys = ["country", "file", "list"]
    orders = {} if seat_order is None else seat_order.groupby(keys)["group"].agg(list).to_dict()
    seats = Counter[str]()
    for row in lists.to_dict("records"):
        order = orders.get((row["country"], row["poll_file"], row["list"]), [row["group"]])
        seats.update((order + order[-1:] * row["seats"])[: row["seats"]])
    return seats


def _check_monotonicity(forecast: Forecast, lists: pd.DataFrame) -> Iterator[str]:
    for country, rule in forecast.record.law.items():
        for comparable in rule.scope.comparable if rule.scope else []:
            keys = [(country, comparable.poll_file, name) for name in comparable.lists]
            ranked = lists.loc[keys].sort_values(["share", "seats"])
            for *_, name in ranked.index[ranked["seats"].diff() < 0]:
                yield f"{name!r} has fewer seats than a list with fewer votes in the same count"

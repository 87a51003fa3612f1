"""The CSV files of one update."""

from collections.abc import Iterator

import pandas as pd

from forecast.rendering.downloads.safe_csv import render_safe_csv
from forecast.rendering.live.live_view import LiveView
from forecast.rendering.urls import LIVE_DIRECTORY


def render_live_downloads(view: LiveView) -> Iterator[tuple[str, bytes]]:
    """Yield the path and content of national.csv, areas.csv and, if there are seats, seats.csv."""
    tables = {"national": view.forecast.national, "areas": _build_area_table(view)}
    if view.tables.seats is not None:
        tables["seats"] = _build_seat_table(view)
    names = {code: party.name for code, party in view.parties.items()}
    for name, table in tables.items():
        labelled = table.assign(
            party_name=table["party"].map(names).fillna(table["party"]),
            time=view.forecast.as_of.isoformat(timespec="seconds"),
            **({"rehearsal": True} if view.update.is_rehearsal else {}),
        )
        yield f"{LIVE_DIRECTORY}{name}.csv", render_safe_csv(labelled)


def _build_area_table(view: LiveView) -> pd.DataFrame:
    contests = pd.DataFrame(
        [
            (c.code, c.name, c.status, c.call and c.call.party, c.percent_counted)
            for c in view.contests.values()
        ],
        columns=["area", "area_name", "status", "called_party", "percent_counted"],
    )
    votes = view.tables["counted_votes"][["area", "party", "votes"]]
    table = view.forecast.areas.merge(votes, how="left", on=["area", "party"])
    subdivisions = [c.code for c in view.contests.values() if c.is_subdivision]
    return table.assign(
        win_probability=table["win_probability"].mask(table["area"].isin(subdivisions)),
        votes=table["votes"].fillna(0).round().astype(int),
    ).merge(contests, on="area")


def _build_seat_table(view: LiveView) -> pd.DataFrame:
    seats = view.forecast.seats
    if not view.night.calls_award_seats:
        return seats
    calls = {code: view.count_calls(party) for code, party in view.parties.items()}
    return seats.assign(
        declared=[calls[code].declared if code in calls else 0 for code in seats["party"]],
        projected=[calls[code].projected if code in calls else 0 for code in seats["party"]],
    )

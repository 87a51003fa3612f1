"""The section of a page that shows the polls of one ballot in one race."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from forecast.rendering.charts.poll_chart import TrendBand, TrendBands, build_poll_chart
from forecast.rendering.view_models import PartyView, Standing
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.poll_tables import (
    PollRow,
    PollTableView,
    filter_rows,
    filter_table,
    group_local_polls,
)
from forecast.rendering.wording.formatting import capitalize_first

MAX_TREND_DAYS = 46
"""A longer trend is subsampled, in the chart and in its table."""


def build_poll_section(
    view: ForecastView, title: str, polls: list[PollRow], standings: list[Standing], country: str
) -> dict[str, Any]:
    """Build one item of `country.polling` for templates/polling.html.

    All `polls` are of one file and one ballot, and `standings` is that ballot's forecast. `title`
    is empty if the page has only one section.
    """
    keys = {"country": country, "file": polls[0].file, "ballot": polls[0].ballot}
    named = [standing.party for standing in standings if not standing.party.pooled]
    columns = named + _list_other_columns(view, polls, named)
    national, trend = [poll for poll in polls if not poll.area], _read_trend(view, keys)
    trend |= _sum_sister_trends(trend, named)
    add_joint_values = view.ranking.add_joint_values
    plotted = [
        replace(
            poll,
            shares=add_joint_values(poll.shares),
            valid_shares=add_joint_values(poll.valid_shares),
        )
        for poll in national
    ]
    polled_codes = {code for poll in plotted for code in poll.shares | poll.valid_shares}
    charted = [party for party in named if party.code in polled_codes and not party.is_sister]
    return {
        "title": title,
        "ballot": keys["ballot"],
        "national": PollTableView.from_polls(national, columns),
        "local": [
            (group, PollTableView.from_polls(group.polls, columns))
            for group in group_local_polls(view, polls)
        ],
        "uses_local_polls": any(poll.used and poll.area for poll in polls),
        "chart": build_poll_chart(PollTableView(plotted, charted), trend, view.day),
        "trend": trend,
        "forecast": [standing for standing in standings if standing.party.code in trend],
        "leans": _build_house_effect_rows(view, keys, national),
        "has_absent_candidates": _has_absent_candidates(view, trend),
    }


def _has_absent_candidates(view: ForecastView, trend: TrendBands) -> bool:
    """Whether a party with a trend stands in only some areas.

    Lists that have a `constituencies` table are polled only where they stand.
    """
    area_counts = view.forecast.areas["party"].value_counts()
    is_partial = area_counts.filter(trend) < len(view.contests)
    return view.tables.constituencies is None and bool(is_partial.any())


def _list_other_columns(
    view: ForecastView, polls: list[PollRow], named: list[PartyView]
) -> list[PartyView]:
    """List what `polls` report besides `named`: sisters' joint shares, then the pooled party."""
    codes = {code for poll in polls for code in poll.shares} - {party.code for party in named}
    others = [
        view.parties.get(code) or PartyView.from_label(code, capitalize_first(code))
        for code in sorted(codes)
    ]
    return sorted(others, key=lambda party: party.pooled)


def _read_trend(view: ForecastView, keys: dict[str, str]) -> TrendBands:
    trend: TrendBands = defaultdict(dict)
    if view.tables.poll_trend is not None:
        table = filter_table(view.tables.poll_trend, **keys)
        days = sorted(table["day"].unique())
        sampled_days = {*days[:1], *days[:: -(len(days) // MAX_TREND_DAYS + 1)]}
        for row in table[table["day"].isin(sampled_days)].itertuples():
            trend[row.list][row.day.date()] = TrendBand(row.share, row.low, row.high)
    return dict(trend)


def _sum_sister_trends(trend: TrendBands, parties: list[PartyView]) -> TrendBands:
    """Return the trend of each joint party among `parties`. Its members' errors add in quadrature."""
    sums: TrendBands = defaultdict(dict)
    for party in parties:
        members = [trend[member.code] for member in party.members if member.code in trend]
        for day in members[0] if members else ():
            bands = np.array([member[day] for member in members])
            share = bands[:, 0].sum()
            _, below, above = np.linalg.norm(bands - bands[:, :1], axis=0)
            sums[party.code][day] = TrendBand(share, share - below, share + above)
    return sums


def _build_house_effect_rows(
    view: ForecastView, keys: dict[str, str], polls: list[PollRow]
) -> list[dict[str, Any]]:
    """In descending order of poll count. House effects are relative, so a sole firm has none."""
    points: dict[str, dict[str, float]] = defaultdict(dict)
    for row in filter_rows(view.tables.leans, **keys):
        points[row.pollster][row.list] = row.lean
    rows = [
        {"firm": firm, "polls": count, "points": view.ranking.add_joint_values(points[firm])}
        for firm, count in Counter(poll.firm for poll in polls if poll.valid_shares).most_common()
    ]
    return rows if len(rows) > 1 else []

"""The charts of the forecast through the night."""

from datetime import UTC, date, datetime
from typing import cast

import numpy as np
import pandas as pd
from markupsafe import Markup

from forecast.config import POOLED_COLOUR
from forecast.rendering.charts.time_series_chart import (
    CHANCE,
    SEATS,
    SHARE,
    TimeSeries,
    TimeSeriesChart,
)
from forecast.rendering.live.live_view import LiveView
from forecast.rendering.view_models import OutcomeView
from forecast.rendering.views.history_view import MAX_LINES, MIN_NOTABLE_CHANCE
from forecast.rendering.wording.formatting import format_time

MAX_TABLE_ROWS = 12


class NightChart(TimeSeriesChart):
    """Its `days` are datetimes."""

    def date_text(self, day: date) -> str:
        time = cast("datetime", day)
        return Markup('<tspan data-time="{}">{}</tspan>').format(
            time.isoformat(), format_time(time)
        )

    @property
    def sampled_times(self) -> list[date]:
        """At most MAX_TABLE_ROWS evenly spaced updates, newest first."""
        indices = np.linspace(0, len(self.days) - 1, MAX_TABLE_ROWS).round().astype(int)
        return [self.days[index] for index in np.unique(indices)[::-1]]


def build_night_charts(view: LiveView) -> list[NightChart]:
    """Chart the headline's probabilities and the main sides' totals. Empty at the first update."""
    history = view.update.history.drop_duplicates(["time", "party"], keep="last")
    if history["time"].nunique() < 2:
        return []
    table = history.pivot(index="time", columns="party")
    times = [time.to_pydatetime().astimezone(UTC) for time in table.index]
    charts = [_build_total_chart(view, table, times)]
    if not view.night.has_separate_races:
        charts.insert(0, _build_chance_chart(view, table, times))
    return [chart for chart in charts if chart.series]


def _build_chance_chart(view: LiveView, table: pd.DataFrame, times: list[date]) -> NightChart:
    wins, outlook, codes = table["win_probability"], view.outlook, list(view.parties)
    title = view.wording.messages["outcome_chart_title"]
    outcomes: list[OutcomeView] = view.wording.list_reported_outcomes(outlook)
    if view.system.reports_even_split:  # The history has only the sum of those that nobody wins.
        outcomes[len(outlook.sides) :] = [
            OutcomeView(view.wording.nouns.nobody, outlook.nobody_wins)
        ]
    columns = [wins[[codes[i] for i in side.members]].sum(axis=1) for side in outlook.sides]
    if (blocs := view.rival_blocs) and all(bloc.name in wins for bloc in blocs):
        title, columns = "Chance of a majority", [wins[bloc.name] for bloc in blocs]
        outcomes = [
            *(OutcomeView(b.majority_outcome.label, b.majority, b.first_member) for b in blocs),
            outlook.deadlock_outcome,
        ]
    # The last outcome, if there is one more than `columns`, is that none of the others happens.
    columns.append((1 - pd.concat(columns, axis=1).sum(axis=1, skipna=False)).clip(lower=0))
    series = [
        TimeSeries(
            outcome.label,
            outcome.party.colour if outcome.party else POOLED_COLOUR,
            dict(zip(times, [*column.fillna(0).tolist()[:-1], outcome.chance], strict=True)),
        )
        for outcome, column in zip(outcomes, columns, strict=False)
        if column.max() > MIN_NOTABLE_CHANCE
    ]
    series.sort(key=lambda line: (-line.values[times[-1]], -max(line.values.values())))
    return NightChart(title, CHANCE, times, series[:MAX_LINES])


def _build_total_chart(view: LiveView, table: pd.DataFrame, times: list[date]) -> NightChart:
    nouns, codes = view.wording.nouns, list(view.parties)
    title, unit, column = (
        (nouns.seats, SEATS, "seats") if view.seats else (nouns.share, SHARE, "share")
    )
    series = [
        TimeSeries(side.name, side.party.colour, dict(zip(times, totals, strict=True)))
        for side in view.outlook.sides[:MAX_LINES]
        if side.high
        for members in [[codes[index] for index in side.members]]
        for totals in [[*table[column][members].sum(axis=1).tolist()[:-1], side.central]]
    ]
    return NightChart(f"Estimated {title}", unit, times, series)

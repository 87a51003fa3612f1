"""Time series of the released forecasts."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np

from forecast.rendering.charts.time_series_chart import (
    CHANCE,
    SEATS,
    SHARE,
    AxisUnit,
    TimeSeries,
    TimeSeriesChart,
)
from forecast.rendering.views.contest_view import ContestView
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.input_changes import InputChanges, compare_inputs
from forecast.rendering.views.release_summary import ReleaseSummary, SummaryValues
from forecast.storage import Version, Workspace

AREA_DAYS = 12
"""The number of releases that an area's chart samples."""
MAX_LINES, MAX_AREA_LINES, MIN_AREA_SHARE = 5, 4, 5
MIN_NOTABLE_CHANCE = 0.005
"""A smaller probability is displayed as "under 1 in 100"."""


@dataclass(frozen=True)
class HistoryView:
    workspace: Workspace
    releases: list[Version]
    recaps: list[ReleaseSummary]
    view: ForecastView
    """Of the last release."""

    @cached_property
    def input_changes(self) -> InputChanges | None:
        """Between the last two releases, or None if there is only one."""
        inputs = [summary.inputs for summary in self.recaps[-2:]]
        return compare_inputs(*inputs) if len(inputs) == 2 else None

    @cached_property
    def chances(self) -> list[TimeSeriesChart]:
        """Of the outcomes whose probability has ever exceeded MIN_NOTABLE_CHANCE."""
        title = self.view.wording.messages["outcome_chart_title"]
        charts = [
            self._build_chart(title, CHANCE, lambda summary: summary.outcomes),
            self._build_chart("Chance of a majority", CHANCE, lambda summary: summary.majorities),
        ]
        return _filter_series(charts, lambda s: max(s.values.values()) > MIN_NOTABLE_CHANCE)

    @cached_property
    def standings(self) -> list[TimeSeriesChart]:
        """Seats and shares, of the parties whose upper bound has ever been positive."""
        nouns, majority = self.view.wording.nouns, self.view.majority
        seats = self._build_chart(nouns.seats.capitalize(), SEATS, lambda summary: summary.seats)
        share_title = nouns.share.capitalize() + self.view.wording.messages["national_ballot"]
        is_reachable = any(side.high >= majority for side in self.view.outlook.sides)
        charts = [
            replace(seats, rule=majority if is_reachable else None),
            self._build_chart(share_title, SHARE, self._get_comparable_shares),
        ]
        return _filter_series(charts, lambda s: any(high for _, high in s.bounds.values()))

    @property
    def leading(self) -> list[TimeSeriesChart]:
        """All charts, each limited to MAX_LINES series, with sisters shown only jointly."""
        sides = _filter_series(self.standings, lambda series: not series.is_sister)
        largest = [replace(chart, series=chart.series[:MAX_LINES]) for chart in sides]
        return [*map(_keep_highest_peaks, self.chances), *largest]

    def apart(self, chart: TimeSeriesChart) -> list[TimeSeriesChart]:
        """Split `chart` into one chart for each series, on its own scale."""
        return [TimeSeriesChart(s.name, chart.unit, chart.days, [s]) for s in chart.series]

    def moves(self, chart: TimeSeriesChart) -> list[dict[str, Any]]:
        """Tabulate the change in each series of `chart` between the last two releases."""
        return [
            {
                "name": series.name,
                "colour": series.colour,
                "before": before,
                "now": now,
                "change": chart.format_change(before, now),
            }
            for series in chart.series
            for before, now in [map(series.values.get, chart.days[-2:])]
            if before is not None or now is not None
        ]

    def build_area_chart(self, contest: ContestView) -> TimeSeriesChart | None:
        """Chart the shares of the main parties in `contest`, if they span two days or more."""
        if len(self.releases) < 2:
            return None
        get_code = self.releases[-1].get_original_code
        series = [
            TimeSeries(
                s.party.name,
                s.party.colour,
                self._area_shares[contest.code, get_code(s.party.code)],
            )
            for s in contest.standings[:MAX_AREA_LINES]
            if s.share >= MIN_AREA_SHARE
        ]
        days = sorted({day for line in series for day in line.values})
        return TimeSeriesChart("Shares", SHARE, days, series) if len(days) > 1 else None

    def find_flipped_contests(self, previous: ForecastView) -> list[ContestView]:
        """List the contests whose favourite differs in `previous`, the release before the last."""
        get_previous_code, get_code = (version.get_original_code for version in self.releases[-2:])
        return [
            contest
            for code, contest in self.view.seat_contests.items()
            if code in previous.contests
            and get_previous_code(previous.contests[code].favourite.party.code)
            != get_code(contest.favourite.party.code)
        ]

    @cached_property
    def _area_shares(self) -> dict[tuple[str, str], dict[date, float]]:
        """By area and original party code, in the last two releases and evenly spaced others."""
        last = len(self.releases) - 1
        indices = np.linspace(0, last - 1, AREA_DAYS - 1).round().astype(int)
        shares: dict[tuple[str, str], dict[date, float]] = defaultdict(dict)
        for version in (self.releases[index] for index in sorted({*indices, last})):
            rows = self.workspace.read(version).areas
            parties = map(version.get_original_code, rows["party"].tolist())
            rounded = self.view.rounded.round_area_shares(rows).tolist()
            for area, party, share in zip(rows["area"].tolist(), parties, rounded, strict=True):
                shares[area, party][version.day] = share
        return shares

    def _get_comparable_shares(self, summary: ReleaseSummary) -> SummaryValues:
        """Shares in a first round do not continue into those of the second."""
        get_round = self.view.config.get_round
        return summary.shares if get_round(summary.day) == get_round(self.view.day) else {}

    def _build_chart(
        self, title: str, unit: AxisUnit, get_values: Callable[[ReleaseSummary], SummaryValues]
    ) -> TimeSeriesChart:
        """Series are in the latest day's order, then those dropped. Each has its latest name."""
        values_by_day = {
            summary.day: {version.get_original_code(k): v for k, v in get_values(summary).items()}
            for version, summary in zip(self.releases, self.recaps, strict=True)
        }
        latest: SummaryValues = {}
        for values in reversed(values_by_day.values()):
            latest |= {key: value for key, value in values.items() if key not in latest}
        series = []
        for key, last in latest.items():
            by_day = {day: values[key] for day, values in values_by_day.items() if key in values}
            series.append(
                TimeSeries(
                    last.name,
                    last.colour,
                    {day: value.value for day, value in by_day.items()},
                    {day: value.bounds for day, value in by_day.items() if value.bounds},
                    last.is_sister,
                )
            )
        return TimeSeriesChart(title, unit, list(values_by_day), series)


def _filter_series(
    charts: Sequence[TimeSeriesChart], predicate: Callable[[TimeSeries], bool]
) -> list[TimeSeriesChart]:
    filtered = [replace(chart, series=list(filter(predicate, chart.series))) for chart in charts]
    return [chart for chart in filtered if chart.series]


def _keep_highest_peaks(chart: TimeSeriesChart) -> TimeSeriesChart:
    """Keep the first series and those with the highest maxima, in their original order."""
    first, *others = chart.series
    kept = [first, *sorted(others, key=lambda series: -max(series.values.values()))][:MAX_LINES]
    return replace(chart, series=[series for series in chart.series if series in kept])

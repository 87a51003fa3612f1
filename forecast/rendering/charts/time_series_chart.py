"""Time series, laid out for the chart and the tables of templates/trend.html."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import pairwise
from typing import Any, NamedTuple

from forecast.rendering.charts.svg_figures import separate_labels
from forecast.rendering.rounding import round_to_percent
from forecast.rendering.wording.formatting import format_frequency, format_short_date, format_signed

VIEW_BOX_SIZE = 1000
"""Lines are drawn in a square, which the page stretches."""
BUCKET_COUNT = 24
"""A long series is downsampled to the minimum and maximum of each of this many buckets."""
LABEL_GAP = 9
"""In percent of the chart's height."""


class AxisUnit(NamedTuple):
    text: Callable[[float], str]
    format_tick: Callable[[float], str]
    min_step: float
    """The minimum distance between ticks, so that noise is not magnified."""
    round_value: Callable[[float], float] = round
    digits: int = 0


SEATS = AxisUnit("{:.0f}".format, "{:g}".format, 1)
SHARE = AxisUnit("{:.1f}%".format, "{:g}%".format, 0.5, lambda share: round(share, 1), digits=1)
CHANCE = AxisUnit(
    lambda chance: format_frequency(chance).removesuffix(" in 100"),
    lambda chance: f"{100 * chance:.0f}",
    0.25,
    round_to_percent,
)


@dataclass(frozen=True)
class TimeSeries:
    """It has only the days on which it was forecast, oldest first."""

    name: str
    colour: str
    values: dict[date, float]
    bounds: dict[date, tuple[float, float]] = field(default_factory=dict)
    is_sister: bool = False
    """Whether another series has its total with its sisters."""


@dataclass(frozen=True)
class TimeSeriesChart:
    title: str
    unit: AxisUnit
    days: Sequence[date]
    series: Sequence[TimeSeries]
    rule: float | None = None
    """The value of a horizontal reference line, such as a majority."""

    def date_text(self, day: date) -> str:
        return format_short_date(day, self.days[0].year != self.days[-1].year)

    @property
    def rows(self) -> list[tuple[str, list[str]]]:
        """The table of values, newest first. No cell has user text, so none needs escaping."""
        format_value, columns = self.unit.text, [series.values for series in self.series]
        return [
            (self.date_text(day), [format_value(c[day]) if day in c else "–" for c in columns])
            for day in reversed(self.days)
        ]

    @property
    def chart(self) -> dict[str, Any]:
        """The geometry. Positions are percentages from the top left, except in SVG points."""
        ticks = self._choose_ticks()
        top, value_range = ticks[-1], ticks[-1] - ticks[0]
        first_day, duration = self.days[0], self.days[-1] - self.days[0] or timedelta(1)

        def compute_y(value: float) -> float:
            return round(100 * (top - value) / value_range, 1)

        def format_points(pairs: list[tuple[date, float]]) -> str:
            return " ".join(
                f"{VIEW_BOX_SIZE * (day - first_day) // duration},"
                f"{round(VIEW_BOX_SIZE * (top - value) / value_range)}"
                for day, value in pairs
            )

        ends = [next(reversed(series.values.items())) for series in self.series]
        label_ys = _position_labels([compute_y(value) for _, value in ends])
        lines: list[dict[str, Any]] = []
        for series, (last_day, value), label_y in zip(self.series, ends, label_ys, strict=True):
            days = _downsample_days(series.values)
            bounded_days = days if series.bounds else []
            band = [(day, series.bounds[day][0]) for day in bounded_days]
            band += [(day, series.bounds[day][1]) for day in reversed(bounded_days)]
            lines.append(
                {
                    "name": series.name,
                    "colour": series.colour,
                    "dashed": any(line["colour"] == series.colour for line in lines),
                    "points": format_points([(day, series.values[day]) for day in days]),
                    "band": format_points(band),
                    "latest": self.unit.text(value),
                    "x": round(100 * (last_day - first_day) / duration, 1),
                    "y": compute_y(value),
                    "label_y": label_y,
                }
            )
        return {
            "lines": lines,
            "ticks": [(self.unit.format_tick(tick), compute_y(tick)) for tick in ticks],
            "rule": None if self.rule is None else compute_y(self.rule),
        }

    def format_change(self, previous: float | None, current: float | None) -> str:
        """Format the difference between the rounded values. None means that a day lacks one."""
        if previous is None or current is None:
            return "dropped" if current is None else "new"
        change = self.unit.round_value(current) - self.unit.round_value(previous)
        return format_signed(change, self.unit.digits)

    def _choose_ticks(self) -> list[float]:
        """Choose round numbers that enclose every plotted value."""
        if self.unit is CHANCE:
            return [0, 0.25, 0.5, 0.75, 1]
        plotted = [] if self.rule is None else [self.rule]
        for series in self.series:
            plotted += series.values.values()
            plotted += (bound for bounds in series.bounds.values() for bound in bounds)
        low, high = min(plotted), max(plotted)
        raw_step = max((high - low) / 5, self.unit.min_step)
        power = 10 ** math.floor(math.log10(raw_step))
        step = next(power * n for n in (1, 2, 5, 10) if power * n >= raw_step)
        bottom = math.floor(low / step)
        return [step * n for n in range(bottom, max(math.ceil(high / step), bottom + 1) + 1)]


def _position_labels(positions: list[float]) -> list[float]:
    """Separate the labels, keeping them above the bottom of the chart."""
    separated = separate_labels(positions, LABEL_GAP)
    return [min(y, 100 - LABEL_GAP * sum(other > y for other in separated)) for y in separated]


def _downsample_days(values: dict[date, float]) -> list[date]:
    """Select the first day, the last two, and the extremes of each bucket."""
    days = list(values)
    if len(days) <= 2 * BUCKET_COUNT:
        return days
    edges = [len(days) * n // BUCKET_COUNT for n in range(BUCKET_COUNT + 1)]
    extremes = (
        select(days[start:end], key=values.__getitem__)
        for start, end in pairwise(edges)
        for select in (min, max)
    )
    return sorted({days[0], *extremes, *days[-2:]})

"""The chart of polls and their trend. Positions are percentages of its width and height."""

from collections import defaultdict
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from forecast.rendering.charts.svg_figures import separate_labels
from forecast.rendering.views.poll_tables import PollRow, PollTableView
from forecast.rendering.wording.formatting import format_short_date

MIN_HEIGHT = 22
"""In label heights."""
MIN_SPAN = timedelta(7)


class TrendBand(NamedTuple):
    share: float
    low: float
    high: float


TrendBands = dict[str, dict[date, TrendBand]]
"""By list and day, oldest first."""


def build_poll_chart(table: PollTableView, trend: TrendBands, today: date) -> dict[str, Any] | None:
    """Plot each poll at its fieldwork midpoint, using its valid shares if it has them.

    `shares` and `days` have the position of each tick by label, and `height` is in label heights.
    A series has its `dots` by firm, the SVG points of its trend's `line` and `band`, its `last`
    share and the y of its `label`. Returns None if `table` has no columns.
    """
    if not table.columns:
        return None
    polls = [(poll, poll.shares | poll.valid_shares) for poll in table.polls]
    values = [shares[p.code] for _, shares in polls for p in table.columns if p.code in shares]
    values += [bound for days in trend.values() for band in days.values() for bound in band]
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(min(values), max(values) + 0.1)
    span = max(
        MIN_SPAN.days,
        *(_compute_age_days(poll, today) for poll in table.polls),
        *((today - min(days)).days for days in trend.values()),
    )

    def compute_x(age: float) -> float:
        return round(100 * (1 - age / span), 1)

    def compute_y(share: float) -> float:
        return round(float(100 * (ticks[-1] - share) / (ticks[-1] - ticks[0])), 1)

    def format_points(code: str, bound: str) -> list[str]:
        return [
            f"{compute_x((today - day).days):g},{compute_y(getattr(band, bound)):g}"
            for day, band in trend.get(code, {}).items()
        ]

    def group_dots(code: str) -> dict[str, list[dict[str, Any]]]:
        dots = defaultdict(list)
        for poll, shares in polls:
            if code in shares:
                dots[poll.firm].append(
                    {
                        "x": compute_x(_compute_age_days(poll, today)),
                        "y": compute_y(shares[code]),
                        "used": poll.used,
                    }
                )
        return dots

    def get_latest_share(code: str) -> float:
        polled = (shares[code] for _, shares in polls if code in shares)
        return trend[code][today].share if code in trend else next(polled)

    height, ends = (
        max(MIN_HEIGHT, len(table.columns)),
        [get_latest_share(party.code) for party in table.columns],
    )
    labels = _position_labels([compute_y(share) for share in ends], 100 / height)
    series = [
        {
            "party": party,
            "dots": group_dots(party.code),
            "line": " ".join(format_points(party.code, "share")),
            "band": " ".join(
                format_points(party.code, "high") + format_points(party.code, "low")[::-1]
            ),
            "last": share,
            "label": label,
        }
        for party, share, label in zip(table.columns, ends, labels, strict=True)
    ]
    ages = int(span), int(span) // 2, 0
    return {
        "series": series,
        "shares": {f"{tick:g}%": compute_y(tick) for tick in ticks},
        "days": {format_short_date(today - timedelta(age)): compute_x(age) for age in ages},
        "height": height,
    }


def _compute_age_days(poll: PollRow, today: date) -> float:
    return max(((today - poll.start).days + (today - poll.end).days) / 2, 0)


def _position_labels(positions: list[float], gap: float) -> list[float]:
    """Separate the labels by `gap`, keeping them within the chart."""
    separated = np.array(separate_labels(positions, gap))
    minimums = gap * separated.argsort().argsort()
    return separated.clip(minimums, 100 - minimums.max() + minimums).round(1).tolist()

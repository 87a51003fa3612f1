"""The reports' charts, as inline SVG."""

import numpy as np
import pandas as pd
from markupsafe import Markup

from forecast.config import PALETTE
from forecast.evaluation.scoring.measures import (
    FORECAST_METHOD,
    MEASURES,
    TITLES,
    WINNERS,
)
from forecast.rendering.charts.svg_figures import INK, MUTED, create_figure, render_inline_svg


def plot_calibration_by_measure(calibration: pd.DataFrame) -> dict[str, Markup]:
    """Return a plot for each measure, keyed by title, with a line for each method."""
    measures = dict(iter(calibration.groupby("measure")))
    return {
        f"{TITLES[name]}: {'chances' if name == WINNERS else 'ranges'}": _plot_calibration(
            measures[name]
        )
        for name in MEASURES
        if name in measures
    }


def plot_scatter(x: pd.Series, y: pd.Series, x_label: str, y_label: str, colour: str) -> Markup:
    """Plot `y` against `x` on equal axes, with the diagonal."""
    with create_figure(290, 300) as chart:
        axes = chart.add_axes((0.17, 0.15, 0.79, 0.82), xlabel=x_label, ylabel=y_label)
        span = min(x.min(), y.min()) - 1, max(x.max(), y.max()) + 1
        axes.plot(span, span, color=MUTED, linewidth=0.8)
        axes.plot(
            x, y, "o", color=colour, clip_on=False, markersize=4, alpha=0.5, markeredgewidth=0
        )
        axes.set(xlim=span, ylim=span)
        axes.grid()
        return render_inline_svg(
            chart, f"{y_label} against {x_label}. A perfect forecast would lie on the diagonal."
        )


def _plot_calibration(rows: pd.DataFrame) -> Markup:
    methods = sorted(
        rows["method"].unique(), key=lambda method: (method != FORECAST_METHOD, method)
    )
    with create_figure(340, 300) as chart:
        axes = chart.add_axes((0.17, 0.13, 0.79, 0.7), xlabel="Stated, %", ylabel="Happened, %")
        axes.plot((0, 100), (0, 100), color=MUTED, linewidth=0.8)
        for index, method in enumerate(methods):
            stated, happened = 100 * rows[rows["method"] == method][["stated", "happened"]].T.values
            axes.plot(
                stated,
                happened,
                label=method,
                clip_on=False,
                zorder=9 - index,
                marker="os^"[index],
                color=PALETTE[index],
                markersize=5,
            )
        axes.set(xlim=(0, 100), ylim=(0, 100))
        axes.grid()
        axes.legend(
            loc="lower left", bbox_to_anchor=(0, 1.01), frameon=False, borderpad=0, labelspacing=0.2
        )
        return render_inline_svg(
            chart,
            "How often things happened, against the chance that was stated. "
            "A calibrated forecast would lie on the diagonal.",
        )


def plot_strategy_errors(means: pd.DataFrame) -> Markup:
    """Plot each strategy's mean absolute error. `means` is indexed by sample size and strategy."""
    sizes = means.index.unique("size")
    with create_figure(270) as chart:
        axes = chart.add_axes((0.52, 0.16, 0.45, 0.74), xlabel="Mean absolute error, points")
        for index, size in enumerate(sizes):
            errors = means.loc[size, "mae"]
            axes.plot(
                errors,
                np.arange(len(errors)),
                linestyle="",
                label=f"{size:,}",
                clip_on=False,
                marker="os^Dv"[index % 5],
                color=PALETTE[index % len(PALETTE)],
            )
            axes.set_yticks(np.arange(len(errors)), errors.index, color=INK)
        axes.invert_yaxis()
        axes.set_xlim(left=0)
        axes.grid()
        chart.legend(loc="upper right", ncols=5, frameon=False, handletextpad=0, columnspacing=0.5)
        return render_inline_svg(
            chart, "The error of each strategy. The table below it gives the same figures."
        )

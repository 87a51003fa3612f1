"""Write the report on the backtest of one election night or several."""

from pathlib import Path

import numpy as np
import pandas as pd
from markupsafe import Markup

from forecast.config import PALETTE, ElectionConfig
from forecast.evaluation.reports.backtest_summary import describe_hyperparameters
from forecast.evaluation.reports.pages import SCORE_NAMES, format_scores, write_report_page
from forecast.evaluation.scoring.measures import FORECAST_METHOD
from forecast.evaluation.scoring.night_scores import (
    RAW_COUNT_METHOD,
    SWING_METHOD,
    NightBacktest,
)
from forecast.rendering.charts.svg_figures import create_figure, render_inline_svg

LINE_STYLES = {FORECAST_METHOD: "-", SWING_METHOD: "--", RAW_COUNT_METHOD: ":"}
PLOTTED_SCORES = [
    *("seat_error", "coverage", "margin_rmse_reporting", "margin_rmse"),
    *("wrong_favourites", "projections"),
]
LINEAR_HOURS = 12
"""The time axis is linear for this long, and logarithmic afterwards."""
HOUR_TICKS = np.array([0, 2, 4, 6, 8, 12, 48, 240])


def write_night_report(
    config: ElectionConfig, result: NightBacktest, output_directory: Path
) -> None:
    """Write the page and CSV files. `config` gives only the name and the theme."""
    files = {
        "scores.csv": result.scores,
        "by_declarations.csv": result.by_declarations,
        "projections.csv": result.projections,
    }
    nights = {
        name: {
            "plots": {
                SCORE_NAMES[score]: _plot_score(scores, score)
                for score in PLOTTED_SCORES
                if scores[score].any()
            },
            "table": format_checkpoints(scores),
        }
        for name, scores in result.scores.groupby("election", sort=False)
    }
    write_report_page(
        config,
        "backtest-night.html",
        output_directory,
        files,
        result=result,
        sizes=describe_hyperparameters(result),
        projections=describe_projections(result.projections),
        by_declarations=format_scores(result.by_declarations),
        nights=nights,
        files=list(files),
    )


def describe_night_backtest(result: NightBacktest) -> str:
    """Tabulate as text the forecast's scores through each night, and all scores by declarations."""
    scores = result.scores[result.scores["method"] == FORECAST_METHOD].drop(columns="method")
    tables = {
        **{name: format_checkpoints(rows) for name, rows in scores.groupby("election", sort=False)},
        "By number of declarations": format_scores(result.by_declarations),
    }
    sections = [
        *(f"{title}\n{table.to_string(index=False)}" for title, table in tables.items()),
        *(f"{row.election} was not scored: {row.reason}" for row in result.skipped.itertuples()),
        f"{describe_projections(result.projections)}\n{describe_hyperparameters(result)}",
    ]
    return "\n\n".join(sections)


def format_checkpoints(scores: pd.DataFrame) -> pd.DataFrame:
    """Format one night's rows of `NightBacktest.scores` as text, with times in UTC."""
    table = scores.drop(columns=["election", "milestone", "ranges"])
    table["time"] = table["time"].dt.strftime("%d %b %H:%M")
    return format_scores(table).rename(columns={"Time": "Time (UTC)"})


def describe_projections(projections: pd.DataFrame) -> str:
    """State how many projections were made, and name those that were wrong."""
    wrong = projections[~projections["correct"]]
    names = "; ".join(f"{row.election}: {row.party} in {row.area}" for row in wrong.itertuples())
    return f"Projections: {len(projections):,} made, {len(wrong):,} wrong" + (
        f" ({names})." if names else "."
    )


def _plot_score(scores: pd.DataFrame, score: str) -> Markup:
    """Plot `score` against time, with a line for each method that has it."""
    hours = (scores["time"] - scores["time"].min()) / pd.Timedelta(hours=1)
    with create_figure(260, 300) as chart:
        axes = chart.add_axes((0.15, 0.17, 0.8, 0.62), xlabel="Hours since the first checkpoint")
        for (method, style), colour in zip(LINE_STYLES.items(), PALETTE, strict=False):
            if len(values := scores[score][scores["method"] == method].dropna()):
                axes.plot(hours[values.index], values, style, color=colour, label=method)
        axes.set_xscale("symlog", linthresh=LINEAR_HOURS, linscale=3)
        axes.minorticks_off()
        ticks = HOUR_TICKS[hours.max() >= HOUR_TICKS]
        axes.set_xticks(ticks, map(str, ticks))
        axes.set(xlim=(0, max(hours.max(), 1)), ylim=(0, 1.05 * scores[score].max()))
        axes.grid()
        axes.legend(
            loc="lower left", bbox_to_anchor=(0, 1.01), frameon=False, borderpad=0, labelspacing=0.2
        )
        return render_inline_svg(
            chart, f"{SCORE_NAMES[score]} through the night. The table below has the same figures."
        )

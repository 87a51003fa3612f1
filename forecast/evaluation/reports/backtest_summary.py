"""Write the report on the backtests of a directory of elections."""

from pathlib import Path

import pandas as pd

from forecast.config import ElectionConfig
from forecast.evaluation.reports.pages import (
    format_scores,
    write_report_page,
)
from forecast.evaluation.reports.plots import plot_calibration_by_measure
from forecast.evaluation.scoring.aggregation import BacktestSummary
from forecast.evaluation.scoring.measures import MEASURES, TITLES
from forecast.evaluation.scoring.night_scores import NightBacktest

DISPLAYED_COLUMNS = [
    *("forecasts", "called", "areas", "crps", "brier", "log_score", "rmse", "mae", "seat_error"),
    *("coverage", "width", "interval_score"),
]


def write_summary_report(name: str, result: BacktestSummary, output_directory: Path) -> None:
    """Write the page and CSV files of the backtests of the directory `name`."""
    files = {
        "scores.csv": result.scores,
        "by_horizon.csv": result.by_horizon,
        "overall.csv": result.overall,
        "calibration.csv": result.calibration,
        "elections.csv": result.elections,
        "skipped.csv": result.skipped,
    }
    horizons = [
        {
            "title": format_horizon(days),
            "tables": format_tables_by_measure(
                result.by_horizon[result.by_horizon["days"] == days]
            ),
            "plots": plot_calibration_by_measure(
                result.calibration[result.calibration["days"] == days]
            ),
            "elections": format_tables_by_measure(
                result.scores[result.scores["days"] == days], "election"
            ),
        }
        for days in result.by_horizon["days"].unique()
    ]
    write_report_page(
        # The theme needs no other setting.
        ElectionConfig.model_construct(name=name),  # type: ignore[call-arg]
        "backtests.html",
        output_directory,
        files,
        result=result,
        sizes=describe_hyperparameters(result),
        evidence=describe_published_estimates(result),
        horizons=horizons,
        overall=format_tables_by_measure(result.overall) if len(horizons) > 1 else {},
        files=list(files),
    )


def format_horizon(days: int) -> str:
    """Return the heading for a horizon of `days` before the vote."""
    return {0: "On polling day", 1: "On the eve"}.get(days, f"{days} days before")


def format_tables_by_measure(scores: pd.DataFrame, *index_columns: str) -> dict[str, pd.DataFrame]:
    """Return the main scores as text, in one table for each of `MEASURES` that has any."""
    displayed = scores.filter([*index_columns, "method", *DISPLAYED_COLUMNS]).rename(
        columns={"areas": "scored"}
    )
    tables = {TITLES[measure]: displayed[scores["measure"] == measure] for measure in MEASURES}
    return {title: format_scores(rows) for title, rows in tables.items() if len(rows)}


def describe_published_estimates(result: BacktestSummary) -> str:
    """Name the forecasters whose estimates were evidence in each election; empty if none were."""
    elections = result.elections[result.elections["published_estimates"] != ""]
    if elections.empty:
        return ""
    uses = "; ".join(elections["election"] + ": " + elections["published_estimates"])
    return (
        f"Some forecasts used published estimates as evidence, so they are not independent of them "
        f"({uses}). Undated estimates count as known at every horizon."
    )


def describe_hyperparameters(result: BacktestSummary | NightBacktest) -> str:
    """Return a sentence that says whether the scores may be in-sample."""
    elections = result.elections
    shipped = elections["election"][elections["sizes"] == ""]
    caution = "so the scores are in-sample for any election that those sizes were learned from."
    if shipped.empty:
        return "Each election was forecast with the sizes given for it, not with the shipped ones."
    if len(shipped) == len(elections):
        return f"Every election was forecast with the shipped sizes, {caution}"
    return (
        f"The shipped sizes were used for {', '.join(shipped)}, {caution} "
        "Each of the others was forecast with the sizes given for it."
    )

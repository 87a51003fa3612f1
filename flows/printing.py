"""Print results as plain-text tables."""

import pandas as pd

from forecast.evaluation.reports.backtest_summary import (
    describe_hyperparameters,
    describe_published_estimates,
    format_horizon,
    format_tables_by_measure,
)
from forecast.evaluation.reports.pages import format_scores
from forecast.evaluation.scoring.aggregation import BacktestSummary
from forecast.evaluation.scoring.areas import Backtest
from forecast.evaluation.scoring.evidence_peers import describe_evidence_peers
from forecast.evaluation.scoring.measures import FORECAST_METHOD


def print_table(table: pd.DataFrame, title: str = "") -> None:
    """Print `title`, if there is one, and then `table` unless it is empty."""
    if title:
        print(f"\n{title}")
    if len(table):
        print(table.to_string(index=False))


def print_backtest(result: Backtest) -> None:
    """Print the national shares of one election's backtest, and its scores by measure."""
    print_table(format_scores(result.national), f"The forecast of {result.forecast.day}")
    for measure, rows in result.scores.groupby("measure", sort=False):
        print_table(format_scores(rows.drop(columns="measure")), str(measure))
    if disclosure := describe_evidence_peers(result.forecast.record):
        print(f"\n{disclosure}")


def print_backtests(result: BacktestSummary) -> None:
    """Print the forecast's scores by election, and then every method's averages by horizon."""
    scores = result.scores[result.scores["method"] == FORECAST_METHOD].drop(columns="method")
    for title, table in format_tables_by_measure(scores, "election", "days").items():
        print_table(table, f"By election: {title}")
    averages = {format_horizon(days): rows for days, rows in result.by_horizon.groupby("days")}
    if len(averages) > 1:
        averages["All horizons"] = result.overall
    for horizon, rows in averages.items():
        for title, table in format_tables_by_measure(rows).items():
            print_table(table, f"{horizon}: {title}")
    if len(result.skipped):
        print("\nNot forecast")
    for row in result.skipped.itertuples():
        print(f"{row.election}, {format_horizon(row.days).lower()}, {row.method}: {row.reason}")
    print(f"\n{describe_hyperparameters(result)}")
    if disclosure := describe_published_estimates(result):
        print(disclosure)


def print_comparison(scores: pd.DataFrame) -> None:
    """Print the mean absolute error by sample size, strategy and party."""
    errors = scores.pivot_table("mae", ["size", "strategy"], "party", sort=False)
    print_table(errors.round(2).reset_index(), "Mean absolute error, in points")

"""Write the reports on a backtest, a model comparison and a frame."""

from pathlib import Path
from typing import Any

import pandas as pd

from forecast.config import PALETTE, ElectionConfig
from forecast.domain import Frame
from forecast.evaluation.reports.plots import (
    plot_calibration_by_measure,
    plot_scatter,
    plot_strategy_errors,
)
from forecast.evaluation.scoring.backtest import Backtest
from forecast.evaluation.scoring.evidence_peers import describe_evidence_peers
from forecast.evaluation.scoring.measures import (
    MARGIN,
    TITLES,
)
from forecast.rendering.downloads.safe_csv import render_safe_csv
from forecast.rendering.theme import Theme
from forecast.runtime import write_atomically

SCORE_NAMES = {
    **{"areas": "Areas", "rmse": "RMSE", "mae": "MAE", "mean_error": "Mean error"},
    **{"rmse_less_mean": "RMSE less mean", "correlation": "Correlation", "slope": "Slope"},
    **{"coverage": "Coverage", "width": "Width", "interval_score": "Interval score"},
    **{"called": "Called", "brier": "Brier", "seat_error": "Seat error", "crps": "CRPS"},
    **{"margin_rmse": "Margin RMSE", "margin_rmse_reporting": "Margin RMSE where counted"},
    **{"wrong_favourites": "Wrong favourites", "projections": "Projections"},
}


def write_backtest_report(config: ElectionConfig, result: Backtest, output_directory: Path) -> None:
    """Write the page and CSV files of one election's backtest."""
    parties = config.parties
    titles = {code: party.name for code, party in parties.items()}
    titles |= TITLES | {"turnout": "Turnout", "other": titles.get("other", "Others")}
    titles[MARGIN] = "Margin: " + " less ".join(titles[code] for code in result.leaders)
    plots = {
        titles[str(measure)]: plot_scatter(
            rows["real"], rows["predicted"], "Result", "Forecast", colour
        )
        for measure, rows in result.points.groupby("measure", sort=False)
        for colour in [parties[str(measure)].colour if measure in parties else PALETTE[0]]
    }
    tables = {
        titles[str(measure)]: format_scores(rows.drop(columns="measure"))
        for measure, rows in result.scores.groupby("measure", sort=False)
    }
    write_report_page(
        config,
        "backtest.html",
        output_directory,
        {"scores.csv": result.scores, "points.csv": result.points},
        result=result,
        evidence=describe_evidence_peers(result.forecast.record),
        overall=format_scores(result.national),
        plots=plots,
        calibration=plot_calibration_by_measure(result.calibration),
        tables=tables,
    )


def write_comparison_report(
    config: ElectionConfig, scores: pd.DataFrame, output_directory: Path
) -> None:
    """Write the page and CSV file of the scores from `compare_models`."""
    sections = {
        config.parties[str(party)].name: (
            plot_strategy_errors(means),
            format_scores(means.reset_index()),
        )
        for party, rows in scores.dropna(subset="mae").groupby("party", sort=False)
        for means in [
            rows.groupby(["size", "strategy"], sort=False)[["mae", "rmse", "correlation"]].mean()
        ]
    }
    write_report_page(
        config, "compare.html", output_directory, {"scores.csv": scores}, sections=sections
    )


def write_frame_report(
    config: ElectionConfig, frame: Frame, fit: pd.DataFrame, output_directory: Path
) -> None:
    """Write the page and CSV file of a frame's composition, and of its `fit` to each margin."""
    profile_shares = frame.sum_by_profile() * 100 / frame.weight.sum()
    make_up = {
        name: pd.Series(profile_shares).groupby(column, observed=True).sum()
        for name, column in frame.profiles.items()
    }
    write_report_page(
        config,
        "frame.html",
        output_directory,
        {"fit.csv": fit.assign(gap=100 * fit["gap"]).rename(columns={"gap": "gap_pct"})},
        frame=frame,
        fit=find_largest_gaps(fit),
        make_up=make_up,
    )


def find_largest_gaps(fit: pd.DataFrame) -> pd.DataFrame:
    """Return each margin's number of targets, and the target with the largest relative gap."""
    largest = fit.sort_values("gap", kind="stable").groupby("margin").last()
    columns = {
        "Targets": fit.groupby("margin").size(),
        "Largest gap": largest["gap"].map("{:.4%}".format),
        "Where": largest["place"].astype(str) + ", " + largest["level"].astype(str),
    }
    return pd.DataFrame(columns).rename_axis("Margin").reset_index()


def format_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Format the numeric columns of `scores` as text, and drop the empty ones."""
    digits = dict.fromkeys(scores.select_dtypes("integer"), 0) | {
        "areas": 0,
        "called": 0,
        "seats": 0,
        "real_seats": 0,
        "seat_error": 1,
        "size": 0,
        "scored": 0,
        "wrong_favourites": 1,
        "projections": 0,
        "wrong_projections": 0,
        "brier": 4,
        "correlation": 3,
        "coverage": 3,
        "log_score": 3,
    }
    scores = scores.dropna(axis="columns", how="all")
    texts = {
        name: scores[name]
        .map(f"{{:.{digits.get(name, 2)}f}}".format, na_action="ignore")
        .fillna("")
        for name in scores.select_dtypes("number")
    }
    return scores.assign(**texts).rename(
        columns=lambda name: SCORE_NAMES.get(name, name.replace("_", " ").capitalize())
    )


def write_report_page(
    config: ElectionConfig,
    template: str,
    output_directory: Path,
    downloads: dict[str, pd.DataFrame],
    **context: Any,
) -> None:
    """Write index.html from `template`, with its assets and a CSV file for each of `downloads`."""
    theme = Theme(config)
    files = {name: render_safe_csv(table) for name, table in downloads.items()} | theme.files
    files["index.html"] = theme.render_page(template, "index.html", **context)
    for name, content in files.items():
        write_atomically(output_directory / name, content)

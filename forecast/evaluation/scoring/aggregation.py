"""The backtests of many elections and horizons, and their averages."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from forecast.evaluation.scoring.measures import (
    FORECAST_METHOD,
    MEASURES,
    SCORES,
    format_matched_method,
)

KEYS = ["election", "days"]
COUNT_COLUMNS = ["areas", "called"]


@dataclass(frozen=True)
class BacktestSummary:
    scores: pd.DataFrame
    """Each backtest's scores, preceded by the columns `election` and `days` before the vote."""
    calibration: pd.DataFrame
    """Pooled over the elections, for each horizon."""
    skipped: pd.DataFrame
    """What could not be forecast or scored: election, days, method and reason."""
    elections: pd.DataFrame
    """The scored elections: election, fictional, quick, sizes (empty for the default file), and
    published_estimates (the forecasters that were evidence at any horizon).
    """

    @cached_property
    def by_horizon(self) -> pd.DataFrame:
        averages = {days: _average_scores(scores) for days, scores in self.scores.groupby("days")}
        return pd.concat(averages, names=["days"]).reset_index("days").reset_index(drop=True)

    @cached_property
    def overall(self) -> pd.DataFrame:
        return _average_scores(self.scores)


def _average_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Sum the counts, and average the other scores with equal weight on each forecast."""
    rows = [
        {"method": method, "measure": measure, "forecasts": len(method_rows)}
        | method_rows[SCORES].mean().to_dict()
        | method_rows[COUNT_COLUMNS].sum(min_count=1).to_dict()
        for measure in MEASURES
        for method, method_rows in _match_methods(
            scores[scores["measure"] == measure].set_index(KEYS)
        )
    ]
    return pd.DataFrame(rows)


def _match_methods(scores: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield each method's rows, and the forecast's on the same subset if the method has fewer."""
    methods = {str(method): rows for method, rows in scores.groupby("method", sort=False)}
    if (forecast_rows := methods.pop(FORECAST_METHOD, None)) is None:
        return
    yield FORECAST_METHOD, forecast_rows
    matched_names = {format_matched_method(method) for method in methods}
    for method, rows in methods.items():
        if method in matched_names:
            continue
        yield method, rows
        matched = methods.get(format_matched_method(method), forecast_rows.iloc[:0])
        common = forecast_rows[forecast_rows.index.isin(rows.index.difference(matched.index))]
        if len(common) < len(forecast_rows):
            yield format_matched_method(method), pd.concat([matched, common])

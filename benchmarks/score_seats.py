"""Print the headline scores of a backtest of many elections, for each horizon.

Run as `python -m benchmarks.score_seats WORKSPACE/backtest`, after `forecast backtest DATA/seats`.
"""

import sys
from pathlib import Path

import pandas as pd

from forecast.evaluation.scoring.measures import AREA_SHARES, FORECAST_METHOD, SEATS, WINNERS
from forecast.evaluation.scoring.metrics import PROBABILITY_BINS


def read_headline_scores(directory: Path) -> pd.DataFrame:
    """Return one row for each horizon, from the CSV files that a backtest wrote to `directory`."""
    scores = _read_forecast_rows(directory / "by_horizon.csv")
    winners, shares, seats = (scores.loc[measure] for measure in (WINNERS, AREA_SHARES, SEATS))
    bands = _read_forecast_rows(directory / "calibration.csv").loc[WINNERS]
    favourites = bands[bands["band"] == len(PROBABILITY_BINS)]
    columns = {
        "elections": winners["forecasts"],
        "contests": winners["areas"],
        "winners called": winners["called"],
        "Brier score": winners["brier"],
        "area CRPS": shares["crps"],
        "area coverage": shares["coverage"],
        "seat CRPS": seats["crps"],
        "seat coverage": seats["coverage"],
        f"favourites at {PROBABILITY_BINS[-1]:.1%} or more": favourites["weight"],
        "of which lost": (favourites["weight"] * (1 - favourites["happened"])).round(),
    }
    return pd.DataFrame(columns)


def _read_forecast_rows(file: Path) -> pd.DataFrame:
    rows = pd.read_csv(file, index_col=["measure", "days"]).sort_index()
    return rows[rows["method"] == FORECAST_METHOD]


if __name__ == "__main__":
    print(read_headline_scores(Path(sys.argv[1])).T.to_string(float_format="{:,.5g}".format))

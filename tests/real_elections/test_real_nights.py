"""Two real nights, with the shipped hyperparameters. docs/rehearsals.md has the held-out scores."""

import pandas as pd

from benchmarks.score_nights import MARGIN_RMSE_BOUNDS, load_night
from forecast.evaluation.backtests.night import score_night


def score_checkpoints(data, name, times):
    scores = score_night(name, *load_night(data, name, None), times, milestones={}).scores
    return scores[scores["method"] == "forecast"]


def test_british_seats_are_close_after_100_declarations(shared_data):
    feed = pd.read_csv(shared_data / "night/gb2024/feed.csv")
    times = pd.to_datetime(feed.groupby("area")["time"].last(), utc=True).sort_values()
    scores = score_checkpoints(shared_data, "gb2024", [times.iloc[99]]).iloc[0]
    assert scores["declared"] == 100
    assert scores["seat_error"] <= 70


def test_american_margins_are_close_despite_biased_counts(shared_data):
    scores = score_checkpoints(shared_data, "us2020", list(MARGIN_RMSE_BOUNDS)).set_index("time")
    for time, bound in MARGIN_RMSE_BOUNDS.items():
        assert scores.loc[time, "margin_rmse_reporting"] <= bound
    assert scores["projections"].max() >= 25
    assert scores["wrong_projections"].max() == 0

import numpy as np
import pandas as pd
import pytest

from tests.support.sandbox import crawl_directory


def test_backtest_scores_forecast_baselines_and_peers(completed_project, tmp_path):
    inputs = completed_project.config.tables.frame.path.parent
    results, previous = (
        pd.read_csv(inputs / name) for name in ("truth/results.csv", "previous.csv")
    )
    for table in (results, previous):
        table["share"] = 100 * table.votes / table.groupby("area").votes.transform("sum")
    results.assign(share=results.share + 2, low=results.share + 1, high=results.share + 3).to_csv(
        tmp_path / "rival.csv"
    )
    scores = completed_project.backtest(
        inputs / "truth/results.csv", peers=[tmp_path / "rival.csv"]
    ).scores.set_index(["method", "measure"])

    union = results.party == "union"
    predicted = completed_project.forecast().areas.query("party == 'union'").share.to_numpy()
    swing = 100 * (
        results.votes[union].sum() / results.votes.sum()
        - previous.votes[union].sum() / previous.votes.sum()
    )
    assert scores.mae["forecast", "union"] == pytest.approx(
        np.abs(predicted - results.share[union]).mean()
    )
    assert scores.mae["uniform swing (true national)", "union"] == pytest.approx(
        (previous.share + swing - results.share)[union].abs().mean()
    )
    assert scores.rmse["forecast", "union"] < scores.rmse["direct estimate", "union"]
    assert scores.loc[("rival", "union"), ["rmse", "coverage", "width"]].tolist() == pytest.approx(
        [2, 0, 2]
    )
    assert scores.loc[("rival", "winners"), ["called", "seat_error"]].tolist() == [24, 0]
    assert scores.mae["forecast", "turnout"] < 5
    assert "scores.csv" in crawl_directory(completed_project.workspace.directory / "backtest")
    assert not (completed_project.workspace.public / "backtest").exists()

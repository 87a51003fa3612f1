"""A real election of races between candidates. docs/races.md has the leave-one-out figures."""

import pytest

from benchmarks.score_races import score_races
from forecast.config import load_hyperparameters
from forecast.evaluation.backtests.past_election import PastElection
from forecast.evaluation.learning.races import fit_race_averages, fit_race_prior
from forecast.evaluation.learning.training_set import load_training_set
from forecast.evaluation.scoring.forecast_scoring import score_forecast
from forecast.pipeline import compute_forecast


def test_senate_is_forecast_scored_beside_its_peers_and_learned_from(shared_data, tmp_path):
    past = PastElection("us2020", shared_data / "senate/us2020")
    training = load_training_set([past], tmp_path)
    assert not (training.skipped or training.polled or training.areas)
    (election,) = training.races
    snapshot = election.snapshot
    forecast = compute_forecast(snapshot, None, snapshot.settings)
    scores = score_races(forecast, election, past.directory)
    assert scores["rmse"] <= 6.1
    assert scores["brier"] <= 0.0583  # That of the regression in scores.csv.
    assert scores["margin_coverage"] >= 0.9

    inputs = past.build_evaluation_inputs(snapshot.config.tables)
    table = score_forecast(snapshot.config, forecast, inputs).scores
    peer = table.set_index(["method", "measure"]).loc["fivethirtyeight"]
    assert peer.rmse["margin"] == pytest.approx(7.62, abs=0.01)
    assert peer.brier["winners"] == pytest.approx(0.0534, abs=0.001)

    averages = fit_race_averages([election])
    assert 0.02 < averages.sponsor_bias < 0.15
    # Incumbents had almost no advantage that year, and the fit starts from 0.5.
    assert fit_race_prior([election], load_hyperparameters().polls, averages).incumbency < 0.45

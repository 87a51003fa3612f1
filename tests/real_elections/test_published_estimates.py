"""Published estimates on a real election. docs/accuracy.md has the leave-one-out figures."""

from benchmarks.score_estimates import (
    BEST_PEER,
    WITH_ESTIMATES,
    WITHOUT_ESTIMATES,
    score_election,
)
from forecast.evaluation.backtests.past_election import PastElection


def test_pooled_forecast_beats_both_of_its_parts(shared_data, tmp_path):
    scores = score_election(PastElection("bc2026", shared_data / "seats/bc2026"), tmp_path)
    assert scores.rmse[WITH_ESTIMATES] < scores.rmse[[WITHOUT_ESTIMATES, BEST_PEER]].min() - 0.1
    assert scores.coverage[WITH_ESTIMATES] >= 0.9

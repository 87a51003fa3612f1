import numpy as np
import pandas as pd
import pytest
from scipy import stats

from forecast.evaluation.scoring.metrics import (
    compute_accuracy,
    compute_brier_score,
    compute_crps,
    compute_log_score,
    compute_probability_calibration,
    pool_calibration,
)


def test_accuracy_matches_worked_example():
    observed, predicted = np.array([10, 20, 30, np.nan]), np.array([14, 20, 26, 5])
    scores = compute_accuracy(predicted, observed, predicted - 3, predicted + 3)
    assert scores == pytest.approx(
        {
            "areas": 3,
            "rmse": (32 / 3) ** 0.5,
            "mae": 8 / 3,
            "mean_error": 0,
            "rmse_less_mean": (32 / 3) ** 0.5,
        }
        | {
            "correlation": 1,
            "slope": 0.6,
            "coverage": 1 / 3,
            "width": 6,
            "interval_score": 6 + 80 / 3,
        }
    )
    assert compute_brier_score(
        np.array([[0.8, 0.2], [0.4, 0.6]]), np.array([0, 0])
    ) == pytest.approx((0.2**2 + 0.6**2) / 2)


def test_crps_matches_pairwise_definition():
    rng = np.random.default_rng(0)
    simulations, observed = rng.integers(0, 9, (40, 3)), np.array([2, 4.5, 20])
    spread = np.abs(simulations[:, None] - simulations).mean(axis=(0, 1))
    assert compute_crps(simulations, observed) == pytest.approx(
        np.abs(simulations - observed).mean(axis=0) - spread / 2
    )


def test_crps_matches_closed_form_for_normal():
    draws = stats.norm.ppf(np.arange(0.5, 5_000) / 5_000)[:, None]
    expected = 2 * stats.norm.cdf(1) - 1 + 2 * stats.norm.pdf(1) - np.pi**-0.5
    assert compute_crps(draws, np.array([1.0])) == pytest.approx([expected], abs=1e-4)


def test_log_score_is_finite_at_zero_probability():
    probabilities = np.array([[0.5, 0.5], [1, 0]])
    assert compute_log_score(probabilities, np.array([0, 1])) == pytest.approx(
        np.log(2 * 10_000) / 2
    )


def test_pooled_calibration_weights_candidates_equally():
    one = compute_probability_calibration(
        "winners", np.array([0.6, 0.6, 0.6, 0.01]), np.array([1, 1, 0, 0])
    )
    other = compute_probability_calibration("winners", np.array([0.7]), np.array([0]))
    pooled = pool_calibration(pd.concat([one, other]))[["stated", "happened", "weight"]].to_numpy()
    assert pooled == pytest.approx(np.array([[0.01, 0, 1], [0.625, 0.5, 4]]))

"""The random walk, compared with a Kalman filter and with simulated true shares."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from forecast.models.polls import random_walk
from forecast.models.polls.random_walk import (
    VOLATILITY_MULTIPLIERS,
    VOLATILITY_PRIOR,
    Fieldwork,
    fit_random_walk,
)
from tests.support.synthetic_polls import POLL_HYPERPARAMETERS

POLLSTER_COUNT = 5


def simulate_fieldwork(rng, polls):
    """Oldest first."""
    return Fieldwork(
        age=np.sort(rng.integers(0, 60, polls))[::-1].astype(float),
        pollster_index=rng.integers(POLLSTER_COUNT, size=polls),
        pollsters=pd.RangeIndex(POLLSTER_COUNT),
        sampling_variance=0.25 / rng.choice([400, 1000, 2000, 50_000], polls),
        out_of_scope=rng.random(polls) < 0.3,
    )


def compute_poll_variance(fieldwork):
    return fieldwork.sampling_variance.clip(POLL_HYPERPARAMETERS.min_poll_sd**2)


def simulate_polls(rng, fieldwork, share):
    """Return the polled shares of one list, and its true share on each day back from today."""
    step = POLL_HYPERPARAMETERS.random_walk_sd * rng.choice(
        VOLATILITY_MULTIPLIERS, p=VOLATILITY_PRIOR
    )
    walk = np.append(0, rng.normal(0, step, 60).cumsum())
    errors = (
        rng.normal(0, POLL_HYPERPARAMETERS.house_effect_sd, POLLSTER_COUNT)[
            fieldwork.pollster_index
        ]
        + rng.normal(0, POLL_HYPERPARAMETERS.out_of_scope_sd) * fieldwork.out_of_scope
        + rng.normal(0, np.sqrt(compute_poll_variance(fieldwork)))
    )
    scale = 2 * np.sqrt(share * (1 - share))
    return share + scale * (walk[fieldwork.age.astype(int)] + errors), share + scale * walk


def run_kalman_filter(values, fieldwork, step):
    """Return the current state, its covariance, and the likelihood of `values`.

    The state is the level, the out-of-scope offset, and each pollster's house effect.
    """
    state = np.zeros(2 + POLLSTER_COUNT)
    covariance = np.diag(
        [
            100,
            POLL_HYPERPARAMETERS.out_of_scope_sd**2,
            *[POLL_HYPERPARAMETERS.house_effect_sd**2] * POLLSTER_COUNT,
        ]
    )
    days_to_next, likelihood = -np.diff(fieldwork.age, append=0), 1.0
    for poll, value in enumerate(values):
        if np.isfinite(value):
            design_row = np.array(
                [
                    1,
                    fieldwork.out_of_scope[poll],
                    *np.eye(POLLSTER_COUNT)[fieldwork.pollster_index[poll]],
                ]
            )
            variance = design_row @ covariance @ design_row + compute_poll_variance(fieldwork)[poll]
            likelihood *= stats.norm.pdf(value, design_row @ state, np.sqrt(variance))
            gain = covariance @ design_row / variance
            state = state + gain * (value - design_row @ state)
            covariance = covariance - np.outer(gain, gain) * variance
        covariance[0, 0] += step**2 * days_to_next[poll]
    return state, covariance, likelihood


@pytest.mark.parametrize("seed", range(3))
def test_gaussian_fit_equals_a_mixture_of_kalman_filters(seed, monkeypatch):
    monkeypatch.setattr(random_walk, "REWEIGHTING_ITERATIONS", 0)
    rng = np.random.default_rng(seed)
    fieldwork = simulate_fieldwork(rng, 25)
    poll_shares = np.column_stack([simulate_polls(rng, fieldwork, p)[0] for p in (0.45, 0.3, 0.2)])
    poll_shares[rng.random(25) < 0.4, 2] = np.nan
    fitted = fit_random_walk(poll_shares, fieldwork, POLL_HYPERPARAMETERS)

    for column, shares in enumerate(poll_shares.T):
        mean = np.nanmean(shares)
        scale = 2 * np.sqrt(mean * (1 - mean))
        filters = (
            run_kalman_filter(
                shares / scale, fieldwork, POLL_HYPERPARAMETERS.random_walk_sd * multiplier
            )
            for multiplier in VOLATILITY_MULTIPLIERS
        )
        states, covariances, likelihoods = map(np.array, zip(*filters, strict=True))
        probabilities = VOLATILITY_PRIOR * likelihoods / (VOLATILITY_PRIOR @ likelihoods)
        state = probabilities @ states
        variance = probabilities @ (covariances[:, 0, 0] + (states[:, 0] - state[0]) ** 2)
        assert fitted.level[column] == pytest.approx(scale * state[0], abs=1e-4)
        assert fitted.house_effects[:, column] == pytest.approx(scale * state[2:], abs=1e-4)
        assert fitted.level_sd[column] == pytest.approx(np.sqrt(variance), rel=0.01)


def test_intervals_cover_the_simulated_truth():
    rng, share = np.random.default_rng(0), 0.4
    today, earlier, unweighted, level_sd = [], [], [], []
    for _ in range(300):
        fieldwork = simulate_fieldwork(rng, 30)
        lists = [simulate_polls(rng, fieldwork, share) for _ in range(4)]
        poll_shares, truth = (np.column_stack(part) for part in zip(*lists, strict=True))
        fitted = fit_random_walk(poll_shares, fieldwork, POLL_HYPERPARAMETERS)
        today.append(fitted.level - truth[0])
        earlier.append(fitted.compute_level(np.array([45.0]))[0] - truth[45])
        unweighted.append(poll_shares.mean(axis=0) - truth[0])
        level_sd.append(fitted.level_sd * 2 * np.sqrt(share * (1 - share)))

    z_scores = np.abs(today) / np.array(level_sd)
    assert np.mean(z_scores < 1.96) == pytest.approx(0.95, abs=0.02)
    assert np.mean(z_scores < 0.674) == pytest.approx(0.5, abs=0.05)
    assert np.std(earlier) < np.std(today) < 0.7 * np.std(unweighted)

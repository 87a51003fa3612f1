"""Pooling on plain arrays, for two parties in 400 equal areas."""

import numpy as np
import pytest

from forecast.config import PublishedEstimateHyperparameters
from forecast.domain import ShareDistribution, normalize_shares
from forecast.models.estimate_pooling import EstimateComparison, pool_estimates

AREA_COUNT, SD, NATIONAL_SD = 400, 0.03, 0.02
VOTERS = np.ones(AREA_COUNT)
MEANS = np.full((AREA_COUNT, 2), 0.5)
HYPERPARAMETERS = PublishedEstimateHyperparameters(
    shared_variance_ratio=2, forecaster_variance_ratio=1.5, level_sd=0.015
)
OWN_SD = SD / np.sqrt(3)
FORECASTER_SD = OWN_SD * np.sqrt(1.5)


def draw_errors(seed, sd, count=1):
    """Errors (count, areas, 2) that are centred, and opposite for the two parties."""
    errors = np.random.default_rng(seed).normal(0, sd, (count, AREA_COUNT, 1))
    return (errors - errors.mean(axis=1, keepdims=True)) * [1, -1]


def pool(deviations, drift_variances=0.0, loadings=None, prior_sd=SD):
    loadings = np.full((2, AREA_COUNT, 1), NATIONAL_SD) if loadings is None else loadings
    comparison = EstimateComparison(
        ShareDistribution(MEANS, np.full(MEANS.shape, prior_sd), loadings),
        VOTERS,
        deviations,
        np.full(MEANS.shape, SD**2),
        np.zeros(len(deviations)) + drift_variances,
    )
    return pool_estimates(comparison, HYPERPARAMETERS)


def compute_move(deviations, **options):
    """The antisymmetric part of the change in root shares, which renormalisation barely affects."""
    roots = np.sqrt(pool(deviations, **options).means)
    return (roots - roots[:, ::-1]) / 2


@pytest.mark.parametrize("count", [1, 3, 12])
def test_posterior_is_the_gaussian_conditional(count):
    deviations = draw_errors(0, OWN_SD) + draw_errors(1, FORECASTER_SD, count)
    covariance = OWN_SD**2 + FORECASTER_SD**2 * np.eye(count)
    weights = np.linalg.solve(covariance, np.full(count, OWN_SD**2))
    assert compute_move(deviations) == pytest.approx(np.tensordot(weights, deviations, 1), abs=1e-3)
    posterior = pool(deviations)
    expected_variance = SD**2 - OWN_SD**2 * weights.sum()
    assert posterior.idiosyncratic_sd**2 == pytest.approx(expected_variance, rel=0.01)
    assert posterior.factor_loadings == pytest.approx(NATIONAL_SD)


def test_copies_of_one_forecaster_count_once_beside_the_others():
    deviations = draw_errors(0, OWN_SD) + draw_errors(1, FORECASTER_SD, 3)
    copies = deviations[0] + np.linspace(-0.03, 0.03, 9)[:, None, None] * [1, -1]
    with_copies = np.concatenate([deviations, copies])
    assert pool(with_copies).means == pytest.approx(pool(deviations).means, abs=1e-4)
    assert pool(with_copies).variance == pytest.approx(pool(deviations).variance, rel=1e-3)


def test_slightly_altered_copies_count_as_little_more_than_one():
    single = draw_errors(0, SD)
    copies = single + draw_errors(1, 0.002, 10)
    assert compute_move(copies).std() < 1.05 * compute_move(single).std()


def test_partial_copy_does_not_displace_the_full_release():
    full = draw_errors(0, SD)
    partial = np.where(np.arange(AREA_COUNT)[:, None] < 200, full, np.nan)
    both = np.concatenate([partial, full])
    assert compute_move(both) == pytest.approx(compute_move(full), abs=1e-3)


def test_drift_is_shared_by_releases_of_one_date():
    deviations = draw_errors(0, OWN_SD) + draw_errors(1, FORECASTER_SD, 8)
    weight = OWN_SD**2 / (OWN_SD**2 + SD**2 + FORECASTER_SD**2 / 8)
    move = compute_move(deviations, drift_variances=SD**2)
    assert move == pytest.approx(weight * deviations.mean(axis=0), abs=5e-4)


@pytest.mark.parametrize("step", [1, 2])
def test_national_level_of_a_release_is_ignored(step):
    is_covered = np.arange(AREA_COUNT)[:, None] % step == 0
    deviations = np.where(is_covered, draw_errors(0, SD), np.nan)
    shifted = pool(deviations + np.array([0.05, -0.05])).means
    assert shifted == pytest.approx(pool(deviations).means, abs=5e-4)
    assert normalize_shares(VOTERS @ shifted) == pytest.approx(0.5)


def test_uncovered_areas_follow_the_covered_areas_of_their_region():
    pattern = (np.arange(AREA_COUNT) < 40) - 0.1
    loadings = np.tile(0.04 * pattern[:, None], (2, 1, 1))
    deviations = pattern[None, :, None] * [0.05, -0.05]
    deviations[0, 1::2] = np.nan
    move = compute_move(deviations, loadings=loadings)[:, 0]
    ratios = (
        move[1:40:2] / move[:40:2]
    )  # near 1 without localisation, and under a half with all of it
    assert move[:40].min() > 0.02 and (ratios > 0.75).all() and (ratios < 1).all()
    assert move[40:] == pytest.approx(-move[:40].mean() / 9, abs=1e-3)


def test_vague_prior_is_replaced_and_gets_the_errors_of_an_estimate():
    deviations = draw_errors(0, SD)
    assert compute_move(deviations, prior_sd=1) == pytest.approx(deviations[0], rel=0.02, abs=1e-4)
    expected_variance = SD**2 - OWN_SD**2 + FORECASTER_SD**2
    posterior = pool(deviations, prior_sd=1)
    assert posterior.idiosyncratic_sd**2 == pytest.approx(expected_variance, rel=0.01)

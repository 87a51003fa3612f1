"""The update in factor space, checked against the dense Kalman update."""

import numpy as np
import pytest
from scipy import sparse

from forecast.domain import Observation, ShareDistribution, normalize_shares
from forecast.models.update import LOCALIZATION_TAPER, update_distribution


def build_covariance(idiosyncratic_sd, loadings):
    return np.diag(idiosyncratic_sd**2) + loadings @ loadings.T


def build_random_case(seed):
    """Return a prior of 30 areas, and an observation of 6 sets that is too close to be an outlier."""
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet([20, 15, 5], 30)
    prior = ShareDistribution(
        shares, rng.uniform(0.01, 0.04, (30, 3)), rng.normal(0, 0.02, (3, 30, 4))
    )
    members = rng.permutation(np.arange(30) % 8) == np.arange(6)[:, None]
    weights = normalize_shares(members * rng.uniform(1, 3, 30))
    roots = np.sqrt(weights @ shares) + rng.uniform(-0.008, 0.008, (6, 3))
    roots[2, 1] = np.nan
    sd, loadings = rng.uniform(0.02, 0.03, (6, 3)), rng.normal(0, 0.01, (3, 6, 2))
    return prior, Observation(sparse.csr_array(weights), roots, sd, loadings)


def compute_dense_update(prior, observation, taper):
    """Return the means and variances, by the textbook formulas on matrices of areas by areas."""
    root_means, variances = [], []
    for index, shares in enumerate(prior.means.T):
        is_observed = np.isfinite(observation.root_shares[:, index])
        weights = observation.weights.toarray()[is_observed]
        predicted = np.sqrt(weights @ shares)
        jacobian = weights * np.sqrt(shares) / predicted[:, None]
        loadings = prior.factor_loadings[index]
        covariance = build_covariance(prior.idiosyncratic_sd[:, index], loadings)
        noise = build_covariance(
            observation.idiosyncratic_sd[is_observed, index],
            observation.factor_loadings[index, is_observed],
        )
        total = jacobian @ covariance @ jacobian.T + noise
        gain = covariance @ jacobian.T @ np.linalg.inv(total)

        sets = np.vstack([jacobian, np.sqrt(shares) * ~weights.any(axis=0)])
        within = (np.eye(30) - (sets > 0).T @ normalize_shares(sets)) @ loadings
        design = jacobian @ loadings
        off_diagonal = design @ design.T * (1 - np.eye(len(design)))
        tapered = taper * np.linalg.inv(total - (1 - taper) * off_diagonal)
        gain += within @ design.T @ (tapered - np.linalg.inv(total))

        innovation = observation.root_shares[is_observed, index] - predicted
        root_means.append(np.sqrt(shares) + gain @ innovation)
        remainder = np.eye(30) - gain @ jacobian
        variances.append(np.diag(remainder @ covariance @ remainder.T + gain @ noise @ gain.T))
    return normalize_shares(np.transpose(root_means) ** 2), np.transpose(variances)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("taper", [1, 0.1])
def test_update_equals_the_dense_update(seed, taper):
    prior, observation = build_random_case(seed)
    posterior = update_distribution(prior, [observation], taper)
    means, variance = compute_dense_update(prior, observation, taper)
    assert posterior.means == pytest.approx(means)
    assert posterior.variance == pytest.approx(variance)


@pytest.mark.parametrize("set_count", [1, 50])
def test_slope_in_unobserved_areas_needs_many_sets(set_count):
    positions = np.resize([1.0, -1.0], 100)
    slope = 0.03 * np.array([positions, -positions])[..., None]
    prior = ShareDistribution(np.full((100, 2), 0.5), np.full((100, 2), 0.02), slope)
    true_roots = np.sqrt(0.5) + slope[..., 0].T
    observation = Observation(
        sparse.eye_array(set_count, 100, format="csr"),
        true_roots[:set_count],
        np.full((set_count, 2), 0.02),
        np.zeros((2, set_count, 0)),
    )
    roots = np.sqrt(update_distribution(prior, [observation]).means[:, 0])
    assert roots[0] - np.sqrt(0.5) > 0.7 * 0.03
    # The slope is the mean of a random effect, of which the taper is the fraction that sets share.
    shared_variance = LOCALIZATION_TAPER * 0.03**2
    set_variance = 0.03**2 - shared_variance + 2 * 0.02**2
    expected = shared_variance / (shared_variance + set_variance / set_count)
    assert (roots[-2] - roots[-1]) / (2 * 0.03) == pytest.approx(expected, rel=0.01)


def test_outlier_moves_its_own_area_and_little_else():
    shares = np.full((40, 2), 0.5)
    prior = ShareDistribution(shares, np.full((40, 2), 0.03), np.full((2, 40, 1), 0.03))
    roots = np.sqrt([[0.9, 0.1], *[[0.5, 0.5]] * 4])
    weights = sparse.eye_array(5, 40, format="csr")
    observation = Observation(weights, roots, np.full((5, 2), 0.02), np.zeros((2, 5, 0)))
    means = update_distribution(prior, [observation]).means
    assert means[0, 0] > 0.75
    assert means[-1, 0] < 0.515  # A Gaussian update gives 0.57.


def test_absent_candidate_stays_at_zero():
    shares = np.array([[0.5, 0.5, 0], [0.4, 0.4, 0.2]])
    prior = ShareDistribution(shares, 0.03 * (shares > 0), 0.03 * (shares > 0).T[..., None])
    weights, roots = sparse.csr_array([[0.5, 0.5]]), np.sqrt([[0.4, 0.4, 0.2]])
    observation = Observation(weights, roots, np.full((1, 3), 0.01), np.zeros((3, 1, 0)))
    means = update_distribution(prior, [observation]).means
    assert means[0, 2] == 0 and means[1, 2] > 0.3

"""Pool other forecasters' estimates with the model's own, by precision, on root shares.

The model is one more forecaster: part of its error is common to all, as all use the same previous
result and local polls. Only the rest is reduced, so no weight exceeds 1.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import optimize

from forecast.config import PublishedEstimateHyperparameters
from forecast.domain import ShareDistribution, normalize_shares
from forecast.models.update import LOCALIZATION_TAPER, update_distribution

DUPLICATE_RADIUS = 0.5
"""A judgement: the distance between two releases, in sds of a forecaster's own error, at which
their own errors have a correlation of 1/e. Independent releases are about 1.4 apart.
"""
MIN_ROOT_FRACTION = 0.1
"""The lower bound on a pooled root share, as a fraction of the model's."""
EPSILON = 1e-12


@dataclass(frozen=True)
class EstimateComparison:
    """Releases beside the model's distribution. Arrays end in the axes (areas, candidates)."""

    prior: ShareDistribution
    voters: np.ndarray
    """Shape (areas,)."""
    deviations: np.ndarray
    """For each release, its root shares less the model's; NaN where it has no figure."""
    swing_variance: np.ndarray
    """The variance of swing with no national change. Forecasters' errors are proportional to it."""
    drift_variances: np.ndarray
    """Shape (releases,): the variance of the change in an area's root share since the release."""

    @cached_property
    def level_weights(self) -> np.ndarray:
        """Each area's weight in a change of the national root share. Each column sums to 1."""
        return normalize_shares(np.sqrt(self.prior.means).T * self.voters).T

    @cached_property
    def gap_errors(self) -> ShareDistribution:
        """The prior without the part of its factors that moves national shares."""
        loadings, stands = self.prior.factor_loadings, self.prior.means.T > 0
        centred = (loadings - self.level_weights.T[:, None] @ loadings) * stands[..., None]
        return ShareDistribution(self.prior.means, self.prior.idiosyncratic_sd, centred)

    @cached_property
    def covered_weights(self) -> np.ndarray:
        """For each release, `level_weights` rescaled to the areas in which it has a figure."""
        weights = self.level_weights * np.isfinite(self.deviations)
        return weights / weights.sum(axis=1, keepdims=True).clip(EPSILON)

    @cached_property
    def levels(self) -> np.ndarray:
        """Shape (releases, candidates): the mean deviation over the areas that each covers."""
        return np.nansum(self.covered_weights * self.deviations, axis=1)


def pool_estimates(
    comparison: EstimateComparison, hyperparameters: PublishedEstimateHyperparameters
) -> ShareDistribution:
    """Update every area, and restore the national shares of the prior."""
    pooled, voters = pool_reported_shares(comparison, hyperparameters), comparison.voters
    means = _predict_uncovered_areas(comparison, pooled.means)
    national_shares = normalize_shares(voters @ comparison.prior.means)
    return replace(pooled, means=means).rake_to(voters, national_shares)


def pool_reported_shares(
    comparison: EstimateComparison, hyperparameters: PublishedEstimateHyperparameters
) -> ShareDistribution:
    """Move each share that has a figure toward the releases' mean, and reduce its errors."""
    prior, gap_errors = comparison.prior, comparison.gap_errors
    swing_variance, variance = comparison.swing_variance.clip(EPSILON), gap_errors.variance
    own_fraction = 1 / (1 + hyperparameters.shared_variance_ratio)
    reducible_variance = variance - (1 - own_fraction) * np.minimum(variance, swing_variance)
    forecaster_variance = hyperparameters.forecaster_variance_ratio * own_fraction * swing_variance

    gaps = _remove_level_error(comparison, hyperparameters.level_sd)
    counts = _compute_effective_counts(comparison, gaps, forecaster_variance)
    total_count = counts.sum(axis=0)
    gain = reducible_variance / (forecaster_variance + total_count * reducible_variance)
    roots, moves = np.sqrt(prior.means), gain * np.nansum(counts * gaps, axis=0)
    roots = np.maximum(roots + moves, MIN_ROOT_FRACTION * roots)

    explained_variance = gain * total_count * reducible_variance
    scale = np.sqrt(1 - explained_variance / variance.clip(EPSILON))
    loadings = prior.factor_loadings + (scale.T[..., None] - 1) * gap_errors.factor_loadings
    return replace(
        prior,
        means=normalize_shares(roots**2),
        idiosyncratic_sd=scale * prior.idiosyncratic_sd,
        factor_loadings=loadings,
    )


def _remove_level_error(comparison: EstimateComparison, level_sd: float) -> np.ndarray:
    """Subtract each release's national level from its deviations.

    If it omits areas, part of its mean deviation is a real difference between those and the others.
    """
    errors, contrasts = comparison.gap_errors, comparison.covered_weights - comparison.level_weights
    factor_variance = np.square(contrasts.transpose(2, 0, 1) @ errors.factor_loadings).sum(axis=2)
    variance = factor_variance.T + np.square(contrasts * errors.idiosyncratic_sd).sum(axis=1)
    fraction = level_sd**2 / (level_sd**2 + variance)
    return comparison.deviations - (fraction * comparison.levels)[:, None]


def _compute_effective_counts(
    comparison: EstimateComparison, gaps: np.ndarray, forecaster_variance: np.ndarray
) -> np.ndarray:
    """Return how many independent, current forecasters each figure is worth, with the shape of `gaps`.

    They are non-negative generalised least-squares weights, so copies share one weight.
    """
    vote_weights = comparison.prior.means * comparison.voters[:, None]
    drift = comparison.drift_variances / np.average(forecaster_variance, weights=vote_weights)
    covariance = _compute_similarity(gaps / np.sqrt(forecaster_variance), vote_weights)
    covariance += np.minimum.outer(drift, drift) + 1e-6 * np.eye(len(gaps))

    is_reported = np.isfinite(gaps).reshape(len(gaps), -1).T
    _, first_cells, pattern_indices = np.unique(
        np.packbits(is_reported, axis=1), axis=0, return_index=True, return_inverse=True
    )
    counts = np.zeros((len(first_cells), len(gaps)))
    for row, pattern in zip(counts, is_reported[first_cells], strict=True):
        if pattern.any():
            cholesky = np.linalg.cholesky(covariance[np.ix_(pattern, pattern)])
            target = np.linalg.solve(cholesky, np.ones(len(cholesky)))
            row[pattern] = optimize.nnls(cholesky.T, target)[0]
    return counts[pattern_indices].T.reshape(gaps.shape)


def _compute_similarity(z_scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return a correlation matrix of the releases, by a Gaussian kernel on their common figures."""
    values = np.nan_to_num(z_scores).reshape(len(z_scores), -1)
    cell_weights = (np.isfinite(z_scores) * np.sqrt(weights)).reshape(values.shape)
    squares = (cell_weights * values**2) @ cell_weights.T
    products = (cell_weights * values) @ (cell_weights * values).T
    overlap = cell_weights @ cell_weights.T
    squared_distances = (squares + squares.T - 2 * products) / overlap.clip(EPSILON)
    similarity = np.exp(-squared_distances / DUPLICATE_RADIUS**2) * (overlap > 0)
    # Distances over different sets of areas need not give a positive semi-definite matrix.
    eigenvalues, eigenvectors = np.linalg.eigh(similarity)
    return (eigenvectors * eigenvalues.clip(0)) @ eigenvectors.T


def _predict_uncovered_areas(comparison: EstimateComparison, means: np.ndarray) -> np.ndarray:
    """Replace `means` in each area without any figure by the prior's prediction from the others.

    The update is localised less as coverage grows, as one place says little of a national pattern.
    """
    is_reported = np.isfinite(comparison.deviations).any(axis=0)
    if (is_covered := is_reported.any(axis=1, keepdims=True)).all():
        return means
    observation = ShareDistribution.from_point_mass(means * is_reported).to_observation()
    taper = max(LOCALIZATION_TAPER, float(is_covered.mean()))
    predicted = update_distribution(comparison.gap_errors, [observation], taper).means
    return np.where(is_covered, means, predicted)

"""Estimate from the count how large each candidate's errors are at this election (empirical Bayes)."""

from dataclasses import replace

import numpy as np

from forecast.domain import Observation, ShareDistribution, compute_noise_damping
from forecast.models.update import UPDATE_DEGREES_OF_FREEDOM, FactorRegression

PRIOR_AREA_COUNT = 10
"""The number of complete areas that have the same weight as the prior's idiosyncratic sd."""
PRIOR_FACTOR_COUNT = 4
"""The number of well-measured factors that have the same weight as the prior's loadings."""
ITERATION_COUNT = 5


def rescale_errors(prior: ShareDistribution, observation: Observation) -> ShareDistribution:
    """Scale each candidate's idiosyncratic sd and loadings to fit `observation` of single areas.

    Loadings never shrink, as the areas that have not reported may differ in ways not yet measured.
    """
    variances = [
        _estimate_variance_ratios(prior, observation, index)
        for index in range(prior.means.shape[1])
    ]
    area_scales, factor_scales = np.sqrt(variances).T
    return replace(
        prior,
        idiosyncratic_sd=prior.idiosyncratic_sd * area_scales,
        factor_loadings=prior.factor_loadings * factor_scales[:, None, None],
    )


def _estimate_variance_ratios(
    prior: ShareDistribution, observation: Observation, index: int
) -> tuple[float, float]:
    """Return the ratios to the prior of one candidate's idiosyncratic and factor variances.

    They are the fixed point of the marginal likelihood's equations (MacKay, 1992), with Student
    weights. An area counts in proportion to its Fisher information, so a small count has no effect.
    """
    areas = observation.weights.indices
    means, sd = prior.means[areas, index], prior.idiosyncratic_sd[areas, index]
    innovation = observation.root_shares[:, index] - np.sqrt(means)
    is_used = np.isfinite(innovation) & (means > 0) & (sd > 0)
    design = np.hstack([prior.factor_loadings[index, areas], observation.factor_loadings[index]])
    design = design[is_used] / sd[is_used, None]
    z_scores = (innovation / compute_noise_damping(means))[is_used] / sd[is_used]
    noise_variance = (observation.idiosyncratic_sd[is_used, index] / sd[is_used]) ** 2
    is_scaled = np.arange(design.shape[1]) < prior.factor_loadings.shape[2]

    area_variance = factor_variance = 1.0
    weights, nu = np.ones(len(z_scores)), UPDATE_DEGREES_OF_FREEDOM
    for _ in range(ITERATION_COUNT):
        precision = 1 / (area_variance + noise_variance)
        prior_precision = np.where(is_scaled, 1 / factor_variance, 1)
        regression = FactorRegression(design, weights * precision, prior_precision)
        factor_means = regression.covariance @ (weights * precision * z_scores @ design)
        squares = precision * ((z_scores - design @ factor_means) ** 2 + regression.fitted_variance)
        weights, information = (nu + 1) / (nu - 2 + squares), (area_variance * precision) ** 2
        area_variance = (PRIOR_AREA_COUNT + area_variance * information @ (weights * squares)) / (
            PRIOR_AREA_COUNT + information.sum()
        )
        measured_count = is_scaled @ (1 - regression.covariance.diagonal() * prior_precision)
        factor_variance = max(
            (PRIOR_FACTOR_COUNT + is_scaled @ factor_means**2)
            / (PRIOR_FACTOR_COUNT + measured_count),
            1,
        )
    return area_variance, factor_variance

"""Add variance wherever a candidate's count in an area contradicts the prior.

Once much of an area is counted, its own error has heavier tails than the count's bias, so an outlier
is attributed to the prior. Earlier it may be either, and widens the posterior without moving it.
"""

from dataclasses import replace

import numpy as np

from forecast.domain import Observation, ShareDistribution, compute_noise_damping
from forecast.models.update import FactorRegression

OUTLIER_Z_SCORE = 2.0
"""A judgement: the standardised residual above which a count contradicts the prior."""


def inflate_prior(
    prior: ShareDistribution, observation: Observation, counted_fractions: np.ndarray
) -> ShareDistribution:
    """Add the least idiosyncratic variance that bounds each leave-one-out z-score of `observation`.

    Its sets are single areas. The bound is `OUTLIER_Z_SCORE`, or 1 / `counted_fractions` (areas,)
    if that is larger, because the first votes may all be of one kind. A complete area is
    unchanged, as it has no bias to which an outlier could be attributed.
    """
    areas = observation.weights.indices
    max_z_scores = np.maximum(OUTLIER_Z_SCORE, 1 / counted_fractions[areas].clip(1e-9))
    excess_variance = np.zeros(prior.means.shape)
    for index in range(prior.means.shape[1]):
        residuals, variance = _compute_leave_one_out_residuals(prior, observation, index)
        excess_variance[areas, index] = (residuals / max_z_scores) ** 2 - variance
    return _add_variance(prior, excess_variance * (counted_fractions[:, None] < 1))


def inflate_posterior(
    posterior: ShareDistribution, observation: Observation, counted_fractions: np.ndarray
) -> ShareDistribution:
    """Add variance where the update has attributed an outlier to the error of `observation`.

    The excess squared residual is weighted by the square root of `counted_fractions` (areas,).
    """
    areas = observation.weights.indices
    means = posterior.means[areas]
    residuals = np.nan_to_num(observation.root_shares - np.sqrt(means)) / compute_noise_damping(
        means
    )
    variance = (
        observation.idiosyncratic_sd**2 + np.square(observation.factor_loadings).sum(axis=2).T
    )
    excess_variance = np.zeros(posterior.means.shape)
    excess_variance[areas] = residuals**2 - OUTLIER_Z_SCORE**2 * variance
    return _add_variance(posterior, np.sqrt(counted_fractions)[:, None] * excess_variance)


def _compute_leave_one_out_residuals(
    prior: ShareDistribution, observation: Observation, index: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return candidate `index`'s residual in each observed area given all others, and its variance."""
    areas = observation.weights.indices
    means = prior.means[areas, index]
    innovation = observation.root_shares[:, index] - np.sqrt(means)
    is_used = np.isfinite(innovation) & (means > 0)
    innovation = np.where(is_used, innovation / compute_noise_damping(means), 0)
    design = np.hstack([prior.factor_loadings[index, areas], observation.factor_loadings[index]])
    sd = np.hypot(prior.idiosyncratic_sd[areas, index], observation.idiosyncratic_sd[:, index])
    precision = is_used / np.square(sd).clip(1e-12)
    regression = FactorRegression(design, precision, np.ones(design.shape[1]))
    leverage = precision * regression.fitted_variance
    scales = is_used / (1 - leverage).clip(1e-9)
    return scales * (innovation - design @ (regression.gain @ innovation)), scales * sd**2


def _add_variance(distribution: ShareDistribution, variance: np.ndarray) -> ShareDistribution:
    """Add the positive values of `variance` (areas, candidates) to the idiosyncratic variance."""
    sd = np.sqrt(distribution.idiosyncratic_sd**2 + variance.clip(0))
    return replace(distribution, idiosyncratic_sd=sd)

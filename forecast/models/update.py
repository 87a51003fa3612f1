"""The robust, localised, linearised Gaussian update of a `ShareDistribution` by observations.

The system is solved in the space of the factors, so the cost is linear in the number of areas.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from forecast.domain import Observation, ShareDistribution, compute_noise_damping, normalize_shares

MIN_ROOT_FRACTION = 0.3
"""The lower bound on a root share after one update, as a fraction of its prior mean."""
UPDATE_DEGREES_OF_FREEDOM = 5
REWEIGHTING_COUNT = 3
SHIFT_ITERATION_COUNT = 5
LOCALIZATION_TAPER = 0.05
"""A judgement: one set's effect on differences that it does not measure, relative to no taper."""
EXCESS_FACTOR_COUNT = 6
"""The number of factors for the variance that localisation adds. The rest is idiosyncratic."""


def update_distribution(
    distribution: ShareDistribution,
    observations: Iterable[Observation],
    taper: float = LOCALIZATION_TAPER,
    min_root_fraction: float = MIN_ROOT_FRACTION,
) -> ShareDistribution:
    """Condition on each observation in turn. The observation's factors join the distribution's.

    The mean of each set, and that of all other areas, gets the Gaussian update. Differences within
    them are not observed, and get the update with covariance localisation by `taper`, from 0 to 1.
    No root share falls below `min_root_fraction` of its value before an observation.
    """
    for observation in observations:
        updates = [
            _update_candidate(distribution, observation, index, taper)
            for index in range(distribution.means.shape[1])
        ]
        root_means, idiosyncratic_sd, loadings = map(np.stack, zip(*updates, strict=True))
        root_means = np.maximum(root_means, min_root_fraction * np.sqrt(distribution.means.T))
        distribution = replace(
            distribution,
            means=normalize_shares(root_means.T**2),
            idiosyncratic_sd=idiosyncratic_sd.T,
            factor_loadings=loadings,
        )
    return distribution


def shift_to_national_shares(
    distribution: ShareDistribution, voters: np.ndarray, national_shares: np.ndarray
) -> ShareDistribution:
    """Match `national_shares` by moving root shares in proportion to their variance.

    Raking alone would take the most from a party's strongest areas, however well they are measured.
    """
    means, variance, weights = distribution.means, distribution.variance, normalize_shares(voters)
    for _ in range(SHIFT_ITERATION_COUNT):
        roots = np.sqrt(means)
        slopes = 2 * weights @ (roots * variance)
        steps = (national_shares - weights @ means) / slopes.clip(1e-12)
        shifted = np.maximum(roots + steps * variance, MIN_ROOT_FRACTION * roots)
        means = normalize_shares(shifted**2 * (means > 0))
    return replace(distribution, means=means).rake_to(voters, national_shares)


@dataclass(frozen=True)
class FactorRegression:
    """The linear model of one candidate's innovations: `design` times the factors, plus noise."""

    design: np.ndarray
    """Shape (sets, factors)."""
    observation_precision: np.ndarray
    """Shape (sets,): zero for a set in which the candidate is not observed."""
    prior_precision: np.ndarray
    """Shape (factors,)."""

    @classmethod
    def fit_robustly(
        cls, design: np.ndarray, precision: np.ndarray, innovation: np.ndarray, damping: np.ndarray
    ) -> Self:
        """Multiply the precisions by Student weights. `damping` is that of each set's noise."""
        regression = cls(design, precision, np.ones(design.shape[1]))
        for _ in range(REWEIGHTING_COUNT - 1):
            factor_means = regression.gain @ innovation
            residual = (innovation - design @ factor_means) / damping
            regression = cls(
                design,
                precision * compute_student_weight(precision * residual**2),
                compute_student_weight(factor_means**2),
            )
        return regression

    @cached_property
    def covariance(self) -> np.ndarray:
        """The posterior covariance of the factors."""
        information = (self.design.T * self.observation_precision) @ self.design
        return np.linalg.inv(np.diag(self.prior_precision) + information)

    @cached_property
    def gain(self) -> np.ndarray:
        """Shape (factors, sets): the change in the factors' means per unit of innovation."""
        return self.covariance @ (self.design.T * self.observation_precision)

    @property
    def fitted_variance(self) -> np.ndarray:
        """Shape (sets,): the posterior variance of `design` times the factors."""
        return np.vecdot(self.design @ self.covariance, self.design)

    def localize_factors(self, tapers: np.ndarray) -> Self:
        """Make the fraction 1 - `tapers` (factors,) of each factor's variance independent by set."""
        local_variance = self.design**2 @ ((1 - tapers) / self.prior_precision)
        precision = self.observation_precision / (1 + self.observation_precision * local_variance)
        return type(self)(self.design, precision, self.prior_precision / tapers)

    def compute_excess_covariance(self, gain: np.ndarray) -> np.ndarray:
        """Return what the factors' covariance gains if `gain` is used in place of the optimal one."""
        difference = self.gain - gain
        by_factor = difference @ self.design / np.sqrt(self.prior_precision)
        by_set = difference / np.sqrt(self.observation_precision.clip(1e-12))
        return by_factor @ by_factor.T + by_set @ by_set.T


def _update_candidate(
    prior: ShareDistribution, observation: Observation, index: int, taper: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return one candidate's posterior root means, idiosyncratic sd and loadings, by area."""
    root_means, variance = np.sqrt(prior.means[:, index]), prior.idiosyncratic_sd[:, index] ** 2
    predicted = np.sqrt(observation.weights @ prior.means[:, index])
    is_observed = np.isfinite(observation.root_shares[:, index]) & (predicted > 0)
    innovation = np.where(is_observed, observation.root_shares[:, index] - predicted, 0)
    # The derivative of each observed set's root share with respect to each area's.
    jacobian = sparse.diags_array(is_observed / predicted.clip(1e-9)) @ (
        observation.weights.multiply(root_means)
    )
    noise_variance = np.nan_to_num(observation.idiosyncratic_sd[:, index]) ** 2
    precision = is_observed / (noise_variance + jacobian.power(2) @ variance).clip(1e-12)

    prior_loadings, bias_loadings = prior.factor_loadings[index], observation.factor_loadings[index]
    design = np.hstack([jacobian @ prior_loadings, bias_loadings])
    regression = FactorRegression.fit_robustly(
        design, precision, innovation, compute_noise_damping(predicted**2)
    )
    tapers = np.where(np.arange(design.shape[1]) < prior_loadings.shape[1], taper, 1)
    localized_gain = regression.localize_factors(tapers).gain

    loadings = np.pad(prior_loadings, ((0, 0), (0, bias_loadings.shape[1])))
    within_loadings = loadings - _average_within_sets(loadings, jacobian, root_means)
    area_gain = sparse.diags_array(variance) @ jacobian.T @ sparse.diags_array(precision)
    loadings -= area_gain @ design
    factor_means = regression.gain @ innovation
    gaussian_change = area_gain @ innovation + loadings @ factor_means
    localization = within_loadings @ (localized_gain @ innovation - factor_means)
    updated = root_means + gaussian_change + localization

    excess_root = _compute_matrix_root(regression.compute_excess_covariance(localized_gain))
    excess_loadings, excess_variance = _truncate_loadings(
        within_loadings @ excess_root, EXCESS_FACTOR_COUNT
    )
    explained_variance = variance**2 * (jacobian.power(2).T @ precision)
    return (
        updated * (root_means > 0),
        np.sqrt((variance - explained_variance + excess_variance).clip(0)),
        np.hstack([loadings @ _compute_matrix_root(regression.covariance), excess_loadings]),
    )


def _compute_matrix_root(covariance: np.ndarray) -> np.ndarray:
    """Return the symmetric square root, which is continuous in `covariance`."""
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    return (eigenvectors * np.sqrt(eigenvalues.clip(0))) @ eigenvectors.T


def _truncate_loadings(loadings: np.ndarray, factor_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the leading principal components of `loadings`, and each area's remaining variance."""
    components = np.linalg.eigh(loadings.T @ loadings).eigenvectors[:, -factor_count:]
    # The sign of an eigenvector is arbitrary, and would change the simulations of a fixed seed.
    leading = loadings @ (components * np.sign(components.sum(axis=0)))
    return leading, np.vecdot(loadings, loadings) - np.vecdot(leading, leading)


def _average_within_sets(
    loadings: np.ndarray, jacobian: sparse.csr_array, root_means: np.ndarray
) -> np.ndarray:
    """Replace `loadings` (areas, factors) by their mean in each set, and in all other areas."""
    other_weights = root_means * (jacobian.sum(axis=0) == 0)
    weights = sparse.vstack([jacobian, sparse.csr_array(other_weights[None])], format="csr")
    means = weights @ loadings / weights.sum(axis=1).clip(1e-12)[:, None]
    return (weights > 0).T @ means


def compute_student_weight(squared_z_scores: np.ndarray) -> np.ndarray:
    """Downweight large errors, so that an outlier is attributed to one term and not to all."""
    return np.minimum(
        1, (UPDATE_DEGREES_OF_FREEDOM + 1) / (UPDATE_DEGREES_OF_FREEDOM + squared_z_scores)
    )

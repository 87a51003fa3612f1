"""A random walk for each list's share, observed with house effects and heavy-tailed noise.

The posterior is computed as a Gaussian process regression on the polls, for each component of a
discrete mixture over the walk's volatility. docs/polls.md gives the equations.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import pandas as pd
from scipy.linalg import lapack
from scipy.special import softmax

from forecast.config import PollHyperparameters
from forecast.models.polls.sample_sizes import compute_effective_sample_sizes

VOLATILITY_MULTIPLIERS, VOLATILITY_PRIOR = np.array([0.5, 1.5, 4.5]), np.array([0.6, 0.35, 0.05])
"""The mixture components: multiples of the daily innovation sd, and their prior probabilities."""
DEGREES_OF_FREEDOM = 5
REWEIGHTING_ITERATIONS = 2
DIFFUSE_VARIANCE = 1.0
"""The prior variance of the current level, which is large enough to be uninformative."""
MIN_SCALING_SHARE = 0.01
LINEUP_SD = 0.3
"""Assumed, not fitted: a list's fraction of the reallocated votes is about uniform on [0, 1]."""


@dataclass(frozen=True)
class Fieldwork:
    """The timing, pollster and sampling variance of each poll. Arrays have shape (polls,)."""

    age: np.ndarray
    """Days since the middle of the fieldwork."""
    pollster_index: np.ndarray
    pollsters: pd.Index
    sampling_variance: np.ndarray
    """On the square-root scale."""
    out_of_scope: np.ndarray
    lineup_change: np.ndarray | float = 0.0
    """The fraction of the vote that was moved to convert the poll to the current line-up."""

    @classmethod
    def from_details(cls, details: pd.DataFrame, day: date) -> Self:
        """Build from the details of selected polls, with ages relative to `day`."""
        ages = np.datetime64(day) - details[["start", "end"]].to_numpy("M8[D]")
        pollster_index, pollsters = pd.factorize(details["pollster"], sort=True)
        return cls(
            age=ages.astype(float).mean(axis=1).clip(0),
            pollster_index=pollster_index,
            pollsters=pollsters,
            sampling_variance=0.25 / compute_effective_sample_sizes(details),
            out_of_scope=~details["in_scope"].to_numpy(bool),
            lineup_change=np.asarray(details.get("lineup_change", 0.0)),
        )


@dataclass(frozen=True)
class RandomWalkFit:
    """The posterior of each list's walk. Shares are fractions, with lists on the last axis."""

    level: np.ndarray
    """The posterior mean of the current share."""
    level_sd: np.ndarray
    """The posterior sd of the current share, on the square-root scale."""
    house_effects: np.ndarray
    """Shape (pollsters, lists)."""
    age: np.ndarray
    slope_weights: np.ndarray
    """Shape (polls, lists): a poll's contribution to the mean per day back, up to its own `age`."""
    scale: np.ndarray
    """The change in each share per unit on the square-root scale."""
    step_variances: np.ndarray
    """Shape (components,): the variance of the daily innovation."""
    covariances: np.ndarray
    """Shape (components, polls, polls): the marginal covariance of one list's observations."""
    mixture: _MixturePosterior

    def compute_level(self, ages: np.ndarray) -> np.ndarray:
        """Return the posterior mean `ages` days ago, shape (ages, lists)."""
        return self.level + np.minimum.outer(ages.clip(0), self.age) @ self.slope_weights

    def compute_level_sd(self, ages: np.ndarray) -> np.ndarray:
        """Return the posterior sd of the share `ages` days ago, shape (ages, lists)."""
        walk = self.step_variances[:, None, None] * np.minimum.outer(ages, self.age)
        cross_covariance = DIFFUSE_VARIANCE + walk
        levels = cross_covariance @ self.mixture.dual_weights
        variance = np.zeros(levels.shape)
        for polls, lists in _group_by_missingness(self.mixture.precision[0] > 0):
            roots = np.linalg.cholesky(self.covariances[:, polls][:, :, polls])
            for component, root in enumerate(roots):
                whitened, _ = lapack.dtrtrs(root, cross_covariance[component].T[polls], lower=True)
                prior_variance = DIFFUSE_VARIANCE + self.step_variances[component] * ages
                variance[component][:, lists] = (prior_variance - np.square(whitened).sum(axis=0))[
                    :, None
                ]
        between = (levels - self.mixture.average_components(levels)) ** 2
        return self.scale * np.sqrt(self.mixture.average_components(variance + between))


@dataclass(frozen=True)
class _MixturePosterior:
    """Per-poll arrays have shape (components, polls, lists), and are zero for unreported lists."""

    dual_weights: np.ndarray
    """The inverse covariance times the observations."""
    precision: np.ndarray
    """The leave-one-out predictive precision of each observation."""
    variance: np.ndarray
    """Shape (components, lists): the variance of the current level."""
    probabilities: np.ndarray
    """Shape (components, lists): the posterior probability of each component."""

    def average_components(self, values: np.ndarray) -> np.ndarray:
        return np.einsum("pk,p...k->...k", self.probabilities, values)


def compute_share_scale(shares: np.ndarray) -> np.ndarray:
    """Return 2 sqrt(p (1 - p)), the change in a share p per unit on the square-root scale."""
    shares = shares.clip(MIN_SCALING_SHARE, 1 - MIN_SCALING_SHARE)
    return 2 * np.sqrt(shares * (1 - shares))


def fit_random_walk(
    shares: np.ndarray, fieldwork: Fieldwork, hyperparameters: PollHyperparameters
) -> RandomWalkFit:
    """Fit `shares` (polls, lists), which are fractions with NaN for unreported lists."""
    center = np.nanmean(shares, axis=0)
    scale = compute_share_scale(center)
    values = (shares - center) / scale
    step_variances = (hyperparameters.random_walk_sd * VOLATILITY_MULTIPLIERS) ** 2
    covariances = _build_covariances(fieldwork, step_variances, hyperparameters)

    outlier_variance = np.zeros(len(values))
    mixture = _fit_mixture(values, covariances)
    for _ in range(REWEIGHTING_ITERATIONS):
        outlier_variance = _compute_outlier_variance(mixture, outlier_variance)
        mixture = _fit_mixture(values, covariances + np.diag(outlier_variance))

    levels = DIFFUSE_VARIANCE * mixture.dual_weights.sum(axis=1)
    level = mixture.average_components(levels)
    pollster_indicators = np.eye(len(fieldwork.pollsters))[fieldwork.pollster_index].T
    pollster_weights = pollster_indicators @ mixture.average_components(mixture.dual_weights)
    slope_weights = mixture.average_components(step_variances[:, None, None] * mixture.dual_weights)
    return RandomWalkFit(
        level=center + scale * level,
        level_sd=np.sqrt(mixture.average_components(mixture.variance + (levels - level) ** 2)),
        house_effects=scale * hyperparameters.house_effect_sd**2 * pollster_weights,
        age=fieldwork.age,
        slope_weights=scale * slope_weights,
        scale=scale,
        step_variances=step_variances,
        covariances=covariances + np.diag(outlier_variance),
        mixture=mixture,
    )


def _build_covariances(
    fieldwork: Fieldwork, step_variances: np.ndarray, hyperparameters: PollHyperparameters
) -> np.ndarray:
    """Return the covariance of one list's observations, shape (components, polls, polls)."""
    walk = np.minimum.outer(fieldwork.age, fieldwork.age)
    same_pollster = np.equal.outer(fieldwork.pollster_index, fieldwork.pollster_index)
    house_effect = hyperparameters.house_effect_sd**2 * same_pollster
    both_out_of_scope = np.outer(fieldwork.out_of_scope, fieldwork.out_of_scope)
    scope = hyperparameters.out_of_scope_sd**2 * both_out_of_scope
    lineup = LINEUP_SD**2 * np.outer(fieldwork.lineup_change, fieldwork.lineup_change)
    independent = np.diag(np.maximum(fieldwork.sampling_variance, hyperparameters.min_poll_sd**2))
    return step_variances[:, None, None] * walk + (
        DIFFUSE_VARIANCE + house_effect + scope + lineup + independent
    )


def _group_by_missingness(is_reported: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield masks of polls and of lists. Lists that the same polls report share a factorisation."""
    pattern = pd.factorize(np.array([column.tobytes() for column in is_reported.T], object))[0]
    for pattern_index in range(pattern.max() + 1):
        lists = pattern == pattern_index
        yield is_reported[:, lists.argmax()], lists


def _fit_mixture(values: np.ndarray, covariances: np.ndarray) -> _MixturePosterior:
    dual_weights, precision = np.zeros((2, len(VOLATILITY_MULTIPLIERS), *values.shape))
    variance, deviance = np.zeros((2, len(VOLATILITY_MULTIPLIERS), values.shape[1]))
    for polls, lists in _group_by_missingness(np.isfinite(values)):
        cells = np.ix_(polls, lists)
        for component, covariance in enumerate(covariances[:, polls][:, :, polls]):
            root = np.linalg.cholesky(covariance)
            inverse_root = lapack.dtrtri(root, lower=True)[0]
            whitened = inverse_root @ values[cells]
            dual_weights[component][cells] = inverse_root.T @ whitened
            precision[component][cells] = np.square(inverse_root).sum(axis=0)[:, None]
            variance[component, lists] = (
                DIFFUSE_VARIANCE - DIFFUSE_VARIANCE**2 * np.square(inverse_root.sum(axis=1)).sum()
            )
            deviance[component, lists] = (
                np.square(whitened).sum(axis=0) + 2 * np.log(root.diagonal()).sum()
            )
    return _MixturePosterior(
        dual_weights,
        precision,
        variance,
        softmax(np.log(VOLATILITY_PRIOR)[:, None] - deviance / 2, axis=0),
    )


def _compute_outlier_variance(
    mixture: _MixturePosterior, outlier_variance: np.ndarray
) -> np.ndarray:
    """Return the variance (polls,) to add for Student's t errors, from leave-one-out innovations."""
    is_reported = mixture.precision[0] > 0
    precision = np.where(is_reported, mixture.precision, 1)
    predictive_variance = np.where(is_reported, 1 / precision - outlier_variance[:, None], np.inf)
    squared_innovation = mixture.average_components(
        (mixture.dual_weights / precision) ** 2 / predictive_variance
    ).sum(axis=1)
    inflation = (DEGREES_OF_FREEDOM + squared_innovation) / (
        DEGREES_OF_FREEDOM + is_reported.sum(axis=1)
    )
    return (inflation - 1).clip(0) * predictive_variance.min(axis=(0, 2))

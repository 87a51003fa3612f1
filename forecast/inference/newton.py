"""The Laplace approximation: Newton's method for the coefficients, empirical Bayes for the scales."""

import math
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from forecast.inference.deadline import FitDeadline
from forecast.inference.hessian import HessianEvaluator, LaplaceCovariance
from forecast.inference.regression import (
    LOG_SCALE_PRIOR_MEAN,
    LOG_SCALE_PRIOR_SD,
    CoefficientLayout,
    Likelihood,
)

MAX_ITERATIONS = 40
QUANTILE_Z_SCORE = 1.5
SCALE_QUANTILES = special.ndtr([-QUANTILE_Z_SCORE, 0, QUANTILE_Z_SCORE])
MAX_AVERAGED_DRAWS = 100
APPROXIMATION_WEIGHT = 150
"""The weight of the approximation's scale quantiles, as an equivalent number of draws."""
MAX_LOG_SCALE_STEP = 2
HESSIAN_REFRESH_GAIN = 0.003
"""The gain in log density per coefficient after which the Hessian is recomputed.

It is small because the last gains are in a few outlying areas, where sampling is most sensitive to
it.
"""


@dataclass(frozen=True)
class LaplaceApproximation:
    """A Gaussian for the coefficients given `scales`, and a summary of each scale's posterior."""

    mode: np.ndarray
    scales: np.ndarray
    log_scale_posterior_sd: np.ndarray
    log_scale_quantiles: np.ndarray
    """Shape (3, scales): the marginal posterior quantiles at `SCALE_QUANTILES`."""
    covariance: LaplaceCovariance
    converged: bool

    def sample_coefficients(self, draw_count: int, rng: np.random.Generator) -> np.ndarray:
        """Return draws of shape (draw_count, coefficients), with the scales fixed."""
        return (
            self.mode
            + self.covariance.unwhiten_vectors(rng.standard_normal((len(self.mode), draw_count))).T
        )


class ScaleEstimates(NamedTuple):
    scales: np.ndarray
    log_posterior_sd: np.ndarray
    log_quantiles: np.ndarray


def fit_laplace_approximation(
    likelihood: Likelihood, deadline: FitDeadline | None = None
) -> LaplaceApproximation:
    """Alternate between the coefficients' mode and the scale estimates until both converge.

    A scale's update is damped each time that it changes sign. After `MAX_ITERATIONS`, the result
    has `converged=False`.
    """
    coefficients, evaluator = likelihood.regression.coefficients, HessianEvaluator(likelihood)
    mode = np.zeros(coefficients.size)
    scales = np.full(len(coefficients.scale_names), np.exp(LOG_SCALE_PRIOR_MEAN))
    damping, last_step = np.ones(len(scales)), np.zeros(len(scales))
    is_stale = True
    for _ in range(MAX_ITERATIONS):
        if is_stale:
            hessian, gain_since_refresh = (
                evaluator.evaluate_at(likelihood.evaluate_at(mode).probabilities),
                0.0,
            )
        covariance = LaplaceCovariance(hessian, coefficients.compute_prior_sd(scales))
        mode, gain = _find_mode(likelihood, covariance, mode)
        gain_since_refresh += gain
        is_stale = gain_since_refresh > HESSIAN_REFRESH_GAIN * coefficients.size
        if deadline:
            deadline.raise_if_expired()

        estimates = _estimate_scales(coefficients, scales, mode, covariance)
        step = np.log(estimates.scales / scales)
        overshot = step * last_step < 0
        damping[overshot] *= 0.7
        is_stable = np.abs(damping * step) < 0.4 * estimates.log_posterior_sd
        if converged := bool(is_stable.all() and np.isfinite(gain) and not is_stale):
            break
        scales, last_step = scales * np.exp(damping * step), step
    return LaplaceApproximation(
        mode, scales, estimates.log_posterior_sd, estimates.log_quantiles, covariance, converged
    )


def recenter_approximation(
    likelihood: Likelihood, draws: np.ndarray, log_scales: np.ndarray
) -> LaplaceApproximation:
    """Refit the approximation to the posterior's mean gradient and Hessian.

    `draws` has shape (draws, coefficients) and `log_scales` (draws, scales). The mode represents a
    skewed posterior poorly. One Newton step from the draws' mean removes most of its Monte Carlo
    error.
    """
    coefficients, scales = likelihood.regression.coefficients, np.exp(np.median(log_scales, axis=0))
    draws = draws[:: math.ceil(len(draws) / MAX_AVERAGED_DRAWS)]
    probabilities = reduce(
        np.add, (likelihood.evaluate_at(draw).probabilities for draw in draws)
    ) / len(draws)
    covariance = LaplaceCovariance(
        HessianEvaluator(likelihood).evaluate_at(probabilities),
        coefficients.compute_prior_sd(scales),
    )
    mean = draws.mean(axis=0)
    gradient = likelihood.compute_gradient(probabilities) - covariance.prior_precision * mean
    center = mean + covariance.unwhiten_vectors(covariance.whiten_gradient(gradient))
    estimates = _estimate_scales(coefficients, scales, center, covariance)
    empirical_quantiles = np.quantile(log_scales, SCALE_QUANTILES, axis=0)
    quantiles = np.average(
        [empirical_quantiles, estimates.log_quantiles],
        axis=0,
        weights=[len(log_scales), APPROXIMATION_WEIGHT],
    )
    return LaplaceApproximation(
        center, scales, estimates.log_posterior_sd, quantiles, covariance, True
    )


def _find_mode(
    likelihood: Likelihood, covariance: LaplaceCovariance, start: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the mode and its gain in log density over `start`.

    It runs L-BFGS preconditioned by `covariance`, which is Newton's method with one reused Hessian.
    """

    def compute_loss_and_gradient(whitened: np.ndarray) -> tuple[float, np.ndarray]:
        point = start + covariance.unwhiten_vectors(whitened)
        log_likelihood, probabilities = likelihood.evaluate_at(point)
        penalty_gradient = covariance.prior_precision * point
        loss = penalty_gradient @ point / 2 - log_likelihood
        return loss, covariance.whiten_gradient(
            penalty_gradient - likelihood.compute_gradient(probabilities)
        )

    origin = np.zeros(len(start))
    result = optimize.minimize(
        compute_loss_and_gradient,
        origin,
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": 12, "gtol": 0.02},
    )
    loss_at_start, _ = compute_loss_and_gradient(origin)
    return start + covariance.unwhiten_vectors(result.x), loss_at_start - result.fun


def _estimate_scales(
    coefficients: CoefficientLayout,
    scales: np.ndarray,
    mode: np.ndarray,
    covariance: LaplaceCovariance,
) -> ScaleEstimates:
    """Maximise each scale's approximate marginal posterior on a grid of log ratios to `scales`.

    The coefficients of one scale are treated as if they had the same posterior contraction.
    """
    log_ratios = np.linspace(-5, 5, 1001)
    squared_z = mode**2 * covariance.prior_precision
    variances = covariance.estimate_variances()
    estimates, log_posterior_sd = scales.copy(), np.zeros(len(scales))
    log_quantiles = np.zeros((3, len(scales)))
    for index, scale in enumerate(scales):
        members = np.flatnonzero(coefficients.scale_index == index)
        contraction = (1 - variances[members] / scale**2).clip(0)
        effective_parameters = contraction.sum()
        information = contraction @ contraction
        if members[0] < coefficients.shared_count:
            root = covariance.shared_root[members] / scale
            information = np.square(np.eye(len(members)) - root @ root.T).sum()
        reliability = np.clip(information / max(effective_parameters, 1e-9), 1e-9, 1)
        variance_ratio = 1 - reliability + reliability * np.exp(2 * log_ratios)
        log_determinant = effective_parameters * np.log(variance_ratio)
        deviance = (log_determinant + squared_z[members].sum() / variance_ratio) / reliability
        prior_z = (np.log(scale) + log_ratios - LOG_SCALE_PRIOR_MEAN) / LOG_SCALE_PRIOR_SD
        density = special.softmax(-(deviance + prior_z**2) / 2)
        estimates[index] *= np.exp(
            log_ratios[density.argmax()].clip(-MAX_LOG_SCALE_STEP, MAX_LOG_SCALE_STEP)
        )
        cumulative = density.cumsum() - density / 2
        log_quantiles[:, index] = np.log(scale) + np.interp(SCALE_QUANTILES, cumulative, log_ratios)
        log_posterior_sd[index] = (2 * information + LOG_SCALE_PRIOR_SD**-2) ** -0.5
    return ScaleEstimates(estimates, log_posterior_sd, log_quantiles)

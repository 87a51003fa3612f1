"""The deviance of a result under a distribution of shares, and its penalised minimisation.

A fit optimises the *offsets* of a table of hyperparameters from its initial values. They have a
standard normal prior, so a hyperparameter that the data do not inform keeps its initial value.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import BaseModel
from scipy import optimize

from forecast.domain import ShareDistribution, compute_noise_damping
from forecast.models.update import UPDATE_DEGREES_OF_FREEDOM

REWEIGHTING_ITERATIONS = 6
MAX_SCORED_SHARE = 0.99
"""An unopposed candidate's share has no error."""
MAX_OFFSET = 3
DIFFERENCE_STEP = 1e-5
MAX_NEWTON_ITERATIONS, MAX_NEWTON_STEP = 50, 0.7
DEVIANCE_TOLERANCE = 1.0
"""A step with a smaller squared length under the Hessian is within one standard error."""


@dataclass(frozen=True)
class FactorPosterior:
    """The mean-field variational posterior of a distribution's factors, given the real result.

    All errors are Student's t, as in the simulations, so that one outlying area or region does not
    determine the hyperparameters. The first axis of every array is the candidates. Residuals and
    loadings are in units of the idiosyncratic sd, and are zero in the areas that are not scored.
    """

    distribution: ShareDistribution
    inverse_sd: np.ndarray
    """Shape (candidates, areas, 1), as are `residuals` and `weights`."""
    residuals: np.ndarray
    weights: np.ndarray
    """The expected precision of each residual, under the scale mixture that gives Student's t."""
    loadings: np.ndarray
    means: np.ndarray
    """Shape (candidates, factors, 1)."""
    covariance: np.ndarray
    deviance: float
    """Minus twice the evidence lower bound, up to a constant."""

    @classmethod
    def fit(cls, distribution: ShareDistribution, actual_shares: np.ndarray) -> Self:
        """Condition on the roots of `actual_shares`, which has shape (areas, candidates)."""
        shares, sd, nu = (
            distribution.means,
            distribution.idiosyncratic_sd,
            UPDATE_DEGREES_OF_FREEDOM,
        )
        is_scored = (shares > 0) & (shares < MAX_SCORED_SHARE) & (sd > 0)
        inverse_sd = (is_scored / np.where(is_scored, sd, 1)).T[..., None]
        errors = (np.sqrt(actual_shares) - np.sqrt(shares)) / compute_noise_damping(shares)
        z_scores = errors.T[..., None] * inverse_sd
        loadings = distribution.factor_loadings * inverse_sd
        identity, weights = np.eye(loadings.shape[2]), np.ones(z_scores.shape)
        prior_precision = identity
        for _ in range(REWEIGHTING_ITERATIONS):
            weighted = (loadings * weights).mT
            covariance = np.linalg.inv(prior_precision + weighted @ loadings)
            means = covariance @ (weighted @ z_scores)
            residuals = z_scores - loadings @ means
            squares = residuals**2 + np.vecdot(loadings @ covariance, loadings)[..., None]
            factor_squares = means**2 + np.linalg.diagonal(covariance)[..., None]
            weights = (nu + 1) / (nu - 2 + squares)
            prior_precision = identity * (nu + 1) / (nu - 2 + factor_squares)
        deviance = (
            (nu + 1) * sum(np.log1p(each / (nu - 2)).sum() for each in (squares, factor_squares))
            + 2 * np.log(sd[is_scored]).sum()
            - np.linalg.slogdet(covariance).logabsdet.sum()
        )
        return cls(
            distribution, inverse_sd, residuals, weights, loadings, means, covariance, deviance
        )

    def compute_derivatives(
        self, perturbed: Sequence[ShareDistribution]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the deviance's gradient and approximate Hessian, along steps to `perturbed`.

        The Hessian is the average information matrix (Gilmour, Thompson and Cullis, 1995).
        """
        weights, residuals, loadings = self.weights, self.residuals, self.loadings
        spread = loadings @ self.covariance
        squares = residuals**2 + np.vecdot(spread, loadings)[..., None]
        sd_gradient = 2 * (1 - weights * squares)
        loading_gradient = 2 * weights * (spread - residuals * self.means.mT) * self.inverse_sd
        dual = weights * residuals * self.inverse_sd
        # Student's t has this fraction of the normal distribution's information about its scale.
        efficiency = UPDATE_DEGREES_OF_FREEDOM / (UPDATE_DEGREES_OF_FREEDOM + 3)
        gradient, variates = [], []
        for each in perturbed:
            sd_change = each.idiosyncratic_sd - self.distribution.idiosyncratic_sd
            log_sd_change = sd_change.T[..., None] * self.inverse_sd
            change = each.factor_loadings - self.distribution.factor_loadings
            gradient.append(np.vdot(sd_gradient, log_sd_change) + np.vdot(loading_gradient, change))
            variates.append(
                change @ self.means * self.inverse_sd
                + loadings @ (change.mT @ dual)
                + 2 * np.sqrt(efficiency) * log_sd_change * residuals
            )
        columns = np.concatenate(variates, axis=2)
        weighted = (columns * weights).mT
        hessian = weighted @ columns - (weighted @ spread) @ (weighted @ loadings).mT
        return np.array(gradient), hessian.sum(axis=0)


def compute_deviance(distribution: ShareDistribution, actual_shares: np.ndarray) -> float:
    """Return minus twice the log density of the roots of `actual_shares` (areas, candidates)."""
    return FactorPosterior.fit(distribution, actual_shares).deviance


def apply_offsets[T: BaseModel](initial: T, offsets: np.ndarray) -> T:
    """Offset each field: on the log scale if it cannot be negative, and otherwise additively."""
    values = {}
    for (name, value), offset in zip(initial, offsets.tolist(), strict=True):
        constraints = type(initial).model_fields[name].metadata
        is_positive = any(
            getattr(each, bound, None) == 0 for each in constraints for bound in ("gt", "ge")
        )
        values[name] = value * float(np.exp(offset)) if is_positive else value + offset
    return initial.model_copy(update=values)


def fit_table[T: BaseModel](objective: Callable[[T], float], initial: T) -> T:
    """Minimise the deviance `objective` by L-BFGS, with a weak prior about `initial`."""
    count = len(type(initial).model_fields)
    solution = optimize.minimize(
        lambda offsets: (objective(apply_offsets(initial, offsets)) + offsets @ offsets) / 1_000,
        np.zeros(count),
        method="L-BFGS-B",
        bounds=[(-MAX_OFFSET, MAX_OFFSET)] * count,
        options={"ftol": 1e-7, "eps": DIFFERENCE_STEP},
    )
    return apply_offsets(initial, solution.x)


type ErrorModel[T] = tuple[Callable[[T], ShareDistribution], np.ndarray]
"""A function from hyperparameters to a distribution with fixed means, and the actual shares."""


def fit_error_table[T: BaseModel](models: Sequence[ErrorModel[T]], initial: T) -> T:
    """Minimise the total deviance of `models` by Newton's method, with a weak prior about `initial`."""
    identity = np.eye(len(type(initial).model_fields))
    offsets, step, lowest_deviance = np.zeros(len(identity)), np.zeros(len(identity)), np.inf
    for _ in range(MAX_NEWTON_ITERATIONS):
        deviance, gradient, hessian = _evaluate_models(models, initial, offsets + step)
        if deviance < lowest_deviance:
            offsets, lowest_deviance = offsets + step, deviance
            step = -np.linalg.solve(hessian, gradient)
            step /= max(1, np.abs(step).max() / MAX_NEWTON_STEP)
        else:
            step /= 2
        if step @ hessian @ step < DEVIANCE_TOLERANCE:
            break
    return apply_offsets(initial, offsets + step)


def _evaluate_models[T: BaseModel](
    models: Sequence[ErrorModel[T]], initial: T, offsets: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the penalised deviance at `offsets`, with its gradient and approximate Hessian."""
    identity, table = np.eye(len(offsets)), apply_offsets(initial, offsets)
    perturbed_tables = [apply_offsets(initial, row) for row in offsets + DIFFERENCE_STEP * identity]
    deviance, gradient, hessian = float(offsets @ offsets), 2 * offsets, 2 * identity
    for build_distribution, actual_shares in models:
        posterior = FactorPosterior.fit(build_distribution(table), actual_shares)
        first, second = posterior.compute_derivatives([*map(build_distribution, perturbed_tables)])
        deviance += posterior.deviance
        gradient += first / DIFFERENCE_STEP
        hessian += second / DIFFERENCE_STEP**2
    return deviance, gradient, hessian

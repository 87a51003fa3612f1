"""Fit the national poll model's hyperparameters to past elections, as docs/polls.md describes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pandas as pd
from scipy import optimize

from forecast.config import PollHyperparameters
from forecast.domain import normalize_shares, subtract_noise_bias
from forecast.evaluation.learning.polled_elections import PolledElection
from forecast.models.polls.national import NationalPolls, fit_poll_trend, prepare_national_polls
from forecast.models.polls.normalization import normalize_national_polls
from forecast.models.polls.projection import (
    apply_mean_reversion,
    compute_total_sd,
    compute_unpolled_sd,
)
from forecast.models.polls.random_walk import (
    VOLATILITY_MULTIPLIERS,
    VOLATILITY_PRIOR,
    Fieldwork,
    compute_share_scale,
)

HORIZON_DAYS = (1, 10, 30, 100, 200, 300, 350)
MIN_SHARE = 0.03
DEGREES_OF_FREEDOM = 5
MAX_PAIR_LAG_DAYS = 30
FINAL_WEEK_DAYS = 7
"""The later poll of a pair is at most this old on the eve, as opinion moves fastest then."""
HALF_LIFE_DAYS = 3652
"""An election's weight in the fit of errors halves every ten years, as errors differ by era."""
TREND_FIELDS = ("random_walk_sd", "house_effect_sd", "min_poll_sd")
INITIAL_POLLS = PollHyperparameters(
    random_walk_sd=0.002,
    house_effect_sd=0.01,
    min_poll_sd=0.005,
    out_of_scope_sd=0.04,  # assumed and never fitted, because the data has no out-of-scope polls
    industry_bias_sd=0.02,
    drift_sd=0.01,
    swing_error_scale=0.15,
    share_exponent=0.2,
    fragmentation_exponent=0.3,
    mean_reversion_rate=0.02,
    lead_shrinkage_rate=0.03,
    unpolled_sd=0.07,
)


@dataclass(frozen=True)
class ShareEstimates:
    """Estimates of results. Arrays have shape (estimates, lists), and are padded with zeros."""

    is_scored: np.ndarray
    current_shares: np.ndarray
    estimation_sd: np.ndarray
    previous_shares: np.ndarray
    actual_shares: np.ndarray
    days_left: np.ndarray
    """Shape (estimates, 1)."""
    weights: np.ndarray
    """Shape (estimates, 1): 1 for the latest election, and less for earlier ones."""

    @classmethod
    def from_examples(cls, examples: dict[tuple[PolledElection, int], np.ndarray]) -> Self:
        """`examples` has the first five fields, shape (5, lists), by election and days left."""
        table = np.zeros((5, len(examples), max(each.shape[1] for each in examples.values())))
        for index, example in enumerate(examples.values()):
            table[:, index, : example.shape[1]] = example
        days_left = np.array([[days] for _, days in examples])
        ordinals = np.array([[election.polling_day.toordinal()] for election, _ in examples])
        weights = 0.5 ** ((ordinals.max() - ordinals) / HALF_LIFE_DAYS)
        is_scored, current, estimation_sd, previous, actual = table
        return cls(is_scored > 0, current, estimation_sd, previous, actual, days_left, weights)

    def project_shares(self, hyperparameters: PollHyperparameters) -> np.ndarray:
        """Apply mean reversion to the scored lists."""
        polled = self.current_shares * self.is_scored
        reverted = apply_mean_reversion(
            polled, self.previous_shares, self.days_left, hyperparameters
        )
        return self.current_shares - polled + reverted

    def compute_absolute_error(self, shares: np.ndarray) -> float:
        """Return the sum of the estimates' mean absolute errors, in percentage points."""
        return self._sum_losses(100 * np.abs(shares - self.actual_shares))

    def compute_deviance(self, shares: np.ndarray, sd: np.ndarray) -> float:
        """Return the weighted deviance of the actual root shares, under the simulations' errors."""
        # Normalisation removes a part of each list's own variance, and adds a part of the others'.
        mean_variance = (shares * sd**2).sum(axis=1, keepdims=True)
        variance = sd**2 * (1 - 2 * shares) + shares * mean_variance
        variance = np.where(self.is_scored, variance.clip(1e-8), 1)
        total_variance = (sd**2 * (shares > 0)).sum(axis=1, keepdims=True)
        medians = subtract_noise_bias(shares, sd**2) / (1 + total_variance)
        squared_z_scores = (np.sqrt(self.actual_shares) - np.sqrt(medians)) ** 2 / variance
        tails = (DEGREES_OF_FREEDOM + 1) * np.log1p(squared_z_scores / (DEGREES_OF_FREEDOM - 2))
        return self._sum_losses(self.weights * (np.log(variance) + tails))

    def _sum_losses(self, losses: np.ndarray) -> float:
        """Average over each estimate's scored lists, and sum over estimates."""
        return float((normalize_shares(self.is_scored.astype(float)) * losses).sum())


def fit_poll_hyperparameters(
    elections: Sequence[PolledElection], initial: PollHyperparameters = INITIAL_POLLS
) -> PollHyperparameters:
    """Fit four groups of hyperparameters in turn, each conditional on the earlier ones.

    A field that `elections` do not inform keeps its value in `initial`.
    """
    fitted = _fit_trend(elections, initial)
    examples = {
        (election, days): example
        for election in elections
        for days in HORIZON_DAYS
        if (example := _build_polled_example(election, days, fitted)) is not None
    }
    if examples:
        estimates = ShareEstimates.from_examples(examples)
        fitted = _fit_polling_error(estimates, _fit_mean_reversion(estimates, fitted))
    return _fit_unpolled_error(elections, fitted)


@cache
def prepare_past_polls(election: PolledElection, days_left: int) -> NationalPolls:
    """Select and prepare the polls as a forecast does, `days_left` days before polling day."""
    return prepare_national_polls(election.ballot, election.select_polls(days_left))


def _fit_trend(
    elections: Sequence[PolledElection], initial: PollHyperparameters
) -> PollHyperparameters:
    """Regress the squared difference between two polls on their lag, pollsters and sampling variance.

    Sampling variance has its own term, so that `min_poll_sd` is independent of sample size. No
    result is used. The values are rounded, so that most leave-one-out fits share cached trends.
    """
    equations = np.sum([_build_normal_equations(election) for election in elections], axis=0)
    gram_matrix, moments = equations[:, :-1], equations[:, -1]
    if np.linalg.matrix_rank(gram_matrix) < len(gram_matrix):
        return initial
    variances = np.linalg.solve(gram_matrix, moments)[:-1]
    variances[0] /= VOLATILITY_PRIOR @ VOLATILITY_MULTIPLIERS**2
    values = np.sqrt(variances.clip(0)).round(3).tolist()
    return initial.model_copy(
        update={name: sd for name, sd in zip(TREND_FIELDS, values, strict=True) if sd > 0}
    )


@cache
def _build_normal_equations(election: PolledElection) -> np.ndarray:
    """Return the augmented matrix for `_fit_trend`, scaled so that elections have similar weights."""
    ballot, polls = election.ballot, prepare_past_polls(election, 1).polls
    is_polled = polls.shares.notna().any().to_numpy() & ballot.is_named
    if not is_polled.any():
        return np.zeros((4, 5))
    fieldwork = Fieldwork.from_details(polls.details, election.get_forecast_day(1))
    shares = normalize_national_polls(ballot, polls, is_polled)[0][:, :-1]
    means = np.nanmean(shares, axis=0)
    scaled = (shares / compute_share_scale(means))[:, means >= MIN_SHARE]

    first, second = np.triu_indices(len(polls), 1)
    squares = pd.DataFrame((scaled[first] - scaled[second]) ** 2).mean(axis="columns").to_numpy()
    lags = np.abs(fieldwork.age[first] - fieldwork.age[second])
    is_final = np.minimum(fieldwork.age[first], fieldwork.age[second]) <= FINAL_WEEK_DAYS
    pollsters_differ = fieldwork.pollster_index[first] != fieldwork.pollster_index[second]
    sampling = fieldwork.sampling_variance[first] + fieldwork.sampling_variance[second]
    pairs = np.column_stack([lags, 2 * pollsters_differ, np.full(len(lags), 2), sampling, squares])
    pairs = pairs[is_final & (lags <= MAX_PAIR_LAG_DAYS) & np.isfinite(squares)]
    return pairs[:, :-1].T @ pairs / (len(pairs) + len(polls))


def _fit_mean_reversion(
    estimates: ShareEstimates, initial: PollHyperparameters
) -> PollHyperparameters:
    def compute_loss(hyperparameters: PollHyperparameters) -> float:
        return estimates.compute_absolute_error(estimates.project_shares(hyperparameters))

    return _minimize_loss(compute_loss, initial, ["mean_reversion_rate", "lead_shrinkage_rate"])


def _fit_polling_error(
    estimates: ShareEstimates, initial: PollHyperparameters
) -> PollHyperparameters:
    shares = estimates.project_shares(initial)

    def compute_loss(hyperparameters: PollHyperparameters) -> float:
        sd = compute_total_sd(
            shares,
            estimates.previous_shares,
            estimates.is_scored,
            estimates.estimation_sd,
            estimates.days_left,
            hyperparameters,
        )
        return estimates.compute_deviance(shares, sd)

    scales = ["industry_bias_sd", "drift_sd", "swing_error_scale"]
    exponents = ["share_exponent", "fragmentation_exponent"]
    return _minimize_loss(compute_loss, initial, scales + exponents)


def _fit_unpolled_error(
    elections: Sequence[PolledElection], initial: PollHyperparameters
) -> PollHyperparameters:
    estimates = ShareEstimates.from_examples(
        {(election, 0): _build_unpolled_example(election) for election in elections}
    )

    def compute_loss(hyperparameters: PollHyperparameters) -> float:
        sd = compute_unpolled_sd(estimates.current_shares, hyperparameters)
        return estimates.compute_deviance(estimates.current_shares, sd)

    return _minimize_loss(compute_loss, initial, ["unpolled_sd"])


def _minimize_loss(
    loss: Callable[[PollHyperparameters], float], initial: PollHyperparameters, names: list[str]
) -> PollHyperparameters:
    """Optimise the fields `names` on the log scale, with a weak prior about their `initial` values.

    The results are rounded to three significant figures.
    """
    initial_values = np.array([getattr(initial, name) for name in names])

    def replace_values(values: Sequence[float]) -> PollHyperparameters:
        return initial.model_copy(update=dict(zip(names, values, strict=True)))

    solution = optimize.minimize(
        lambda offsets: loss(replace_values(initial_values * np.exp(offsets))) + offsets @ offsets,
        np.zeros(len(names)),
        method="L-BFGS-B",
        bounds=[(-3, 3)] * len(names),
        options={"eps": 1e-3, "ftol": 1e-6},
    )
    return replace_values([float(f"{value:.3g}") for value in initial_values * np.exp(solution.x)])


@cache
def _build_polled_example(
    election: PolledElection, days_left: int, hyperparameters: PollHyperparameters
) -> np.ndarray | None:
    """Return the example of `ShareEstimates` at one horizon, or None if it has no polls."""
    day = election.get_forecast_day(days_left)
    trend = fit_poll_trend(prepare_past_polls(election, days_left), day, hyperparameters)
    if not trend.polled.any():
        return None
    previous = election.ballot.previous_shares * trend.polled
    return np.array(
        [trend.polled, trend.current_shares, trend.level_sd, previous, election.actual_shares]
    )


def _build_unpolled_example(election: PolledElection) -> np.ndarray:
    """Use the previous result as the estimate."""
    ballot = election.ballot
    previous = ballot.previous_shares
    is_scored = ballot.is_named & (previous > 0) & ballot.standing.any(axis=0)
    return np.array([is_scored, previous, 0 * previous, previous, election.actual_shares])

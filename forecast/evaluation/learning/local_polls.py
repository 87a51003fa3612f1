"""Fit the errors of polls of regions and single areas, conditional on the true national shares."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from forecast.config import LocalPollHyperparameters, PollHyperparameters
from forecast.domain import compute_noise_damping
from forecast.evaluation.learning.area_elections import AreaElection
from forecast.evaluation.learning.likelihood import fit_table
from forecast.models.polls.national import estimate_national_projection
from forecast.models.polls.subnational import (
    AdjustedLocalPolls,
    adjust_local_polls,
    build_error_components,
    compute_error_variances,
    compute_shared_loadings,
)

MIN_NATIONAL_SHARE = 0.05
INITIAL_LOCAL_POLLS = LocalPollHyperparameters(
    attenuation=1.0,
    poll_sd=0.01,
    house_effect_sd=0.01,
    area_bias_sd=0.01,
    shared_bias_sd=0.01,
    slope_sd=0.1,
    predictor_sd=0.01,
    drift_sd=0.02,
    voter_exponent=0.0,
)


@dataclass(frozen=True, eq=False)
class PollSeries:
    """One election's local polls, for some parties that are all reported by the same polls."""

    error_components: list[np.ndarray]
    """By geography, with shape (components, polls, polls)."""
    columns: list[np.ndarray]
    """By geography, with shape (polls, 1 + parties): ones, then the undamped polled deviations."""
    actual_deviations: np.ndarray
    """Shape (geographies, parties), as is `damping`: root shares, less the uniform root shares."""
    damping: np.ndarray
    voter_counts: np.ndarray
    predictors: np.ndarray
    """Shape (geographies, predictors)."""


class PollAverages(NamedTuple):
    means: np.ndarray
    """Shape (geographies, parties): generalised least-squares means of the polled deviations."""
    precision: np.ndarray
    """Shape (geographies,)."""
    deviance: float
    """That of the polls about `means`."""


def has_local_polls(election: AreaElection) -> bool:
    """Return whether any poll of a region or an area is used on the day before polling day."""
    return len(election.polls.local) > 0


def fit_local_poll_errors(
    elections: list[AreaElection],
    national: PollHyperparameters,
    initial: LocalPollHyperparameters = INITIAL_LOCAL_POLLS,
) -> LocalPollHyperparameters:
    """Fit by penalised maximum likelihood. Each of `elections` has local polls."""
    all_series = [each for election in elections for each in _build_series(election, national)]
    return fit_poll_series(all_series, initial)


def fit_poll_series(
    all_series: list[PollSeries], initial: LocalPollHyperparameters
) -> LocalPollHyperparameters:
    """Minimise the total deviance of `all_series`, with a weak prior about `initial`."""
    # Half of the steps of a numerical gradient leave the variances unchanged.
    averages: dict[tuple[PollSeries, bytes], PollAverages] = {}

    def compute_total_deviance(hyperparameters: LocalPollHyperparameters) -> float:
        total = 0.0
        for series in all_series:
            variances = compute_error_variances(series.voter_counts, hyperparameters)
            if (key := (series, variances.tobytes())) not in averages:
                averages[key] = _average_polls(series, variances)
            total += _compute_deviance(series, averages[key], hyperparameters)
        return total

    return fit_table(compute_total_deviance, initial)


def _build_series(election: AreaElection, national: PollHyperparameters) -> Iterator[PollSeries]:
    """Return the series of the polled parties whose national shares exceed `MIN_NATIONAL_SHARE`."""
    polls = election.polls
    projection = estimate_national_projection(polls.prepared, election.snapshot.day, 1, national)
    votes = election.actual_shares * election.ballot.area_weights[:, None]
    adjusted = adjust_local_polls(polls.ballot, polls.local, polls.national, votes, projection, 1)
    is_scored = projection.polled & (election.national_shares > MIN_NATIONAL_SHARE)
    return split_into_series(adjusted, is_scored)


def split_into_series(adjusted: AdjustedLocalPolls, is_scored: np.ndarray) -> Iterator[PollSeries]:
    """Yield the series of the parties in the mask `is_scored`. `adjusted` has the real shares."""
    is_reported = np.isfinite(adjusted.root_shares)
    parties_by_pattern: dict[bytes, list[int]] = {}
    for party in np.flatnonzero(is_scored & is_reported.any(axis=0)).tolist():
        parties_by_pattern.setdefault(is_reported[:, party].tobytes(), []).append(party)
    for parties in parties_by_pattern.values():
        details = adjusted.details[is_reported[:, parties[0]]]
        groups = dict(list(details.groupby("geography", sort=False)))
        priors = [adjusted.priors[geography] for geography in groups]
        shares = np.array([prior.shares[parties] for prior in priors])
        uniform_roots = np.array([prior.uniform_root_shares[parties] for prior in priors])
        damping = compute_noise_damping(shares)
        polled_roots = [adjusted.root_shares[each.index][:, parties] for each in groups.values()]
        yield PollSeries(
            [build_error_components(each) for each in groups.values()],
            [
                np.column_stack([np.ones(len(roots)), (roots - uniform_roots[row]) / damping[row]])
                for row, roots in enumerate(polled_roots)
            ],
            np.sqrt(shares) - uniform_roots,
            damping,
            np.array([prior.voter_count for prior in priors]),
            np.array([prior.predictors for prior in priors]),
        )


def _average_polls(series: PollSeries, variances: np.ndarray) -> PollAverages:
    """Average each geography's polls. `variances` has shape (geographies, components)."""
    products, log_determinant = [], 0.0
    for components, coefficients, columns in zip(
        series.error_components, variances, series.columns, strict=True
    ):
        cholesky = np.linalg.cholesky(np.einsum("c,cij->ij", coefficients, components))
        whitened = linalg.lapack.dtrtrs(cholesky, columns, lower=True)[0]
        products.append(whitened.T @ whitened)
        log_determinant += 2 * np.log(cholesky.diagonal()).sum()
    gram = np.array(products)
    precision, scores = gram[:, 0, 0], gram[:, 0, 1:]
    means = scores / precision[:, None]
    residual_squares = np.linalg.trace(gram[:, 1:, 1:]).sum() - np.vdot(means, scores)
    return PollAverages(means, precision, residual_squares + means.shape[1] * log_determinant)


def _compute_deviance(
    series: PollSeries, averages: PollAverages, hyperparameters: LocalPollHyperparameters
) -> float:
    """Add the deviance of the geographies' means, with the shared factors integrated out."""
    total, precision = averages.deviance, averages.precision
    expected = hyperparameters.attenuation * series.actual_deviations / series.damping
    for residuals, deviations in zip(
        (averages.means - expected).T, series.actual_deviations.T, strict=True
    ):
        loadings = compute_shared_loadings(
            hyperparameters.shared_bias_sd, deviations, series.predictors, hyperparameters
        )
        weighted = loadings.T * precision
        information, score = np.eye(len(weighted)) + weighted @ loadings, weighted @ residuals
        total += precision @ residuals**2 - score @ np.linalg.solve(information, score)
        total += np.linalg.slogdet(information).logabsdet
    return total

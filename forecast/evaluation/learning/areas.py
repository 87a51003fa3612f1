"""Fit the swing model and its errors by area.

Each fit is conditional on the true national shares, because their error belongs to the poll model.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import optimize

from forecast.config import AreaErrorHyperparameters, NewPartyHyperparameters, SwingHyperparameters
from forecast.domain import Ballot, ShareDistribution, normalize_shares, rake_to_totals
from forecast.evaluation.learning.area_elections import AreaElection
from forecast.evaluation.learning.likelihood import ErrorModel, apply_offsets, fit_error_table
from forecast.models.prior.error_covariance import (
    AreaErrorScales,
    build_new_party_errors,
    build_swing_errors,
)

INITIAL_SWING = SwingHyperparameters(**dict.fromkeys(SwingHyperparameters.model_fields, 0.0))
INITIAL_AREA_ERRORS = AreaErrorHyperparameters(
    area_sd=0.05,
    region_sd=0.03,
    predictor_sd=0.03,
    slope_sd=0.2,
    position_sd=0.03,
    strength_sd=0.1,
    party_size_exponent=-0.5,
    voter_exponent=-0.25,
    share_exponent=0.25,
    variance_doubling_swing=0.3,
    new_candidate_scale=1,
    pooled_scale=2,
)
INITIAL_NEW_PARTY_ERRORS = NewPartyHyperparameters(
    area_sd=0.1, region_sd=0.1, predictor_sd=0.1, strength_sd=0.3, share_exponent=0.25
)
ROBUST_LOSS_SCALE = 0.03
"""A typical error in a share. The loss of swing is quadratic below it, and linear above."""
SWING_DIFFERENCE_STEP = 1e-3
"""Large enough that the tolerance of raking does not affect a derivative."""
DIFFUSE_LEVEL_SD = 0.1


def fit_swing(
    elections: list[AreaElection], initial: SwingHyperparameters = INITIAL_SWING
) -> SwingHyperparameters:
    """Fit by robust least squares on every party's share in every area, with a weak prior."""

    def compute_residuals(offsets: np.ndarray) -> np.ndarray:
        swing = apply_offsets(initial, offsets)
        errors = [(each.predict_shares(swing) - each.actual_shares).ravel() for each in elections]
        return np.concatenate([*errors, ROBUST_LOSS_SCALE * offsets])

    solution = optimize.least_squares(
        compute_residuals,
        np.zeros(len(SwingHyperparameters.model_fields)),
        lambda offsets: optimize.approx_fprime(offsets, compute_residuals, SWING_DIFFERENCE_STEP),
        loss="soft_l1",
        f_scale=ROBUST_LOSS_SCALE,
        ftol=1e-5,
    )
    return apply_offsets(initial, solution.x)


def fit_area_errors(
    elections: list[AreaElection],
    swing: SwingHyperparameters,
    initial: AreaErrorHyperparameters = INITIAL_AREA_ERRORS,
) -> AreaErrorHyperparameters:
    """Fit the errors about the predictions of `swing`, by penalised restricted maximum likelihood."""
    return fit_error_table(build_area_error_models(elections, swing), initial)


def build_area_error_models(
    elections: list[AreaElection], swing: SwingHyperparameters
) -> list[ErrorModel[AreaErrorHyperparameters]]:
    """Return each election's model of the errors about the predictions of `swing`."""

    def build_errors(
        election: AreaElection, shares: np.ndarray, table: AreaErrorHyperparameters
    ) -> ShareDistribution:
        ballot, table = election.ballot, election.adjust_tables(change=table).change
        scales = AreaErrorScales.from_hyperparameters(ballot, table)
        return _add_diffuse_level(build_swing_errors(ballot, shares, scales, table))

    return [
        (partial(build_errors, each, each.predict_shares(swing)), each.actual_shares)
        for each in elections
    ]


def fit_new_party_errors(
    elections: list[AreaElection], initial: NewPartyHyperparameters = INITIAL_NEW_PARTY_ERRORS
) -> NewPartyHyperparameters:
    """Fit the errors about uniform shares in the same way, treating each party in turn as new."""
    models = [model for each in elections for model in build_new_party_models(each)]
    return fit_error_table(models, initial)


def build_new_party_models(
    election: AreaElection,
) -> Iterator[ErrorModel[NewPartyHyperparameters]]:
    """Yield a model of each party alone, on a ballot whose previous result omits that party."""

    def build_errors(
        ballot: Ballot, shares: np.ndarray, table: NewPartyHyperparameters
    ) -> ShareDistribution:
        return _add_diffuse_level(build_new_party_errors(ballot, shares, table))

    votes = election.ballot.standing * election.ballot.area_weights[:, None]
    shares = normalize_shares(rake_to_totals(votes, election.national_shares))
    for index in range(shares.shape[1]):
        ballot = _remove_previous_votes(election.ballot, index)
        yield partial(build_errors, ballot, shares[:, [index]]), election.actual_shares[:, [index]]


def _remove_previous_votes(ballot: Ballot, index: int) -> Ballot:
    """Give the previous votes of candidate `index` to the other candidates, in proportion."""
    if ballot.previous_votes is None:
        return ballot
    shares = normalize_shares(ballot.previous_votes * (np.arange(len(ballot.candidates)) != index))
    return replace(ballot, previous_votes=shares * ballot.area_weights[:, None])


def _add_diffuse_level(distribution: ShareDistribution) -> ShareDistribution:
    """Add a factor for each party's mean error, so that only differences between areas are fitted."""
    return distribution.add_factors(np.full((*distribution.means.T.shape, 1), DIFFUSE_LEVEL_SD))

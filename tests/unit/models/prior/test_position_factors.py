from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from forecast.config import ErrorSettings, load_hyperparameters
from forecast.domain import (
    Areas,
    Ballot,
    ShareDistribution,
    add_noise,
    build_plain_candidates,
    normalize_shares,
)
from forecast.electoral_systems.party_lists import PartyListDefinition
from forecast.models.prior.error_covariance import AreaErrorScales, build_area_errors
from forecast.models.prior.position_factors import compute_position_covariates
from forecast.models.prior.swing import SwingCovariates, apply_swing
from forecast.models.update import update_distribution

AREA_COUNT = 300


def build_ballot(party_count):
    """Return a ballot with a random previous result, and that result's shares."""
    shares = np.random.default_rng(0).dirichlet(np.full(party_count, 4), AREA_COUNT)
    ballot = Ballot.create(
        Areas(pd.DataFrame({"name": ""}, range(AREA_COUNT))),
        build_plain_candidates([f"p{index}" for index in range(party_count)]),
        previous_votes=50_000 * shares,
        previous_totals=np.full(AREA_COUNT, 50_000.0),
        previous_winners=shares.argmax(axis=1),
    )
    return ballot, shares


def build_errors(ballot, shares, **overrides):
    scales = AreaErrorScales.from_hyperparameters(ballot, load_hyperparameters().change)
    scales = scales.apply_overrides(ErrorSettings(**overrides))
    return build_area_errors(ballot, shares, scales, ballot.areas.predictors)


def test_covariates_identify_the_holder_the_challenger_and_a_close_race():
    ballot, _ = build_ballot(3)
    ballot = replace(ballot, previous_winners=np.zeros(AREA_COUNT, int))
    shares = np.tile([[0.45, 0.45, 0.1], [0.8, 0.05, 0.15]], (AREA_COUNT // 2, 1))
    holder, challenger, closeness = compute_position_covariates(ballot, shares)[:, :2].T
    assert holder.tolist() == [[1, 0, 0], [1, 0, 0]]
    assert challenger == pytest.approx(np.array([[0, 1, 0.03], [0, 0.37, 1]]), abs=0.01)
    assert closeness == pytest.approx(np.array([[1, 1, 0.17], [0.04, 0.02, 0.04]]), abs=0.01)


@pytest.mark.parametrize("tied", [[0, 1], [1, 2], [0, 1, 2]])
def test_loadings_are_continuous_where_parties_change_rank(tied):
    ballot, shares = build_ballot(4)
    shares[:, tied] = shares[:, tied].mean(axis=1, keepdims=True)
    step = 1e-6 * (np.eye(4)[tied[0]] - np.eye(4)[tied[-1]])
    ahead, behind = (build_errors(ballot, shares + sign * step) for sign in (1, -1))
    assert np.abs(ahead.factor_loadings - behind.factor_loadings).max() < 1e-5


def test_factor_count_does_not_grow_with_many_parties():
    few, many = (build_errors(*build_ballot(count)).factor_loadings for count in (10, 30))
    assert few.shape[2] == many.shape[2]


def test_factors_leave_the_national_shares_unchanged():
    ballot, shares = build_ballot(5)
    roots = np.sqrt(shares).T[..., None] + 1e-4 * build_errors(ballot, shares).factor_loadings
    change = np.square(roots).mean(axis=1) - shares.mean(axis=0)[:, None]
    assert np.abs(change).max() < 1e-10


def test_area_error_override_scales_the_position_and_strength_factors():
    ballot, shares = build_ballot(3)
    small, large = (build_errors(ballot, shares, area=points) for points in (2, 4))
    assert large.factor_loadings[..., :-1] == pytest.approx(2 * small.factor_loadings[..., :-1])


@pytest.mark.parametrize("key", ["position_sd", "strength_sd"])
def test_factors_learn_a_pattern_from_the_areas_that_are_counted(key):
    ballot, shares = build_ballot(4)
    covariate = ballot.previous_winners == 0 if key == "position_sd" else 3 * np.sqrt(shares[:, 1])
    noise = 0.08 * np.outer(covariate - covariate.mean(), [1, 0, 0, 0])
    actual = add_noise(shares, noise)
    is_counted = np.arange(AREA_COUNT) < AREA_COUNT / 2
    counted = ShareDistribution.from_point_mass(actual * is_counted[:, None]).to_observation()

    def compute_error(scales):
        prior = build_area_errors(ballot, shares, scales, ballot.areas.predictors)
        posterior = update_distribution(prior, [counted], taper=1)
        return (posterior.means - actual)[~is_counted, 0].std()

    scales = AreaErrorScales.from_hyperparameters(ballot, load_hyperparameters().change)
    assert compute_error(scales) < 0.7 * compute_error(replace(scales, **{key: 0}))


def test_party_lists_have_no_effects_of_position():
    ballot, shares = build_ballot(4)
    adjusted = PartyListDefinition(kind="lists", law="spain").adjust_hyperparameters(
        load_hyperparameters()
    )
    scales = AreaErrorScales.from_hyperparameters(ballot, adjusted.change)

    def build_prior(winners):
        held = replace(ballot, previous_winners=winners)
        votes = apply_swing(held, shares.mean(axis=0), adjusted.swing, SwingCovariates())
        return build_area_errors(held, normalize_shares(votes), scales, ballot.areas.predictors)

    first, second = build_prior(shares.argmax(axis=1)), build_prior(np.full(AREA_COUNT, -1))
    assert first.means == pytest.approx(second.means)
    assert first.variance == pytest.approx(second.variance)

"""Simulated votes have the errors that their distribution states."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kurtosis

from forecast.domain import (
    Areas,
    Ballot,
    Race,
    ShareDistribution,
    build_plain_candidates,
    normalize_shares,
)
from forecast.models.ballot_estimate import BallotEstimate, RacePosterior
from forecast.models.prior.error_covariance import (
    AreaErrorScales,
    add_national_factor,
    build_area_errors,
)
from forecast.models.simulation import _sample_idiosyncratic_errors, simulate_votes

SHARES = np.tile([0.5, 0.4, 0.08, 0.02, 0], (100, 1))
AREAS = Areas(pd.DataFrame({"region": [f"R{number % 10}" for number in range(100)]}))
BALLOT = Ballot.create(AREAS, build_plain_candidates("abcde"), SHARES > 0)
VOTERS = np.ones(100)


def simulate_percentages(*distributions):
    """Simulate one race for each distribution, as (simulations, areas, candidates) arrays."""
    posteriors = {}
    for index, distribution in enumerate(distributions):
        race = Race(str(index), {BALLOT.id: BALLOT}, 5, np.arange(100))
        estimate = BallotEstimate(race, BALLOT, VOTERS, distribution)
        posteriors[race.id] = RacePosterior({BALLOT.id: estimate})
    batches = list(simulate_votes(posteriors, 10_000, 5, np.random.default_rng(0)))
    votes = (np.concatenate([batch[id].main for batch in batches]) for id in posteriors)
    return [100 * normalize_shares(each) for each in votes]


def test_errors_have_their_stated_size_and_shape():
    scales = AreaErrorScales(0.03, region_sd=0.015, predictor_sd=0, slope_sd=0, share_exponent=0)
    distribution = build_area_errors(BALLOT, SHARES, scales, AREAS.predictors)
    (shares,) = simulate_percentages(add_national_factor(distribution, VOTERS, np.full(5, 0.02)))
    national = shares.mean(axis=1)
    assert national.mean(axis=0) == pytest.approx(100 * SHARES[0], abs=0.12)
    assert national[:, 0].std() == pytest.approx(np.sqrt(2**2 + 3**2 / 100), rel=0.06)
    assert shares[:, 50, 0].std() == pytest.approx(np.sqrt(2**2 + 1.5**2 + 3**2), rel=0.05)
    assert national[:, 2].std() < 0.6 * national[:, 0].std()
    assert kurtosis(national[:, 0]) > 1
    assert shares[..., 4].max() == 0
    correlations = np.corrcoef(shares[:, [50, 40, 41], 0].T)
    assert correlations[0, 1] > correlations[0, 2] + 0.08 > 0.25


def test_races_share_the_draw_of_a_factor_with_the_same_name():
    point_mass, loadings = ShareDistribution.from_point_mass(SHARES), np.eye(5)[0] * 0.02
    races = simulate_percentages(
        *(replace(point_mass, shared_loadings={name: loadings}) for name in ("x", "y", "x"))
    )
    correlations = np.corrcoef([shares[:, 0, 0] for shares in races])
    assert correlations[0, 2] == pytest.approx(1) and abs(correlations[0, 1]) < 0.05


@pytest.mark.parametrize("area_count", [1, 64, 632, 20_000])
def test_idiosyncratic_draws_are_distinct_within_each_simulation_and_area(area_count):
    errors = _sample_idiosyncratic_errors(3, area_count, 200, 5, np.random.default_rng(1))
    assert errors.shape == (3, area_count, 200)
    assert np.unique(errors[:, :, 7], axis=1).shape[1] == area_count
    assert np.unique(errors[:, -1], axis=1).shape[1] == 200

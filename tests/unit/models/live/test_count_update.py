"""The update by counts, against nights whose final result is known."""

from dataclasses import replace

import numpy as np
import pytest

from forecast.domain import ShareDistribution, normalize_shares
from tests.support.synthetic_counts import (
    AREA_COUNT,
    AREA_SD,
    FIRST_SHARES,
    NATIONAL_SD,
    REGIONS,
    SETTINGS,
    SHARES,
    VOTERS,
    build_count,
    build_estimate,
    perturb_shares,
    simulate_estimate,
    update_estimate,
    update_estimates,
)

PRIOR = build_estimate()
BIAS_SD = SETTINGS.hyperparameters.live_counts.bias_sd
IS_DECLARED = np.arange(AREA_COUNT) < 80
MIXED_FRACTIONS = np.resize([1, 0.3, 0, 0.999, 0.02, 0.8, 0], AREA_COUNT)


def declare_areas(shares, prior=PRIOR, totals=VOTERS):
    return update_estimate(prior, shares * (totals * IS_DECLARED)[:, None], IS_DECLARED)


def compute_coverage(simulations, actual):
    low, high = np.quantile(simulations, [0.025, 0.975], axis=0)
    return ((low <= actual) & (actual <= high)).mean()


@pytest.mark.parametrize("scale", [1, 1_001])
def test_full_count_is_exact_in_every_simulation(scale):
    votes = scale * np.round(SHARES[::-1] * VOTERS[:, None])
    posterior = update_estimate(PRIOR, votes, 1)
    assert (simulate_estimate(posterior, 200) == votes).all()
    assert posterior.expected_votes == pytest.approx(votes)


@pytest.mark.parametrize(
    "counted_shares", [SHARES[::-1], [0.9, 0.1, 0]], ids=["unrelated", "landslide"]
)
def test_simulations_keep_the_counted_votes_and_have_the_expected_mean(counted_shares):
    votes = np.round(np.multiply(counted_shares, (VOTERS * MIXED_FRACTIONS)[:, None]))
    posterior = update_estimate(PRIOR, votes, MIXED_FRACTIONS)
    simulations, is_complete = simulate_estimate(posterior, 4_000), MIXED_FRACTIONS == 1
    assert (simulations >= votes).all()
    assert (simulations[:, is_complete] == votes[is_complete]).all()
    assert simulations[:, ~is_complete].sum(axis=2).std(axis=0).min() > 100
    errors = np.abs(simulations.mean(axis=0) - posterior.expected_votes)
    assert (errors <= 0.15 * simulations.std(axis=0) + 0.001 * VOTERS[:, None]).all()


@pytest.mark.parametrize("is_in_votes", [True, False])
def test_first_26_votes_change_almost_nothing(is_in_votes):
    prior = build_estimate(VOTERS if is_in_votes else VOTERS / 500, is_in_votes)
    shared = replace(prior.distribution, shared_loadings={"group": np.array([0, 0.04, 0.04])})
    prior, votes = replace(prior, distribution=shared), np.zeros(SHARES.shape)
    votes[0] = 6, 17, 3
    posterior = update_estimate(prior, votes, 0)
    assert posterior.distribution.means == pytest.approx(SHARES, abs=0.003)
    before, after = (
        np.cov(normalize_shares(simulate_estimate(each, 4_000).sum(axis=1)).T)
        for each in (prior, posterior)
    )
    assert after == pytest.approx(before, rel=0.2, abs=1e-4)


def test_intervals_cover_nights_with_biased_partial_counts():
    """Areas, regions and the nation each have a third of the bias. The raw count is much worse."""
    rng, rows = np.random.default_rng(1), []
    for _ in range(14):
        errors = rng.normal(0, AREA_SD, SHARES.shape) + rng.normal(0, NATIONAL_SD, 3)
        final, totals = (
            perturb_shares(SHARES, errors),
            0.8 * VOTERS * rng.lognormal(0, 0.05, AREA_COUNT),
        )
        fractions = rng.uniform(0.05, 0.95, AREA_COUNT)
        bias = rng.normal(size=SHARES.shape) + rng.normal(size=(6, 3))[REGIONS] + rng.normal(size=3)
        bias *= BIAS_SD * (1 - fractions[:, None]) * np.sqrt(2 * final / 3)
        votes = perturb_shares(final, bias) * (totals * fractions)[:, None]
        posterior = update_estimate(PRIOR, votes, fractions.round(2))
        simulations = simulate_estimate(posterior, 200)
        rows.append(
            [
                compute_coverage(normalize_shares(simulations), final),
                compute_coverage(
                    normalize_shares(simulations.sum(axis=1)), normalize_shares(totals @ final)
                ),
                np.abs(posterior.distribution.means - final).mean(),
                np.abs(normalize_shares(votes) - final).mean(),
            ]
        )
    area_coverage, national_coverage, error, raw_error = np.mean(rows, axis=0)
    assert 0.92 < area_coverage < 0.99
    assert national_coverage > 0.85
    assert error < 0.45 * raw_error


@pytest.mark.parametrize("ratio", [0.5, 3])
def test_size_of_the_area_errors_is_learned(ratio):
    errors = np.random.default_rng(2).normal(0, ratio * AREA_SD, SHARES.shape)
    final = perturb_shares(SHARES, errors)
    simulations = normalize_shares(simulate_estimate(declare_areas(final)))[:, ~IS_DECLARED]
    residuals = (final - SHARES)[~IS_DECLARED]
    assert 0.85 < np.sqrt(simulations.var(axis=0).mean()) / residuals.std() < 1.7


def test_change_in_only_the_marginal_areas_is_learned():
    is_marginal = np.abs(FIRST_SHARES - 0.45) < 0.08
    final = SHARES + np.outer(is_marginal, [-0.06, 0.06, 0])
    changes = (declare_areas(final).distribution.means - SHARES)[~IS_DECLARED, 1]
    assert changes[is_marginal[~IS_DECLARED]].mean() == pytest.approx(0.06, abs=0.015)
    assert changes[~is_marginal[~IS_DECLARED]].mean() == pytest.approx(0, abs=0.01)


def test_national_error_of_draws_is_updated():
    swings = np.random.default_rng(3).normal(0, NATIONAL_SD, (2_000, 1, 3))
    prior = replace(
        PRIOR,
        distribution=ShareDistribution.from_point_mass(SHARES),
        draws=perturb_shares(SHARES, swings),
    )
    errors = np.random.default_rng(4).normal(0, AREA_SD, SHARES.shape)
    final = perturb_shares(SHARES, errors + np.array([0.05, -0.05, 0]))
    posterior = declare_areas(final, prior)
    assert posterior.national_shares == pytest.approx(normalize_shares(VOTERS @ final), abs=0.005)
    simulations = normalize_shares(simulate_estimate(posterior))
    assert compute_coverage(simulations[:, ~IS_DECLARED], final[~IS_DECLARED]) > 0.9


@pytest.mark.parametrize(("units", "is_in_votes"), [(1, True), (1 / 500, False)])
def test_turnout_is_learned_by_region_and_applied_to_other_races(units, is_in_votes):
    prior, other = (build_estimate(units * VOTERS, is_in_votes, name) for name in "ab")
    totals = VOTERS * np.where(REGIONS == 0, 0.5, 0.7)
    fractions = IS_DECLARED * np.resize([1, 0.4, 0.4, 1, 0.7], AREA_COUNT)
    posteriors = update_estimates(
        (prior, build_count(prior, SHARES * (totals * fractions)[:, None], fractions)),
        (other, build_count(other, 0, 0)),
    )
    assert posteriors["a"].main.voters == pytest.approx(totals, rel=0.05)
    assert posteriors["b"].main.voters.sum() == pytest.approx(totals.sum(), rel=0.02)


def test_counted_gives_the_totals_if_the_sizes_of_areas_are_unknown():
    prior = build_estimate(np.full(AREA_COUNT, 100.0), is_in_votes=False)
    totals = np.random.default_rng(5).lognormal(10, 1, AREA_COUNT)
    posterior = update_estimate(prior, 0.4 * SHARES * totals[:, None], 0.4)
    assert posterior.voters == pytest.approx(totals, rel=0.03)


def test_area_that_exceeds_its_expected_total_still_has_votes_to_count():
    count = build_count(PRIOR, SHARES * VOTERS[:, None], 1)
    count.votes[0] *= 1.6
    count.is_complete[0] = False
    remainder = update_estimates((PRIOR, count))["race"].main.remainder
    assert 0 < remainder.voters[0] < 0.1 * count.votes[0].sum()

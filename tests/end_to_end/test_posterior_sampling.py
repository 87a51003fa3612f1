import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from cmdstanpy import CmdStanModel
from scipy.special import softmax

from forecast import FitError
from forecast.config import SamplerSettings
from forecast.domain import Survey, normalize_shares
from forecast.inference.cmdstan import configure_static_hmc
from forecast.inference.deadline import FitDeadline
from forecast.inference.hmc import PARAMETER_SIZE_KEYS, HmcChains
from forecast.inference.newton import fit_laplace_approximation
from forecast.inference.regression import Likelihood
from forecast.inference.stan_data import build_stan_data
from forecast.inference.toolchain import ensure_compiled
from forecast.population.mrp.design import Design, build_regression
from forecast.population.mrp.fitting import fit_mrp
from forecast.runtime import get_bundled_directory
from tests.support.sandbox import ROOT, Sandbox
from tests.support.survey_model import load_model_variables

TERMS = [
    "sex",
    "age",
    "past_vote",
    "day",
    "area",
    "log_density",
    "own_share",
    "own_share:past_vote",
]


@pytest.fixture(scope="module")
def variables(template_directory, tmp_path_factory):
    directory = shutil.copytree(template_directory, tmp_path_factory.mktemp("posterior") / "copy")
    return load_model_variables(Sandbox(directory))


def sample_reference_posterior(variables):
    survey, frame, ballot = variables.survey, variables.frame, variables.ballot
    own = np.where(ballot.standing, np.log(normalize_shares(ballot.previous_votes) + 0.01), np.nan)
    own = np.nan_to_num(own - np.nanmean(own, axis=0))
    density = ballot.areas.table["log_density"].to_numpy()
    barred = np.where(ballot.standing, 0, -100.0)
    data = {
        **{"N": len(survey), "K": 5, "A": len(ballot), "ages": 5, "pasts": 6, "days": 7},
        **{name: survey.keys[name] + 1 for name in ("area", "age", "day")},
        **{
            "past": survey.keys["past_vote"] + 1,
            "male": survey.keys["sex"],
            "vote": survey.outcome + 1,
        },
        "weight": survey.weight * survey.weight.sum() / (survey.weight**2).sum(),
        **{"density": (density - density.mean()) / density.std(), "own": own, "barred": barred},
    }
    run = CmdStanModel(exe_file=ensure_compiled(ROOT / "tests/data/stan/textbook.stan")).sample(
        data, chains=2, seed=1, iter_warmup=250, iter_sampling=600, show_progress=False
    )
    draws = run.stan_variables()
    age, sex, past = (frame.get_codes(name)[frame.profile] for name in ("age", "sex", "past_vote"))
    votes = np.zeros((1200, len(ballot), 5))
    for i in range(1200):
        log_odds = (
            draws["by_past"][i].T[past]
            + draws["by_age"][i].T[age]
            + draws["by_area"][i].T[frame.area]
        )
        log_odds += (
            np.outer(sex - 0.5, draws["by_sex"][i]) + draws["slope"][i].T[past] * own[frame.area]
        )
        np.add.at(
            votes[i],
            frame.area,
            frame.weight[:, None] * softmax(log_odds + barred[frame.area], axis=1),
        )
    scales = {
        "past_vote": "s_past",
        "age": "s_age",
        "day": "s_day",
        "own_share:past_vote": "s_own_past",
    }
    return normalize_shares(votes), {name: draws[key] for name, key in scales.items()}


@pytest.fixture(scope="module")
def reference(variables):
    """A weighted subsample, with its shares and scales drawn by NUTS from a direct Stan program."""
    rng, survey = np.random.default_rng(0), variables.survey
    subsample = survey.select_rows(rng.choice(len(survey), 500, replace=False))
    weighted = replace(variables, survey=replace(subsample, weight=rng.uniform(0.5, 2, 500)))
    return weighted, *sample_reference_posterior(weighted)


def split_into_chains(draws):
    """Reshape (draws, quantities) to ArviZ's (quantities, chains, draws)."""
    return draws.T.reshape(draws.shape[1], 2, -1)


def compute_mean_mcse(draws):
    return array_stats.mcse(split_into_chains(draws), method="mean")


def compute_sd_mcse(draws):
    """The Monte Carlo error of each quantity's standard deviation, by the delta method.

    ArviZ's uses the effective sample size of the mean. These draws are antithetic, so that of
    their squares is lower.
    """
    squares = (draws - draws.mean(axis=0)) ** 2
    return compute_mean_mcse(squares) / (2 * draws.std(axis=0))


STATISTICS = {"mean": (np.mean, compute_mean_mcse), "sd": (np.std, compute_sd_mcse)}


def assert_matches_reference(fitted, reference, statistics=("mean",)):
    """Only long chains give a sound Monte Carlo error for each share's `sd`."""
    variables, expected, _ = reference
    actual, expected = (
        x[:, variables.ballot.standing] for x in (normalize_shares(fitted.area_votes), expected)
    )
    assert np.mean(actual.std(axis=0) / expected.std(axis=0)) == pytest.approx(1, abs=0.06)
    for name in statistics:
        statistic, compute_mcse = STATISTICS[name]
        difference = statistic(actual, axis=0) - statistic(expected, axis=0)
        z = difference / np.hypot(compute_mcse(actual), compute_mcse(expected))
        assert np.sqrt(np.mean(z**2)) < 1.5
        assert np.abs(z).max() < 4.5


@pytest.mark.parametrize("min_dense_count", [800, 1], ids=["dense", "mostly sparse"])
def test_posterior_matches_the_reference_program(reference, min_dense_count, monkeypatch):
    monkeypatch.setattr("forecast.inference.whitening.MIN_DENSE_COUNT", min_dense_count)
    variables, _, expected_scales = reference
    fitted = fit_mrp(TERMS, variables, SamplerSettings(draws=1500, warmup=30), seed=1)
    assert_matches_reference(fitted, reference, ["mean", "sd"])
    for name, draws in expected_scales.items():
        assert abs(fitted.report.scales[name] - draws.mean()) < 0.25 * draws.std()


@pytest.mark.parametrize("quick", [False, True], ids=["hmc", "gaussian"])
def test_known_truth_is_recovered_from_a_biased_sample(variables, quick):
    rng, frame, ballot = np.random.default_rng(3), variables.frame, variables.ballot
    codes = {name: frame.get_codes(name)[frame.profile] for name in frame.variables}
    log_odds = rng.normal(0, 0.8, (6, 5))[codes["past_vote"]] + np.outer(
        codes["age"], rng.normal(0, 0.3, 5)
    )
    log_odds += (
        rng.normal(0, 0.3, (len(ballot), 5))[frame.area]
        + np.where(ballot.standing, 0, -99)[frame.area]
    )
    truth = np.zeros(ballot.standing.shape)
    np.add.at(truth, frame.area, frame.weight[:, None] * softmax(log_odds, axis=1))
    cells = rng.choice(
        len(frame.area), 20_000, p=normalize_shares(frame.weight * 2.0 ** codes["age"])
    )
    day = rng.integers(7, size=len(cells))
    drifting = log_odds[cells] + np.outer(day, [0.06, -0.06, 0, 0, 0])
    keys = pd.DataFrame(
        {"area": frame.area[cells], "day": day} | {n: c[cells] for n, c in codes.items()}
    )
    vote = (drifting + rng.gumbel(size=drifting.shape)).argmax(axis=1)
    survey = Survey(keys, vote, np.ones(len(cells)), np.ones(len(cells)), days=7)

    terms = ["past_vote", "age", "area", "day", "trend"]
    shares = normalize_shares(
        fit_mrp(terms, replace(variables, survey=survey), SamplerSettings(), 1, quick).area_votes
    )
    shares, truth, raw = (
        x[..., ballot.standing]
        for x in (
            shares,
            normalize_shares(truth),
            normalize_shares(survey.sum_by_area(*truth.shape)),
        )
    )
    low, high = np.quantile(shares, [0.025, 0.975], axis=0)
    assert np.mean((low <= truth) & (truth <= high)) > 0.87
    assert np.abs(shares.mean(axis=0) - truth).mean() < min(0.015, np.abs(raw - truth).mean() / 2.5)


def test_gradient_multiplier_scales_the_gradient_but_not_the_density(variables):
    likelihood = Likelihood(build_regression(Design(TERMS, variables), variables.survey))
    data, rng = (
        build_stan_data(likelihood, fit_laplace_approximation(likelihood)),
        np.random.default_rng(0),
    )
    point = {name: rng.normal(size=data[size]) for name, size in PARAMETER_SIZE_KEYS.items()}
    model = CmdStanModel(
        exe_file=ensure_compiled(get_bundled_directory("stan") / "categorical.stan")
    )
    plain, multiplied = (
        model.log_prob(point, data | {"gradient_multiplier": f}, sig_figs=15).iloc[0]
        for f in (1, 1.5)
    )
    assert multiplied["lp__"] == pytest.approx(plain["lp__"], rel=1e-13)
    assert multiplied.iloc[1:].tolist() == pytest.approx((1.5 * plain.iloc[1:]).tolist(), abs=1e-8)


@pytest.fixture
def eight_chains(variables):
    likelihood = Likelihood(build_regression(Design(TERMS, variables), variables.survey))
    return HmcChains(
        build_stan_data(likelihood, fit_laplace_approximation(likelihood)),
        8,
        np.random.default_rng(0),
    )


def test_all_eight_chains_move(eight_chains):
    draws = eight_chains.sample_draws(10, 20, FitDeadline(1)).coefficients
    assert min(len(np.unique(chain, axis=0)) for chain in draws) > 10


def test_next_round_continues_from_the_last_draw(eight_chains, monkeypatch):
    before = eight_chains.sample_draws(10, 5, FitDeadline(1)).coefficients

    monkeypatch.setattr(
        "forecast.inference.hmc.configure_static_hmc",
        lambda _, leapfrog_steps: configure_static_hmc(1e-9, leapfrog_steps),
    )
    after = eight_chains.sample_draws(0, 2, FitDeadline(1)).coefficients
    assert after[:, 0] == pytest.approx(before[:, -1], abs=1e-3)


def test_divergences_reduce_the_step_size(reference, monkeypatch):
    def build_overdispersed_data(*arguments):
        data = build_stan_data(*arguments)
        return data | {"scale_slope": 8 * data["scale_slope"]}

    monkeypatch.setattr("forecast.inference.pilot_runs.build_stan_data", build_overdispersed_data)
    fitted = fit_mrp(TERMS, reference[0], SamplerSettings(), seed=1)
    assert fitted.report.steps >= 18
    assert_matches_reference(fitted, reference)


def test_poor_approximation_is_recentered(reference, monkeypatch):
    def fit_underdispersed_approximation(likelihood, deadline):
        approximation = fit_laplace_approximation(likelihood, deadline)
        return replace(approximation, log_scale_quantiles=approximation.log_scale_quantiles / 8 - 2)

    monkeypatch.setattr(
        "forecast.inference.pilot_runs.fit_laplace_approximation", fit_underdispersed_approximation
    )
    fitted = fit_mrp(TERMS, reference[0], SamplerSettings(), seed=1)
    assert fitted.report.method == "hmc" and fitted.report.draws < 2_500
    assert_matches_reference(fitted, reference)


def test_nuts_is_used_when_static_hmc_mixes_slowly(reference, monkeypatch):
    monkeypatch.setattr("forecast.inference.hmc.TRAJECTORY_ANGLES", [0.05])
    fitted = fit_mrp(TERMS, reference[0], SamplerSettings(draws=150), seed=1)
    report = fitted.report
    assert report.method == "nuts" and report.rounds > 1 and report.tail_draws_p1 >= 400
    assert_matches_reference(fitted, reference)


@pytest.mark.parametrize("seed", range(4))
def test_party_with_no_votes_in_most_areas_converges(variables, seed):
    """Without a table of candidates, a regional party's posterior is far from Gaussian."""
    everywhere = replace(
        variables.ballot, standing=np.ones_like(variables.ballot.standing), candidate_predictors={}
    )
    terms = ["age", "past_vote", "area"]
    fitted = fit_mrp(terms, replace(variables, ballot=everywhere), SamplerSettings(), seed)
    assert fitted.report.scales["area (isles)"] > 1.5
    isles = variables.ballot.candidate_codes.index("isles")
    shares, stood = (
        normalize_shares(fitted.area_votes)[..., isles],
        variables.ballot.standing[:, isles],
    )
    raw = normalize_shares(variables.survey.sum_by_area(*everywhere.standing.shape))[:, isles]
    assert shares.mean(axis=0) == pytest.approx(raw, abs=0.06)
    assert shares[:, ~stood].mean() < 0.005
    assert array_stats.ess(split_into_chains(shares)).min() > 300


@pytest.mark.parametrize("count_multiplier", [30, 3_000])
def test_large_area_samples_converge_without_nuts(variables, count_multiplier):
    """Such a sample fixes the contrasts between an area's coefficients, but not their sum."""
    survey, standing = variables.survey, variables.ballot.standing
    large = replace(survey, count=count_multiplier * survey.count)
    fitted = fit_mrp(
        ["area"], replace(variables, survey=large), SamplerSettings(), 1, deadline=FitDeadline(1)
    )
    assert fitted.report.method == "hmc" and fitted.report.steps < 10
    answers = large.sum_by_area(*standing.shape)
    raw, shares = normalize_shares(answers), normalize_shares(fitted.area_votes)
    binomial = np.sqrt(raw * (1 - raw) / answers.sum(axis=1, keepdims=True))
    common = raw > 0.05
    assert (np.abs(shares.mean(axis=0) - raw) < 0.5 * binomial)[common].all()
    assert shares.std(axis=0)[common] == pytest.approx(binomial[common], rel=0.15)


def test_draws_are_independent_of_the_core_count(variables, monkeypatch, set_cores):
    monkeypatch.setattr("forecast.inference.hessian.ROWS_PER_CHUNK", 20)
    draws = []
    for core_count in (1, 7):
        set_cores(core_count)
        draws.append(fit_mrp(TERMS, variables, SamplerSettings(chains=3), seed=1).area_votes)
    assert np.array_equal(*draws)


def test_low_ess_triggers_more_rounds(reference):
    variables = reference[0]
    fitted = fit_mrp(TERMS, variables, SamplerSettings(draws=40), seed=1)
    assert fitted.report.rounds > 1
    shares = normalize_shares(fitted.area_votes)[:, variables.ballot.standing]
    assert np.percentile(array_stats.ess(split_into_chains(shares)), 1) > 390
    tails = array_stats.ess(split_into_chains(shares), method="tail", prob=(0.05, 0.95))
    assert np.percentile(tails, 1) > 390
    assert_matches_reference(fitted, reference)


def test_unconverged_fit_is_not_published(sandbox):
    sandbox.append_settings("[sampler]\ndraws = 10\nrounds = 2")
    with pytest.raises(FitError, match=r"after 2 rounds.*effective sample size"):
        sandbox.project.run("2031-05-06")
    assert not sandbox.public.exists()
    assert sandbox.project.status().state.tolist() == ["failed"]

from dataclasses import replace

import numpy as np
import pytest

from forecast.config import SamplerSettings
from forecast.inference.hessian import HessianEvaluator, LaplaceCovariance
from forecast.inference.newton import fit_laplace_approximation
from forecast.inference.regression import Likelihood
from forecast.population.mrp.design import Design, build_regression
from forecast.population.mrp.fitting import fit_mrp
from forecast.scaffolding.demo.survey_election import write_survey_election
from forecast.scaffolding.demo.synthetic_electorate import SyntheticElectorate
from tests.support.sandbox import Sandbox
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


def test_hessian_matches_finite_differences_of_the_gradient(sandbox):
    variables = load_model_variables(sandbox)
    design = Design([*TERMS, "area:sex", "trend:age"], variables)
    likelihood = Likelihood(build_regression(design, variables.survey))
    size, shared = design.coefficients.size, design.coefficients.shared_count
    point = np.random.default_rng(0).normal(0, 0.2, size)

    def compute_gradient(coefficients):
        return likelihood.compute_gradient(likelihood.evaluate_at(coefficients).probabilities)

    steps = 5e-6 * np.eye(size)
    differences = [
        compute_gradient(point - step) - compute_gradient(point + step) for step in steps
    ]
    expected = np.stack(differences) / 1e-5
    hessian = HessianEvaluator(likelihood).evaluate_at(likelihood.evaluate_at(point).probabilities)
    shared_columns = np.vstack([hessian.shared, hessian.cross])
    assert shared_columns == pytest.approx(expected[:, :shared], abs=1e-4)
    root = hessian.compute_local_root(np.ones(size - shared)).toarray()
    local_precision = expected[shared:, shared:] + np.eye(len(root))
    assert root @ root.T == pytest.approx(np.linalg.inv(local_precision), abs=1e-5)


def test_counts_are_equivalent_to_repeated_rows(sandbox):
    variables = load_model_variables(sandbox)
    survey = variables.survey
    repeated = survey.select_rows(np.repeat(np.arange(len(survey)), 3))
    counted = replace(survey, count=3 * survey.count)
    actual, expected = (
        fit_mrp(TERMS, replace(variables, survey=version), SamplerSettings(), 1, quick=True)
        for version in (repeated, counted)
    )
    assert actual.area_votes == pytest.approx(expected.area_votes, rel=1e-4)


def test_hessian_is_current_at_the_mode_when_a_small_party_is_concentrated(tmp_path):
    """A stale Hessian would make trajectories resonate in those areas, and the tails mix slowly."""
    write_survey_election(
        SyntheticElectorate(seed=1, area_count=200),
        tmp_path / "inputs",
        day_count=8,
        daily_sample_size=2_000,
    )
    variables = load_model_variables(Sandbox(tmp_path))
    survey = variables.survey
    small = np.flatnonzero(variables.ballot.standing.all(axis=0))[-1]
    uniform = np.random.default_rng(0).random(len(survey))
    outcome = np.where((survey.outcome == small) & (uniform > 0.1), 0, survey.outcome)
    outcome[(survey.keys["area"].to_numpy() < 3) & (uniform < 0.25)] = small
    variables = replace(variables, survey=replace(survey, outcome=outcome))
    design = Design(["age", "past_vote", "area"], variables)
    likelihood = Likelihood(build_regression(design, variables.survey))

    approximation = fit_laplace_approximation(likelihood)
    at_mode = LaplaceCovariance(
        HessianEvaluator(likelihood).evaluate_at(
            likelihood.evaluate_at(approximation.mode).probabilities
        ),
        design.coefficients.compute_prior_sd(approximation.scales),
    )
    assert approximation.covariance.diagonal_precision == pytest.approx(
        at_mode.diagonal_precision, rel=0.1
    )

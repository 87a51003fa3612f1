"""Simulation-based calibration of the sampler (Talts and others, 2018).

Each replication draws true coefficients from the prior, and responses given those. If the sampler
is correct, the rank of a true value among its posterior draws is uniformly distributed.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from forecast.config import SamplerSettings
from forecast.domain import normalize_shares
from forecast.inference.deadline import FitDeadline
from forecast.inference.posterior_sampling import sample_posterior
from forecast.inference.regression import (
    LOG_SCALE_PRIOR_MEAN,
    LOG_SCALE_PRIOR_SD,
    Likelihood,
    Regression,
)
from forecast.models.survey.sample import SurveySample
from forecast.population.mrp.design import Design, build_regression
from forecast.population.mrp.poststratification import Poststratifier
from forecast.population.mrp.variables import ModelVariables

TERMS, RESPONDENT_COUNT = ["sex", "age", "area", "log_density"], 300

type Replication = tuple[pd.Series, pd.DataFrame, str]
"""The test quantities' true values, their posterior draws, and the name of the sampler."""


def run_replications(
    sample: SurveySample, count: int, seed: int, settings: SamplerSettings
) -> Iterator[Replication]:
    """Simulate and fit `count` sets of responses, all for the same respondents of `sample`.

    The sampler has its own random streams, so changing it does not change the simulated data.
    """
    rng, survey = np.random.default_rng(seed), sample.window.survey
    subset = survey.select_rows(rng.choice(len(survey), RESPONDENT_COUNT, replace=False))
    subset = replace(subset, weight=np.ones(RESPONDENT_COUNT), count=np.ones(RESPONDENT_COUNT))
    variables = ModelVariables(subset, sample.population.electorate.voters, sample.ballot)
    design = Design(TERMS, variables)
    template = build_regression(design, subset)
    compute_votes = Poststratifier(design, variables.frame).compute_area_votes
    for sampler_rng in rng.spawn(count):
        truth, regression = _simulate_from_prior(template, rng)
        posterior = sample_posterior(
            regression, compute_votes, settings, sampler_rng, {}, FitDeadline(minutes=10)
        )
        coefficients = np.vstack([truth, posterior.coefficients])
        table = _compute_test_quantities(regression, coefficients, compute_votes(coefficients))
        yield table.iloc[0], table.iloc[1:], posterior.report.method


def summarize_ranks(replications: list[Replication]) -> pd.DataFrame:
    """By test quantity: 50% and 95% coverage, and p-values for the ranks' uniformity and spread."""
    ranks = pd.DataFrame(
        ((draws < truth).sum() + 0.5) / (len(draws) + 1) for truth, draws, _ in replications
    )
    chi_squared = np.square(stats.norm.ppf(ranks)).sum(axis=0)
    null = stats.chi2(len(ranks))
    return pd.DataFrame(
        {
            "in 50%": ranks.sub(0.5).abs().lt(0.25).mean(),
            "in 95%": ranks.sub(0.5).abs().lt(0.475).mean(),
            "p, uniform": stats.kstest(ranks.to_numpy(), "uniform").pvalue,
            "p, spread": 2 * np.minimum(null.cdf(chi_squared), null.sf(chi_squared)),
        }
    )


def _simulate_from_prior(
    template: Regression, rng: np.random.Generator
) -> tuple[np.ndarray, Regression]:
    """Return coefficients drawn from the prior, and `template` with counts drawn given them."""
    priors, likelihood = template.coefficients, Likelihood(template)
    scales = rng.lognormal(LOG_SCALE_PRIOR_MEAN, LOG_SCALE_PRIOR_SD, len(priors.scale_names))
    truth = rng.normal(0, priors.compute_prior_sd(scales))
    probabilities = likelihood.evaluate_at(truth).probabilities
    counts = rng.multinomial(likelihood.cell_totals.round().astype(int), probabilities)
    return truth, replace(template, counts=counts.astype(float))


def _compute_test_quantities(
    regression: Regression, draws: np.ndarray, votes: np.ndarray
) -> pd.DataFrame:
    """The log likelihood is sensitive to every coefficient, and each mean square to one scale."""
    priors, likelihood = regression.coefficients, Likelihood(regression)
    mean_squares = {
        f"mean square of {name}": np.square(draws[:, priors.scale_index == index]).mean(axis=1)
        for index, name in enumerate(priors.scale_names)
    }
    shares, national_shares = normalize_shares(votes), normalize_shares(votes.sum(axis=1))
    return pd.DataFrame(
        {
            "log likelihood": [likelihood.evaluate_at(draw).log_likelihood for draw in draws],
            "first national share": national_shares[:, 0],
            "first area's first share": shares[:, 0, 0],
            "last area's second share": shares[:, -1, 1],
            "first coefficient": draws[:, 0],
            **mean_squares,
        }
    )

"""Fit a multilevel regression to a survey, and post-stratify every draw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from forecast.config import SamplerSettings, TimeoutSettings
from forecast.domain import FitReport
from forecast.errors import FitError
from forecast.inference.deadline import FitDeadline
from forecast.inference.posterior_sampling import (
    PosteriorDraws,
    approximate_posterior,
    sample_posterior,
)
from forecast.population.mrp.design import Design, build_regression
from forecast.population.mrp.poststratification import Poststratifier
from forecast.population.mrp.variables import ModelVariables
from forecast.runtime import record_duration


@dataclass(frozen=True)
class MrpFit(PosteriorDraws):
    """Posterior draws, with the design and the frame that produced their `area_votes`."""

    design: Design
    poststratifier: Poststratifier


def fit_mrp(
    terms: Sequence[str],
    variables: ModelVariables,
    sampler: SamplerSettings,
    seed: int,
    quick: bool = False,
    timings: dict[str, float] | None = None,
    deadline: FitDeadline | None = None,
) -> MrpFit:
    """Sample the posterior, or with `quick` its Laplace approximation. Adds seconds to `timings`."""
    timings = {} if timings is None else timings
    deadline = deadline or FitDeadline(TimeoutSettings().fit)
    rng = np.random.default_rng(seed)
    # Multithreaded BLAS changes rounding, which the sampler would amplify.
    with threadpool_limits(1):
        with record_duration("newton", timings):
            design = Design(terms, variables)
            regression = build_regression(design, variables.survey)
        with record_duration("poststratify", timings):
            poststratifier = Poststratifier(design, variables.frame)
        poststratify = poststratifier.compute_area_votes
        if quick:
            posterior = approximate_posterior(regression, poststratify, rng, timings, deadline)
        else:
            posterior = sample_posterior(regression, poststratify, sampler, rng, timings, deadline)
    return MrpFit(**vars(posterior), design=design, poststratifier=poststratifier)


def restore_mrp_fit(
    terms: Sequence[str],
    variables: ModelVariables,
    coefficients: np.ndarray,
    report: FitReport,
    timings: dict[str, float],
) -> MrpFit:
    """Post-stratify saved draws. Raises `FitError` if their design differs from that of `terms`."""
    with threadpool_limits(1), record_duration("poststratify", timings):
        design = Design(terms, variables)
        if design.labels != report.terms or design.coefficients.size != report.coefficients:
            raise FitError("The saved draws were fitted with different terms or levels.")
        poststratifier = Poststratifier(design, variables.frame)
        votes = poststratifier.compute_area_votes(coefficients)
    return MrpFit(coefficients, votes, report, design, poststratifier)

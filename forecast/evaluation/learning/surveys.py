"""Fit the biases that real surveys have after post-stratification."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np

from forecast.config import (
    AreaErrorHyperparameters,
    ElectionConfig,
    SurveyHyperparameters,
    SwingHyperparameters,
)
from forecast.domain import PAST_VOTE, ShareDistribution, normalize_shares, rake_to_totals
from forecast.evaluation.learning.area_elections import AreaElection
from forecast.evaluation.learning.likelihood import fit_error_table
from forecast.models.prior.error_covariance import (
    add_posterior_covariance,
    build_area_errors,
    compute_area_composition,
    compute_survey_error_scales,
)
from forecast.models.survey.fit import fit_survey

MIN_NATIONAL_SHARE = 0.03
INITIAL_SURVEY = SurveyHyperparameters(
    scale_with_past_vote=1.0, scale_without_past_vote=1.0, slope_sd=0.22, national_bias_sd=0.05
)
"""The errors of swing, and the attenuation that is typical of published MRP estimates."""


@dataclass(frozen=True, eq=False)
class SurveyEstimate:
    election: AreaElection
    has_past_vote: bool
    draws: np.ndarray
    """Shares with shape (draws, areas, parties), raked to the true national shares."""
    national_shares: np.ndarray
    """The survey's own estimate, before raking."""
    predictors: np.ndarray
    """Shape (areas, predictors): the standardised variables along which bias is correlated."""

    @classmethod
    def from_votes(
        cls, election: AreaElection, has_past_vote: bool, votes: np.ndarray, predictors: np.ndarray
    ) -> Self:
        """`votes` has shape (draws, areas, parties)."""
        actual = normalize_shares(votes[0].sum(axis=1) @ election.actual_shares)
        draws = normalize_shares(rake_to_totals(votes, np.tile(actual, (len(votes), 1))))
        national_shares = normalize_shares(votes.sum(axis=(0, 1)))
        return cls(election, has_past_vote, draws, national_shares, predictors)

    @classmethod
    def from_respondents(cls, election: AreaElection) -> Self:
        """Fit and post-stratify the election's survey, by the Laplace approximation."""
        sample = election.snapshot.require_sample()
        fit = fit_survey(sample, quick=True)
        composition = compute_area_composition(sample.population.electorate.voters)
        return cls.from_votes(
            election, fit.uses_variable(PAST_VOTE), fit.area_votes.astype(float), composition
        )

    @property
    def name(self) -> str:
        return self.election.name

    @property
    def polling_day(self) -> date:
        return self.election.polling_day


def remove_past_vote(config: ElectionConfig) -> ElectionConfig:
    """Return a copy of `config` whose survey model does not use past vote."""
    ignored = [*config.respondents.ignore, PAST_VOTE]
    source = config.respondents.model_copy(update={"ignore": ignored})
    terms = [term for term in config.model.extra_terms if PAST_VOTE not in term]
    changes = {
        "tables": config.tables.model_copy(update={"respondents": source}),
        "model": config.model.model_copy(update={"extra_terms": terms}),
    }
    return config.model_copy(update=changes)


def fit_survey_errors(
    estimates: Sequence[SurveyEstimate],
    swing: SwingHyperparameters,
    area_errors: AreaErrorHyperparameters,
    initial: SurveyHyperparameters = INITIAL_SURVEY,
) -> SurveyHyperparameters:
    """Fit each estimate's errors by penalised maximum likelihood, and take their root mean square.

    Very few surveys lack past vote, so the errors by area of `initial` count as one more of them.
    """
    with_past_vote, without_past_vote = [], [initial.scale_without_past_vote]
    slope_sds, national_biases = [initial.slope_sd], []
    for estimate in estimates:
        fitted = _fit_estimate_errors(estimate, swing, area_errors, initial)
        if estimate.has_past_vote:
            with_past_vote.append(fitted.scale_with_past_vote)
        else:
            without_past_vote.append(fitted.scale_without_past_vote)
            slope_sds.append(fitted.slope_sd)
            actual = estimate.election.national_shares
            biases = np.sqrt(estimate.national_shares) - np.sqrt(actual)
            national_biases.extend(biases[actual > MIN_NATIONAL_SHARE])
    return SurveyHyperparameters(
        scale_with_past_vote=_compute_root_mean_square(
            with_past_vote or [initial.scale_with_past_vote]
        ),
        scale_without_past_vote=_compute_root_mean_square(without_past_vote),
        slope_sd=_compute_root_mean_square(slope_sds),
        national_bias_sd=_compute_root_mean_square(national_biases or [initial.national_bias_sd]),
    )


def _compute_root_mean_square(values: list[float]) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def _fit_estimate_errors(
    estimate: SurveyEstimate,
    swing: SwingHyperparameters,
    area_errors: AreaErrorHyperparameters,
    initial: SurveyHyperparameters,
) -> SurveyHyperparameters:
    """Fit the fields that apply to `estimate` by area. The others keep their `initial` values."""
    election, shares = estimate.election, estimate.draws.mean(axis=0)
    area_errors = election.adjust_tables(change=area_errors).change
    reference = shares if estimate.has_past_vote else election.predict_shares(swing)
    posterior = add_posterior_covariance(ShareDistribution.from_point_mass(shares), estimate.draws)

    def build_errors(hyperparameters: SurveyHyperparameters) -> ShareDistribution:
        scales = compute_survey_error_scales(
            election.ballot, estimate.has_past_vote, area_errors, hyperparameters
        )
        bias = build_area_errors(election.ballot, reference, scales, estimate.predictors)
        sd = np.hypot(bias.idiosyncratic_sd, posterior.idiosyncratic_sd)
        distribution = ShareDistribution(shares, sd, bias.factor_loadings)
        return distribution.add_factors(posterior.factor_loadings)

    return fit_error_table([(build_errors, election.actual_shares)], initial)

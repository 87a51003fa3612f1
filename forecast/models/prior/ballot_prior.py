"""The prior of a race's main ballot: swing raked to the national estimate, a survey, or both."""

from dataclasses import dataclass, replace

import numpy as np

from forecast.domain import (
    PAST_VOTE,
    Ballot,
    Race,
    ShareDistribution,
    normalize_shares,
    rake_to_totals,
)
from forecast.models.ballot_estimate import AttributionStep, BallotEstimate
from forecast.models.model_settings import ModelSettings
from forecast.models.national_estimate import compute_national_estimate
from forecast.models.polls.ballot_polls import BallotPolls
from forecast.models.polls.national import NationalProjection, estimate_national_projection
from forecast.models.polls.subnational import DIFFUSE_SD
from forecast.models.prior.error_covariance import (
    add_national_factor,
    add_posterior_covariance,
    build_area_errors,
    compute_area_composition,
    compute_survey_error_scales,
)
from forecast.models.prior.poll_coverage import replace_shares
from forecast.models.prior.swing_model import SwingModel
from forecast.models.sister_parties import project_sisters_jointly
from forecast.models.snapshot import InputSnapshot
from forecast.models.survey.vote_model import SurveyFit
from forecast.models.update import update_distribution


@dataclass(frozen=True)
class BallotPrior:
    estimate: BallotEstimate
    """Includes support in every area that polls count it, whether or not a candidate stands."""
    national: NationalProjection
    """From the polls and any survey."""
    swing_model: SwingModel


def build_prior(
    race: Race, inputs: InputSnapshot, survey_fit: SurveyFit | None, settings: ModelSettings
) -> BallotPrior:
    """Estimate the national shares, and distribute them over the areas of the main ballot."""
    ballot, days_left = race.main_ballot, inputs.days_left
    polls = inputs.get_polls(race, ballot)
    projection = project_ballot_polls(polls, inputs, settings)
    for source in inputs.evidence:
        projection = source.update_projection(projection, settings)
    model = SwingModel.from_config(ballot, inputs.config, settings)
    coverage = model.infer_coverage(polls, projection.trend, inputs.config)
    polled_shares = projection.share, projection.trend.current_shares
    if survey_fit:  # It is fitted on today's candidates, so the polls are converted to those.
        voters = survey_fit.area_votes[0].sum(axis=1, dtype=float)
        projected, current = (model.convert_to_ballot(each, coverage) for each in polled_shares)
    else:
        voters, model = ballot.area_weights, replace(model, covered=coverage.ballot)
        projected, current = map(coverage.convert_shares, polled_shares)
    projection = replace_shares(projection, projected)
    national, national_today = (
        compute_national_estimate(each, polls, survey_fit, days_left, settings)
        for each in (projection, replace(projection, share=current))
    )

    swing_shares = model.compute_area_shares(national.share)
    is_measured = projection.polled | (survey_fit is not None)
    estimate = BallotEstimate(
        race,
        ballot,
        voters,
        ShareDistribution.from_point_mass(swing_shares),
        steps=model.compute_candidacy_steps(national.share * ~is_measured, swing_shares),
        projection=projection,
    )
    if _is_swing_needed(ballot, survey_fit, settings):
        estimate = _add_swing(estimate, model, national, national_today.share)
    if survey_fit:
        estimate = _add_survey(
            estimate, survey_fit, national, national_today.share, inputs, settings
        )
    return BallotPrior(estimate, national, model)


def project_ballot_polls(
    polls: BallotPolls, inputs: InputSnapshot, settings: ModelSettings
) -> NationalProjection:
    """Project a ballot's national polls to polling day, with each set of sisters as one party."""
    return project_sisters_jointly(
        lambda prepared: estimate_national_projection(
            prepared, inputs.day, inputs.days_left, settings.hyperparameters.polls
        ),
        polls.prepared,
        polls.race.sister_indices,
    )


def _is_swing_needed(ballot: Ballot, survey_fit: SurveyFit | None, settings: ModelSettings) -> bool:
    """By default, a survey with past vote replaces swing, as it contains the previous result."""
    if survey_fit is None:
        return True
    is_anchored = settings.anchors.previous
    if is_anchored is None:
        is_anchored = not survey_fit.uses_variable(PAST_VOTE)
    return is_anchored and ballot.previous_votes is not None


def _add_swing(
    estimate: BallotEstimate,
    model: SwingModel,
    national: NationalProjection,
    current_shares: np.ndarray,
) -> BallotEstimate:
    """Add the errors of swing to the point estimate, and attribute its change to three steps."""
    distribution = model.build_distribution(estimate.distribution.means)
    distribution = distribution.rake_to(estimate.voters, national.share)
    steps = estimate.steps + model.compute_swing_steps(current_shares, national.share)
    return replace(estimate, steps=steps, uses_swing=True).add_step(
        "tactical_voting",
        add_national_factor(distribution, estimate.voters, national.estimation_sd),
    )


def _add_survey(
    prior: BallotEstimate,
    survey_fit: SurveyFit,
    national: NationalProjection,
    current_shares: np.ndarray,
    inputs: InputSnapshot,
    settings: ModelSettings,
) -> BallotEstimate:
    """Rake the survey's draws to `national`, add its biases, and merge it into `prior`.

    `current_shares` is the national estimate before its projection to polling day.
    """
    voters, fitted_shares = prior.voters, normalize_shares(survey_fit.area_votes)
    targets = np.tile(national.share, (len(fitted_shares), 1))
    draws = normalize_shares(rake_to_totals(fitted_shares * voters[:, None], targets))
    survey = _build_bias_distribution(prior, draws.mean(axis=0), survey_fit, inputs, settings)
    if prior.uses_swing:
        # A diffuse national factor leaves the survey informative only of differences between areas.
        diffuse_sd = np.full(len(national.share), DIFFUSE_SD)
        survey = add_national_factor(add_posterior_covariance(survey, draws), voters, diffuse_sd)
        updated = update_distribution(prior.distribution, [survey.to_observation()])
        return prior.add_step("survey", updated.rake_to(voters, national.share))

    is_observed = any(each.has_observations(prior.race, prior.ballot) for each in inputs.evidence)
    if is_observed or inputs.config.estimates:
        survey = add_posterior_covariance(survey, draws)
    else:  # Nothing else will move it, so the draws keep the shape of its posterior.
        prior = replace(prior, draws=draws)
    survey = add_national_factor(survey, voters, national.estimation_sd)
    if not len(inputs.get_polls(prior.race, prior.ballot).national):
        return prior.add_step("survey", survey)
    steps = (
        *prior.steps,
        AttributionStep("survey", fitted_shares.mean(axis=0)),
        AttributionStep("swing", survey.rake_to(voters, current_shares).means),
    )
    return replace(prior, steps=steps).add_step("mean_reversion", survey)


def _build_bias_distribution(
    prior: BallotEstimate,
    survey_shares: np.ndarray,
    survey_fit: SurveyFit,
    inputs: InputSnapshot,
    settings: ModelSettings,
) -> ShareDistribution:
    """Biases distort the true shares, so they scale with swing's estimate of those if it is used."""
    hyperparameters, has_past_vote = settings.hyperparameters, survey_fit.uses_variable(PAST_VOTE)
    errors = build_area_errors(
        prior.ballot,
        prior.distribution.means if prior.uses_swing else survey_shares,
        compute_survey_error_scales(
            prior.ballot, has_past_vote, hyperparameters.change, hyperparameters.survey
        ).apply_overrides(settings.error),
        compute_area_composition(inputs.require_sample().population.electorate.voters),
    )
    return replace(errors, means=survey_shares)

"""A race's national shares and their errors, from its polls, its survey or both."""

from dataclasses import replace

import numpy as np

from forecast.config import ErrorSettings
from forecast.domain import PAST_VOTE, compute_noise_damping, normalize_shares
from forecast.models.model_settings import ModelSettings
from forecast.models.polls.ballot_polls import BallotPolls
from forecast.models.polls.national import NationalProjection, compute_single_poll_sd
from forecast.models.survey.vote_model import SurveyFit


def compute_national_estimate(
    projection: NationalProjection,
    polls: BallotPolls,
    survey_fit: SurveyFit | None,
    days_left: int,
    settings: ModelSettings,
) -> NationalProjection:
    """Combine `projection` with any survey. An error set under `[error]` replaces the learned one."""
    if survey_fit:
        projection = _combine_with_survey(projection, survey_fit, days_left, settings)
    points = settings.error.national if survey_fit else _get_poll_error(polls, settings.error)
    if points is not None:
        total_sd = points / 100 * settings.error.compute_horizon_scale(days_left)
        projection = replace(projection, total_sd=np.full(len(projection.share), total_sd))
    return projection.limit_errors()


def _combine_with_survey(
    projection: NationalProjection, survey_fit: SurveyFit, days_left: int, settings: ModelSettings
) -> NationalProjection:
    """Treat the survey as one more pollster, with a large house effect if it lacks past vote.

    The candidates that polls do not name keep their polled total, and the survey divides it.
    """
    ballot, hyperparameters = projection.trend.ballot, settings.hyperparameters
    draws = normalize_shares(survey_fit.area_votes.sum(axis=1, dtype=float))
    survey_shares = draws.mean(axis=0)
    excess_sd = np.hypot(
        np.sqrt(draws).std(axis=0) / compute_noise_damping(survey_shares),
        0 if survey_fit.uses_variable(PAST_VOTE) else hyperparameters.survey.national_bias_sd,
    )
    survey_sd = np.hypot(hyperparameters.polls.house_effect_sd, excess_sd)
    previous = survey_shares if ballot.previous_votes is None else ballot.previous_shares
    survey_total_sd = np.hypot(
        compute_single_poll_sd(survey_shares, previous, days_left, hyperparameters.polls), excess_sd
    )
    if not projection.polled.any():
        return replace(
            projection, share=survey_shares, estimation_sd=survey_sd, total_sd=survey_total_sd
        )

    weight = projection.estimation_sd**2 / (projection.estimation_sd**2 + survey_sd**2)
    polled_roots = np.sqrt(projection.share)
    shares = (polled_roots + weight * (np.sqrt(survey_shares) - polled_roots)) ** 2
    is_anchored, remainder = projection.polled, projection.share[~projection.polled].sum()
    if anchored_codes := settings.anchors.topline_parties:
        is_anchored = projection.polled & np.isin(ballot.candidate_codes, anchored_codes)
        shares = np.where(is_anchored, shares, survey_shares)
        remainder = survey_shares[~is_anchored].sum()
    anchored, others = (normalize_shares(shares * mask) for mask in (is_anchored, ~is_anchored))
    total_sd = np.where(
        is_anchored, projection.total_sd, np.minimum(projection.total_sd, survey_total_sd)
    )
    return replace(
        projection,
        share=normalize_shares((1 - remainder) * anchored + remainder * others),
        estimation_sd=np.minimum(projection.estimation_sd * np.sqrt(1 - weight), total_sd),
        total_sd=total_sd,
    )


def _get_poll_error(polls: BallotPolls, error: ErrorSettings) -> float | None:
    """Return the national error, in points, that the election file sets for polls of this scope."""
    in_scope = polls.national.details["in_scope"]
    polled_points = error.in_scope if in_scope.any() else error.out_of_scope
    points = error.unpolled if in_scope.empty else polled_points
    return error.national if points is None else points

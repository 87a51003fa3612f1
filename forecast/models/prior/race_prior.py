"""The prior of races between candidates, which `prior.relative_margin` selects in place of swing.

Arrays of shares have shape (areas, candidates).
"""

from dataclasses import dataclass, replace

import numpy as np

from forecast.config import ErrorSettings, RaceAverageHyperparameters
from forecast.domain import Race, ShareDistribution, normalize_shares
from forecast.domain.ballot import MAX_ISOLATED_COUNT, MAX_ISOLATED_FRACTION
from forecast.models.ballot_estimate import AttributionStep, BallotEstimate
from forecast.models.model_settings import ModelSettings
from forecast.models.national_estimate import compute_national_estimate
from forecast.models.polls.national import NationalProjection, compute_single_poll_sd
from forecast.models.polls.race_polls import compute_national_margin, project_generic_ballot
from forecast.models.prior.race_margins import MarginRegression, RaceCovariates
from forecast.models.snapshot import InputSnapshot

STEP_NAMES = ("partisan_lean", "swing", "incumbency")
"""The columns of the table `moves` for the terms of `MarginRegression.predict_terms`."""
MARGIN_PER_ROOT_SD = 2
"""The sd of a margin if both sides' root shares have independent errors of unit sd."""
MAX_MARGIN = np.arcsin(0.96)
UNMEASURED_CONTENDER_SHARE = 1 / 3
"""A judgement: the share of a third contender who has neither polls nor a previous result."""
INDEPENDENT_RACE_SD = 0.1
"""A judgement: the sd of root shares in a race with a new independent or a third contender."""
MAX_MINOR_AND_CONTENDER_SHARE = 0.9
"""The upper bound on the total share of the candidates who represent neither side."""


@dataclass(frozen=True)
class RacePrior:
    estimate: BallotEstimate
    """Its national error is only the part that race polls can reduce."""
    bias_loadings: np.ndarray
    """Shape (candidates, areas, 1): the rest of the national error, which race polls share."""


def build_race_prior(race: Race, inputs: InputSnapshot, settings: ModelSettings) -> RacePrior:
    """Predict each area's shares on the main ballot from its covariates and the national polls."""
    ballot, hyperparameters = race.main_ballot, settings.hyperparameters
    polls, averages = inputs.get_polls(race, ballot), hyperparameters.race_averages
    covariates = RaceCovariates.from_config(ballot, inputs.config)
    regression = MarginRegression(
        covariates,
        hyperparameters.race_prior,
        covariates.estimate_candidate_scale(averages.candidate_scale),
    )
    projection = project_generic_ballot(
        polls, inputs.day, inputs.days_left, hyperparameters.polls, averages.sponsor_bias
    )
    national_margin = compute_national_margin(projection, covariates.party_indices)
    if national_margin is None:
        projection = _replace_with_tie(projection, covariates, inputs.days_left, settings)
    national = compute_national_estimate(projection, polls, None, inputs.days_left, settings)

    contender_shares = find_third_contenders(covariates, polls.contender_shares)
    fixed_shares = np.where(
        contender_shares > 0,
        contender_shares,
        _predict_minor_shares(covariates, national, averages),
    )
    steps = tuple(
        AttributionStep(name, _divide_between_sides(covariates, margins, fixed_shares))
        for name, margins in zip(
            STEP_NAMES, regression.predict_terms(national_margin or 0).cumsum(axis=0), strict=True
        )
    )
    shares = steps[-1].shares
    distribution = _build_errors(regression, shares, contender_shares > 0, averages, settings.error)
    bias_sd = np.sqrt((national.total_sd**2 - national.estimation_sd**2).clip(0))
    estimation_loadings, bias_loadings = (
        _compute_national_loadings(covariates, shares, national.polled, sd)
        for sd in (national.estimation_sd, bias_sd)
    )
    estimate = BallotEstimate(
        race,
        ballot,
        ballot.area_weights,
        distribution.add_factors(estimation_loadings),
        steps=steps,
        projection=projection,
    )
    return RacePrior(estimate, bias_loadings)


def find_third_contenders(covariates: RaceCovariates, polled_shares: np.ndarray) -> np.ndarray:
    """Return the prior share of each contender who represents neither side, and zero elsewhere.

    That is a candidate whose `polled_shares` are positive, an incumbent, or a named independent
    unless such independents are too many to be exceptional.
    """
    ballot = covariates.ballot
    is_third = ballot.standing & ~covariates.sides.any(axis=0)
    is_incumbent = is_third & covariates.is_incumbent
    is_challenger = is_third & ~is_incumbent & [each.is_independent for each in ballot.candidates]
    max_count = max(MAX_ISOLATED_COUNT, MAX_ISOLATED_FRACTION * len(ballot))
    is_challenger &= ballot.is_named & (is_challenger.sum(axis=0) <= max_count)
    previous_shares = normalize_shares(ballot.baseline_votes)
    return is_third * np.select(
        [polled_shares > 0, is_incumbent & ballot.is_named & (previous_shares > 0)],
        [polled_shares, previous_shares],
        UNMEASURED_CONTENDER_SHARE * (is_incumbent | is_challenger),
    )


def _replace_with_tie(
    projection: NationalProjection,
    covariates: RaceCovariates,
    days_left: int,
    settings: ModelSettings,
) -> NationalProjection:
    """Give the two parties equal shares, with an error that race polls reduce to that of a poll."""
    hyperparameters, candidate_count = settings.hyperparameters, len(projection.share)
    shares = np.isin(np.arange(candidate_count), covariates.party_indices) / 2
    unpolled_sd = hyperparameters.race_averages.unpolled_sd / MARGIN_PER_ROOT_SD
    poll_sd = compute_single_poll_sd(shares, shares, days_left, hyperparameters.polls)
    return replace(
        projection,
        share=np.where(projection.polled & (shares == 0), projection.share, shares),
        estimation_sd=np.full(candidate_count, unpolled_sd),
        total_sd=np.hypot(unpolled_sd, poll_sd),
    )


def _predict_minor_shares(
    covariates: RaceCovariates, national: NationalProjection, averages: RaceAverageHyperparameters
) -> np.ndarray:
    """A party that national polls name has its national share. Minor shares grow if a side is absent."""
    is_minor = covariates.ballot.standing & ~covariates.sides.any(axis=0)
    shares = is_minor * np.where(national.polled, national.share, averages.minor_share)
    one_sided = np.maximum(shares, averages.one_sided_minor_share * normalize_shares(shares))
    return np.where(covariates.side_counts[:, None] == 2, shares, one_sided)


def _divide_between_sides(
    covariates: RaceCovariates, margins: np.ndarray, fixed_shares: np.ndarray
) -> np.ndarray:
    """Give the sides the share that `fixed_shares` leave, in the proportions of `margins`."""
    leads = np.sin(margins.clip(-MAX_MARGIN, MAX_MARGIN))[:, None]
    side_shares = normalize_shares(
        covariates.sides[0] * (1 + leads) + covariates.sides[1] * (1 - leads)
    )
    total = fixed_shares.sum(axis=1, keepdims=True).clip(max=MAX_MINOR_AND_CONTENDER_SHARE)
    return normalize_shares(total * normalize_shares(fixed_shares) + (1 - total) * side_shares)


def _build_errors(
    regression: MarginRegression,
    shares: np.ndarray,
    is_contender: np.ndarray,
    averages: RaceAverageHyperparameters,
    error: ErrorSettings,
) -> ShareDistribution:
    """Convert the errors of the margins to those of root shares, with any overrides in `error`."""
    points = {"region_sd": error.regional, "predictor_sd": error.demographic}
    if error.area is not None:
        points |= {"area_sd": error.area, "candidate_sd": 0}
        points |= {"incumbent_retention": 0, "open_retention": 0}
    overrides = {
        name: MARGIN_PER_ROOT_SD * value / 100
        for name, value in points.items()
        if value is not None
    }
    table = regression.hyperparameters.model_copy(update=overrides)
    regression, covariates = replace(regression, hyperparameters=table), regression.covariates

    is_side = covariates.sides.any(axis=0)
    is_new_substitute = is_side & ~covariates.is_incumbent
    is_new_substitute[:, covariates.party_indices] = False
    side_sd = np.maximum(
        regression.idiosyncratic_sd / MARGIN_PER_ROOT_SD,
        INDEPENDENT_RACE_SD * (is_contender | is_new_substitute).any(axis=1),
    )
    minor_sd = np.where(covariates.side_counts == 2, averages.minor_sd, averages.one_sided_minor_sd)
    is_major = is_side | is_contender
    return ShareDistribution(
        shares,
        np.where(is_major, side_sd[:, None], minor_sd[:, None]) * (shares > 0),
        is_major.T[..., None] * regression.factor_loadings / MARGIN_PER_ROOT_SD,
    )


def _compute_national_loadings(
    covariates: RaceCovariates, shares: np.ndarray, is_polled: np.ndarray, national_sd: np.ndarray
) -> np.ndarray:
    """Return shape (candidates, areas, 1). An unpolled candidate has the sides' relative error."""
    has_own_error = is_polled | np.isin(np.arange(len(is_polled)), covariates.party_indices)
    scaled_sd = national_sd[covariates.party_indices].mean() * np.sqrt(2 * shares)
    return np.where(has_own_error, national_sd * (shares > 0), scaled_sd).T[..., None]

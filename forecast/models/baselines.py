"""Estimates that bypass the prior and its update: two published methods, and fixed priors."""

import numpy as np

from forecast.config import ErrorSettings
from forecast.domain import Ballot, FixedPrior, Race, ShareDistribution, normalize_shares
from forecast.models.ballot_estimate import BallotEstimate
from forecast.models.model_settings import ModelSettings
from forecast.models.polls.unreported_shares import impute_complete_shares
from forecast.models.snapshot import InputSnapshot
from forecast.models.survey.vote_model import SurveyFit

POLL_DRAW_COUNT = 2_000
ANTITHETIC_PAIR_COUNT = 5_000
DEFAULT_NATIONAL_ERROR, DEFAULT_AREA_ERROR = 2.0, 2.0
"""The errors of YouGov's method, in points."""
NEW_CANDIDATE_SHARE_RATIO = 0.5
"""A party's assumed share in a new area, as a fraction of its mean share where it stood before."""


def estimate_baseline(
    race: Race,
    inputs: InputSnapshot,
    survey_fit: SurveyFit | None,
    settings: ModelSettings,
    rng: np.random.Generator,
) -> BallotEstimate | None:
    """Estimate the main ballot by a fixed prior or a published method; None if neither applies."""
    if race.fixed_prior:
        return _sample_fixed_prior(race, race.fixed_prior, rng)
    if settings.method == "europe_elects":
        return _estimate_europe_elects(race, inputs, rng)
    if settings.method == "yougov" and survey_fit:
        return _estimate_yougov(race, survey_fit, settings.error)
    return None


def _sample_fixed_prior(race: Race, prior: FixedPrior, rng: np.random.Generator) -> BallotEstimate:
    """Draw antithetic pairs, so that the mean of the draws is the prior's."""
    noise = rng.standard_normal((ANTITHETIC_PAIR_COUNT, len(prior.sd))) * prior.sd
    shares = (prior.share + np.vstack([noise, -noise])).clip(0, 1)
    return _build_from_draws(race, prior.voters, np.stack([shares, 1 - shares], axis=-1))


def _estimate_europe_elects(
    race: Race, inputs: InputSnapshot, rng: np.random.Generator
) -> BallotEstimate:
    """Draw one of the latest polls at random, add its sampling error, and apply uniform swing."""
    ballot = race.main_ballot
    polls = inputs.get_polls(race, ballot)
    recent_shares = polls.recent.shares[polls.recent.details["area"] == ""]
    shares = impute_complete_shares(ballot, polls.national.shares, recent_shares)
    if len(polls.national):
        indices = rng.integers(len(polls.national), size=POLL_DRAW_COUNT)
        sample_sizes = polls.national.details["sample_size"].to_numpy()[indices, None]
        shares = normalize_shares(rng.standard_gamma(shares[indices] * sample_sizes))
    draws = apply_uniform_swing(ballot, shares, additive=inputs.config.polls.swing == "additive")
    return _build_from_draws(race, ballot.area_weights, draws)


def _estimate_yougov(race: Race, survey_fit: SurveyFit, error: ErrorSettings) -> BallotEstimate:
    """Use the survey's posterior alone, with a constant national error and area error."""
    draws = normalize_shares(survey_fit.area_votes)
    means = draws.mean(axis=0)
    national_points = DEFAULT_NATIONAL_ERROR if error.national is None else error.national
    area_points = DEFAULT_AREA_ERROR if error.area is None else error.area
    one_point = (means > 0) / 100
    distribution = ShareDistribution(
        means, area_points * one_point, national_points * one_point.T[..., None]
    )
    voters = survey_fit.area_votes[0].sum(axis=1)
    return BallotEstimate(race, race.main_ballot, voters, distribution, draws)


def _build_from_draws(race: Race, voters: np.ndarray, draws: np.ndarray) -> BallotEstimate:
    distribution = ShareDistribution.from_point_mass(draws.mean(axis=0))
    return BallotEstimate(race, race.main_ballot, voters, distribution, draws)


def apply_uniform_swing(ballot: Ballot, national_shares: np.ndarray, additive: bool) -> np.ndarray:
    """Map `national_shares` (draws, candidates) to shares with shape (draws, areas, candidates).

    Every area changes by the same ratio, or by the same difference if `additive`.
    """
    profile, weights = _compute_area_profile(ballot), normalize_shares(ballot.area_weights)
    if additive:
        change = (national_shares - weights @ profile) / (weights @ ballot.standing).clip(1e-12)
        return normalize_shares((profile + change[:, None]).clip(1e-6) * ballot.standing)
    return normalize_shares(national_shares[:, None] * profile / (weights @ profile).clip(1e-12))


def _compute_area_profile(ballot: Ballot) -> np.ndarray:
    """Return each party's previous shares by area, or else its parent's, or else a constant."""
    profile = ballot.baseline_votes / ballot.area_weights[:, None]
    mean_share = profile.sum(axis=0) / np.count_nonzero(profile, axis=0).clip(1)
    imputed = np.where(mean_share > 0, NEW_CANDIDATE_SHARE_RATIO * mean_share, 1.0)
    return np.where(profile > 0, profile, imputed) * ballot.standing

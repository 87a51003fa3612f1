"""The covariance of errors in root shares: national, by region, predictor and position, and idiosyncratic.

Swing and a survey's biases have errors of the same structure, with different scales. Arrays of shares
have shape (areas, candidates), and `voters` has shape (areas,).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from forecast.config import (
    AreaErrorHyperparameters,
    ErrorSettings,
    NewPartyHyperparameters,
    SurveyHyperparameters,
)
from forecast.domain import (
    Ballot,
    Frame,
    ShareDistribution,
    compute_noise_damping,
    normalize_shares,
    standardize_columns,
)
from forecast.models.prior.position_factors import (
    compute_position_covariates,
    compute_strength_covariates,
)

REFERENCE_VOTER_COUNT = 50_000
VOTER_COUNT_RANGE = (20_000, 5_000_000)
"""The sizes of area over which the hyperparameters were fitted."""
MIN_SCALING_SHARE = 0.005
MIN_SCALING_PARTY_SHARE = 0.01
MAX_LOCAL_LOADING = 0.06
"""A judgement: approximately the national error of a large party that is not polled."""
POSTERIOR_FACTOR_COUNT = 12


@dataclass(frozen=True)
class AreaErrorScales:
    """Standard deviations of the errors in the differences between areas, for a party on 50%."""

    area_sd: float
    region_sd: float
    predictor_sd: float
    slope_sd: float
    share_exponent: float
    position_sd: float = 0.0
    strength_sd: float = 0.0
    party_size_exponent: float = 0.0
    attenuation_sd: float = 0.0
    """A further error in the slope, which is the same for parties of every size."""

    @classmethod
    def from_hyperparameters(
        cls, ballot: Ballot, hyperparameters: AreaErrorHyperparameters, multiplier: float = 1.0
    ) -> Self:
        """Scale the errors to the median size of the ballot's areas, if that is known."""
        votes_cast = ballot.previous_votes_cast
        voter_count = REFERENCE_VOTER_COUNT if votes_cast is None else np.median(votes_cast)
        relative_size = np.clip(voter_count, *VOTER_COUNT_RANGE) / REFERENCE_VOTER_COUNT
        scale = multiplier * relative_size**hyperparameters.voter_exponent
        return cls(
            scale * hyperparameters.area_sd,
            scale * hyperparameters.region_sd,
            scale * hyperparameters.predictor_sd,
            scale * hyperparameters.slope_sd,
            hyperparameters.share_exponent,
            scale * hyperparameters.position_sd,
            scale * hyperparameters.strength_sd,
            hyperparameters.party_size_exponent,
        )

    def apply_overrides(self, error: ErrorSettings) -> Self:
        """Replace each scale that the election file sets. Position and strength follow `area_sd`."""
        points = {
            "area_sd": error.area,
            "region_sd": error.regional,
            "predictor_sd": error.demographic,
        }
        scales = replace(self, **{name: sd / 100 for name, sd in points.items() if sd is not None})
        ratio = 1.0 if error.area is None else scales.area_sd / max(self.area_sd, 1e-12)
        return replace(
            scales, position_sd=ratio * self.position_sd, strength_sd=ratio * self.strength_sd
        )


def add_national_factor(
    distribution: ShareDistribution, voters: np.ndarray, national_sd: np.ndarray
) -> ShareDistribution:
    """Add a factor that gives each candidate's national root share an error of `national_sd`."""
    return distribution.add_factors(
        compute_national_loadings(distribution.means, voters, national_sd)
    )


def compute_national_loadings(
    shares: np.ndarray, voters: np.ndarray, national_sd: np.ndarray
) -> np.ndarray:
    """Return that factor's loadings, with shape (candidates, areas, 1).

    They are capped, as a tiny party's national error says little of the few areas where it is large.
    """
    loadings = np.minimum(
        compute_concentration(shares, voters) * national_sd,
        np.maximum(national_sd, MAX_LOCAL_LOADING),
    )
    return ((shares > 0) * loadings).T[..., None]


def compute_concentration(shares: np.ndarray, voters: np.ndarray) -> np.ndarray:
    """Return each party's change in area root shares per unit of national change; 1 if uniform."""
    weights = normalize_shares(voters)
    return np.sqrt(weights @ shares) / (weights @ np.sqrt(shares)).clip(1e-9)


def build_area_errors(
    ballot: Ballot, shares: np.ndarray, scales: AreaErrorScales, predictors: np.ndarray
) -> ShareDistribution:
    """Build a distribution about `shares` whose factors leave the national shares unchanged.

    `predictors` is standardised, with shape (areas, predictors).
    """
    if len(ballot) == 1:
        return ShareDistribution.from_point_mass(shares)
    scale = (2 * shares.clip(MIN_SCALING_SHARE)) ** scales.share_exponent * (shares > 0)
    groupings = ballot.areas.group_indicators
    regional = [indicators * scales.region_sd / np.sqrt(len(groupings)) for indicators in groupings]
    demographic = predictors * scales.predictor_sd / np.sqrt(max(predictors.shape[1], 1))
    strength = scales.strength_sd * compute_strength_covariates(ballot)
    common = scale.T[..., None] * np.hstack([*regional, demographic, strength])

    party_scale = _compute_party_sizes(shares, ballot.area_weights) ** scales.party_size_exponent
    position_sd = scales.position_sd * party_scale * scale
    position = position_sd.T[..., None] * compute_position_covariates(ballot, shares)
    slope = np.hypot(scales.slope_sd * party_scale, scales.attenuation_sd) * np.sqrt(shares)

    loadings = np.dstack([common, position, slope.T])
    weights = normalize_shares(np.sqrt(shares).T * ballot.area_weights)
    loadings -= weights[:, None] @ loadings
    loadings[shares.T == 0] = 0
    return ShareDistribution(shares, scales.area_sd * scale, loadings)


def _compute_party_sizes(shares: np.ndarray, voters: np.ndarray) -> np.ndarray:
    """Return each party's mean share in the areas where it stands, as a multiple of 50%."""
    mean_shares = voters @ shares / (voters @ (shares > 0)).clip(1e-12)
    return 2 * mean_shares.clip(MIN_SCALING_PARTY_SHARE)


def build_swing_errors(
    ballot: Ballot,
    shares: np.ndarray,
    scales: AreaErrorScales,
    hyperparameters: AreaErrorHyperparameters,
) -> ShareDistribution:
    """Inflate those errors for a large national change, and for a new, pooled or imputed share."""
    errors = build_area_errors(ballot, shares, scales, ballot.areas.predictors)
    national_shares = normalize_shares(ballot.area_weights) @ shares
    root_change = np.sqrt(national_shares) - np.sqrt(ballot.previous_shares)
    change_scale = np.hypot(1, root_change / hyperparameters.variance_doubling_swing)
    candidate_scale = np.where(ballot.stood_previously, 1.0, hyperparameters.new_candidate_scale)
    candidate_scale[ballot.was_unopposed[:, None] | ~ballot.is_named] = hyperparameters.pooled_scale
    return ShareDistribution(
        shares,
        errors.idiosyncratic_sd * change_scale * candidate_scale,
        errors.factor_loadings * change_scale[:, None, None],
    )


def build_new_party_errors(
    ballot: Ballot, shares: np.ndarray, hyperparameters: NewPartyHyperparameters
) -> ShareDistribution:
    """Build errors as large as the real differences between areas, for every party in `shares`."""
    scales = AreaErrorScales(**dict(hyperparameters), slope_sd=0)
    return build_area_errors(ballot, shares, scales, ballot.areas.predictors)


def replace_new_party_errors(
    distribution: ShareDistribution, ballot: Ballot, hyperparameters: NewPartyHyperparameters
) -> ShareDistribution:
    """Give those errors to each party that has no previous result."""
    is_new = ballot.previous_shares == 0
    errors = build_new_party_errors(ballot, distribution.means, hyperparameters)
    return ShareDistribution(
        distribution.means,
        np.where(is_new, errors.idiosyncratic_sd, distribution.idiosyncratic_sd),
        np.where(is_new[:, None, None], errors.factor_loadings, distribution.factor_loadings),
    )


def compute_survey_error_scales(
    ballot: Ballot,
    has_past_vote: bool,
    swing_errors: AreaErrorHyperparameters,
    survey: SurveyHyperparameters,
) -> AreaErrorScales:
    """Scale the errors of swing to a survey's. Without past vote, add the error of attenuation."""
    if has_past_vote:
        return AreaErrorScales.from_hyperparameters(
            ballot, swing_errors, survey.scale_with_past_vote
        )
    scales = AreaErrorScales.from_hyperparameters(
        ballot, swing_errors, survey.scale_without_past_vote
    )
    return replace(scales, attenuation_sd=survey.slope_sd)


def compute_area_composition(voters: Frame) -> np.ndarray:
    """Return the standardised share of each area's voters at each level, shape (areas, levels)."""
    shares = [normalize_shares(voters.sum_by_area_and_level(name)) for name in voters.variables]
    return standardize_columns(
        pd.DataFrame(np.hstack([np.zeros((voters.area.max() + 1, 0)), *shares]))
    )


def add_posterior_covariance(bias: ShareDistribution, draws: np.ndarray) -> ShareDistribution:
    """Add the covariance of `draws` (draws, areas, candidates) to `bias`.

    The leading principal components become factors, and the remainder idiosyncratic error.
    """
    roots = np.sqrt(normalize_shares(draws))
    undamped = (roots - roots.mean(axis=0)) / compute_noise_damping(bias.means)
    deviations = undamped.transpose(2, 1, 0) / np.sqrt(len(draws))
    eigenvectors = np.linalg.eigh(deviations.swapaxes(1, 2) @ deviations).eigenvectors
    loadings = deviations @ eigenvectors[..., -POSTERIOR_FACTOR_COUNT:]
    remainder = np.square(deviations).sum(axis=2) - np.square(loadings).sum(axis=2)
    return replace(
        bias, idiosyncratic_sd=np.sqrt(bias.idiosyncratic_sd**2 + remainder.T.clip(0))
    ).add_factors(loadings)

"""Swing: the point estimate for every area, from the national shares and the previous result.

Arrays of shares have shape (areas, candidates). The equations are in docs/method.md.
"""

from dataclasses import dataclass, field

import numpy as np

from forecast.config import ElectionConfig, SwingHyperparameters
from forecast.domain import Ballot, normalize_shares, rake_to_totals, standardize_columns
from forecast.errors import InputError, suggest_name
from forecast.models.prior.personal_votes import retain_personal_votes
from forecast.models.prior.tactical_voting import (
    compute_recipient_weights,
    compute_squeeze_exposure,
)
from forecast.runtime import normalize_label

MIN_SHARE = 1e-4
MAX_LOG_SHARE_CHANGE = 1.5
"""The exponent is not extrapolated beyond this change in the log of a national share."""
RIDGE_PENALTY = 2


@dataclass(frozen=True)
class SwingCovariates:
    """The election file's `allies`, `predictors` and `system.sisters`, by candidate index."""

    ally_indices: list[list[int]] = field(default_factory=list)
    log_odds: np.ndarray | float = 0.0
    """Shape (areas, candidates): the effect of each party's named predictors and personal vote."""
    sister_indices: list[list[int]] = field(default_factory=list)


def build_swing_covariates(config: ElectionConfig, ballot: Ballot) -> SwingCovariates:
    """Evaluate each party's predictors. Raises `InputError` if one is not a numeric area column."""
    columns, log_odds = ballot.areas.table.select_dtypes("number"), np.zeros(ballot.standing.shape)
    for index, candidate in enumerate(ballot.candidates):
        slopes = config.parties[candidate.party].predictors if candidate.party else {}
        for name, slope in slopes.items():
            if (column := normalize_label(name)) not in columns:
                raise InputError(
                    f"parties.{candidate.party}.predictors: the areas have no numeric column "
                    f"{name!r}. {suggest_name(name, columns.columns)}"
                )
            log_odds[:, index] += slope * standardize_columns(columns[[column]]).sum(axis=1)
    sister_indices = [
        [index for index, candidate in enumerate(ballot.candidates) if candidate.party in codes]
        for codes in config.system.sisters.values()
    ]
    return SwingCovariates(
        config.ally_indices, log_odds + ballot.personal_log_odds, list(filter(None, sister_indices))
    )


def apply_swing(
    ballot: Ballot,
    national_shares: np.ndarray,
    hyperparameters: SwingHyperparameters,
    covariates: SwingCovariates,
) -> np.ndarray:
    """Return votes by area and candidate, whose totals are in the proportions `national_shares`."""
    baseline = compute_baseline_shares(ballot, national_shares, hyperparameters, covariates)
    national_baseline = normalize_shares(ballot.area_weights) @ baseline + MIN_SHARE
    log_change = np.log((national_shares + MIN_SHARE) / national_baseline)
    log_change = np.where(
        ballot.previous_shares > 0, log_change.clip(-MAX_LOG_SHARE_CHANGE, MAX_LOG_SHARE_CHANGE), 0
    )
    exponent = np.exp(
        hyperparameters.log_exponent
        - hyperparameters.exponent_slope * log_change
        + hyperparameters.pooled_log_exponent * ~ballot.is_named
    )

    residuals = np.nan_to_num(_compute_log_deviations(ballot) - _predict_log_deviations(ballot))
    log_ratios = exponent * np.log((baseline + MIN_SHARE) / national_baseline)
    log_ratios += covariates.log_odds - hyperparameters.residual_decay * residuals
    if ballot.previous_winners is not None:
        winners = ballot.previous_winners[: len(ballot), None]
        log_ratios += hyperparameters.incumbency_effect * (
            winners == np.arange(len(national_shares))
        ) - hyperparameters.tactical_squeeze * compute_squeeze_exposure(baseline)
    shares = normalize_shares(np.exp(log_ratios) * (national_shares + MIN_SHARE) * ballot.standing)
    target = normalize_shares((national_shares + MIN_SHARE / 100) * ballot.standing.any(axis=0))
    votes = rake_to_totals(shares * ballot.area_weights[:, None], target)
    return retain_personal_votes(ballot, baseline, votes)


def compute_baseline_shares(
    ballot: Ballot,
    national_shares: np.ndarray,
    hyperparameters: SwingHyperparameters,
    covariates: SwingCovariates,
) -> np.ndarray:
    """Adjust the previous result to today's candidates, imputing a share for each new one.

    `national_shares` gives the level of any party that had no votes at all.
    """
    shares, weights = np.zeros(ballot.standing.shape), ballot.area_weights
    if ballot.previous_votes is not None:
        previous_shares = ballot.previous_votes / weights[:, None]
        shares = redistribute_absent_shares(previous_shares, ballot, covariates)
    stood = shares > 0
    mean_share = weights @ shares / (weights @ stood).clip(1e-12)
    level = np.where(
        stood.any(axis=0),
        mean_share * np.exp(hyperparameters.new_candidate_effect),
        national_shares,
    )
    profile = np.exp(_predict_log_deviations(ballot))
    if ballot.parent_votes is not None:
        parent_shares = ballot.parent_votes / weights[:, None]
        parent_mean = weights @ parent_shares / weights.sum()
        profile = np.where(parent_mean > 0, parent_shares / parent_mean.clip(1e-12), profile)
    imputed = (level * profile).clip(MIN_SHARE)
    baseline = np.where(stood, shares, imputed) * ballot.standing
    for sisters in covariates.sister_indices:  # A new sister divides their previous total.
        total = shares[:, sisters].sum(axis=1, keepdims=True)
        divided = total * normalize_shares(baseline[:, sisters])
        baseline[:, sisters] = np.where(total > 0, divided, baseline[:, sisters])
    return normalize_shares(baseline)


def redistribute_absent_shares(
    shares: np.ndarray, ballot: Ballot, covariates: SwingCovariates
) -> np.ndarray:
    """Transfer the share of each absent candidate to its sisters or allies there, mostly the strongest.

    An absent incumbent party's share goes to the pooled party if it has no ally. Any other share
    without a recipient is dropped, so rows of the result can sum to less than 1.
    """
    shares, rows = shares.copy(), np.arange(len(ballot))
    for allies in covariates.sister_indices + covariates.ally_indices:
        standing = ballot.standing[:, allies]
        transfers = shares[:, allies] * ~standing * standing.any(axis=1, keepdims=True)
        weights = compute_recipient_weights(shares[:, allies], standing)
        shares[:, allies] += weights * transfers.sum(axis=1, keepdims=True) - transfers
    if ballot.pooled_index is not None and ballot.previous_winners is not None:
        incumbent_shares = shares[rows, ballot.previous_winners[: len(ballot)]]
        shares[:, ballot.pooled_index] += incumbent_shares * ballot.is_incumbent_absent
    return shares * ballot.standing


def _compute_log_deviations(ballot: Ballot) -> np.ndarray:
    """Return each previous log share minus the party's mean; NaN where the party had no votes."""
    if ballot.previous_votes is None:
        return np.full(ballot.standing.shape, np.nan)
    stood = ballot.stood_previously
    log_shares = np.log(np.where(stood, ballot.previous_votes / ballot.area_weights[:, None], 1))
    means = log_shares.sum(axis=0) / stood.sum(axis=0).clip(1)
    return np.where(stood, log_shares - means, np.nan)


def _predict_log_deviations(ballot: Ballot) -> np.ndarray:
    """Predict those deviations in every area, by ridge regression on region and predictors."""
    design = np.hstack([ballot.areas.region_indicators, ballot.areas.predictors])
    penalty, predictions = RIDGE_PENALTY * np.eye(design.shape[1]), []
    for deviations in _compute_log_deviations(ballot).T:
        stood = np.isfinite(deviations)
        observed = design[stood]
        slopes = np.linalg.solve(observed.T @ observed + penalty, observed.T @ deviations[stood])
        predictions.append(design @ slopes)
    return np.transpose(predictions)

"""Estimate each area's final number of votes, from the complete areas and the feed's `counted`."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_ndtr

from forecast.config import BallotId, LiveCountHyperparameters
from forecast.domain import Ballot
from forecast.domain.vote_counts import BallotCount, VoteCounts
from forecast.models.ballot_estimate import Posteriors
from forecast.models.live.count_errors import compute_group_basis
from forecast.models.update import FactorRegression, compute_student_weight

LEVEL_SD = 0.3
"""A judgement: the prior sd of the log change in turnout that all areas have in common."""
UNKNOWN_LEVEL_SD = 30.0
"""Replaces `LEVEL_SD` if the previous result gives no numbers of votes."""
COUNTED_RESOLUTION = 0.005
"""The error of a fraction that is rounded to a whole percentage."""
MIN_COUNTED = 0.001
PRIOR_AREA_COUNT = 5
"""The number of reporting areas that have the same weight as the hyperparameter `turnout_sd`."""
ITERATION_COUNT = 12


@dataclass(frozen=True)
class Turnout:
    """The count of one ballot, and the number of votes that it lacks. Arrays have shape (areas,)."""

    count: BallotCount
    remaining: np.ndarray
    """The expected number of uncounted votes; zero in a complete area."""
    remaining_log_sd: np.ndarray

    @classmethod
    def from_totals(cls, count: BallotCount, means: np.ndarray, log_sd: np.ndarray) -> Self:
        """Truncate lognormal totals below at the counted votes, and match two moments of the rest."""
        counted = count.votes.sum(axis=1)
        medians = means * np.exp(-(log_sd**2) / 2)
        z_scores = np.log(medians.clip(1e-9) / counted.clip(1e-30)) / log_sd
        first, second = (
            medians**k
            * np.exp((k * log_sd) ** 2 / 2 + log_ndtr(z_scores + k * log_sd) - log_ndtr(z_scores))
            for k in (1, 2)
        )
        remaining = np.maximum(first - counted, 1e-6 * counted)
        log_variance = np.log1p((second - first**2).clip(0) / remaining.clip(1e-9) ** 2)
        return cls(count, remaining * ~count.is_complete, np.sqrt(log_variance))

    @property
    def totals(self) -> np.ndarray:
        return self.count.votes.sum(axis=1) + self.remaining

    @property
    def remaining_fractions(self) -> np.ndarray:
        return self.remaining / self.totals.clip(1e-30)


def estimate_turnouts(
    posteriors: Posteriors, counts: VoteCounts, hyperparameters: LiveCountHyperparameters
) -> dict[str, dict[BallotId, Turnout]]:
    """Return each ballot's turnout, by race id and ballot id.

    A ballot with no votes yet gets the change in turnout of all the others, so that every total is
    in votes even if the previous result was in shares.
    """
    estimates = {
        (race_id, ballot_id): estimate
        for race_id, race in posteriors.items()
        for ballot_id, estimate in race.ballots.items()
    }
    fitted = {
        key: _fit_totals(each.ballot, each.voters, counts.ballots[key], hyperparameters)
        for key, each in estimates.items()
        if counts.ballots[key].votes.any()
    }
    previous_total = sum(estimates[key].voters.sum() for key in fitted)
    ratio = sum(means.sum() for means, _ in fitted.values()) / previous_total if fitted else 1
    turnouts: dict[str, dict[BallotId, Turnout]] = {race_id: {} for race_id in posteriors}
    for key, estimate in estimates.items():
        default = ratio * estimate.voters, np.full(len(estimate.voters), hyperparameters.turnout_sd)
        turnouts[key[0]][key[1]] = Turnout.from_totals(
            counts.ballots[key], *fitted.get(key, default)
        )
    return turnouts


def compute_implied_total_sd(counted: np.ndarray, counted_sd: float) -> np.ndarray:
    """Return the sd of the log of the totals that are implied by the fractions `counted`."""
    return np.hypot(counted_sd, COUNTED_RESOLUTION / counted.clip(MIN_COUNTED))


def _fit_totals(
    ballot: Ballot,
    voters: np.ndarray,
    count: BallotCount,
    hyperparameters: LiveCountHyperparameters,
) -> tuple[np.ndarray, np.ndarray]:
    """Regress the log ratio of each implied total to `voters` on the areas' groups.

    The sd between areas is estimated by expectation-maximisation, so `voters` may be a poor guide.
    Returns each area's expected total, and the sd of its logarithm given the groups' effects.
    """
    votes, voters = count.votes.sum(axis=1), voters.clip(1e-9)
    has_votes = votes > 0
    fractions = np.where(count.is_complete, 1, count.counted.clip(MIN_COUNTED, 1))
    log_ratios = np.log(np.where(has_votes, votes / fractions / voters, 1))
    noise_sd = compute_implied_total_sd(fractions, hyperparameters.counted_sd)
    noise_variance = np.where(count.is_complete, 1e-6, noise_sd**2)
    level_sd = UNKNOWN_LEVEL_SD if ballot.previous_votes_cast is None else LEVEL_SD
    groups = compute_group_basis(ballot.areas)

    prior_variance = hyperparameters.turnout_sd**2
    variance, weights = prior_variance, np.ones(len(ballot))
    for _ in range(ITERATION_COUNT):
        design = np.column_stack([np.full(len(ballot), level_sd), np.sqrt(variance) * groups])
        area_variance = variance / weights
        precision = has_votes / (area_variance + noise_variance)
        regression = FactorRegression(design, precision, np.ones(design.shape[1]))
        predicted, gain = design @ (regression.gain @ log_ratios), area_variance * precision
        effects, posterior_variance = gain * (log_ratios - predicted), (1 - gain) * area_variance
        squares = effects**2 + posterior_variance + gain**2 * regression.fitted_variance
        weights = compute_student_weight(squares / variance)
        variance = (PRIOR_AREA_COUNT * prior_variance + has_votes @ (weights * squares)) / (
            PRIOR_AREA_COUNT + has_votes.sum()
        )
    return voters * np.exp(predicted + effects), np.sqrt(posterior_variance)

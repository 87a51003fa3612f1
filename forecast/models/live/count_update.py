"""Condition each race's posterior on its counts, and separate the counted votes from the rest."""

from dataclasses import replace

import numpy as np

from forecast.config import BallotId
from forecast.domain import Observation, ShareDistribution, normalize_shares
from forecast.domain.vote_counts import VoteCounts
from forecast.models.ballot_estimate import BallotEstimate, Posteriors, RacePosterior, Remainder
from forecast.models.live.count_errors import EARLY_FRACTION, build_count_observation
from forecast.models.live.share_update import MIN_ROOT_FRACTION, update_shares
from forecast.models.live.turnout import Turnout, estimate_turnouts
from forecast.models.model_settings import ModelSettings
from forecast.models.prior.error_covariance import (
    AreaErrorScales,
    add_posterior_covariance,
    build_area_errors,
)

COUNT_STEP = "count"
MAX_DRAW_COUNT = 250
"""The number of a posterior's draws from which its covariance is estimated."""
UNEXPECTED_RELATIVE_SD = 0.5
"""A judgement: the prior sd of an unexpected candidate's root share, over that root share."""
MAX_RELATIVE_VARIANCE = 0.5
"""The bound on an uncounted root share's variance over the mean share, unless the prior's is higher.

A share is the square of its root, so its simulated mean cannot be below that variance.
"""


def apply_counts(posteriors: Posteriors, counts: VoteCounts, settings: ModelSettings) -> Posteriors:
    """Return posteriors that `simulate_votes` turns into the counted votes plus a remainder.

    Each estimate's `voters` and `expected_votes` are then those of the final result, and it has a
    `remainder` if its race has any votes. With no votes at all, `posteriors` are returned unchanged.
    """
    if not any(count.votes.any() for count in counts.ballots.values()):
        return posteriors
    turnouts = estimate_turnouts(posteriors, counts, settings.hyperparameters.live_counts)
    return {id: _update_race(race, turnouts[id], settings) for id, race in posteriors.items()}


def _update_race(
    race: RacePosterior, turnouts: dict[BallotId, Turnout], settings: ModelSettings
) -> RacePosterior:
    """Update the main ballot, and then each ballot that follows it."""
    estimates = [replace(each, voters=turnouts[id].totals) for id, each in race.ballots.items()]
    if not any(each.count.votes.any() for each in turnouts.values()):
        return RacePosterior(dict(zip(race.ballots, estimates, strict=True)))
    main, *followers = (
        _add_unexpected_candidates(_replace_draws(each, settings), turnouts[each.ballot.id])
        for each in estimates
    )
    main_turnout = turnouts[main.ballot.id]
    for follower in followers:
        main = _update_by_follower(
            main, main_turnout, follower, turnouts[follower.ballot.id], settings
        )
    updated = [_apply_count(main, main_turnout, settings)]
    for follower in followers:
        ratios = follower.compute_split_ticket_ratios(
            updated[0].distribution.means, race.main.distribution.means
        )
        means = normalize_shares(follower.distribution.means * ratios.clip(MIN_ROOT_FRACTION**2))
        moved = replace(follower, distribution=replace(follower.distribution, means=means))
        updated.append(_apply_count(moved, turnouts[follower.ballot.id], settings))
    return RacePosterior(dict(zip(race.ballots, updated, strict=True)))


def _replace_draws(estimate: BallotEstimate, settings: ModelSettings) -> BallotEstimate:
    """Express any draws as errors of the distribution, which the update needs.

    A method that has no errors by area gets those of swing, as one area would determine all others.
    """
    if (draws := estimate.draws) is None:
        return estimate
    ballot, errors = estimate.ballot, estimate.distribution
    if estimate.race.is_modelled and not errors.idiosyncratic_sd.any():
        scales = AreaErrorScales.from_hyperparameters(ballot, settings.hyperparameters.change)
        errors = build_area_errors(ballot, errors.means, scales, ballot.areas.predictors)
    distribution = add_posterior_covariance(errors, draws[:: -(-len(draws) // MAX_DRAW_COUNT)])
    return replace(estimate, distribution=distribution, draws=None)


def _add_unexpected_candidates(estimate: BallotEstimate, turnout: Turnout) -> BallotEstimate:
    """Give a diffuse prior to each candidate that has counted votes where its prior mean is zero.

    Its mean is the counted share, shrunk toward zero while the counted fraction is small.
    """
    prior, counted_fractions = estimate.distribution, 1 - turnout.remaining_fractions[:, None]
    shares = normalize_shares(turnout.count.votes) * (prior.means == 0)
    shares *= counted_fractions / (counted_fractions + EARLY_FRACTION)
    distribution = replace(
        prior,
        means=shares + prior.means * (1 - shares.sum(axis=1, keepdims=True)),
        idiosyncratic_sd=np.hypot(prior.idiosyncratic_sd, UNEXPECTED_RELATIVE_SD * np.sqrt(shares)),
    )
    if split_ticket := estimate.split_ticket:
        split_ticket = replace(split_ticket, standing=split_ticket.standing | (shares > 0))
    return replace(estimate, distribution=distribution, split_ticket=split_ticket)


def _observe_count(
    estimate: BallotEstimate, votes: np.ndarray, turnout: Turnout, settings: ModelSettings
) -> Observation:
    return build_count_observation(
        estimate.ballot.areas,
        estimate.distribution.means,
        votes,
        turnout.remaining_fractions,
        settings.hyperparameters.live_counts,
    )


def _update_by_follower(
    main: BallotEstimate,
    main_turnout: Turnout,
    follower: BallotEstimate,
    turnout: Turnout,
    settings: ModelSettings,
) -> BallotEstimate:
    """Observe the main ballot through `follower`, in the areas where only that one has votes."""
    is_used = turnout.count.votes.any(axis=1) & ~main_turnout.count.votes.any(axis=1)
    if not is_used.any():
        return main
    count = _observe_count(follower, turnout.count.votes * is_used[:, None], turnout, settings)
    errors, means = follower.distribution, follower.distribution.means[is_used]
    innovation = np.where(means > 0, count.root_shares - np.sqrt(means), np.nan)
    observation = Observation(
        count.weights,
        np.sqrt(main.distribution.means[is_used]) + innovation,
        np.hypot(count.idiosyncratic_sd, errors.idiosyncratic_sd[is_used]),
        np.dstack([count.factor_loadings, errors.factor_loadings[:, is_used]]),
    )
    counted_fractions = is_used * (1 - turnout.remaining_fractions)
    return replace(main, distribution=update_shares(main, observation, counted_fractions))


def _apply_count(
    estimate: BallotEstimate, turnout: Turnout, settings: ModelSettings
) -> BallotEstimate:
    """Update the final shares by the ballot's own count, and derive those of the uncounted votes."""
    votes, fractions = turnout.count.votes, turnout.remaining_fractions
    posterior = estimate.distribution
    if votes.any() and fractions.any():
        observation = _observe_count(estimate, votes, turnout, settings)
        posterior = update_shares(estimate, observation, (1 - fractions) * votes.any(axis=1))
    remainder = _compute_remainder(estimate.distribution, posterior, turnout)
    final_votes = votes + remainder.voters[:, None] * remainder.distribution.means
    final = replace(
        posterior.scale_errors(fractions[:, None] > 0), means=normalize_shares(final_votes)
    )
    estimate = replace(estimate, distribution=final, remainder=remainder)
    # A published method attributes nothing.
    return estimate.add_step(COUNT_STEP, final) if estimate.steps else estimate


def _compute_remainder(
    prior: ShareDistribution, posterior: ShareDistribution, turnout: Turnout
) -> Remainder:
    """Subtract the counted votes from the final ones. All of the error is in the votes that remain."""
    votes, fractions = turnout.count.votes, turnout.remaining_fractions[:, None]
    uncounted_votes = np.maximum(
        posterior.means * turnout.totals[:, None] - votes,
        MIN_ROOT_FRACTION**2 * prior.means * turnout.remaining[:, None],
    )
    means = normalize_shares(uncounted_votes * (prior.means > 0))
    max_variance = means * (prior.variance / prior.means.clip(1e-12)).clip(MAX_RELATIVE_VARIANCE)
    # The derivative of an uncounted root share with respect to the final one.
    slopes = np.sqrt(posterior.means / means.clip(1e-12)) / fractions.clip(1e-9)
    scales = np.minimum(slopes, np.sqrt(max_variance / posterior.variance.clip(1e-30)))
    distribution = replace(posterior.scale_errors(scales), means=means)
    return Remainder(votes, turnout.remaining, turnout.remaining_log_sd, distribution)

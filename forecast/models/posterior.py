"""From a prior to a posterior: apply every source's observations, then add the remaining errors.

A race's further ballots follow the posterior of its main ballot, through split tickets.
"""

from dataclasses import replace

import numpy as np

from forecast.domain import Ballot, Race, ShareDistribution, normalize_shares
from forecast.models.analyst_estimates import apply_estimates
from forecast.models.ballot_estimate import AttributionStep, BallotEstimate
from forecast.models.model_settings import ModelSettings
from forecast.models.prior.ballot_prior import BallotPrior, project_ballot_polls
from forecast.models.prior.error_covariance import (
    AreaErrorScales,
    add_national_factor,
    build_area_errors,
    compute_national_loadings,
)
from forecast.models.prior.poll_coverage import replace_shares
from forecast.models.prior.race_prior import build_race_prior
from forecast.models.prior.split_ticket import SplitTicketModel
from forecast.models.prior.swing_model import SwingModel
from forecast.models.sister_parties import correlate_sister_errors
from forecast.models.snapshot import InputSnapshot

MAX_GROUP_ERROR_FRACTION = 0.6
"""The upper bound on a list's loading on its political group, as a fraction of its bias sd."""
IDIOSYNCRATIC_SD_RATIO = 0.5
"""A constituency ballot's additional idiosyncratic sd, as a fraction of that of swing."""
NATIONAL_SD_PER_ROOT_GAP = 0.5
"""Its additional national sd per unit of difference between the two ballots' root shares."""


def apply_observations(
    estimate: BallotEstimate, inputs: InputSnapshot, settings: ModelSettings
) -> BallotEstimate:
    """Update `estimate` by each source that observes its ballot, recording one step for each."""
    for source in inputs.evidence:
        if source.has_observations(estimate.race, estimate.ballot):
            estimate = estimate.add_step(source.step_name, source.update_prior(estimate, settings))
    return estimate


def finalize_posterior(
    updated: BallotEstimate, prior: BallotPrior, inputs: InputSnapshot, settings: ModelSettings
) -> BallotEstimate:
    """Add the national bias, remove the absent candidates, and correlate sisters' errors.

    The bias is added after the update, as local polls have the same bias and cannot reduce it.
    """
    model, national = prior.swing_model, prior.national
    bias_sd = np.sqrt((national.total_sd**2 - national.estimation_sd**2).clip(0))
    group_loadings = _compute_group_loadings(updated, bias_sd, inputs, settings)
    unshared_sd = np.sqrt(bias_sd**2 - sum(loadings**2 for loadings in group_loadings.values()))
    distribution = add_national_factor(updated.distribution, updated.voters, unshared_sd)
    distribution = replace(
        model.remove_absent_candidates(distribution), shared_loadings=group_loadings
    )
    steps = tuple(
        AttributionStep(name, model.remove_absent_shares(shares)) for name, shares in updated.steps
    )
    scales = AreaErrorScales.from_hyperparameters(updated.ballot, settings.hyperparameters.change)
    return correlate_sister_errors(
        replace(updated, distribution=distribution, steps=steps),
        np.hypot(updated.distribution.compute_national_sd(updated.voters), bias_sd),
        scales.apply_overrides(settings.error),
    )


def estimate_candidate_races(
    race: Race, inputs: InputSnapshot, settings: ModelSettings
) -> BallotEstimate:
    """Update the prior of `prior.relative_margin` by the evidence, and add the national bias.

    The pooled party keeps its prior idiosyncratic error, as polls differ in whom they include in it.
    """
    prior = build_race_prior(race, inputs, settings)
    updated = apply_observations(prior.estimate, inputs, settings)
    prior_sd, distribution = prior.estimate.distribution.idiosyncratic_sd, updated.distribution
    sd = np.where(updated.ballot.is_named, distribution.idiosyncratic_sd, prior_sd)
    distribution = replace(distribution, idiosyncratic_sd=sd).add_factors(prior.bias_loadings)
    return replace(updated, distribution=distribution)


def _compute_group_loadings(
    estimate: BallotEstimate, bias_sd: np.ndarray, inputs: InputSnapshot, settings: ModelSettings
) -> dict[str, np.ndarray]:
    """Load each list on a factor that its political group shares with other countries, if any."""
    election, ballot, error = inputs.election, estimate.ballot, settings.error
    if len(election.countries) == 1:
        return {}
    group_sd = error.family / 100 * error.compute_horizon_scale(inputs.days_left)
    loadings = np.minimum(group_sd, MAX_GROUP_ERROR_FRACTION * bias_sd) * ballot.is_named
    group_indices = np.array([candidate.party_indices[0] for candidate in ballot.candidates])
    return {
        f"group:{group}": loadings * (group_indices == index) * (group not in error.unrelated)
        for index, group in enumerate(election.parties)
    }


def estimate_constituency_ballot(
    ballot: Ballot, main: BallotEstimate, inputs: InputSnapshot, settings: ModelSettings
) -> BallotEstimate:
    """Predict `ballot` from the posterior of the `main` ballot, and update it by its own evidence.

    The result's errors are those that it has in addition to the main ballot's.
    """
    hyperparameters, polls = settings.hyperparameters, inputs.get_polls(main.race, ballot)
    projection = project_ballot_polls(polls, inputs, settings)
    estimate = replace(_build_split_ticket_prior(ballot, main, settings), projection=projection)
    roots = np.sqrt(estimate.national_shares)
    national_sd = np.hypot(
        hyperparameters.polls.house_effect_sd,
        NATIONAL_SD_PER_ROOT_GAP * (roots - np.sqrt(main.national_shares)),
    )
    if projection.polled.any():
        model = SwingModel.from_config(ballot, inputs.config, settings)
        coverage = model.infer_coverage(polls, projection.trend, inputs.config)
        polled = replace_shares(projection, model.convert_to_ballot(projection.share, coverage))
        weight = national_sd**2 / (national_sd**2 + polled.estimation_sd**2) * polled.polled
        shares = normalize_shares((roots + weight * (np.sqrt(polled.share) - roots)) ** 2)
        estimate = estimate.add_step("swing", estimate.distribution.rake_to(main.voters, shares))
        national_sd = national_sd * np.sqrt(1 - weight)

    estimate = apply_observations(estimate, inputs, settings)
    updated = estimate.distribution
    additional_errors = ShareDistribution(
        updated.means,
        IDIOSYNCRATIC_SD_RATIO * updated.idiosyncratic_sd,
        compute_national_loadings(updated.means, main.voters, national_sd),
    )
    estimate = replace(estimate, distribution=additional_errors)
    return apply_estimates(correlate_sister_errors(estimate, national_sd), inputs.config)


def _build_split_ticket_prior(
    ballot: Ballot, main: BallotEstimate, settings: ModelSettings
) -> BallotEstimate:
    split_ticket = SplitTicketModel.fit(main.ballot, ballot)
    scales = AreaErrorScales.from_hyperparameters(ballot, settings.hyperparameters.change)
    return BallotEstimate(
        main.race,
        ballot,
        main.voters,
        build_area_errors(
            ballot,
            split_ticket.predict_shares(main.distribution.means),
            scales.apply_overrides(settings.error),
            ballot.areas.predictors,
        ),
        steps=tuple(
            AttributionStep(name, split_ticket.predict_shares(shares))
            for name, shares in main.steps
        ),
        split_ticket=split_ticket,
    )

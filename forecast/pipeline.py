"""The computation of one forecast from a snapshot of its inputs. It does no I/O."""

from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from forecast.domain import Election, Forecast, Race, SeatAllocation, VoteSimulations
from forecast.electoral_systems.election_count import allocate_election_seats
from forecast.models.analyst_estimates import apply_estimates
from forecast.models.ballot_estimate import BallotEstimate, Posteriors, RacePosterior
from forecast.models.baselines import estimate_baseline
from forecast.models.model_settings import ModelSettings
from forecast.models.posterior import (
    apply_observations,
    estimate_candidate_races,
    estimate_constituency_ballot,
    finalize_posterior,
)
from forecast.models.prior.ballot_prior import build_prior
from forecast.models.simulation import simulate_votes
from forecast.models.snapshot import InputSnapshot
from forecast.models.survey.vote_model import SurveyFit
from forecast.runtime import prefetch_items, record_duration, show_progress
from forecast.summaries.accumulator import SummaryAccumulator
from forecast.summaries.evidence_summary import build_evidence_tables, build_run_record

VOTE_STREAM, ALLOCATION_STREAM = 1, 2


def compute_forecast(
    inputs: InputSnapshot, survey_fit: SurveyFit | None, settings: ModelSettings
) -> Forecast:
    """Estimate every race, simulate its votes, allocate its seats and summarise the simulations.

    `survey_fit` is the fit of `inputs.sample`, if there is one. `settings` is normally
    `inputs.settings`. The result depends only on the arguments, and not on the number of cores.
    """
    return compute_forecast_with_posteriors(inputs, survey_fit, settings)[0]


def compute_forecast_with_posteriors(
    inputs: InputSnapshot, survey_fit: SurveyFit | None, settings: ModelSettings
) -> tuple[Forecast, Posteriors]:
    """Return the result of `compute_forecast`, and the posteriors that it was simulated from."""
    election, timings = inputs.election, dict(survey_fit.timings if survey_fit else {})
    rng = create_vote_generator(settings)
    with threadpool_limits(1), show_progress("Simulating", settings.simulation_count) as advance:
        with record_duration("combine", timings):
            posteriors = {
                race.id: compute_posterior(race, inputs, survey_fit, settings, rng)
                for race in election.races
            }
            election = inputs.calibrate_election(posteriors, settings)
        with record_duration("simulate", timings):
            expected_votes = {id: race.expected_votes for id, race in posteriors.items()}
            summary = SummaryAccumulator(inputs.config, election, expected_votes)
            for index, (batch, allocations) in enumerate(
                simulate_election(election, posteriors, settings, rng)
            ):
                summary.add_batch(batch, allocations)
                if index == 0:
                    tables = build_evidence_tables(inputs, survey_fit, settings, posteriors, batch)
                advance(max(map(len, batch.values())))
            tables = (
                summary.build_tables(inputs.sample.coverage if inputs.sample else None) | tables
            )
    record = build_run_record(inputs, survey_fit, settings, posteriors, summary, timings)
    return Forecast(record, tables), posteriors


def create_vote_generator(settings: ModelSettings) -> np.random.Generator:
    """Create the random stream of the votes, which is independent of that of the allocations."""
    return np.random.default_rng([settings.seed, VOTE_STREAM])


def simulate_election(
    election: Election, posteriors: Posteriors, settings: ModelSettings, rng: np.random.Generator
) -> Iterator[tuple[dict[str, VoteSimulations], list[SeatAllocation]]]:
    """Yield each batch of votes, by race id, with its seats. `rng` draws the votes."""
    allocation_rng = np.random.default_rng([settings.seed, ALLOCATION_STREAM])
    batches = simulate_votes(
        posteriors, settings.simulation_count, settings.error.degrees_of_freedom, rng
    )
    for batch in prefetch_items(batches):
        yield batch, allocate_election_seats(election, batch, allocation_rng)


def compute_posterior(
    race: Race,
    inputs: InputSnapshot,
    survey_fit: SurveyFit | None,
    settings: ModelSettings,
    rng: np.random.Generator,
) -> RacePosterior:
    """Estimate the race's main ballot, and then each further ballot given that one."""
    if race.system and (known := race.system.vote_prior):
        return RacePosterior({race.main_ballot.id: BallotEstimate(race, race.main_ballot, *known)})
    main = estimate_baseline(race, inputs, survey_fit, settings, rng)
    if main is None and inputs.config.prior.relative_margin:
        main = estimate_candidate_races(race, inputs, settings)
    elif main is None:
        prior = build_prior(race, inputs, survey_fit, settings)
        updated = apply_observations(prior.estimate, inputs, settings)
        main = finalize_posterior(updated, prior, inputs, settings)
    if race.is_modelled:
        main = apply_estimates(main, inputs.config)
    _, *further_ballots = race.ballots.values()
    followers = [estimate_constituency_ballot(b, main, inputs, settings) for b in further_ballots]
    return RacePosterior({each.ballot.id: each for each in (main, *followers)})

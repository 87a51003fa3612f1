"""A race with a known prior, and counts of it, for the tests of the model of election night."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from forecast.config import AnchorSettings, ErrorSettings, load_hyperparameters
from forecast.domain import (
    Areas,
    Ballot,
    BallotCount,
    Race,
    ShareDistribution,
    VoteCounts,
    build_plain_candidates,
    normalize_shares,
)
from forecast.models.ballot_estimate import BallotEstimate, RacePosterior
from forecast.models.live import apply_counts
from forecast.models.model_settings import ModelSettings
from forecast.models.simulation import simulate_votes

SETTINGS = ModelSettings(
    "combined", 1, 0, load_hyperparameters(), ErrorSettings(), AnchorSettings()
)
AREA_COUNT, AREA_SD, NATIONAL_SD = 120, 0.02, 0.03
REGIONS = np.arange(AREA_COUNT) % 6
VOTERS = np.resize([30_000.0, 50_000, 90_000, 40_000, 70_000], AREA_COUNT)
FIRST_SHARES = np.random.default_rng(0).uniform(0.2, 0.7, AREA_COUNT)
SHARES = np.column_stack([FIRST_SHARES, 0.9 - FIRST_SHARES, np.full(AREA_COUNT, 0.1)])


def build_estimate(voters=VOTERS, is_in_votes=True, race_id="race"):
    """The prior has `SHARES`, a national factor, and an independent error in each area."""
    areas = Areas(pd.DataFrame({"region": [f"R{index}" for index in REGIONS]}))
    ballot = replace(
        Ballot.create(areas, build_plain_candidates("abc"), SHARES > 0),
        previous_votes=SHARES * voters[:, None],
        previous_totals=voters,
        previous_votes_cast=voters if is_in_votes else None,
    )
    distribution = ShareDistribution(
        SHARES, np.full(SHARES.shape, AREA_SD), np.full((3, AREA_COUNT, 1), NATIONAL_SD)
    )
    race = Race(race_id, {ballot.id: ballot}, 3, np.arange(AREA_COUNT))
    return BallotEstimate(race, ballot, voters, distribution)


def perturb_shares(shares, root_errors):
    return normalize_shares((np.sqrt(shares) + root_errors) ** 2)


def build_count(estimate, votes, counted):
    """An area is complete where `counted` is 1."""
    count = BallotCount.create_empty(estimate.ballot)
    count.votes[:], count.counted[:] = np.round(votes), counted
    count.is_complete[:] = count.counted == 1
    return count


def update_estimates(*pairs):
    """Apply each count to its estimate. Each pair is one race, and the result is by race id."""
    posteriors = {each.race.id: RacePosterior({each.ballot.id: each}) for each, _ in pairs}
    ballots = {(each.race.id, each.ballot.id): count for each, count in pairs}
    return apply_counts(posteriors, VoteCounts(datetime(2031, 5, 8, tzinfo=UTC), ballots), SETTINGS)


def update_estimate(estimate, votes, counted):
    return update_estimates((estimate, build_count(estimate, votes, counted)))[
        estimate.race.id
    ].main


def simulate_estimate(estimate, simulation_count=1_000):
    """Return votes with shape (simulations, areas, candidates)."""
    posteriors = {"": RacePosterior({estimate.ballot.id: estimate})}
    batches = simulate_votes(posteriors, simulation_count, 5, np.random.default_rng(0))
    return np.concatenate([batch[""].main for batch in batches]).astype(float)

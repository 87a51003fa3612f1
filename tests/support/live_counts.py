"""Baselines and counts for the tests of election night's computation."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from forecast.domain import VoteCounts
from forecast.live_pipeline import build_live_baseline, compute_live_forecast
from forecast.storage.invariants import validate_forecast
from tests.support.random_elections import DAY

AS_OF = datetime(2031, 5, 8, 23, tzinfo=UTC)
SIMULATION_COUNT = 200


def build_baseline(election, directory):
    """Write the `RandomElection`, and forecast it with few simulations."""
    snapshot = election.write(directory).load_snapshot(DAY)
    settings = replace(snapshot.settings, simulation_count=SIMULATION_COUNT)
    return build_live_baseline(snapshot, None, settings)


def generate_final_votes(baseline, seed=1):
    """Whole votes that are far from the forecast, by race id and ballot id."""
    rng = np.random.default_rng(seed)
    return {
        key: (40_000 * shares * rng.lognormal(0, 0.25, shares.shape)).round()
        for key, shares in baseline.expected_shares.items()
    }


def build_counts(baseline, final_votes, fractions=1.0):
    """Count `fractions` of `final_votes`. A sequence of fractions is repeated over the areas."""
    counts = VoteCounts.create_empty(baseline.election, AS_OF)
    for key, count in counts.ballots.items():
        count.counted[:] = np.resize(fractions, len(count.counted))
        count.votes[:] = (final_votes[key] * count.counted[:, None]).round()
        count.is_complete[:] = count.counted == 1
        count.times[count.counted > 0] = AS_OF.replace(tzinfo=None)
    return counts


def get_local_count(baseline, counts):
    """The count of the first race's ballot that decides its areas."""
    race = baseline.election.races[0]
    return counts.ballots[race.id, race.local_ballot.id]


def compute_valid_forecast(baseline, counts):
    forecast = compute_live_forecast(baseline, counts, SIMULATION_COUNT)
    validate_forecast(forecast)
    return forecast


def get_seats(forecast):
    """The parties that have seats, which must be the same in every simulation."""
    seats = forecast.seats.set_index("party")
    assert seats["low"].tolist() == seats["high"].tolist()
    return seats["seats"][seats["seats"] > 0].to_dict()

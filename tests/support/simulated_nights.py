"""A simulated night for a test election."""

from datetime import UTC, datetime, time

import numpy as np

from forecast.pipeline import compute_posterior
from forecast.rehearsal.simulated_night import simulate_night


def simulate_snapshot_night(snapshot, seed=1, max_batch_count=4):
    """Simulate the night of an election without a survey, from 22:00 UTC on polling day."""
    rng, election = np.random.default_rng(seed), snapshot.election
    posteriors = {
        race.id: compute_posterior(race, snapshot, None, snapshot.settings, rng)
        for race in election.races
    }
    start = datetime.combine(snapshot.config.polling_day, time(22), UTC)
    return simulate_night(election, posteriors, start, seed, max_batch_count)

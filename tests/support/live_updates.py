"""Build the updates of a night directly from counts, without a feed or the live loop."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from forecast.domain import VoteCounts
from forecast.domain.live_update import LiveUpdate
from forecast.live_pipeline import build_live_baseline, compute_live_forecast
from forecast.review.contest_calls import update_calls
from forecast.summaries.live_history import build_history_rows
from tests.support.random_elections import DAY

START = datetime(2031, 5, 8, 22, tzinfo=UTC)


def create_baseline(election, directory):
    """Write the RandomElection `election` to `directory`, and forecast it with few simulations."""
    snapshot = election.write(directory).load_snapshot(DAY)
    return build_live_baseline(snapshot, None, replace(snapshot.settings, simulation_count=200))


def create_counts(baseline, progress, seed=0, duration=0.3):
    """Count a seeded result up to `progress`, from 0 to 1. Each area's count takes `duration`."""
    rng, as_of = np.random.default_rng(seed), START + timedelta(hours=8 * progress)
    counts = VoteCounts.create_empty(baseline.election, as_of)
    for key, count in counts.ballots.items():
        means = baseline.expected_shares[key]
        shares = means * rng.lognormal(0, 0.1, means.shape) * rng.lognormal(0, 0.1, means.shape[1])
        starts = rng.uniform(0, 0.99 - duration, len(means))
        count.counted[:] = np.clip((progress - starts) / duration, 0, 1)
        totals = 40_000 * count.counted[:, None] / shares.sum(axis=1, keepdims=True)
        count.votes[:] = (totals * shares).round()
        count.is_complete[:] = count.counted == 1
        seconds = (8 * 3600 * np.minimum(progress, starts + duration)).astype("timedelta64[s]")
        times = np.datetime64(START.replace(tzinfo=None), "s") + seconds
        count.times[count.counted > 0] = times[count.counted > 0]
    return counts


def create_updates(baseline, progress_values, simulation_count=200, **count_options):
    """Return one update for each of `progress_values`."""
    config, updates, calls, rows = baseline.snapshot.config, [], {}, []
    for number, progress in enumerate(progress_values, 1):
        counts = create_counts(baseline, progress, **count_options)
        forecast = compute_live_forecast(baseline, counts, simulation_count)
        calls = update_calls(forecast, calls, {}, config.live)
        rows.append(build_history_rows(config, forecast, number))
        updates.append(
            LiveUpdate(
                number,
                forecast,
                baseline.forecast,
                calls,
                pd.concat(rows),
                counts.as_of,
                is_complete=counts.is_complete,
                geography=baseline.geography,
            )
        )
    return updates

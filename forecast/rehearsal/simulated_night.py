"""Simulate an election's result, and the feed that reports it in partial, biased batches."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from forecast.domain import Ballot, Election, Race, SeatAllocation, VoteSimulations
from forecast.electoral_systems.election_count import allocate_election_seats
from forecast.models.ballot_estimate import Posteriors
from forecast.models.simulation import simulate_votes
from forecast.summaries.list_seats import sum_party_seats

DURATION = pd.Timedelta(hours=8)
"""From the close of the polls to the last report."""
DEGREES_OF_FREEDOM = 30
"""Errors are nearly normal, so that a simulated result is rarely an outlier."""
TURNOUT_SD = 0.04
"""The sd of log turnout, both nationally and in each area."""
COUNTED_SD = 0.03
"""The sd of the log of the feed's estimate of an area's final total."""
SHARED_BIAS_SD, AREA_BIAS_SD = 0.15, 0.2
"""The sd of the log odds that a candidate's votes are counted early, in all areas and in each."""
MAX_WEIGHT, TYPICAL_VOTE_COUNT = 1_000, 30_000
"""Area sizes up to `MAX_WEIGHT` are seats or percentages, and are scaled to this median."""


@dataclass(frozen=True)
class SimulatedNight:
    feed: pd.DataFrame
    """Every report in order of time, in the layout of `tables.live_results`."""
    votes: dict[str, VoteSimulations]
    """The result by race id, as one simulation."""
    allocations: list[SeatAllocation]
    """The count of `votes`, as from `allocate_election_seats`."""
    seats: np.ndarray
    """Shape (parties,)."""


def simulate_night(
    election: Election, posteriors: Posteriors, start: datetime, seed: int, max_batch_count: int = 4
) -> SimulatedNight:
    """Draw a result from `posteriors`, and report it during the `DURATION` after `start`.

    Each area reports between once and `max_batch_count` times, small areas tending to finish
    first. Its last report is complete, and declares its winner if it has a single one.
    """
    rng = np.random.default_rng(seed)
    votes = _simulate_result(posteriors, rng)
    allocations = allocate_election_seats(election, votes, rng)
    winners = _find_area_winners(election, allocations)
    reports = pd.concat(
        _simulate_reports(race, votes[race.id], winners, max_batch_count, rng)
        for race in election.races
    )
    elapsed = reports.pop("elapsed")
    reports.insert(0, "time", (start + DURATION * elapsed / elapsed.max()).dt.ceil("s").array)
    unused_columns = {
        "country": len(election.countries) == 1,
        "ballot": len(election.ballots) == 1,
        "winner": not reports["winner"].any(),
    }
    reports = reports.drop(
        columns=[name for name, is_unused in unused_columns.items() if is_unused]
    )
    feed = reports.sort_values("time", kind="stable", ignore_index=True)
    return SimulatedNight(feed, votes, allocations, sum_party_seats(election, allocations))


def _simulate_result(
    posteriors: Posteriors, rng: np.random.Generator
) -> dict[str, VoteSimulations]:
    """Return whole votes by race id, with an error in each area's turnout."""
    (votes,) = simulate_votes(posteriors, 1, DEGREES_OF_FREEDOM, rng)
    sizes = np.concatenate([race.main.voters for race in posteriors.values()])
    has_vote_counts = sizes.max() > MAX_WEIGHT or any(
        race.main.ballot.previous_votes_cast is not None for race in posteriors.values()
    )
    scale = 1 if has_vote_counts else TYPICAL_VOTE_COUNT / np.median(sizes[sizes > 0])
    scale *= rng.lognormal(0, TURNOUT_SD)
    result = {}
    for race_id, race_votes in votes.items():
        turnout = scale * rng.lognormal(0, TURNOUT_SD, (race_votes.main.shape[1], 1))
        result[race_id] = VoteSimulations(
            {id: (each * turnout).round() for id, each in race_votes.by_ballot.items()}
        )
    return result


def _find_area_winners(election: Election, allocations: list[SeatAllocation]) -> np.ndarray:
    """Return the winning party's index in each reported area, or -1 if it elects no single one."""
    assert election.contests
    winners, area_count = allocations[0].winners, len(election.areas)
    if winners is None or len(election.races) > 1:
        return np.full(area_count, -1)
    return np.where(election.contests.table["seats"] > 0, winners[0], -1)[:area_count]


def _simulate_reports(
    race: Race,
    votes: VoteSimulations,
    winners: np.ndarray,
    max_batch_count: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Return the reports of every ballot of `race`. An area reports its ballots together."""
    batches = _schedule_batches(votes.main[0].sum(axis=1), max_batch_count, rng)
    area_indices, fractions = batches["area"].to_numpy(), batches[["fraction"]].to_numpy()
    bias = rng.normal(0, AREA_BIAS_SD, votes.main[0].shape)
    bias += rng.normal(0, SHARED_BIAS_SD, bias.shape[1])
    # Shifting the log odds of the fraction keeps every running total monotonic.
    early = fractions * np.exp(bias)[area_indices]
    progress = early / (early + 1 - fractions)
    total_errors = rng.lognormal(0, COUNTED_SD, len(bias))[area_indices]
    is_final = fractions[:, 0] == 1
    declared = np.where(is_final, winners[race.area_indices][area_indices], -1)

    def tabulate_reports(ballot: Ballot) -> pd.DataFrame:
        final = votes[ballot.id][0][area_indices]
        running = (final * progress).round().astype(int)
        percentages = 100 * running.sum(axis=1) / (final.sum(axis=1) * total_errors).clip(1)
        rows, columns = np.nonzero(ballot.standing[area_indices] | (final > 0))
        return pd.DataFrame(
            {
                "elapsed": batches["elapsed"].to_numpy()[rows],
                "country": race.country,
                "area": np.array(ballot.areas.codes)[area_indices[rows]],
                "ballot": ballot.id.value,
                "party": np.array(ballot.candidate_codes)[columns],
                "votes": running[rows, columns],
                "counted": np.where(is_final, 100, percentages.clip(1, 99)).astype(int)[rows],
                "winner": ((declared[rows] == columns) & (ballot is race.local_ballot)).astype(int),
            }
        )

    return pd.concat(map(tabulate_reports, race.ballots.values()))


def _schedule_batches(
    sizes: np.ndarray, max_batch_count: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Return one row for each report: its `area` index, `fraction` counted and `elapsed` time."""
    size_ranks = pd.Series(sizes).rank(pct=True).to_numpy()
    finish_times = (1 + size_ranks) * rng.lognormal(0, 0.3, len(sizes))
    # A lone area has nothing else to fill the night, so it reports as often as it may.
    min_batch_count = max_batch_count if len(sizes) == 1 else 1
    batch_counts = rng.integers(min_batch_count, max_batch_count + 1, len(sizes))
    areas = np.repeat(np.arange(len(sizes)), batch_counts)
    cumulative = pd.Series(rng.uniform(0.5, 1.5, len(areas))).groupby(areas).cumsum()
    fractions = (cumulative / cumulative.groupby(areas).transform("max")).to_numpy()
    return pd.DataFrame(
        {"area": areas, "fraction": fractions, "elapsed": finish_times[areas] * fractions}
    )

"""The tables that describe the progress of the count on election night."""

from typing import cast

import numpy as np
import pandas as pd

from forecast.domain import (
    Contests,
    Election,
    KnownWinners,
    VoteCounts,
    normalize_shares,
)
from forecast.electoral_systems.live_count import find_complete_contests, sum_counted_votes


def build_count_tables(
    election: Election, counts: VoteCounts, expected_votes: np.ndarray
) -> dict[str, pd.DataFrame]:
    """Build `count_progress` and `counted_votes`, for the result of `attach_counts`.

    `expected_votes` has shape (contests,): the estimated final totals.
    """
    contests = cast(Contests, election.contests)
    codes, parties = contests.table.index.to_numpy(), np.array([*election.parties, ""], object)
    votes = sum_counted_votes(election, counts).astype(float)
    totals, is_complete = votes.sum(axis=1), find_complete_contests(election, counts)
    expected_votes = np.where(is_complete, totals, np.maximum(expected_votes, totals))
    progress = {
        "area": codes,
        "votes": totals,
        "expected_votes": expected_votes,
        "counted": 100 * np.where(is_complete, 1, totals / expected_votes.clip(1e-30)),
        "complete": is_complete,
        "winner": parties[cast(KnownWinners, contests.known_winners).indices],
        "time": _find_report_times(election, counts),
    }
    rows, columns = np.nonzero(votes)
    counted = {
        "area": codes[rows],
        "party": parties[columns],
        "votes": votes[rows, columns],
        "share": 100 * normalize_shares(votes)[rows, columns],
    }
    return {"count_progress": pd.DataFrame(progress), "counted_votes": pd.DataFrame(counted)}


def collapse_final_intervals(areas: pd.DataFrame, progress: pd.DataFrame) -> pd.DataFrame:
    """Remove the rounding error of the simulations from the intervals of complete contests."""
    is_final = areas["area"].isin(progress["area"][progress["complete"] & (progress["votes"] > 0)])
    return areas.assign(
        **{name: areas[name].mask(is_final, areas["share"]) for name in ("low", "high")}
    )


def _find_report_times(election: Election, counts: VoteCounts) -> pd.DatetimeIndex:
    """The time in UTC of each contest's latest report on any ballot, or NaT."""
    times = np.full(len(election.areas), "NaT", "datetime64[s]")
    for race in election.races:
        for ballot_id in race.ballots:
            np.fmax.at(times, race.area_indices, counts.ballots[race.id, ballot_id].times)
    at_large_areas = cast(Contests, election.contests).at_large_areas
    at_large = np.array([np.fmax.reduce(times[indices]) for indices in at_large_areas], times.dtype)
    return pd.DatetimeIndex(np.concatenate([times, at_large]), tz="UTC")

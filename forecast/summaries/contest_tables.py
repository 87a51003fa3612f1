"""The tables that describe contests, candidates and the previous result, and use no simulation."""

import numpy as np
import pandas as pd

from forecast.domain import Ballot, Contests, Election


def build_contest_table(
    election: Election, contests: Contests, voters: np.ndarray, coverage: pd.DataFrame | None
) -> pd.DataFrame:
    """One row for each contest. `voters` is its expected number of votes."""
    table, is_modelled = contests.table, np.ones(len(contests.table), bool)
    for race in election.races:
        is_modelled[race.area_indices] = race.is_modelled
    if coverage is None:
        coverage = pd.DataFrame(columns=["electors", "respondents"], dtype=float)
    regions, holders = np.asarray(election.areas.regions), contests.holders.copy()
    is_seatless = table["seats"].to_numpy() == 0
    for indices in contests.at_large_areas:
        holders[indices[is_seatless[indices]]] = -1

    def find_region(indices: np.ndarray) -> str:
        """A contest that replaces its areas has their region, if they all have the same one."""
        has_region = is_seatless[indices].all() and len(set(regions[indices])) == 1
        return regions[indices[0]] if has_region else ""

    rules = {} if contests.needs_majority is None else {"needs_majority": contests.needs_majority}
    return (
        table.rename_axis("area")
        .reset_index()
        .assign(
            region=[*regions, *map(find_region, contests.at_large_areas)],
            voters=voters,
            at_large=np.arange(len(table)) >= len(election.areas),
            holder=np.array([*election.parties, ""], object)[holders],
            modelled=is_modelled,
        )
        .join(coverage, on="area")
        .assign(**rules)
    )


def build_candidate_table(ballot: Ballot, contests: Contests) -> pd.DataFrame:
    """One row for each contest and party: its candidate, eligibility and reported previous result."""
    ballot, shape = ballot.as_reported, contests.is_eligible.shape
    shares, names = np.full(shape, np.nan), np.full(shape, "", object)
    votes = shares
    if ballot.previous_votes is not None:
        is_unknown = np.reshape(ballot.lacks_previous_result, (-1, 1))
        votes = contests.sum_votes(np.where(is_unknown, np.nan, ballot.previous_votes))
    if ballot.previous_totals is not None:
        totals = contests.sum_votes(ballot.previous_totals[:, None])
        shares = votes / np.where(totals > 0, totals, np.nan)
    if ballot.candidate_names is not None:
        names[: len(ballot)] = ballot.candidate_names
    index = pd.MultiIndex.from_product([contests.table.index, ballot.candidate_codes])
    columns = {
        "candidate": names.ravel(),
        "can_win": contests.is_eligible.ravel(),
        "previous_share": 100 * shares.ravel(),
        "previous_votes": votes.ravel(),
    }
    if contests.caucus_indices is not None:
        columns["caucus"] = np.array(ballot.candidate_codes, object)[
            contests.caucus_indices
        ].ravel()
    return pd.DataFrame(columns, index.set_names(["area", "party"])).reset_index()


def build_previous_table(ballot: Ballot, contests: Contests, holdovers: np.ndarray) -> pd.DataFrame:
    """The previous share in percent, and seats on the current areas, of each party that had votes.

    The seats include `holdovers`, which has shape (parties,).
    """
    ballot = ballot.as_reported
    if ballot.previous_votes is None:
        return pd.DataFrame({"party": [], "share": [], "seats": []})
    share, seats = 100 * ballot.previous_shares, contests.previous_seats
    if seats is None:
        seats = contests.count_seats(contests.holders)
    columns = {"party": ballot.candidate_codes, "share": share, "seats": seats + holdovers}
    return pd.DataFrame(columns)[(share > 0) | (holdovers > 0)]

"""Point forecasts from the forecast's own inputs: the previous result, and uniform swing."""

from dataclasses import replace

import numpy as np
import pandas as pd

from forecast.domain import (
    Ballot,
    Forecast,
    ForecastTables,
    Race,
    VoteSimulations,
    normalize_shares,
)
from forecast.electoral_systems.election_count import allocate_election_seats
from forecast.models.polls.ballot_polls import BallotPolls
from forecast.models.prior.split_ticket import SplitTicketModel
from forecast.models.snapshot import InputSnapshot
from forecast.summaries.accumulator import SummaryAccumulator

PREVIOUS_RESULT, UNIFORM_SWING = "previous result", "uniform swing (polls)"
RECENT_DAYS = 14
MIN_SHARE = 1e-9
"""The lower bound on a candidate's share, so that no area has zero votes."""


def build_baseline_forecasts(inputs: InputSnapshot, forecast: Forecast) -> dict[str, Forecast]:
    """Return each baseline that `inputs` allow, as one simulation with the record of `forecast`."""
    races = inputs.election.races
    if not all(race.is_modelled for race in races):
        return {}
    latest_polls = [select_latest_polls(inputs.get_polls(race, race.main_ballot)) for race in races]
    ballots = [race.main_ballot for race in races]
    has_previous = [ballot.previous_votes is not None for ballot in ballots]
    has_polls = [not polls.empty for polls in latest_polls]
    shares = {}
    if all(has_previous):
        shares[PREVIOUS_RESULT] = list(map(_compute_previous_shares, ballots))
    if any(has_polls) and np.logical_or(has_previous, has_polls).all():
        shares[UNIFORM_SWING] = list(map(_apply_uniform_swing, races, latest_polls, strict=True))
    return {
        name: replace(forecast, tables=_count_shares(inputs, by_race))
        for name, by_race in shares.items()
    }


def select_latest_polls(polls: BallotPolls) -> pd.DataFrame:
    """Return the shares of each pollster's latest national poll, within `RECENT_DAYS` of the newest."""
    details = polls.recent.details
    national = details[details["area"] == ""].sort_values("end", ascending=False, kind="stable")
    age = national["end"].max() - national["end"]
    recent = national[age < pd.Timedelta(days=RECENT_DAYS)]
    return polls.recent.shares.loc[recent.drop_duplicates("pollster").index]


def _compute_previous_shares(ballot: Ballot) -> np.ndarray:
    if ballot.previous_votes is None:
        return np.zeros(ballot.standing.shape)
    return ballot.previous_votes / ballot.area_weights[:, None]


def _apply_uniform_swing(race: Race, polls: pd.DataFrame) -> np.ndarray:
    """An unpolled party keeps its share, and undecided voters are allocated proportionally.

    Sisters swing as one party, and divide each area's change as they divided its votes.
    """
    ballot = race.main_ballot
    previous, polled = ballot.previous_shares, polls.mean().to_numpy(float) / 100
    is_unpolled, remainder = np.isnan(polled), max(1 - np.nansum(polled), 0)
    scale = min(1, remainder / max(previous[is_unpolled].sum(), MIN_SHARE))
    current = normalize_shares(np.nan_to_num(polled) + previous * is_unpolled * scale)
    shares, change = _compute_previous_shares(ballot), current - previous
    swung = shares + change
    for members in race.sister_indices:
        weights = (shares[:, members] + MIN_SHARE * current[members]) * ballot.standing[:, members]
        total = shares[:, members].sum(axis=1, keepdims=True) + change[members].sum()
        swung[:, members] = total * normalize_shares(weights)
    return swung


def _count_shares(inputs: InputSnapshot, shares_by_race: list[np.ndarray]) -> ForecastTables:
    """Allocate seats for each race's (areas, candidates) shares, and summarise them."""
    election, rng = inputs.election, np.random.default_rng(inputs.config.seed)
    votes = {
        race.id: _build_votes(race, shares)
        for race, shares in zip(election.races, shares_by_race, strict=True)
    }
    summary = SummaryAccumulator(inputs.config, election, votes)
    summary.add_batch(votes, allocate_election_seats(election, votes, rng))
    return ForecastTables(summary.build_tables())


def _build_votes(race: Race, shares: np.ndarray) -> VoteSimulations:
    main, *further_ballots = race.ballots.values()
    shares = normalize_shares(shares.clip(MIN_SHARE) * main.standing)
    further = [SplitTicketModel.fit(main, each).predict_shares(shares) for each in further_ballots]
    arrays = (each[None] * main.area_weights[:, None] for each in (shares, *further))
    return VoteSimulations.from_arrays(race.ballots, arrays)

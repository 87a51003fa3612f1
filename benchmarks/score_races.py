"""Score races between candidates, leave-one-out: python -m benchmarks.score_races DATA.

The tables of races are fitted without any election of the scored year. The other tables have their
shipped values, or those of SIZES/NAME.toml where --sizes has a file for the election's directory.
"""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from cyclopts import run
from threadpoolctl import threadpool_limits

from benchmarks.learn import find_race_elections
from forecast.config import Hyperparameters, load_hyperparameters
from forecast.domain import INTERVAL_LEVELS, SIMULATION_UNITS, Forecast
from forecast.evaluation.backtests.replay import load_past_snapshot
from forecast.evaluation.learning.races import (
    RaceElection,
    fit_race_averages,
    fit_race_poll_errors,
    fit_race_prior,
)
from forecast.evaluation.learning.training_set import load_training_set
from forecast.pipeline import compute_forecast
from forecast.storage import Workspace


def fit_race_tables(elections: list[RaceElection], others: Hyperparameters) -> Hyperparameters:
    """Return `others` with the three tables of races fitted to `elections`."""
    averages = fit_race_averages(elections)
    tables = {
        "race_averages": averages,
        "race_prior": fit_race_prior(elections, others.polls, averages),
        "race_polls": fit_race_poll_errors(elections, others.polls, averages),
    }
    return others.model_copy(update=tables)


def score_races(forecast: Forecast, election: RaceElection, directory: Path) -> dict[str, float]:
    """Score the second party's caucus in every race, and margins and shares in standard races."""
    codes, parties = election.ballot.areas.codes, election.ballot.candidate_codes
    party_indices = election.covariates.party_indices
    areas = forecast.tables.areas.set_index(["area", "party"])
    shares, lows, highs, probabilities = (
        areas[column].unstack().reindex(index=codes, columns=parties).fillna(0).to_numpy()
        for column in ("share", "low", "high", "win_probability")
    )
    caucuses = election.ballot.caucus_indices
    in_caucus = np.broadcast_to(
        (np.arange(len(parties)) if caucuses is None else caucuses) == party_indices[1],
        shares.shape,
    )
    winners = pd.read_csv(directory / "truth" / "winners.csv", index_col="area")["party"][codes]
    outcomes = in_caucus[np.arange(len(codes)), list(map(parties.index, winners))]
    probability_errors = (probabilities * in_caucus).sum(axis=1) - outcomes

    is_standard = election.ballot.areas.table["contest"].to_numpy() == "standard"
    actual = 100 * election.actual_shares
    actual_margins = actual[:, party_indices] @ [1, -1]
    errors = (shares[:, party_indices] @ [1, -1] - actual_margins)[is_standard]
    simulated = forecast.tables.simulated_areas[[parties[index] for index in party_indices]]
    margins = (simulated.to_numpy(float) @ [1, -1]).reshape(-1, len(codes)) / SIMULATION_UNITS
    low, high = 100 * np.quantile(margins, INTERVAL_LEVELS, axis=0)
    is_covered = (lows <= actual) & (actual <= highs)
    return {
        "races": len(codes),
        "called": (np.abs(probability_errors) < 0.5).sum(),
        "brier": np.mean(probability_errors**2),
        "rmse": np.sqrt(np.mean(errors**2)),
        "bias": errors.mean(),
        "margin_coverage": ((low <= actual_margins) & (actual_margins <= high))[is_standard].mean(),
        "share_coverage": is_covered[is_standard][:, party_indices].mean(),
        "margin_width": (high - low)[is_standard].mean(),
    }


def main(data: Path, sizes: Path | None = None, days: tuple[int, ...] = (1,)) -> None:
    """`days` are the horizons, in days before polling day. One with no poll yet is skipped."""
    rows = {}
    with TemporaryDirectory() as directory, threadpool_limits(1):
        scratch = Path(directory)
        found = {each.name: each.directory for each in find_race_elections(data, scratch)}
        elections = load_training_set(find_race_elections(data, scratch), scratch).races
        fitted: dict[int, Hyperparameters] = {}
        for election in elections:
            year, name = election.polling_day.year, election.name
            if year not in fitted:
                file = sizes / f"{found[name].name}.toml" if sizes else None
                fitted[year] = fit_race_tables(
                    [each for each in elections if each.polling_day.year != year],
                    load_hyperparameters(file if file and file.is_file() else None),
                )
            for horizon in days:
                day, snapshot = election.polling_day - timedelta(horizon), election.snapshot
                if not len(election.polls.known.select_known_on(day)):
                    continue
                if day != snapshot.day:
                    with (workspace := Workspace(scratch / name)).lock_for_run():
                        snapshot = load_past_snapshot(snapshot.static, workspace, day)
                settings = replace(snapshot.settings, hyperparameters=fitted[year])
                forecast = compute_forecast(snapshot, None, settings)
                rows[horizon, name] = score_races(forecast, election, found[name])
    print(pd.DataFrame(rows).T.sort_index().round(4).to_string())


if __name__ == "__main__":
    run(main)

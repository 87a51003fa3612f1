"""Score forecasts of single seats in two rounds: python -m benchmarks.score_runoffs DATA.

Each election in DATA/runoff/assembly is forecast on the eve of each round, with `seat_runoffs`
fitted to the others. No other table of hyperparameters is fitted to any of these elections.
"""

import sys
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from forecast.config import load_hyperparameters
from forecast.electoral_systems.official_count import allocate
from forecast.evaluation.backtests.past_election import PastElection, find_elections
from forecast.evaluation.backtests.replay import load_past_snapshot
from forecast.evaluation.learning.hyperparameter_file import write_hyperparameters
from forecast.evaluation.learning.seat_runoffs import SeatRunoffElection, fit_seat_runoffs
from forecast.models.snapshot import InputSnapshot
from forecast.models.static_inputs import load_static_inputs
from forecast.pipeline import compute_forecast
from forecast.storage import Workspace

MIN_MAIN_SHARE = 5
"""A main party is a named one with this percentage of the real first-round vote."""


def load_eve_snapshot(past: PastElection, round_number: int, scratch: Path) -> InputSnapshot:
    """Load the inputs of the day before a round."""
    config, workspace = past.load_config(), Workspace(scratch / past.name)
    day = config.isolate_round(round_number).polling_day - timedelta(1)
    with workspace.lock_for_run():
        return load_past_snapshot(load_static_inputs(config, workspace), workspace, day)


def load_example(past: PastElection, scratch: Path) -> SeatRunoffElection:
    snapshot = load_eve_snapshot(past, 2, scratch)
    inputs = past.build_evaluation_inputs(snapshot.config.tables)
    return SeatRunoffElection.from_snapshot(past.name, snapshot, inputs)


def score_rounds(past: PastElection, scratch: Path) -> Iterator[dict[str, object]]:
    """Yield the scores of the forecast on the eve of each round."""
    winners = pd.read_csv(past.results.with_name("winners.csv"), index_col="area")["party"]
    votes = pd.read_csv(past.results).query("round == 1").groupby("party")["votes"].sum()
    main = votes.index[100 * votes >= MIN_MAIN_SHARE * votes.sum()].drop("other", errors="ignore")
    for round_number in (1, 2):
        snapshot = load_eve_snapshot(past, round_number, scratch)
        forecast = compute_forecast(snapshot, None, snapshot.settings)
        chances = forecast.areas.pivot(index="area", columns="party", values="win_probability")
        chances, seats = chances.fillna(0), forecast.seats.set_index("party")
        won = pd.get_dummies(winners, dtype=float).reindex_like(chances).fillna(0)
        seats["real"] = won.sum().astype(int)
        print(f"{past.name}, round {round_number}\n{seats[['seats', 'low', 'high', 'real']].T}\n")
        yield {
            "election": past.name,
            "round": round_number,
            "called": (chances.idxmax(axis="columns") == winners[chances.index]).sum(),
            "brier": np.square(chances - won).sum(axis="columns").mean(),
            "seat error": (seats["mean"] - seats["real"]).abs().sum(),
            "ranges held": seats["real"].between(seats["low"], seats["high"])[main].sum(),
            "main parties": len(main),
        }


def count_wrong_statuses(past: PastElection) -> int:
    """Count the candidates whose first-round outcome under the law differs from the real one."""
    file = past.directory / "between/first_round.csv"
    counted = allocate(file, "france", areas=past.directory / "areas.csv")["status"]
    real = pd.read_csv(file)["status"].replace(["stood", "withdrew"], "qualified")
    return int((counted != real).sum())


def main(data: Path) -> None:
    rows, swing = [], load_hyperparameters().swing
    with TemporaryDirectory() as name:
        elections = find_elections(data / "runoff/assembly", scratch := Path(name))
        examples = [load_example(past, scratch) for past in elections]
        print(f"Fitted to all: {fit_seat_runoffs(examples, swing)}\n")
        for past in elections:
            print(f"{past.name}: {count_wrong_statuses(past)} candidates with the wrong status\n")
            table = fit_seat_runoffs([each for each in examples if each.name != past.name], swing)
            held_out = load_hyperparameters().model_copy(update={"seat_runoffs": table})
            write_hyperparameters(held_out, file := scratch / f"{past.name}.toml")
            rows += score_rounds(PastElection(past.name, past.directory, file), scratch)
    scores = pd.DataFrame(rows)
    print(scores.round(3).to_string(index=False), end="\n\n")
    print(scores.drop(columns="election").groupby("round").mean().round(3))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

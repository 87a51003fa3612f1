"""Score presidential run-offs, leaving each election out: python -m benchmarks.score_presidents DIRECTORY.

Each subdirectory has election.toml and truth/results.csv. It prints the table `runoffs` as fitted to
all of them, and then each real pair's forecast on the eve of each round. Margins are in points.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from cyclopts import run

from forecast.config import load_hyperparameters
from forecast.evaluation.backtests.past_election import find_elections
from forecast.evaluation.learning.runoffs import PastRunoff, fit_runoffs
from forecast.evaluation.learning.training_set import load_training_set
from forecast.models.snapshot import InputSnapshot
from forecast.pipeline import compute_forecast


def score_runoff(
    election: PastRunoff, snapshot: InputSnapshot, others: list[PastRunoff]
) -> dict[str, object]:
    """Forecast `snapshot` with the errors of `others`. The margin is the real winner's."""
    shipped = snapshot.settings.hyperparameters
    held_out = shipped.model_copy(update={"runoffs": fit_runoffs(others, shipped.polls)})
    forecast = compute_forecast(
        snapshot, None, replace(snapshot.settings, hyperparameters=held_out)
    )
    winner, loser = (
        forecast.parties[i] for i in election.pair[:: 1 if election.margin > 0 else -1]
    )
    pairs = forecast.tables["runoffs"]
    pair = pairs[pairs[["candidate_a", "candidate_b"]].isin([winner, loser]).all(axis=1)].iloc[0]
    sign = 1 if pair["candidate_a"] == winner else -1
    low, margin, high = sorted(sign * (2 * pair[["low", "share", "high"]] - 100))
    real = 100 * abs(election.margin)
    return {
        "election": election.name,
        "round": forecast.record.round_number,
        "polls": pair["polls"],
        "pair_probability": pair["probability"],
        "win_probability": forecast.national.set_index("party")["win_probability"][winner],
        **{"margin": margin, "low": low, "high": high, "real": real, "error": margin - real},
        "in_range": low <= real <= high,
    }


def main(directory: Path) -> None:
    with TemporaryDirectory() as scratch:
        training = load_training_set(find_elections(directory, Path(scratch)), Path(scratch))
    for name, part, reason in training.skipped:
        print(f"Skipped {name}, {part}: {reason}")
    elections = training.office_runoffs
    print(fit_runoffs(elections, load_hyperparameters().polls))
    scores = pd.DataFrame(
        score_runoff(each, snapshot, [other for other in elections if other is not each])
        for each in elections
        for snapshot in each.snapshots
    )
    print(scores.round(3).to_string(index=False))
    for number, rows in scores[scores["polls"] > 0].groupby("round"):
        print(
            f"Eve of round {number}: {rows['in_range'].sum()} of {len(rows)} polled pairs in range, "
            f"RMSE {(rows['error'] ** 2).mean() ** 0.5:.1f}."
        )


if __name__ == "__main__":
    run(main)

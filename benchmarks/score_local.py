"""Score allies' transfers and local polls, leave-one-out: python -m benchmarks.score_local DATA.

Only the scored table is fitted without the scored election. The others have their shipped values.
Transfers are scored given the true national shares, and local polls on the day before polling day.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from cyclopts import run
from threadpoolctl import threadpool_limits

from benchmarks.learn import AlliedElection
from forecast.config import load_hyperparameters
from forecast.evaluation.backtests.past_election import find_elections
from forecast.evaluation.learning.area_elections import AreaElection
from forecast.evaluation.learning.local_polls import fit_local_poll_errors, has_local_polls
from forecast.evaluation.learning.tactical_voting import (
    add_ally_transfers,
    fit_tactical_voting,
    has_allies,
)
from forecast.evaluation.learning.training_set import load_training_set
from forecast.models.posterior import apply_observations, finalize_posterior
from forecast.models.prior.ballot_prior import build_prior

SCORED_PARTY_COUNT = 3

type ScoreRow = dict[tuple[str, str], float]


def score_shares(election: AreaElection, variant: str, shares: np.ndarray) -> ScoreRow:
    """Return the RMSE of the largest parties in points, and the count of wrong leading parties."""
    largest = np.argsort(-election.national_shares)[:SCORED_PARTY_COUNT]
    errors = (shares - election.actual_shares)[:, largest][election.ballot.standing[:, largest]]
    is_wrong = shares.argmax(axis=1) != election.actual_shares.argmax(axis=1)
    return {
        ("rmse", variant): 100 * np.sqrt(np.mean(errors**2)),
        ("wrong", variant): is_wrong.sum(),
    }


def score_transfers(elections: list[AreaElection]) -> Iterator[tuple[str, ScoreRow]]:
    swing = load_hyperparameters().swing
    for election in elections:
        others = [each for each in elections if each is not election]
        rate, shares = (
            fit_tactical_voting(others, swing).transfer_rate,
            election.predict_shares(swing),
        )
        scores = score_shares(election, "with", add_ally_transfers(election, shares, rate))
        yield (
            election.name,
            scores | score_shares(election, "without", shares) | {("rate", ""): rate},
        )


def score_local_polls(elections: list[AreaElection]) -> Iterator[tuple[str, ScoreRow]]:
    shipped = load_hyperparameters()
    for election in elections:
        table = fit_local_poll_errors(
            [each for each in elections if each is not election], shipped.polls
        )
        snapshot = election.snapshot
        hyperparameters = shipped.model_copy(update={"local_polls": table})
        settings = replace(snapshot.settings, hyperparameters=hyperparameters)
        prior = build_prior(snapshot.election.races[0], snapshot, None, settings)
        updated = apply_observations(prior.estimate, snapshot, settings)
        scores: ScoreRow = {}
        for variant, estimate in {"with": updated, "without": prior.estimate}.items():
            posterior = finalize_posterior(estimate, prior, snapshot, settings)
            scores |= score_shares(election, variant, posterior.distribution.means)
        yield election.name, scores


def main(data: Path) -> None:
    with TemporaryDirectory() as directory, threadpool_limits(1):
        scratch = Path(directory)
        found = find_elections(data / "seats", scratch)
        allied = [AlliedElection(each.name, each.directory) for each in found]
        elections = load_training_set(allied, scratch).areas
        for title, rows in {
            "Transfers between allies": score_transfers(list(filter(has_allies, elections))),
            "Local polls": score_local_polls(list(filter(has_local_polls, elections))),
        }.items():
            table = pd.DataFrame(dict(rows)).T.sort_index(axis="columns")
            summary = pd.concat([table, table.agg(["mean", "sum"])])
            print(title, summary.round(2).to_string(), sep="\n")


if __name__ == "__main__":
    run(main)

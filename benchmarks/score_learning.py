"""Measure whether learning on a country's own elections helps: python -m benchmarks.score_learning DATA.

For each country, the prior is fitted to all other countries. Each election is then scored with a
fit to other elections of its own country, shrunk toward that prior with several strengths. Every
figure is the mean change from the prior's loss, so a negative one is an improvement.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from cyclopts import run
from threadpoolctl import threadpool_limits

from benchmarks.score_polls import simulate_shares
from forecast.config import PollHyperparameters, SwingHyperparameters, load_hyperparameters
from forecast.evaluation.backtests.past_election import find_elections
from forecast.evaluation.learning.area_elections import AreaElection
from forecast.evaluation.learning.areas import build_area_error_models, build_new_party_models
from forecast.evaluation.learning.likelihood import ErrorModel, compute_deviance
from forecast.evaluation.learning.polled_elections import PolledElection
from forecast.evaluation.learning.polls import MIN_SHARE, prepare_past_polls
from forecast.evaluation.learning.tables import TABLE_FITTERS, count_elections, shrink_table
from forecast.evaluation.learning.training_set import load_training_set
from forecast.evaluation.scoring.metrics import compute_crps
from forecast.models.polls.national import estimate_national_projection

PRIOR_ELECTION_COUNTS = (0, 1, 3, 10, 30)
HORIZON_DAYS = (1, 30, 100)
MAX_OWN_COUNT = 10
"""A fit uses at most this many of the country's elections: those nearest in time."""
PROVINCES = {"on": "ca", "bc": "ca"}

type Loss = Callable[[Any, Any], float]


def compute_poll_crps(election: PolledElection, table: PollHyperparameters) -> float:
    """Return the mean CRPS of national shares over `HORIZON_DAYS`, in points."""
    rng, scores = np.random.default_rng(0), []
    is_scored = election.ballot.is_named & (election.actual_shares >= MIN_SHARE)
    for days in HORIZON_DAYS:
        prepared, day = prepare_past_polls(election, days), election.get_forecast_day(days)
        if len(prepared.polls):
            projection = estimate_national_projection(prepared, day, days, table)
            sd = projection.limit_errors().total_sd
            simulated = simulate_shares(projection.share, sd, projection.estimation_sd, rng)
            scores += list(compute_crps(simulated[:, is_scored], election.actual_shares[is_scored]))
    return 100 * float(np.mean(scores))


def compute_swing_error(election: AreaElection, table: SwingHyperparameters) -> float:
    """Return the mean absolute error of area shares in points, given the true national shares."""
    errors = election.predict_shares(table) - election.actual_shares
    return 100 * float(np.abs(errors[election.actual_shares > 0]).mean())


def compute_mean_deviance(models: Sequence[ErrorModel[Any]], table: Any) -> float:
    """Return the deviance for each share."""
    deviance = sum(compute_deviance(build(table), actual) for build, actual in models)
    return deviance / sum((actual > 0).sum() for _, actual in models)


LOSSES: dict[str, Loss] = {
    "polls": compute_poll_crps,
    "swing": compute_swing_error,
    "change": lambda election, table: compute_mean_deviance(
        build_area_error_models([election], load_hyperparameters().swing), table
    ),
    "new_party": lambda election, table: compute_mean_deviance(
        list(build_new_party_models(election)), table
    ),
}


def get_country(name: str) -> str:
    code = re.split(r"[-\d]", name)[0]
    return PROVINCES.get(code, code)


def score_table(name: str, elections: Sequence[Any]) -> Iterator[dict[str, object]]:
    """Yield the losses of each election, after learning from one election and from several.

    A table that is conditional on others is given their shipped values.
    """
    (fitter,) = (each for each in TABLE_FITTERS if each.name == name)
    dependencies = [getattr(load_hyperparameters(), each) for each in fitter.dependencies]

    @cache
    def fit_table(examples: tuple[Any, ...], initial: Any) -> Any:
        return fitter.fit_table(list(examples), *dependencies, initial=initial)

    for election in elections:
        country, day = get_country(election.name), election.polling_day
        foreign = tuple(each for each in elections if get_country(each.name) != country)
        others = (each for each in elections if each not in foreign and each.polling_day != day)
        if not (nearest := sorted(others, key=lambda each: abs(each.polling_day - day))):
            continue
        prior = fit_table(foreign, fitter.initial)
        prior_loss = LOSSES[name](election, prior)
        for label, own in {"one": nearest[:1], "several": nearest[:MAX_OWN_COUNT]}.items():
            fitted, own_count = fit_table(tuple(own), prior), count_elections(own)
            for prior_count in PRIOR_ELECTION_COUNTS:
                table = shrink_table(fitted, prior, own_count / (own_count + prior_count))
                yield {
                    "table": name,
                    "own": label,
                    "election": election.name,
                    "prior_count": prior_count,
                    "prior_loss": prior_loss,
                    "change": LOSSES[name](election, table) - prior_loss,
                }


def print_scores(scores: pd.DataFrame) -> None:
    groups = scores.groupby(["table", "own", "prior_count"])
    summary = groups["change"].agg(["mean", "sem", "size"])
    summary["improved"] = groups["change"].agg(lambda changes: (changes < 0).sum())
    print(summary.assign(prior_loss=groups["prior_loss"].mean()).round(4).to_string())


def main(data: Path) -> None:
    with TemporaryDirectory() as directory, threadpool_limits(1):
        scratch = Path(directory)
        polled = load_training_set(find_elections(data / "polls", scratch), scratch).polled
        by_area = load_training_set(find_elections(data / "seats", scratch), scratch).areas
    for name in LOSSES:
        print_scores(pd.DataFrame(score_table(name, polled if name == "polls" else by_area)))


if __name__ == "__main__":
    run(main)

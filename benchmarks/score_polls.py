"""Score the national poll model on past elections: python -m benchmarks.score_polls DATA.

DATA contains the directory `polls`. As in `forecast backtest`, the scores cover every named party
that won 3% or more, polled or not, and are averaged by election.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from cyclopts import run
from threadpoolctl import threadpool_limits

from forecast.config import PollHyperparameters
from forecast.domain import (
    Polls,
    add_noise,
    compute_interval,
    normalize_shares,
    sample_student_t,
    subtract_noise_bias,
)
from forecast.evaluation.backtests.baseline_forecasts import RECENT_DAYS
from forecast.evaluation.backtests.past_election import find_elections
from forecast.evaluation.learning.polled_elections import PolledElection
from forecast.evaluation.learning.polls import (
    DEGREES_OF_FREEDOM,
    fit_poll_hyperparameters,
    prepare_past_polls,
)
from forecast.evaluation.learning.training_set import load_training_set
from forecast.evaluation.scoring.areas import MIN_SCORED_SHARE
from forecast.models.polls.national import estimate_national_projection

HORIZON_DAYS = (1, 30, 100, 200, 300)
FIRST_TEST_YEAR = 2021
SIMULATION_COUNT = 10_000
SCORES = ["error", "latest_polls_error", "coverage", "width"]


def score_election(
    election: PolledElection, hyperparameters: PollHyperparameters
) -> Iterator[pd.DataFrame]:
    """Yield a row for each scored party, at each horizon that has polls. Values are in percent."""
    rng, actual = np.random.default_rng(election.polling_day.toordinal()), election.actual_shares
    is_scored = election.ballot.is_named & (100 * actual >= MIN_SCORED_SHARE)
    for days in HORIZON_DAYS:
        prepared, day = prepare_past_polls(election, days), election.get_forecast_day(days)
        if not len(prepared.polls):
            continue
        polls = election.select_polls(days)
        projection = estimate_national_projection(prepared, day, days, hyperparameters)
        shares, sd = projection.share, projection.limit_errors().total_sd
        low, high = compute_interval(simulate_shares(shares, sd, projection.estimation_sd, rng))
        fractions = {
            "share": actual,
            "error": np.abs(shares - actual),
            "latest_polls_error": np.abs(average_latest_polls(election, polls) - actual),
            "coverage": (low <= actual) & (actual <= high),
            "width": high - low,
        }
        yield (100 * pd.DataFrame(fractions)[is_scored].astype(float)).assign(
            election=election.name,
            year=election.polling_day.year,
            days=days,
            firms=polls.details["pollster"].nunique(),
        )


def simulate_shares(
    shares: np.ndarray, total_sd: np.ndarray, estimation_sd: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Draw the estimation error and the remaining error separately, as a forecast does."""
    estimation_sd = np.minimum(estimation_sd, total_sd)
    sd = np.array([estimation_sd, np.sqrt(total_sd**2 - estimation_sd**2)])
    noise = sd * sample_student_t(rng, (SIMULATION_COUNT, *sd.shape), DEGREES_OF_FREEDOM)
    return add_noise(subtract_noise_bias(shares, total_sd**2), noise.sum(axis=1))


def average_latest_polls(election: PolledElection, polls: Polls) -> np.ndarray:
    """Return the fractions of a backtest's baseline. Unpolled parties keep their previous shares."""
    details, previous = polls.details, election.ballot.previous_shares
    latest = details[details["age"] < details["age"].min() + RECENT_DAYS]
    polled = polls.shares.loc[latest.drop_duplicates("pollster").index].mean().to_numpy() / 100
    unpolled, remainder = previous * np.isnan(polled), max(1 - np.nansum(polled), 0)
    scale = min(1, remainder / max(unpolled.sum(), 1e-9))
    return normalize_shares(np.nan_to_num(polled) + scale * unpolled)


def score_leave_one_out(elections: list[PolledElection]) -> pd.DataFrame:
    scores: list[pd.DataFrame] = []
    for held_out in elections:
        training = [election for election in elections if election is not held_out]
        scores += score_election(held_out, fit_poll_hyperparameters(training))
    return pd.concat(scores, ignore_index=True)


def score_later_elections(elections: list[PolledElection]) -> pd.DataFrame:
    """Fit to the elections before `FIRST_TEST_YEAR`, and score the others."""
    earlier = [election for election in elections if election.polling_day.year < FIRST_TEST_YEAR]
    later = [election for election in elections if election not in earlier]
    fitted = fit_poll_hyperparameters(earlier)
    return pd.concat(rows for election in later for rows in score_election(election, fitted))


def summarize_horizons(scores: pd.DataFrame) -> pd.DataFrame:
    forecasts = scores.groupby(["days", "election"])[SCORES].mean()
    summary = forecasts.groupby("days").mean().assign(forecasts=forecasts.groupby("days").size())
    summary.loc["all"] = [*forecasts.mean(), len(forecasts)]
    return summary


def summarize_thirds(scores: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return the coverage by tertile of `column` and by horizon, with equal weight on each forecast."""
    weights = 1 / scores.groupby(["days", "election"])["coverage"].transform("size")
    rows = scores.assign(
        third=pd.qcut(scores[column], 3, precision=1), covered=weights * scores["coverage"]
    ).assign(weight=weights)
    sums = rows.pivot_table(["covered", "weight"], "third", "days", "sum", margins=True)
    return (sums["covered"] / sums["weight"]).drop(index="All").rename_axis(column)


def print_scores(elections: list[PolledElection]) -> None:
    scores = score_leave_one_out(elections)
    tables = {
        "Leave-one-out": summarize_horizons(scores),
        "Coverage by number of firms": summarize_thirds(scores, "firms"),
        "Coverage by party size": summarize_thirds(scores, "share"),
        "Coverage by year": summarize_thirds(scores, "year"),
        f"Since {FIRST_TEST_YEAR}, fitted to earlier elections": summarize_horizons(
            score_later_elections(elections)
        ),
    }
    for title, table in tables.items():
        print(f"\n{title}\n{table.round(3).to_string()}")


def main(data: Path) -> None:
    with TemporaryDirectory() as directory, threadpool_limits(1):
        scratch = Path(directory)
        print_scores(load_training_set(find_elections(data / "polls", scratch), scratch).polled)


if __name__ == "__main__":
    run(main)

"""Print the headline scores of real election nights: python -m benchmarks.score_nights DATA SIZES.

SIZES has the leave-one-out hyperparameters that `benchmarks.learn DATA --without SIZES` writes.
"""

import math
import time
from pathlib import Path
from typing import Annotated

import pandas as pd
from cyclopts import Parameter, run

from forecast.domain import ActualResult
from forecast.evaluation.backtests.night import NightReplay, score_night
from forecast.evaluation.backtests.night_directory import concatenate_backtests, load_past_night
from forecast.evaluation.backtests.past_election import PastElection
from forecast.evaluation.reports.night_report import describe_projections
from forecast.evaluation.scoring.measures import FORECAST_METHOD
from forecast.evaluation.scoring.night_scores import RAW_COUNT_METHOD, SWING_METHOD, NightBacktest

EARLIER_BRITISH_NIGHTS = ["gb2010", "gb2015", "gb2017", "gb2019"]
BRITISH_NIGHTS = [*EARLIER_BRITISH_NIGHTS, "gb2024"]
BRITISH_STEP_COUNT = 10
STEP_COUNTS = {"us2020": 500, "us2026-counties": 100}
"""Only these nights have partial counts, from which a contest can be projected."""
SEAT_ERROR_BOUNDS = [
    (EARLIER_BRITISH_NIGHTS, 30, 23),
    (EARLIER_BRITISH_NIGHTS, 100, 17),
    (["gb2024"], 100, 70),
    (["gb2024"], 300, 35),
]
"""The nights, a number of declarations, and the target for their mean summed seat error."""
MARGIN_RMSE_BOUNDS = {
    pd.Timestamp("2020-11-04T02:30Z"): 4.0,
    pd.Timestamp("2020-11-04T06:00Z"): 2.8,
}
"""The targets for us2020, in states where votes have come in."""
MIN_COVERAGE, MAX_WRONG_FRACTION = 0.9, 1 / 500


def load_night(data: Path, name: str, sizes: Path | None) -> tuple[NightReplay, ActualResult]:
    """Load DATA/night/NAME and its result, which for a British night is under DATA/seats."""
    election = PastElection(name, data / "night" / name, sizes and sizes / f"{name}.toml")
    replay = load_past_night(election)
    directory = election.directory if election.results.exists() else data / "seats" / name
    return replay, replay.read_result(None, None, directory)


def score_named_night(data: Path, name: str, sizes: Path, density: float) -> NightBacktest:
    replay, result = load_night(data, name, sizes)
    times = replay.select_times(math.ceil(density * STEP_COUNTS.get(name, BRITISH_STEP_COUNT)))
    return score_night(
        name, replay, result, [*times, *(MARGIN_RMSE_BOUNDS if name == "us2020" else ())]
    )


def print_seat_scores(scores: pd.DataFrame) -> None:
    """`scores` are of British nights. A target is printed only if all its nights were scored."""
    errors = scores.pivot_table("seat_error", ["method", "election"], "milestone")
    print(f"Summed seat error by declarations:\n{errors.round(1)}")
    for names, milestone, bound in SEAT_ERROR_BOUNDS:
        if set(names) <= set(scores["election"]):
            ours, swing = (
                errors.loc[method].loc[names, milestone].mean()
                for method in (FORECAST_METHOD, SWING_METHOD)
            )
            label = f"{', '.join(names)}: seat error after {milestone} declarations"
            print_target(
                label, f"{ours:.2f} (mean swing: {swing:.1f})", f"<= {bound}", ours <= bound
            )
    rows = scores[scores["method"] == FORECAST_METHOD]
    is_open = rows["declared"] < rows.groupby("election")["declared"].transform("max")
    subsets = {"milestones": rows["milestone"].notna(), "all checkpoints before the end": is_open}
    for label, mask in subsets.items():
        count = rows["ranges"][mask].sum()
        coverage = (rows["coverage"] * rows["ranges"])[mask].sum() / count
        value = f"{coverage:.1%} of {count:.0f}"
        target = f">= {MIN_COVERAGE:.0%}"
        print_target(f"Seat ranges that held, at {label}", value, target, coverage >= MIN_COVERAGE)


def print_margin_scores(scores: pd.DataFrame) -> None:
    """`scores` are those of us2020."""
    by_time = scores.set_index(["time", "method"])
    for moment, bound in MARGIN_RMSE_BOUNDS.items():
        ours, raw = (by_time.loc[moment, method] for method in (FORECAST_METHOD, RAW_COUNT_METHOD))
        rmse = ours["margin_rmse_reporting"]
        value = (
            f"{rmse:.2f} (raw count: {raw['margin_rmse_reporting']:.1f}; "
            f"ours in all states: {ours['margin_rmse']:.2f})"
        )
        print_target(
            f"us2020: margin RMSE at {moment:%H:%M} UTC", value, f"<= {bound}", rmse <= bound
        )
    made, wrong = scores[["projections", "wrong_projections"]].max()
    value = f"{wrong:.0f} of {made:.0f}, at {scores['time'].nunique()} times"
    print_target("us2020: states wrongly projected", value, "0", wrong == 0)


def print_target(label: str, value: str, target: str, is_met: bool) -> None:
    print(f"{'met   ' if is_met else 'MISSED'} {label}: {value}; target {target}")


def main(
    data: Path,
    sizes: Path,
    /,
    *,
    nights: Annotated[tuple[str, ...], Parameter(consume_multiple=True)] = (),
    density: float = 1,
) -> None:
    """Score the nights.

    Args:
        data: The directory with night/ and seats/.
        sizes: The directory with NAME.toml for each night.
        nights: The nights to score. By default, all.
        density: A multiplier of the number of checkpoints.
    """
    results = []
    for name in nights or [*BRITISH_NIGHTS, *STEP_COUNTS]:
        start = time.process_time()
        results.append(score_named_night(data, name, sizes, density))
        print(
            f"{name}: {results[-1].scores['time'].nunique()} checkpoints in "
            f"{time.process_time() - start:.0f} CPU s. {describe_projections(results[-1].projections)}",
            flush=True,
        )
    result = concatenate_backtests(results)
    scores, is_wrong = result.scores, ~result.projections["correct"]
    if len(british := scores[scores["election"].isin(BRITISH_NIGHTS)]):
        print_seat_scores(british)
    if len(american := scores[scores["election"] == "us2020"]):
        print_margin_scores(american)
    if len(is_wrong):
        value, is_met = f"{is_wrong.sum()} of {len(is_wrong)}", is_wrong.mean() < MAX_WRONG_FRACTION
        print_target("Wrong projections over these nights", value, "< 1 in 500", is_met)


if __name__ == "__main__":
    run(main)

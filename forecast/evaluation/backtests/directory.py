"""Backtest every election in a directory at several horizons, without storing any forecast."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from forecast.errors import InputError, describe_error
from forecast.evaluation.backtests.past_election import PastElection, find_elections
from forecast.evaluation.backtests.replay import (
    Replay,
    load_past_snapshot,
    score_alternative_methods,
)
from forecast.evaluation.reports.backtest_summary import write_summary_report
from forecast.evaluation.scoring.aggregation import KEYS, BacktestSummary
from forecast.evaluation.scoring.backtest import EvaluationInputs
from forecast.evaluation.scoring.forecast_scoring import score_with_warnings
from forecast.evaluation.scoring.measures import COLUMNS, FORECAST_METHOD
from forecast.evaluation.scoring.metrics import pool_calibration
from forecast.models.static_inputs import StaticInputs, load_static_inputs
from forecast.runtime import map_in_processes, show_progress
from forecast.storage import DrawCache, Workspace

DEFAULT_HORIZON_DAYS = (1, 30, 100)


@dataclass(frozen=True)
class HorizonResult:
    """The outcome for one election at one horizon."""

    election: PastElection
    days: int
    errors: dict[str, str]
    """Why each skipped method failed, by its name."""
    scores: pd.DataFrame = field(default_factory=pd.DataFrame)
    calibration: pd.DataFrame = field(default_factory=pd.DataFrame)
    description: dict[str, object] = field(default_factory=dict)
    """The election's row of `BacktestSummary.elections`."""


def backtest_folder(
    folder: str | Path,
    days: Sequence[int] = DEFAULT_HORIZON_DAYS,
    *,
    sizes: Callable[[str], str | Path | None] | None = None,
    workspace: str | Path = "workspace",
    quick: bool = False,
) -> BacktestSummary:
    """Score every election in `folder`, each of `days` before its vote, and write WORKSPACE/backtest/.

    `sizes` maps an election's name to its file of hyperparameters, or to None for its own. An
    election that fails is listed in `skipped`, and does not stop the others.
    """
    directory, output_directory = Path(folder), Workspace(workspace).directory
    if min(days, default=-1) < 0:
        raise InputError("--days: give one or more numbers of days, none of them negative.")
    output_directory.mkdir(parents=True, exist_ok=True)
    results: list[HorizonResult] = []
    with TemporaryDirectory(prefix="scratch-", dir=output_directory) as scratch:
        elections = find_elections(directory, Path(scratch))
        elections = [replace(e, sizes=sizes(e.name)) if sizes else e for e in elections]
        score = partial(_score_election, horizons=sorted(set(days)), quick=quick, scratch=scratch)
        with show_progress("Elections", len(elections)) as advance:
            for horizon_results in map_in_processes(score, elections):
                results += horizon_results
                advance(1)
    summary = _build_summary(results)
    write_summary_report(directory.resolve().name, summary, output_directory / "backtest")
    return summary


def _score_election(
    election: PastElection, horizons: Sequence[int], quick: bool, scratch: str
) -> list[HorizonResult]:
    results = []
    with TemporaryDirectory(dir=scratch) as path, (workspace := Workspace(path)).lock_for_run():
        static = None
        for days in horizons:
            try:
                if static is None:
                    static = load_static_inputs(election.load_config(), workspace)
                    inputs = election.build_evaluation_inputs(static.config.tables)
                results.append(_score_horizon(election, static, workspace, inputs, days, quick))
            except Exception as error:
                errors = {FORECAST_METHOD: describe_error(error)}
                results.append(HorizonResult(election, days, errors))
    return results


def _score_horizon(
    election: PastElection,
    static: StaticInputs,
    workspace: Workspace,
    inputs: EvaluationInputs,
    days: int,
    quick: bool,
) -> HorizonResult:
    config = static.config
    assert config.polling_day
    if days > 1:  # peers' files hold their final forecasts
        inputs = replace(inputs, peers=())
    snapshot = load_past_snapshot(static, workspace, config.polling_day - timedelta(days))
    replay = Replay(snapshot, DrawCache(workspace.scratch / "draws"))
    backtest = score_with_warnings(config, replay.compute_forecast(quick), inputs)
    backtest, errors = score_alternative_methods(backtest, replay, inputs)
    return HorizonResult(
        election,
        days,
        errors,
        backtest.scores.assign(election=election.name, days=days),
        backtest.calibration.assign(days=days),
        {
            "election": election.name,
            "fictional": config.fictional,
            "quick": backtest.forecast.record.quick,
            "sizes": str(config.sizes or ""),
            "published_estimates": ", ".join(
                dict.fromkeys(each.forecaster for each in snapshot.estimate_releases)
            ),
        },
    )


def _build_summary(results: list[HorizonResult]) -> BacktestSummary:
    skipped = [
        (
            each.election.name,
            each.days,
            method,
            reason.replace(str(each.election.directory), each.election.name),
        )
        for each in results
        for method, reason in each.errors.items()
    ]
    if not (scored := [each for each in results if each.description]):
        reasons = dict.fromkeys(f"{name}: {reason}" for name, *_, reason in skipped)
        raise InputError("\n".join(["no election could be scored.", *reasons]))
    return BacktestSummary(
        pd.concat([each.scores for each in scored], ignore_index=True)[[*KEYS, *COLUMNS]],
        pool_calibration(pd.concat(each.calibration for each in scored), "days"),
        pd.DataFrame(skipped, columns=[*KEYS, "method", "reason"]),
        pd.DataFrame([each.description for each in scored]).drop_duplicates(
            "election", ignore_index=True
        ),
    )

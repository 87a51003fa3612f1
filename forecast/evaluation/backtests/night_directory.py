"""Backtest every election night in a directory, without storing any forecast."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from forecast.config import ElectionConfig, read_toml
from forecast.errors import InputError, describe_error
from forecast.evaluation.backtests.night import DEFAULT_STEP_COUNT, NightReplay, score_night
from forecast.evaluation.backtests.past_election import PastElection
from forecast.evaluation.reports.night_report import write_night_report
from forecast.evaluation.scoring.night_scores import NightBacktest
from forecast.runtime import map_in_processes, show_progress
from forecast.storage import Workspace


def holds_nights(directory: Path) -> bool:
    """Whether `directory` has election files, of which each valid one sets `tables.live_results`."""
    has_feed = []
    for file in directory.glob("*/election.toml"):
        with suppress(InputError, TypeError):
            has_feed.append("live_results" in read_toml(file).get("tables", {}))
    return bool(has_feed) and all(has_feed)


def backtest_nights(
    directory: str | Path,
    *,
    sizes: Callable[[str], str | Path | None] | None = None,
    workspace: str | Path = "workspace",
) -> NightBacktest:
    """Score the night of each election in `directory`, and write WORKSPACE/backtest/.

    `sizes` maps an election's name to its file of hyperparameters, or to None for its own. A night
    that fails is listed in `skipped`, and does not stop the others.
    """
    directory, output_directory = Path(directory), Workspace(workspace).directory
    names = sorted(file.parent.name for file in directory.glob("*/election.toml"))
    if not names:
        raise InputError(f"{directory}: expected a subdirectory with election.toml for each night.")
    elections = [
        PastElection(name, directory / name, sizes(name) if sizes else None) for name in names
    ]
    output_directory.mkdir(parents=True, exist_ok=True)
    results, skipped = [], []
    with show_progress("Nights", len(elections)) as advance:
        outcomes = map_in_processes(partial(_score_election, scratch=output_directory), elections)
        for name, outcome in zip(names, outcomes, strict=True):
            skipped.append((name, outcome)) if isinstance(outcome, str) else results.append(outcome)
            advance(1)
    if not results:
        raise InputError("\n".join(["no night could be scored.", *map(": ".join, skipped)]))
    result = replace(
        concatenate_backtests(results),
        skipped=pd.DataFrame(skipped, columns=["election", "reason"]),
    )
    # The theme needs no other setting.
    config = ElectionConfig.model_construct(name=directory.resolve().name)  # type: ignore[call-arg]
    write_night_report(config, result, output_directory / "backtest")
    return result


def concatenate_backtests(results: list[NightBacktest]) -> NightBacktest:
    tables = ([getattr(each, field.name) for each in results] for field in fields(NightBacktest))
    return NightBacktest(*(pd.concat(each, ignore_index=True) for each in tables))


def load_past_night(election: PastElection, scratch: Path | None = None) -> NightReplay:
    """Load the night in a temporary workspace, under `scratch`."""
    with (
        TemporaryDirectory(prefix="scratch-", dir=scratch) as path,
        (workspace := Workspace(path)).lock_for_run(),
    ):
        return NightReplay.load(election.read_config(), workspace)


def _score_election(election: PastElection, scratch: Path) -> NightBacktest | str:
    """Return the scores, or the reason for a failure."""
    try:
        replay = load_past_night(election, scratch)
        result = replay.read_result(None, None, election.directory)
        return score_night(election.name, replay, result, replay.select_times(DEFAULT_STEP_COUNT))
    except Exception as error:
        return describe_error(error).replace(str(election.directory), election.name)

"""Backtest one day of the election that a workspace holds."""

import logging
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from forecast.config import ElectionConfig
from forecast.domain import Forecast
from forecast.errors import InputError, PullError
from forecast.evaluation.backtests.replay import (
    Replay,
    load_past_snapshot,
    score_alternative_methods,
)
from forecast.evaluation.reports.pages import write_backtest_report
from forecast.evaluation.scoring.backtest import Backtest, EvaluationInputs
from forecast.evaluation.scoring.forecast_scoring import score_with_warnings
from forecast.models.default_day import find_default_day
from forecast.models.static_inputs import load_static_inputs
from forecast.storage import DrawCache, Workspace

logger = logging.getLogger(__name__)


def backtest_day(
    config: ElectionConfig,
    workspace: Workspace,
    day: date | None,
    results: str | Path | None,
    peers: Sequence[str | Path],
    two_party: Sequence[str],
    groups: Sequence[str],
    winners: str | Path | None,
    quick: bool,
) -> Backtest:
    """Score the forecast of `day` and its alternatives, and write the report to WORKSPACE/backtest/.

    `results` and `peers` default to the election file's tables. The caller holds the run lock.
    """
    tables = config.tables
    source = tables.get_results_source(Path(results)) if results else tables.results
    if source is None:
        raise InputError("--results is needed, or tables.results, to score an election against.")
    peer_sources = [tables.get_peer_source(Path(peer)) for peer in peers] or tables.peers
    inputs = EvaluationInputs(
        source, peer_sources, two_party, groups, Path(winners) if winners else None
    )
    files = source.path, inputs.winners, *(peer.path for peer in peer_sources)
    if missing := [file for file in files if file and not file.is_file()]:
        raise InputError(f"{missing[0]}: no such file.")

    forecast, replay = _select_forecast(config, workspace, day, quick)
    backtest = score_with_warnings(config, forecast, inputs)
    if replay:
        backtest, skipped = score_alternative_methods(backtest, replay, inputs)
        for method, reason in skipped.items():
            logger.warning("%s is left out. %s", method, reason)
    write_backtest_report(config, backtest, workspace.directory / "backtest")
    return backtest


def _select_forecast(
    config: ElectionConfig, workspace: Workspace, day: date | None, quick: bool
) -> tuple[Forecast, Replay | None]:
    """The stored forecast if it is current, or else a new one that is not stored.

    If the inputs can no longer be read, it is the stored forecast, without a replay.
    """
    stored = workspace.list_releases() or workspace.list_versions()
    day = day or (stored[-1].day if stored else find_default_day(config))
    record = workspace.read_record(day)
    version = next((v for v in reversed(record.released or record.versions) if not v.origin), None)
    name = version and f"the {version.state} forecast of {day} (version {version.number})"
    try:
        snapshot = load_past_snapshot(load_static_inputs(config, workspace), workspace, day)
    except (InputError, PullError) as error:
        if version is None:
            raise
        logger.warning(
            "This scores %s. It may be stale, as its inputs could not be read: %s", name, error
        )
        return workspace.read(version), None
    if version is None:
        logger.info("%s is not in the archive, so it was fitted for this backtest.", day)
    elif (forecast := workspace.read(version)).record.hashes == snapshot.hashes:
        logger.info("This scores %s.", name)
        return forecast, Replay(snapshot, DrawCache(workspace.cache / "draws"))
    else:
        logger.info("This scores a new fit, because %s is stale.", name)
    replay = Replay(snapshot, DrawCache(workspace.scratch / "draws"))
    return replay.compute_forecast(quick), replay

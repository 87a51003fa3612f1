"""Review `tables.results`, and store the actual result that the site is to show."""

import logging
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from forecast.config import ElectionConfig, TableSource
from forecast.domain import ActualResult, Forecast
from forecast.errors import InputError
from forecast.evaluation.scoring.backtest import (
    WINNERS_FILE,
    Backtest,
    EvaluationInputs,
    find_winners_file,
)
from forecast.evaluation.scoring.forecast_scoring import score_forecast
from forecast.evaluation.scoring.result_plausibility import find_result_doubts
from forecast.review.hold_rules import is_past_cutoff
from forecast.runtime import compute_hash
from forecast.storage import FINAL_PERIOD_DAYS, FinalForecast, Workspace, predates_result_review

logger = logging.getLogger(__name__)


def is_vote_over(config: ElectionConfig) -> bool:
    """Return whether the last polling day has ended in the election's time zone."""
    return config.last_polling_day is not None and config.last_polling_day <= config.get_yesterday()


@dataclass(frozen=True)
class ResultReview:
    actual: ActualResult | None
    """The result that the site is to show."""
    messages: list[str]
    """What the site shows and why, followed by any notes on the file."""
    hold: str | None = None
    """The first of `messages`, if the file needs an editor's release."""


def update_result(
    config: ElectionConfig, workspace: Workspace, release: bool = False
) -> ResultReview:
    """Store the result that `review_result` selects. An invalid file raises, and changes nothing."""
    review, stored = review_result(config, workspace, release), workspace.read_result()
    if release and not (review.actual and review.actual.released_files):
        reason = review.messages[0] if review.messages else "tables.results is not set."
        raise InputError(f"There is no result to release. {reason}")
    if review.actual is None:
        workspace.write_result(None)
    elif not _has_same_content(review.actual, stored):
        workspace.write_result(review.actual.model_copy(update={"changed": datetime.now(UTC)}))
    for message in review.messages:
        logger.info("%s", message)
    return review


def review_result(
    config: ElectionConfig, workspace: Workspace, release: bool = False
) -> ResultReview:
    """Select the result to show. `release` accepts the file's content despite any anomalies."""
    source, stored = config.tables.results, workspace.read_result()
    if source is None:
        return ResultReview(None, [])
    if reason := _find_embargo_reason(config):
        return ResultReview(None, [f"The site shows no result, as {reason}."])
    if (comparison := _select_forecast(config, workspace)) is None:
        reason = f"no forecast of the last {FINAL_PERIOD_DAYS} days is released"
        return ResultReview(stored, [f"The site shows no result, as {reason}."])
    if not source.path.exists():
        return ResultReview(stored, [f"{_describe_stored(stored)}, as {source.path} is not there."])
    forecast, description = comparison
    backtest, anomalies = _score_result(config, forecast, source)
    files_hash = compute_hash(*filter(None, [source.path, find_winners_file(source.path)]))
    is_unchanged = _has_same_content(backtest.actual, stored)
    is_released = release or (
        stored is not None
        and (
            stored.released_files == files_hash or (is_unchanged and predates_result_review(stored))
        )
    )
    if anomalies and not is_released:
        stored = None if is_unchanged else stored
        hold = f"{_describe_stored(stored)}, as {_describe_anomalies(source, anomalies)}"
        return ResultReview(stored, [hold], hold)
    messages = [f"The site shows the result beside {description}."]
    messages += [f"An editor released it, though {source.path} {anomaly}." for anomaly in anomalies]
    if estimated_count := sum(area.estimated for area in backtest.actual.areas.values()):
        winners = source.path.with_name(WINNERS_FILE)
        messages.append(
            f"{estimated_count:,} winners are estimated from the votes. Give them in {winners}."
        )
    actual = backtest.actual.model_copy(
        update={"released_files": files_hash if is_released else None}
    )
    return ResultReview(actual, [*messages, *backtest.notes])


def is_result_due(config: ElectionConfig) -> bool:
    """Whether `tables.results` is set, and its embargo has ended."""
    return config.tables.results is not None and not _find_embargo_reason(config)


def find_result_problems(config: ElectionConfig, forecast: Forecast) -> list[str]:
    """Return the reasons that would hold `tables.results` if `forecast` were the final one."""
    assert config.tables.results
    _, anomalies = _score_result(config, forecast, config.tables.results)
    return [_describe_anomalies(config.tables.results, anomalies)] if anomalies else []


def _select_forecast(config: ElectionConfig, workspace: Workspace) -> tuple[Forecast, str] | None:
    """Return the final forecast, or else election night's baseline, with its description."""
    if final := FinalForecast.from_records(workspace.list_records(), config):
        return workspace.read_complete(final.version), f"the forecast of {final.version.day}"
    if (update := workspace.night.read_release()) and update.forecast.record.is_last_round:
        return update.baseline, "the estimate that election night started from"
    return None


def _find_embargo_reason(config: ElectionConfig) -> str | None:
    if config.last_polling_day is None:
        return "polling_day is not set"
    if config.get_yesterday() + timedelta(1) < config.last_polling_day:
        return "polling day has not come"
    if is_past_cutoff(config) and not is_vote_over(config):
        return "publish.cutoff holds until polling day ends"
    return None


def _score_result(
    config: ElectionConfig, forecast: Forecast, source: TableSource
) -> tuple[Backtest, list[str]]:
    """Score `forecast` against the results file, and find the file's anomalies."""
    inputs = EvaluationInputs(
        source, winners=find_winners_file(source.path), includes_hindsight_baselines=False
    )
    backtest, chamber = score_forecast(config, forecast, inputs), forecast.record.chamber
    seat_count = sum(backtest.actual.seats.values())
    if seat_count > chamber and not forecast.record.majority_varies:
        raise InputError(
            f"{source.path}, column 'seats': it has {seat_count:,}, of only {chamber:,}."
        )
    return backtest, find_result_doubts(config, backtest, inputs)


def _has_same_content(actual: ActualResult, stored: ActualResult | None) -> bool:
    """Votes are compared only if `stored` has them, as an earlier release stored only shares."""
    if stored is None:
        return False
    exclude: dict[str, Any] = {"changed": True}
    if not any(area.votes for area in stored.areas.values()):
        exclude |= {"votes": True, "areas": {"__all__": {"votes"}}}
    return actual.model_dump(exclude=exclude) == stored.model_dump(exclude=exclude)


def _describe_stored(stored: ActualResult | None) -> str:
    return "The site keeps the result that it has" if stored else "The site shows no result"


def _describe_anomalies(source: TableSource, anomalies: list[str]) -> str:
    return (
        f"{source.path} {'; '.join(anomalies)}. Correct the file, or release it as it is with "
        "`forecast publish --result`."
    )

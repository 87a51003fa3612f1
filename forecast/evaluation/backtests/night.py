"""Replay one election night through its screening, model and calls, and score each checkpoint."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import ActualResult, ContestCall, Election, LiveUpdate, VoteCounts
from forecast.errors import InputError, PullError
from forecast.evaluation.backtests.declared_swing import (
    estimate_declared_swing,
    find_declared_areas,
)
from forecast.evaluation.reports.night_report import write_night_report
from forecast.evaluation.scoring.backtest import EvaluationInputs, find_winners_file
from forecast.evaluation.scoring.forecast_scoring import score_with_warnings
from forecast.evaluation.scoring.night_scores import (
    SCORE_COLUMNS,
    SWING_METHOD,
    NightBacktest,
    NightScorer,
)
from forecast.ingest.validation.area_screening import CONFIRMATION_SECONDS
from forecast.ingest.validation.feed_screening import FeedScreener
from forecast.ingest.validation.polls_close import find_polls_close
from forecast.live.baseline import load_live_baseline
from forecast.live.past_feed import download_past_feed
from forecast.live_pipeline import LiveBaseline, compute_live_forecast
from forecast.rendering.views.result_count import convert_count_to_result
from forecast.review.contest_calls import is_count_complete, update_calls
from forecast.runtime import show_progress
from forecast.storage import Workspace

MILESTONES = (10, 30, 100, 300, 1_000, 3_000)
"""The numbers of declarations after which a night is scored."""
DEFAULT_STEP_COUNT = 20


@dataclass(frozen=True)
class NightReplay:
    """A night's baseline, and the log of all its reports."""

    config: ElectionConfig
    baseline: LiveBaseline
    screener: FeedScreener
    report_times: pd.Series
    """In ascending order, from the close of the polls, with one entry for each report."""

    @classmethod
    def load(cls, config: ElectionConfig, workspace: Workspace) -> Self:
        """Add the feed's reports to any that `forecast live` archived. The caller holds the run lock."""
        if (source := config.tables.live_results) is None:
            raise InputError("the election file has no tables.live_results, the feed of the count.")
        round_config = config.isolate_round(workspace.round_number)
        polls_close = find_polls_close(round_config)
        baseline = load_live_baseline(config, workspace, polls_close or datetime.now(UTC))
        screener = FeedScreener(round_config, baseline.election, baseline.expected_shares)
        log = list(workspace.night.feed.read_log())
        for entries in log:
            screener.extend_log(entries)
        try:
            feed = download_past_feed(source, round_config, baseline.election)
        except PullError:
            if not log:
                raise
        else:
            if feed.times.empty and not log:
                cause = (
                    feed.first_problem or "It needs a column 'time', or a run of `forecast live`."
                )
                raise InputError(f"tables.live_results has no report with a time. {cause}")
            receipt_times = [*feed.times[-1:], *(each["received"].max() for each in log[-1:])]
            log.append(screener.add_download(feed.reports, max(receipt_times)))
        times = pd.concat(each["time"] for each in log if len(each)).sort_values()
        times = times[times >= (polls_close or times.min())]
        if times.empty:
            raise InputError(f"tables.live_results has no report since {polls_close}.")
        return cls(config, baseline, screener, times)

    def get_counts(self, time: datetime) -> VoteCounts:
        return self.screener.screen(time)[0]

    def select_times(self, step_count: int) -> list[datetime]:
        """Return the times that divide the reports into `step_count` equal parts."""
        levels = np.arange(1, step_count + 1) / step_count
        return list(self.report_times.quantile(levels, interpolation="lower").dt.ceil("min"))

    def find_milestones(self) -> dict[datetime, int]:
        """Map to 0 a time before any report, and to each of `MILESTONES` its last declaration's.

        Simultaneous declarations that would exceed a milestone are left out of it.
        """
        final = self._get_final_counts()
        counts = [final.ballots[r.id, r.local_ballot.id] for r in self.baseline.election.races]
        times = np.sort(np.concatenate([each.times[find_declared_areas(each)] for each in counts]))
        start = self.report_times.iloc[0].floor("min") - pd.Timedelta(minutes=1)
        return {start: 0} | {
            earlier[-1].item().replace(tzinfo=UTC): milestone
            for milestone in reversed(MILESTONES)
            if milestone < len(times) and len(earlier := times[times < times[milestone]])
        }

    def read_result(
        self, results: Path | None, winners: Path | None, election_directory: Path
    ) -> ActualResult:
        """Use the first that exists of `results`, `tables.results`, truth/results.csv and the feed."""
        tables, truth_file = self.config.tables, election_directory / "truth" / "results.csv"
        if missing := [file for file in (results, winners) if file and not file.is_file()]:
            raise InputError(f"{missing[0]}: no such file.")
        files = [results, tables.results.path if tables.results else None]
        if not self.config.is_rehearsal:  # its night may be simulated
            files.append(truth_file)
        if (file := next((each for each in files if each and each.is_file()), None)) is None:
            return self._count_final_result()
        inputs = EvaluationInputs(
            tables.get_results_source(file),
            winners=winners or (find_winners_file(file) if file.match("truth/*") else None),
            includes_hindsight_baselines=False,
        )
        return score_with_warnings(self.config, self.baseline.forecast, inputs).actual

    def _get_final_counts(self) -> VoteCounts:
        """Screening confirms some reports only after they have stood for a time."""
        return self.get_counts(self.report_times.iloc[-1] + timedelta(seconds=CONFIRMATION_SECONDS))

    def _count_final_result(self) -> ActualResult:
        counts = self._get_final_counts()
        forecast = compute_live_forecast(self.baseline, counts)
        if not is_count_complete(forecast, counts, self.baseline.election):
            progress = forecast.tables["count_progress"]
            area = progress.sort_values(["complete", "winner"])["area"].iloc[0]
            raise InputError(
                f"tables.live_results ends with an incomplete or quarantined count in {area!r}, so "
                "it is no result. Give one with --results, or as tables.results."
            )
        calls = update_calls(forecast, {}, {}, self.config.live)
        update = LiveUpdate(1, forecast, self.baseline.forecast, calls, pd.DataFrame(), None)
        return convert_count_to_result(self.config, update)


def backtest_night(
    config: ElectionConfig,
    workspace: Workspace,
    results: Path | None,
    winners: Path | None,
    election_directory: Path,
) -> NightBacktest:
    """Score the night of the election that `workspace` holds, and write WORKSPACE/backtest/."""
    with workspace.lock_for_run():
        replay = NightReplay.load(config, workspace)
    result = replay.read_result(results, winners, election_directory)
    backtest = score_night(config.name, replay, result, replay.select_times(DEFAULT_STEP_COUNT))
    write_night_report(config, backtest, workspace.directory / "backtest")
    return backtest


def score_night(
    name: str,
    replay: NightReplay,
    result: ActualResult,
    times: Sequence[datetime],
    milestones: Mapping[datetime, int] | None = None,
) -> NightBacktest:
    """Forecast at `times` and at `milestones`, by default all, and score each against `result`."""
    config, baseline = replay.config, replay.baseline
    milestones = replay.find_milestones() if milestones is None else milestones
    scorer, checkpoints = NightScorer(baseline.forecast, result), sorted({*times, *milestones})
    calls: dict[str, ContestCall] = {}
    rows = []
    with show_progress("Checkpoints", len(checkpoints)) as advance:
        for time in checkpoints:
            forecast = compute_live_forecast(baseline, counts := replay.get_counts(time))
            scorer.record_calls(calls := update_calls(forecast, calls, {}, config.live))
            swing = estimate_declared_swing(baseline.election, counts)
            keys = {
                "time": time,
                "declared": _count_declared_areas(baseline.election, counts),
                "milestone": milestones.get(time),
            }
            scores = scorer.score_forecast(forecast, {SWING_METHOD: swing} if swing else {})
            rows += [keys | row for row in scores]
            advance(1)
    table = pd.DataFrame(rows, columns=["time", "declared", "milestone", *SCORE_COLUMNS])
    description = {"fictional": [config.fictional], "sizes": [str(config.sizes or "")]}
    tables = table.astype({"milestone": "Int64"}), scorer.projections, pd.DataFrame(description)
    for each in tables:
        each.insert(0, "election", name)
    return NightBacktest(*tables, skipped=pd.DataFrame(columns=["election", "reason"]))


def _count_declared_areas(election: Election, counts: VoteCounts) -> int:
    local_counts = (counts.ballots[race.id, race.local_ballot.id] for race in election.races)
    return sum(int(find_declared_areas(count).sum()) for count in local_counts)

"""Forecast one past day again by every method, from the same files and fit, and score each alike."""

from dataclasses import dataclass, replace
from datetime import date

import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import Forecast, get_end_of_day
from forecast.errors import ForecastError, InputError
from forecast.evaluation.backtests.baseline_forecasts import build_baseline_forecasts
from forecast.evaluation.scoring.backtest import Backtest, EvaluationInputs
from forecast.evaluation.scoring.forecast_scoring import score_forecast
from forecast.evaluation.scoring.measures import FORECAST_METHOD, PROBABILISTIC_SCORES
from forecast.ingest.download.downloader import InputDownloader
from forecast.models.snapshot import InputSnapshot, load_snapshot
from forecast.models.static_inputs import StaticInputs
from forecast.models.survey.fit import fit_survey
from forecast.pipeline import compute_forecast
from forecast.review.quarantine import read_decisions
from forecast.storage import DrawCache, Workspace


@dataclass(frozen=True)
class PublishedMethod:
    key: str
    """The value of the election file's `method`."""
    name: str
    uses_respondents: bool
    """If False, the method uses published polls alone."""

    def is_alternative_to(self, config: ElectionConfig) -> bool:
        """Return whether the election has this method's evidence, and uses another method."""
        tables = config.tables
        source = tables.respondents if self.uses_respondents else tables.published_polls
        return source is not None and config.method != self.key


PUBLISHED_METHODS = [
    PublishedMethod("europe_elects", "Europe Elects’ method", uses_respondents=False),
    PublishedMethod("yougov", "YouGov’s method", uses_respondents=True),
]


@dataclass(frozen=True)
class Replay:
    snapshot: InputSnapshot
    draw_cache: DrawCache
    """The first forecast that needs a survey fit stores it here for the others."""

    def compute_forecast(self, quick: bool) -> Forecast:
        inputs = self.snapshot
        survey_fit = fit_survey(inputs.sample, quick, self.draw_cache) if inputs.sample else None
        return compute_forecast(inputs, survey_fit, inputs.settings)

    def replace_method(self, method: PublishedMethod) -> Replay:
        """Load the same files for `method`, which may select other polls and no respondents."""
        inputs = self.snapshot
        static = replace(
            inputs.static,
            config=inputs.config.model_copy(update={"method": method.key}),
            population=inputs.static.population if method.uses_respondents else None,
        )
        return replace(
            self, snapshot=load_snapshot(static, inputs.as_of, inputs.files, inputs.decisions)
        )


def load_past_snapshot(static: StaticInputs, workspace: Workspace, day: date) -> InputSnapshot:
    """Download and load the inputs of `day`, under the workspace's review decisions."""
    files = InputDownloader(static.config, workspace).download_inputs(day)
    return load_snapshot(
        static, get_end_of_day(day), files, read_decisions(static.config, workspace)
    )


def score_alternative_methods(
    backtest: Backtest, replay: Replay, inputs: EvaluationInputs
) -> tuple[Backtest, dict[str, str]]:
    """Insert every applicable method's scores into `backtest`, after those of its forecast.

    Also returns the error of each method that could not forecast the day, by its name. No method
    applies if an earlier round predicts the votes.
    """
    if any(race.system and race.system.vote_prior for race in replay.snapshot.election.races):
        return backtest, {}
    config, quick = replay.snapshot.config, backtest.forecast.record.quick
    result_only = replace(inputs, peers=(), two_party=(), includes_hindsight_baselines=False)

    def score_method(name: str, forecast: Forecast) -> Backtest:
        if name in set(backtest.scores["method"]):
            raise InputError(f"--peers: the name {name!r} is taken. Give the peer another.")
        return score_forecast(config, forecast, result_only)

    scores = [
        score_method(name, forecast).scores.assign(method=name).drop(columns=PROBABILISTIC_SCORES)
        for name, forecast in build_baseline_forecasts(replay.snapshot, backtest.forecast).items()
    ]
    calibration, skipped = [backtest.calibration], {}
    for method in (each for each in PUBLISHED_METHODS if each.is_alternative_to(config)):
        try:
            forecast = replay.replace_method(method).compute_forecast(quick)
        except ForecastError as error:
            skipped[method.name] = str(error)
        else:
            scored = score_method(method.name, forecast)
            scores.append(scored.scores.assign(method=method.name))
            calibration.append(scored.calibration.assign(method=method.name))

    is_forecast = backtest.scores["method"] == FORECAST_METHOD
    scores = [backtest.scores[is_forecast], *scores, backtest.scores[~is_forecast]]
    combined = replace(
        backtest,
        scores=pd.concat(scores, ignore_index=True),
        calibration=pd.concat(calibration, ignore_index=True),
    )
    return combined, skipped

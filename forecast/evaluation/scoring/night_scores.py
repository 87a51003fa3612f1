"""Score the states of an election night against its result."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from forecast.domain import ActualResult, ContestCall, Forecast
from forecast.evaluation.scoring.measures import FORECAST_METHOD
from forecast.evaluation.scoring.predictions import pivot_by_contest

RAW_COUNT_METHOD, SWING_METHOD = "raw count", "declared swing"
SCORE_COLUMNS = [
    *("method", "seat_error", "coverage", "ranges", "margin_rmse_reporting", "margin_rmse"),
    *("wrong_favourites", "projections", "wrong_projections"),
]


@dataclass(frozen=True)
class PointEstimate:
    """A method's estimate, without uncertainty. A part that it does not give is None."""

    shares: np.ndarray
    """Shape (contests, parties), in percent."""
    winners: np.ndarray | None = None
    """Shape (contests,): party indices."""
    seats: np.ndarray | None = None
    """Shape (parties,)."""


@dataclass(frozen=True)
class NightBacktest:
    """The scores of one night or several. Each table has the column `election`."""

    scores: pd.DataFrame
    """One row for each checkpoint and method.

    A checkpoint has a `time`, the number of areas `declared` or complete, and any `milestone`:
    the round number of declarations that it stands for. `SCORE_COLUMNS` follow.
    """
    projections: pd.DataFrame
    """One row for each contest and party that was ever projected: `area, party, time, correct`."""
    elections: pd.DataFrame
    """Each election's file of `sizes`, if any, and whether it is `fictional`."""
    skipped: pd.DataFrame
    """The `reason` why each other election was not scored."""

    @property
    def by_declarations(self) -> pd.DataFrame:
        """Each method's mean scores at each milestone, over the `nights` that reach it."""
        groups = self.scores.groupby(["milestone", "method"], sort=False)
        means = groups[["seat_error", "coverage", "margin_rmse", "wrong_favourites"]].mean()
        table = means.assign(nights=groups.size()).dropna(how="all", subset=means.columns)
        return table.reset_index().sort_values("milestone", kind="stable", ignore_index=True)


class NightScorer:
    """Holds the result in the layout of `baseline`, and the projections that were made so far.

    The scored contests are those with seats, or all if none has any. The margin is between the
    two parties with the most votes.
    """

    def __init__(self, baseline: Forecast, result: ActualResult) -> None:
        contests, parties = baseline.tables.contests, pd.Index(baseline.parties)
        self._result = result
        shares = pd.DataFrame([area.shares for area in result.areas.values()], list(result.areas))
        shares = shares.reindex(columns=parties).fillna(0).reindex(contests["area"])
        winners = pd.Series({code: area.winner for code, area in result.areas.items()}, dtype=str)
        self._winners = parties.get_indexer(winners.reindex(contests["area"]))
        self._seats = np.array([result.seats.get(party, 0) for party in parties])
        has_seats = (contests["seats"] > 0).to_numpy()
        self._is_scored = (has_seats | ~has_seats.any()) & (self._winners >= 0)
        votes = shares.to_numpy(float) * contests[["voters"]].to_numpy()
        self._pair = np.argsort(-votes[self._is_scored].sum(axis=0))[:2]
        self._margins = self._compute_margins(shares.to_numpy(float))
        self._projection_times: dict[tuple[str, str], datetime] = {}

    @property
    def projections(self) -> pd.DataFrame:
        """The projections of contests with a known winner, including any that were withdrawn."""
        rows = [
            (code, party, time, party == self._result.areas[code].winner)
            for (code, party), time in self._projection_times.items()
            if code in self._result.areas
        ]
        table = pd.DataFrame(rows, columns=["area", "party", "time", "correct"])
        return table.astype({"correct": bool})

    def record_calls(self, calls: Mapping[str, ContestCall]) -> None:
        for code, call in calls.items():
            if call.status == "projected" and call.party:
                self._projection_times.setdefault((code, call.party), call.time)

    def score_forecast(
        self, forecast: Forecast, alternatives: Mapping[str, PointEstimate]
    ) -> list[dict[str, Any]]:
        """Return a row of scores for `forecast`, for its raw count and for each alternative."""
        shares, probabilities = np.nan_to_num(
            pivot_by_contest(forecast, forecast.areas, ["share", "win_probability"])
        )
        counted = np.nan_to_num(
            pivot_by_contest(forecast, forecast.tables["counted_votes"], "share")
        )
        is_reporting = counted.any(axis=1)
        counted[~is_reporting] = np.nan
        correct, seats = self.projections["correct"], None
        scores: dict[str, float] = {
            "projections": len(correct),
            "wrong_projections": int((~correct).sum()),
        }
        if (table := forecast.tables.seats) is not None and self._result.seats:
            by_party = table.set_index("party").reindex(forecast.parties)
            seats, low, high = by_party[["seats", "low", "high"]].fillna(0).to_numpy().T
            scores |= self._score_ranges(low, high)
        estimates = {
            FORECAST_METHOD: PointEstimate(shares, probabilities.argmax(axis=1), seats),
            RAW_COUNT_METHOD: PointEstimate(counted),
            **alternatives,
        }
        rows = [
            {"method": method, **self._score_estimate(estimate, is_reporting)}
            for method, estimate in estimates.items()
        ]
        return [rows[0] | scores, *rows[1:]]

    def _score_ranges(self, low: np.ndarray, high: np.ndarray) -> dict[str, float]:
        """A party that has no seats, and was given none, would be covered trivially."""
        is_covered = ((low <= self._seats) & (self._seats <= high))[(high > 0) | (self._seats > 0)]
        return {"coverage": is_covered.mean(), "ranges": len(is_covered)}

    def _score_estimate(
        self, estimate: PointEstimate, is_reporting: np.ndarray
    ) -> dict[str, float]:
        errors = self._compute_margins(estimate.shares) - self._margins
        scores = {
            "margin_rmse_reporting": _compute_rmse(errors[self._is_scored & is_reporting]),
            "margin_rmse": _compute_rmse(errors[self._is_scored]),
        }
        if estimate.winners is not None and self._is_scored.any():
            scores["wrong_favourites"] = (estimate.winners != self._winners)[self._is_scored].sum()
        if estimate.seats is not None and self._result.seats:
            scores["seat_error"] = np.abs(estimate.seats - self._seats).sum()
        return scores

    def _compute_margins(self, shares: np.ndarray) -> np.ndarray:
        return shares[:, self._pair[0]] - shares[:, self._pair[1]]


def _compute_rmse(errors: np.ndarray) -> float:
    """NaN if there are no errors, or if any is unknown."""
    return float(np.sqrt(np.mean(errors**2))) if len(errors) else np.nan

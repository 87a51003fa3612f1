"""The real result by contest, and the scores of a prediction against it."""

import numpy as np
import pandas as pd

from forecast.domain import AreaResult, Forecast
from forecast.evaluation.scoring.measures import AREA_SHARES, MARGIN, WINNERS
from forecast.evaluation.scoring.metrics import (
    compute_accuracy,
    compute_brier_score,
    compute_interval_calibration,
    compute_log_score,
    compute_probability_calibration,
)
from forecast.evaluation.scoring.predictions import Prediction, pivot_by_contest, to_percent


class GroundTruth:
    """The first axis of each array is the contest. A measure is a party's code, or one of
    `AREA_SHARES`, `MARGIN` and `WINNERS`.
    """

    def __init__(
        self, forecast: Forecast, votes: np.ndarray, winners: np.ndarray, pair: tuple[int, int]
    ) -> None:
        """`votes` has shape (contests, parties), with NaN where there is no result. `winners` holds
        party indices. The margin is between the two parties in `pair`.
        """
        contests = forecast.tables.contests
        self.parties, self.pair = forecast.parties, pair
        self.contest_codes, self.votes = list(contests["area"]), votes
        self.seats = contests["seats"].to_numpy()
        parts = [area for areas in forecast.record.at_large.values() for area in areas]
        self.is_counted = np.isfinite(votes).all(axis=1)
        self._forecast, is_unopposed = forecast, forecast.unopposed_winners >= 0
        self.winners = np.where(
            is_unopposed & ~self.is_counted, forecast.unopposed_winners, winners
        )
        self.is_decided = self.is_counted | is_unopposed
        """True if the contest has votes, or needs none because it has only one candidate."""
        self._is_forecast = (contests["modelled"] & ~contests["area"].isin(parts)).to_numpy()
        self.is_scored = self.is_counted & self._is_forecast
        self.share = np.where(self.is_scored[:, None] & (votes > 0), to_percent(votes), np.nan)
        pooled = np.array([party.pooled for party in forecast.record.parties.values()])
        self.can_win = ~pooled | (
            pivot_by_contest(forecast, forecast.tables.candidates, "can_win") > 0
        )
        self.named_indices = np.flatnonzero(~pooled)
        area_measures = [AREA_SHARES] if len(contests) > 1 else []
        self.measures = [*self.parties, *area_measures, MARGIN, WINNERS]

    @property
    def seats_won(self) -> pd.Series:
        """Each party's seats without holdovers, if a contest's winner takes all of its seats."""
        return pd.Series(self._count_seats(self.winners, self.is_decided), self.parties, int)

    def build_area_results(
        self, is_declared: np.ndarray, decisive_share: float, has_votes: bool
    ) -> dict[str, AreaResult]:
        """Return each decided contest's result. Its winner is an estimate unless it is declared, or
        leads with more than `decisive_share` percent. `has_votes` is False if they are scaled shares.
        """
        shares = to_percent(self.votes)
        second, first = np.sort(shares, axis=1)[:, -2:].T
        minimums = self._forecast.decisive_shares.clip(decisive_share)
        is_certain = is_declared | ~self.is_counted | (first > second.clip(minimums))
        return {
            self.contest_codes[row]: AreaResult(
                shares={p: s for p, s in zip(self.parties, shares[row], strict=True) if s > 0},
                votes=self.label_votes(self.votes[row]) if has_votes else {},
                winner=self.parties[self.winners[row]],
                estimated=not is_certain[row],
            )
            for row in np.flatnonzero(self.is_decided)
        }

    def label_votes(self, votes: np.ndarray) -> dict[str, int]:
        """Return the positive values of `votes`, shape (parties,), as integers by party code."""
        return {p: round(count) for p, count in zip(self.parties, votes, strict=True) if count > 0}

    def compute_margin(self, share: np.ndarray, two_party: bool = False) -> np.ndarray:
        """Return the margin in points by contest; if `two_party`, of the pair's own votes."""
        pair = share[:, self.pair]
        first, second = (to_percent(pair) if two_party else pair).T
        return first - second

    def find_covered(self, prediction: Prediction, measure: str) -> np.ndarray:
        """Return a mask of the contests, or for shares the candidates, that `prediction` covers."""
        if measure == WINNERS:
            return self._predict_winners(prediction) >= 0
        if measure == MARGIN:
            return np.isfinite(self._get_predicted_margin(prediction))
        return np.isfinite(prediction.share[:, self._get_party_indices(measure)])

    def score_prediction(
        self,
        prediction: Prediction,
        measure: str,
        two_party: bool = False,
        subset: np.ndarray | bool = True,
    ) -> dict[str, float]:
        """Score `measure` where both `prediction` and the mask `subset` cover it."""
        rows = self.find_covered(prediction, measure) & subset
        if measure == WINNERS:
            return self._score_winners(prediction, rows)
        simulated = prediction.simulations
        if measure == MARGIN:
            arrays = [
                self._get_predicted_margin(prediction, two_party),
                self.compute_margin(self.share, two_party),
            ]
            if prediction.margin_bounds is not None and simulated is not None and not two_party:
                margins = simulated[..., self.pair[0]] - simulated[..., self.pair[1]]
                arrays += [*prediction.margin_bounds, margins]
        else:
            by_party = prediction.share, self.share, prediction.low, prediction.high, simulated
            arrays = [
                each[..., self._get_party_indices(measure)] for each in by_party if each is not None
            ]
        return compute_accuracy(*(each[..., rows] for each in arrays))

    def compute_calibration(self, prediction: Prediction) -> pd.DataFrame:
        """Return the calibration table. `prediction` must have win probabilities and simulations."""
        assert prediction.win_probability is not None and prediction.simulations is not None
        is_standing = np.isfinite(self.share)
        won = np.eye(len(self.parties))[self.winners]
        tables = [
            compute_probability_calibration(
                WINNERS, prediction.win_probability[is_standing], won[is_standing]
            )
        ]
        if AREA_SHARES in self.measures:
            named = (
                prediction.simulations[..., self.named_indices],
                self.share[:, self.named_indices],
            )
            tables.insert(0, compute_interval_calibration(AREA_SHARES, *named))
        return pd.concat(tables, ignore_index=True)

    def _get_party_indices(self, measure: str) -> np.ndarray | list[int]:
        return self.named_indices if measure == AREA_SHARES else [self.parties.index(measure)]

    def _count_seats(self, winners: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self._forecast.count_contest_seats(np.where(rows, winners, -1))

    def _get_predicted_margin(self, prediction: Prediction, two_party: bool = False) -> np.ndarray:
        margin = prediction.margin
        return self.compute_margin(prediction.share, two_party) if margin is None else margin

    def _predict_winners(self, prediction: Prediction) -> np.ndarray:
        """Party indices by win probability, or else share, or else margin; -1 if none is given."""
        margin = self._get_predicted_margin(prediction)
        by_margin = np.full(self.share.shape, np.nan)
        by_margin[:, self.pair] = np.column_stack([margin, -margin])
        by_share = np.where(self.can_win, prediction.share, np.nan)
        predicted = np.full(len(margin), -1)
        if prediction.winners is not None:
            elected = np.arange(len(self.parties)) == prediction.winners[:, None]
            by_share = np.where(np.isfinite(by_share), elected, np.nan)
        for values in (by_margin, by_share, prediction.win_probability):
            if values is not None:
                has_values = np.isfinite(values).any(axis=1)
                predicted[has_values] = np.nanargmax(values[has_values], axis=1)
        return predicted

    def _score_winners(self, prediction: Prediction, covered: np.ndarray) -> dict[str, float]:
        predicted, probability = self._predict_winners(prediction), prediction.win_probability
        if not (rows := self.is_decided & self._is_forecast & covered).any():
            return {}
        scores = {
            "areas": float(rows.sum()),
            "called": float((predicted == self.winners)[rows].sum()),
        }
        if probability is not None and np.isfinite(probability[rows]).any(axis=1).all():
            outcomes = np.nan_to_num(probability[rows]), self.winners[rows]
            scores |= {
                "brier": compute_brier_score(*outcomes),
                "log_score": compute_log_score(*outcomes),
            }
        if self.seats.any():
            rows = self.is_decided & covered
            predicted_seats, real_seats = (
                self._count_seats(predicted, rows),
                self._count_seats(self.winners, rows),
            )
            scores["seat_error"] = float(np.abs(predicted_seats - real_seats).sum())
        return scores

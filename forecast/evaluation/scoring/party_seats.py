"""Score each party's seats, as forecast and as other forecasters projected them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from forecast.config import TableSource
from forecast.domain import Forecast
from forecast.errors import InputError, suggest_name
from forecast.evaluation.scoring.backtest import Backtest
from forecast.evaluation.scoring.measures import (
    FORECAST_METHOD,
    SEATS,
    ScoreRow,
    build_score_row,
    format_matched_method,
)
from forecast.evaluation.scoring.metrics import compute_accuracy, compute_interval_calibration
from forecast.ingest.formats.table import Table
from forecast.runtime import normalize_label

FORECASTER_COLUMNS = ("forecaster", "publisher")


class PartySeats:
    """Forecast and real seats by party. Only `groups` are scored, or all if it is empty."""

    def __init__(self, forecast: Forecast, real: pd.Series, groups: Sequence[str]) -> None:
        """`real` has the seats that were up for election. Holdovers are added to it."""
        real = real + forecast.holdovers.reindex(real.index, fill_value=0)
        self.won: dict[str, int] = real.astype(int).to_dict()
        seats = forecast.seats.set_index("party").assign(real=real)
        self.table = seats[seats.index.isin(forecast.parties)]
        if unknown := [group for group in groups if group not in self.table.index]:
            hint = suggest_name(unknown[0], self.table.index)
            raise InputError(f"--groups: {unknown[0]!r} is not a group. {hint}")
        scored_parties = list(dict.fromkeys(groups or self.table.index))
        self.scored = self.table.loc[scored_parties, ["seats", "real", "low", "high"]]
        self._real = self.scored["real"].to_numpy(float)
        self._simulated = cast(pd.DataFrame, forecast.tables.simulated_seats)[
            scored_parties
        ].to_numpy()
        self._codes_by_name = {party.name: code for code, party in forecast.record.parties.items()}

    @property
    def calibration(self) -> pd.DataFrame:
        return compute_interval_calibration(SEATS, self._simulated, self._real)

    def score_rows(self, peers: Sequence[TableSource] = ()) -> Iterator[ScoreRow]:
        """Score the forecast and each peer, and the forecast again on any subset that a peer covers."""
        yield self._score_forecast(FORECAST_METHOD, np.ones(len(self._real), bool))
        for name, projected in (each for peer in peers for each in self._read_projections(peer)):
            is_projected = np.isfinite(projected)
            if is_projected.any():
                scores = compute_seat_accuracy(projected[is_projected], self._real[is_projected])
                yield build_score_row(name, SEATS, scores)
            if is_projected.any() and not is_projected.all():
                yield self._score_forecast(format_matched_method(name), is_projected)

    def _score_forecast(self, method: str, parties: np.ndarray) -> ScoreRow:
        seats, real, low, high = self.scored[parties].to_numpy(float).T
        scores = compute_seat_accuracy(seats, real, low, high, self._simulated[:, parties])
        return build_score_row(method, SEATS, scores)

    def _read_projections(self, source: TableSource) -> Iterator[tuple[str, np.ndarray]]:
        """Each forecaster's seats for the scored parties, NaN where it gave none."""
        columns = [normalize_label(party) for party in self.scored.index]
        table = Table(source, [], header_hints=[*FORECASTER_COLUMNS, "party", *columns])
        if "party" in table:
            wide = self._pivot_by_forecaster(table).reindex(columns=self.scored.index)
            names, seats = wide.index, wide.to_numpy(float)
        else:
            table.require_columns(*columns)
            names = table.read_text(
                table.find_first_column(*FORECASTER_COLUMNS) or table.columns[0]
            )
            seats = np.column_stack(
                [table.read_numbers(column, allow_blank=True) for column in columns]
            )
        if FORECAST_METHOD in names:
            raise InputError(
                f"{source.path}: the name {FORECAST_METHOD!r} is taken. Give the peer another."
            )
        return zip(names, seats, strict=True)

    def _pivot_by_forecaster(self, table: Table) -> pd.DataFrame:
        """Pivot a long table to forecasters by parties. An interval is replaced by its midpoint."""
        file, forecaster_column = table.source.path, table.find_first_column(*FORECASTER_COLUMNS)
        labels = self._codes_by_name | {code: code for code in self._codes_by_name.values()}
        codes = {normalize_label(label): code for label, code in labels.items()}
        table.keep_rows(
            np.isin([normalize_label(text) for text in table.read_text("party")], list(codes))
        )
        if not len(table):
            raise InputError(f"{file}, column 'party': it has none of the parties.")
        party = np.array([codes[normalize_label(text)] for text in table.read_text("party")])
        names = (
            table.read_labels(forecaster_column)
            if forecaster_column
            else np.full(len(table), file.stem)
        )
        table.reject_duplicates([names, party], "party", "the forecaster gives the party twice.")
        bound_columns = ["seats"] if "seats" in table else ["seats_low", "seats_high"]
        table.require_columns(*bound_columns)
        midpoints = np.mean(
            [table.read_numbers(end, allow_blank=True, minimum=0) for end in bound_columns], axis=0
        )
        return pd.Series(midpoints, [names, party]).unstack().loc[pd.unique(names)]


def compute_seat_accuracy(
    predicted: np.ndarray, real: np.ndarray, *uncertainty: np.ndarray
) -> dict[str, float]:
    """Return the scores of `compute_accuracy`, and the sum of absolute errors."""
    return compute_accuracy(predicted, real, *uncertainty) | {
        "seat_error": np.abs(predicted - real).sum()
    }


def is_seat_projection(peers: TableSource) -> bool:
    """Return whether a file of peers has seats by party, rather than predictions by area."""
    return "area" not in Table(peers, [], header_hints=[*FORECASTER_COLUMNS, "area", "party"])


def add_winner_seat_scores(backtest: Backtest, groups: Sequence[str]) -> Backtest:
    """Add scores of the seats that the areas' winners take. `seat_error` stays on the winners row."""
    if backtest.seats_won is None or backtest.forecast.tables.seats is None:
        return backtest
    seats = PartySeats(backtest.forecast, backtest.seats_won, groups)
    scores = pd.DataFrame(seats.score_rows()).drop(columns="seat_error")
    return _join_seat_scores(backtest, seats, scores, by_law=False)


def add_allocated_seat_scores(
    backtest: Backtest, real: pd.Series | None, groups: Sequence[str], peers: Sequence[TableSource]
) -> Backtest:
    """Add scores against `real`, the seats that the law gives, and drop those summed over winners."""
    backtest = replace(backtest, scores=backtest.scores.assign(seat_error=np.nan), seats_won=None)
    if real is None:
        return backtest
    seats = PartySeats(backtest.forecast, real, groups)
    return _join_seat_scores(backtest, seats, pd.DataFrame(seats.score_rows(peers)), by_law=True)


def _join_seat_scores(
    backtest: Backtest, seats: PartySeats, scores: pd.DataFrame, by_law: bool
) -> Backtest:
    totals = seats.table[["seats", "real"]].rename(columns={"real": "real_seats"})
    return replace(
        backtest,
        scores=pd.concat([backtest.scores, scores], ignore_index=True),
        seats_won=pd.Series(seats.won),
        national=backtest.national.join(totals, on="party"),
        calibration=pd.concat([backtest.calibration, seats.calibration], ignore_index=True),
        actual=backtest.actual.model_copy(update={"seats": seats.won, "seats_by_law": by_law}),
    )

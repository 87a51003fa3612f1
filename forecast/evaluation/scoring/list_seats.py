"""Score a projection of seats against the result, for groups and for lists."""

from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from forecast.config import TableSource
from forecast.domain import ActualResult, Forecast, ListResult
from forecast.errors import InputError, suggest_name
from forecast.evaluation.scoring.backtest import Backtest, EvaluationInputs
from forecast.evaluation.scoring.measures import (
    COLUMNS,
    FORECAST_METHOD,
    LIST_SEATS,
    LIST_SHARES,
    SEATS,
    build_score_row,
)
from forecast.evaluation.scoring.metrics import compute_accuracy
from forecast.evaluation.scoring.party_seats import PartySeats, compute_seat_accuracy
from forecast.ingest.formats.table import Table
from forecast.ingest.validation.total_rows import exclude_total_rows
from forecast.runtime import normalize_label


def is_seat_result(results: TableSource) -> bool:
    """Return whether a result has seats by list, rather than votes by area."""
    table = Table(results, [], header_hints=["list", "party", "seats", "area"])
    return "seats" in table and "area" not in table


def score_lists(forecast: Forecast, inputs: EvaluationInputs) -> Backtest:
    """Score seats by group and by list. A list's seats count if it won or was forecast any."""
    results, lists = inputs.results.path, cast(pd.DataFrame, forecast.tables.lists)
    real = _read_list_results(inputs.results, lists)
    notes = _validate_coverage(real, lists, results)
    joined = _index_by_list(lists).join(real[["won", "real_share"]], how="outer")
    joined = joined.fillna(dict.fromkeys(["seats", "low", "high", "won"], 0))
    won = _sum_seats_by_group(real, list(forecast.seats["party"]), results)

    groups = PartySeats(forecast, won, inputs.groups)
    seat_rows = joined[(joined["won"] > 0) | (joined["seats"] > 0)][["seats", "won", "low", "high"]]
    shares = joined[["share", "real_share", "share_low", "share_high"]]
    rows = [
        *groups.score_rows(inputs.peers),
        build_score_row(
            FORECAST_METHOD, LIST_SEATS, compute_seat_accuracy(*seat_rows.to_numpy(float).T)
        ),
        build_score_row(FORECAST_METHOD, LIST_SHARES, compute_accuracy(*shares.to_numpy(float).T)),
    ]
    points = pd.concat(
        pd.DataFrame(
            {
                "measure": measure,
                "area": values.index,
                "predicted": values.iloc[:, 0],
                "real": values.iloc[:, 1],
            }
        )
        for measure, values in {
            SEATS: groups.scored,
            LIST_SEATS: seat_rows,
            LIST_SHARES: shares,
        }.items()
    )
    overall = groups.table.reset_index()[["party", "seats", "low", "high", "real"]]
    scores = pd.DataFrame(rows, columns=COLUMNS)
    actual = _build_actual_result(forecast, lists, real, groups.won)
    return Backtest(
        forecast, scores, points.dropna(), overall, groups.calibration, actual, notes=notes
    )


def read_list_shares(
    source: TableSource, countries: list[str], country: str, codes: list[str]
) -> np.ndarray:
    """Return the real percentages of the lists `codes` of one of `countries`; 0 if not given."""
    real = _read_list_results(source, pd.DataFrame({"country": countries, "list": "", "group": ""}))
    keys = _index_by_list(pd.DataFrame({"country": country, "list": codes})).index
    return real["real_share"].groupby("key").sum().reindex(keys, fill_value=0).to_numpy()


def _build_actual_result(
    forecast: Forecast, forecast_lists: pd.DataFrame, real: pd.DataFrame, seats: dict[str, int]
) -> ActualResult:
    """Lists take the forecast's spelling. If they are the parties, their shares are the national ones."""
    names = _index_by_list(forecast_lists)["list"].to_dict()
    lists = [
        ListResult(
            country=row.country,
            name=names.get(row.Index, row.list),
            seats=row.won,
            share=None if pd.isna(row.real_share) else row.real_share,
        )
        for row in real.itertuples()
    ]
    if not set(names.values()) <= set(forecast.parties) or forecast.countries:
        return ActualResult(seats=seats, lists=lists)
    shares = {each.name: each.share for each in lists if each.share is not None}
    return ActualResult(seats=seats, shares=shares)


def _read_list_results(source: TableSource, lists: pd.DataFrame) -> pd.DataFrame:
    """Each list's seats, share and groups. With no such column, its groups are as forecast."""
    aliases = {"group_final": "group", "share": "share_pct", "party": "list"}
    table = exclude_total_rows(Table(source, ["list", "seats"], aliases=aliases), "country", "list")
    table.require_rows()
    countries = list(lists["country"].unique())
    country = np.zeros(len(table), int)
    if len(countries) > 1:
        table.require_columns("country")
        country = table.read_codes("country", countries, "one of the forecast's countries")
    columns = {
        "country": np.array(countries, object)[country],
        "list": table.read_labels("list"),
        "won": table.read_numbers("seats", minimum=0).astype(int),
        "real_share": table.read_numbers("share_pct", allow_blank=True, default=np.nan),
    }
    real = _index_by_list(pd.DataFrame(columns))
    expected = (
        _index_by_list(lists).groupby("key")["group"].first().reindex(real.index, fill_value="")
    )
    return real.assign(group=table.read_text("group") if "group" in table else expected)


def _validate_coverage(real: pd.DataFrame, lists: pd.DataFrame, file: Path) -> list[str]:
    """Raise `InputError` if `real` omits a country or seats. Return notes on unknown winning lists."""
    notes = []
    for country, expected in _index_by_list(lists).groupby("country"):
        country_rows, location = (
            real[real["country"] == country],
            f" in {country}" if country else "",
        )
        is_known = country_rows.index.isin(expected.index)
        if not is_known.any():
            raise InputError(
                f"{file}, column 'list': it has none of the forecast's lists{location}."
            )
        if country_rows["won"].sum() < expected["seats"].sum():
            raise InputError(
                f"{file}, column 'seats': it has {country_rows['won'].sum():,} of the "
                f"{expected['seats'].sum():,} seats{location}."
            )
        for name in country_rows["list"][~is_known & (country_rows["won"] > 0)]:
            hint = suggest_name(name, expected["list"])
            notes.append(
                f"{file}: {name!r} won seats{location}, and is scored as unforeseen. {hint}"
            )
    return notes


def _sum_seats_by_group(real: pd.DataFrame, groups: list[str], file: Path) -> pd.Series:
    """A list's nth seat goes to its nth group, and any further seats to its last group."""
    won, codes = pd.Series(0, groups), {normalize_label(group): group for group in groups}
    for row in real.itertuples():
        sequence = row.group.split("|")
        for group in (sequence + sequence[-1:] * row.won)[: row.won]:
            if normalize_label(group) not in codes:
                raise InputError(
                    f"{file}, column 'group': {row.list!r} won seats, but is in no known group. "
                    f"{suggest_name(group, groups)}"
                )
            won[codes[normalize_label(group)]] += 1
    return won


def _index_by_list(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.set_index((rows["country"] + " " + rows["list"]).map(normalize_label).rename("key"))

"""The download of the actual result, beside the forecast that it is compared with."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from forecast.rendering.downloads.data_dictionary import RESULT_FILE
from forecast.rendering.downloads.data_files import NATION_NAME
from forecast.rendering.downloads.safe_csv import render_safe_csv
from forecast.rendering.urls import RESULT_DATA
from forecast.rendering.views.result_view import ResultView

FORECAST_COLUMNS = {
    "share": "forecast_share",
    "low": "forecast_low",
    "high": "forecast_high",
    "win_probability": "forecast_win_probability",
}
INTEGER_COLUMNS = ["votes", "seats", "forecast_seats"]

type Row = dict[str, Any]


@dataclass(frozen=True)
class ResultFile:
    result: ResultView
    path = RESULT_DATA

    @property
    def description(self) -> str:
        return RESULT_FILE.description.format_map(asdict(self.result.view.wording.nouns))

    @property
    def columns(self) -> dict[str, str]:
        """The description of each column, by its name."""
        nouns = asdict(self.result.view.wording.nouns)
        return {name: meaning.format_map(nouns) for name, meaning in RESULT_FILE.columns.items()}

    def render(self) -> bytes:
        result = self.result
        rows = [*self._list_national_rows(), *self._list_list_rows(), *self._list_area_rows()]
        table = pd.DataFrame(rows).reindex(columns=list(RESULT_FILE.columns))
        names = {code: party.name for code, party in result.view.parties.items()}
        table = table.assign(
            party_name=table["party"].map(names),
            source=result.source,
            forecast_basis=result.basis,
            forecast_date=result.view.day.isoformat(),
        )
        return render_safe_csv(table.astype(dict.fromkeys(INTEGER_COLUMNS, "Int64")))

    def _list_national_rows(self) -> Iterator[Row]:
        view, actual = self.result.view, self.result.actual
        if actual.partial:
            return
        forecasts = _index_forecasts(view.tables.national.assign(area=""))
        seats = {row.party.code: row.central for row in view.seat_estimates}
        for code in view.parties:
            yield {
                "area_name": NATION_NAME,
                "ballot": view.config.system.ballot_ids[0].value,
                "party": code,
                "votes": actual.votes.get(code),
                "share": actual.shares.get(code),
                "seats": actual.seats.get(code) if seats else None,
                "forecast_seats": seats.get(code),
                **forecasts.get(("", code), {}),
            }

    def _list_list_rows(self) -> Iterator[Row]:
        view = self.result.view
        if (table := view.tables.lists) is None:
            return
        forecasts = {
            (row.country, row.list): {
                "party": row.group.split("|")[0],
                "forecast_share": row.share,
                "forecast_low": row.share_low,
                "forecast_high": row.share_high,
                "forecast_seats": row.seats,
            }
            for row in table.itertuples()
        }
        for each in self.result.actual.lists:
            country = view.contests.get(each.country)
            yield {
                "area": each.country,
                "area_name": country.name if country else NATION_NAME,
                "ballot": view.config.system.ballot_ids[0].value,
                "list": each.name,
                "share": each.share,
                "seats": each.seats,
                **forecasts.get((each.country, each.name), {}),
            }

    def _list_area_rows(self) -> Iterator[Row]:
        view = self.result.view
        forecasts = _index_forecasts(view.tables.areas)
        for code, contest in view.contests.items():
            if not (area := self.result.actual.areas.get(code)):
                continue
            for party in view.parties:
                forecast = forecasts.get((code, party), {})
                if forecast or party in area.shares or party == area.winner:
                    yield {
                        "area": code,
                        "area_name": contest.name,
                        "ballot": view.config.system.ballot_ids[-1].value,
                        "party": party,
                        "votes": area.votes.get(party, 0) if area.votes else None,
                        "share": area.shares.get(party, 0) if area.shares else None,
                        "seats": area.seats.get(party, 0) if area.seats else None,
                        "winner": party == area.winner,
                        "winner_estimated": area.estimated,
                        "counted": 100 if area.counted is None else area.counted,
                        **forecast,
                    }


def _index_forecasts(table: pd.DataFrame) -> dict[Any, dict[Any, Any]]:
    """Return the values of `FORECAST_COLUMNS` in each row, by area and party."""
    indexed = table.set_index(["area", "party"]).filter(list(FORECAST_COLUMNS))
    return indexed.rename(columns=FORECAST_COLUMNS).to_dict("index")

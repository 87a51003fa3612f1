"""A forecast: its tables, and the record of how they were computed."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from forecast.domain.provenance import RunRecord
from forecast.domain.table_schemas import (
    SIMULATION_UNITS,
    TABLE_COLUMNS,
    ForecastTables,
    TableLoader,
)
from forecast.errors import FitError


@dataclass(init=False)
class Forecast:
    """The output of one run. Its optional tables determine what can be shown of it."""

    record: RunRecord
    tables: ForecastTables

    def __init__(self, record: RunRecord, tables: Mapping[str, pd.DataFrame]) -> None:
        """Raise FitError if a table does not match its schema.

        A `ForecastTables` comes from another forecast or from storage, so it has been checked
        already, and its tables are left unloaded.
        """
        if not isinstance(tables, ForecastTables):
            for name, table in tables.items():
                expected = TABLE_COLUMNS[name] or list(record.parties)
                if (actual := list(table.columns[: len(expected)])) != expected:
                    raise FitError(
                        f"The table {name!r} must begin with the columns {expected}, got {actual}."
                    )
            tables = ForecastTables(tables)
        self.record, self.tables = record, tables

    @property
    def as_of(self) -> datetime:
        return self.record.as_of

    @property
    def day(self) -> date:
        return self.record.day

    @property
    def parties(self) -> list[str]:
        return list(self.record.parties)

    @property
    def countries(self) -> list[str]:
        """The codes of the contests if each is a separately counted country, or else none."""
        return self.tables.contests["area"].tolist() if self.record.by_country else []

    @property
    def parent_contests(self) -> dict[str, str]:
        """For each area that has no seat and only counts toward a contest, that contest's code."""
        if not self.record.at_large:
            return {}
        contests = self.tables.contests
        seatless = set(contests["area"][contests["seats"] == 0])
        joint = reversed(self.record.at_large.items())  # The first contest of an area prevails.
        return {area: code for code, areas in joint for area in areas if area in seatless}

    @property
    def holdovers(self) -> pd.Series:
        """By party code, the seats that are not up for election. All totals of seats include them."""
        seats = self.tables.seats
        if seats is None or "holdovers" not in seats:
            return pd.Series(0, self.parties)
        return seats.set_index("party")["holdovers"].reindex(self.parties, fill_value=0)

    @property
    def caucus_indices(self) -> np.ndarray:
        """Shape (contests, parties): the index of the party that each candidate's win counts toward."""
        if (codes := self.tables.candidates.get("caucus")) is None:
            return np.tile(np.arange(len(self.parties)), (len(self.tables.contests), 1))
        return pd.Index(self.parties).get_indexer(codes).reshape(-1, len(self.parties))

    @property
    def decisive_shares(self) -> np.ndarray:
        """Shape (contests,): the percentage that a leader must exceed under a contest's own rule."""
        contests = self.tables.contests
        return np.where(contests.get("needs_majority", np.zeros(len(contests))), 50, 0)

    @property
    def unopposed_winners(self) -> np.ndarray:
        """Shape (contests,): the index of the only party that stands there, or -1 if several do."""
        shares = self.areas.pivot(index="area", columns="party", values="share")
        stands = shares.reindex(self.tables.contests["area"], columns=self.parties).to_numpy() > 0
        return np.where(stands.sum(axis=1) == 1, stands.argmax(axis=1), -1)

    @property
    def unopposed_areas(self) -> list[str]:
        """The codes of the contests in which only one party stands. They may hold no vote."""
        return self.tables.contests["area"][self.unopposed_winners >= 0].tolist()

    @property
    def run(self) -> dict[str, Any]:
        """The record as JSON values, as in run.json."""
        return self.record.model_dump(mode="json")

    @property
    def national(self) -> pd.DataFrame:
        return self.tables.national

    @property
    def areas(self) -> pd.DataFrame:
        return self.tables.areas

    @property
    def seats(self) -> pd.DataFrame:
        """Raises KeyError if the election has no seats."""
        return self.tables["seats"]

    @property
    def groups(self) -> pd.DataFrame:
        """Raises KeyError if the forecast has no demographic subgroups."""
        return self.tables["groups"]

    def get_area_simulations(self) -> np.ndarray:
        """Return the retained shares in percent, with shape (simulations, contests, parties)."""
        shape = -1, len(self.tables.contests), len(self.parties)
        units = self.tables.simulated_areas.to_numpy(np.float32).reshape(shape)
        return units * 100 / SIMULATION_UNITS

    def count_contest_seats(self, winners: np.ndarray) -> np.ndarray:
        """Each party's seats, without holdovers, if each contest's winner takes all of them.

        `winners` has a party index for each contest, or -1 to omit the contest.
        """
        rows = np.flatnonzero(winners >= 0)
        seats = self.tables.contests["seats"].to_numpy()[rows]
        caucuses = self.caucus_indices[rows, winners[rows]]
        return np.bincount(caucuses, seats, len(self.parties)).astype(int)

    def replace_table(self, name: str, load_table: TableLoader) -> Forecast:
        """Return a copy whose table `name`, if it has one, is loaded lazily by `load_table`."""
        loaders = {
            key: load_table if key == name else partial(self.tables.__getitem__, key)
            for key in self.tables
        }
        return Forecast(self.record, ForecastTables(loaders))

"""The tables that a forecast can hold, each declared with its leading columns."""

from collections.abc import Callable, Iterator, Mapping

import pandas as pd

SIMULATION_UNITS = 10_000
"""`simulated_areas` stores a share of 100% as this integer."""
SHARE_COLUMNS = ["party", "share", "low", "high"]
TREND_COLUMNS = ["country", "file", "ballot"]
"""The columns that identify one poll trend."""
NATIONAL_ONLY = "national_only"
"""A key of `moves.attrs`: true if the area rows are not of the ballot that decides each area."""

type TableLoader = Callable[[], pd.DataFrame]


class TableSchema:
    """The leading columns of a table. With none declared, it has one column for each party."""

    def __init__(self, *columns: str) -> None:
        self.columns = list(columns)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name


class RequiredTable(TableSchema):
    def __get__(self, tables: ForecastTables, owner: type) -> pd.DataFrame:
        return tables[self.name]


class OptionalTable(TableSchema):
    def __get__(self, tables: ForecastTables, owner: type) -> pd.DataFrame | None:
        return tables.get(self.name)


class ForecastTables(Mapping[str, pd.DataFrame]):
    """A forecast's tables, by attribute or by name. Shares are percentages.

    An optional table that is absent is None as an attribute, and is missing from the mapping.
    """

    national = RequiredTable(*SHARE_COLUMNS, "most_votes_probability")
    areas = RequiredTable("area", *SHARE_COLUMNS, "win_probability")
    regions = RequiredTable("region", *SHARE_COLUMNS)
    contests = RequiredTable(
        *("area", "name", "seats", "region", "voters", "at_large"),
        *("holder", "modelled", "electors", "respondents"),
    )
    candidates = RequiredTable(
        "area", "party", "candidate", "can_win", "previous_share", "previous_votes"
    )
    previous = RequiredTable("party", "share", "seats")
    simulated_shares = RequiredTable()
    """One row for each simulation."""
    simulated_areas = RequiredTable()
    """One row for each retained simulation and contest, in SIMULATION_UNITS."""

    seats = OptionalTable("party", "seats", "mean", "low", "high", "majority_probability")
    simulated_seats = OptionalTable()
    """One row for each simulation."""
    lists = OptionalTable(
        *("country", "list", "share", "seats", "low", "high", "mean"),
        *("share_low", "share_high", "previous_share", "group", "poll_file"),
    )
    area_seats = OptionalTable("area", "party", "mean", "low", "high", "seat_probability")
    """Where areas apportion seats between parties, or where an area's winner may not be seated.

    `seat_probability` is that of at least one seat. A party that never takes one there has no row.
    """
    runoffs = OptionalTable(
        *("candidate_a", "candidate_b", "probability"),
        *("share", "low", "high", "win_probability", "polls"),
    )
    """One row for each pair that meets in any simulation. The later figures are conditional on that."""
    constituencies = OptionalTable("country", "file", "name")
    seat_order = OptionalTable("country", "file", "list", "group")
    """A list's seats go to the groups of its rows in order, and the last group repeats."""
    moves = OptionalTable(
        *("area", "party", "previous", "swing", "survey", "local_polls", "analyst", "share"),
        *("candidacy", "mean_reversion", "tactical_voting"),
    )
    """The attribution of each change from `previous` to `share`.

    Any further columns are the steps of further sources of evidence, in the order of application.
    """

    polls = OptionalTable(
        *("pollster", "start", "end", "sample_size", "scope"),
        *("used", "reason", "country", "file", "area", "ballot"),
    )
    poll_shares = OptionalTable("poll", "list", "share", "valid_share")
    """`poll` is a row index of `polls`. `share` is as published, and `valid_share` normalized."""
    poll_trend = OptionalTable(*TREND_COLUMNS, "list", "day", "share", "low", "high")
    leans = OptionalTable(*TREND_COLUMNS, "list", "pollster", "lean")
    """The house effects."""

    groups = OptionalTable(
        "variable", "level", "variable_2", "level_2", "respondents", "voters", *SHARE_COLUMNS
    )
    direct = OptionalTable()
    """The survey's direct estimates, with one row for each area."""

    count_progress = OptionalTable(
        "area", "votes", "expected_votes", "counted", "complete", "winner", "time"
    )
    """On election night, one row for each contest. `winner` is empty unless it is declared.

    `expected_votes` is the estimated final total, and `counted` is `votes` as a percentage of it.
    """
    counted_votes = OptionalTable("area", "party", "votes", "share")
    """On election night, the votes so far on the ballot that decides each contest."""

    def __init__(self, sources: Mapping[str, pd.DataFrame | TableLoader]) -> None:
        """A loader in `sources` is called once, when its table is first accessed."""
        self._sources = dict(sources)

    def __getitem__(self, name: str) -> pd.DataFrame:
        if not isinstance(source := self._sources[name], pd.DataFrame):
            source = self._sources[name] = source()
        return source

    def __contains__(self, name: object) -> bool:
        return name in self._sources

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)


TABLE_COLUMNS = {
    name: schema.columns
    for name, schema in vars(ForecastTables).items()
    if isinstance(schema, TableSchema)
}

"""Polls as the rows of a table whose columns are parties or lists."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

import pandas as pd

from forecast.rendering.view_models import PartyView
from forecast.rendering.views.contest_view import ContestView
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.wording.formatting import format_short_date
from forecast.runtime import normalize_label


@dataclass(frozen=True)
class PollRow:
    firm: str
    start: date
    end: date
    sample: int | None
    scope: str
    used: bool
    reason: str
    file: str
    ballot: str
    area: str
    """The label in the poll file. Empty for a national poll."""
    shares: dict[str, float]
    """As published, in percent, by list or by the joint name of sisters."""
    valid_shares: dict[str, float]
    """Excluding the undecided. Empty if the trend does not use the poll."""

    @property
    def dates(self) -> str:
        start, end = self.start, self.end
        if start == end:
            return format_short_date(end)
        is_same_month = start.replace(day=1) == end.replace(day=1)
        return (
            f"{start.day if is_same_month else format_short_date(start)}–{format_short_date(end)}"
        )


@dataclass(frozen=True)
class PollTableView:
    polls: list[PollRow]
    """Newest first."""
    columns: list[PartyView]

    @classmethod
    def from_polls(cls, polls: list[PollRow], parties: Iterable[PartyView]) -> Self:
        """Keep a column for each of `parties` that any of `polls` reports."""
        reported = {code for poll in polls for code in poll.shares}
        return cls(polls, [party for party in parties if party.code in reported])


@dataclass(frozen=True)
class LocalPollGroup:
    """The polls of one region or area."""

    name: str
    contest: ContestView | None
    polls: list[PollRow]


def filter_table(table: pd.DataFrame, **values: str) -> pd.DataFrame:
    """Select the rows in which each named column has the given value."""
    for column, value in values.items():
        table = table[table[column] == value]
    return table


def filter_rows(table: pd.DataFrame | None, **values: str) -> list[Any]:
    """Return `filter_table` as named tuples, or no rows if the forecast lacks `table`."""
    return [] if table is None else list(filter_table(table, **values).itertuples())


def build_poll_rows(view: ForecastView, country: str) -> list[PollRow]:
    """Return a table row for each poll."""
    rows = filter_rows(view.tables.polls, country=country)
    published: dict[int, dict[str, float]] = defaultdict(dict)
    valid: dict[int, dict[str, float]] = defaultdict(dict)
    if (shares := view.tables.poll_shares) is not None:
        for value in shares[shares["poll"].isin([row.Index for row in rows])].itertuples():
            if pd.notna(value.share):
                published[value.poll][value.list] = value.share
            if pd.notna(value.valid_share):
                valid[value.poll][value.list] = value.valid_share
    return [
        PollRow(
            firm=row.pollster,
            start=row.start.date(),
            end=row.end.date(),
            sample=round(row.sample_size) if row.sample_size > 0 else None,
            scope=row.scope,
            used=row.used,
            reason=row.reason,
            file=row.file,
            ballot=row.ballot,
            area=row.area,
            shares=published[row.Index],
            valid_shares=valid[row.Index],
        )
        for row in rows
    ]


def group_local_polls(view: ForecastView, polls: list[PollRow]) -> list[LocalPollGroup]:
    """Group the local polls by area, in order of name.

    A label is matched to a contest's code first, then to a region, then to a contest's name.
    """
    if not (local_polls := [poll for poll in polls if poll.area]):
        return []
    contests = [c for code, c in view.contests.items() if code not in view.forecast.countries]
    by_label: dict[str, ContestView | None] = {normalize_label(c.name): c for c in contests}
    by_label |= {normalize_label(contest.region): None for contest in contests}
    by_label |= {normalize_label(contest.code): contest for contest in contests}
    groups: dict[str, LocalPollGroup] = {}
    for poll in local_polls:
        contest = by_label.get(label := normalize_label(poll.area))
        group = LocalPollGroup(contest.name if contest else poll.area, contest, [])
        groups.setdefault(contest.address if contest else label, group).polls.append(poll)
    return sorted(groups.values(), key=lambda group: normalize_label(group.name))

"""Forecast values paired with the actual result."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from types import MappingProxyType

import pandas as pd

from forecast.domain import AreaResult, ListResult
from forecast.rendering.view_models import EstimateRow, PartyView, Standing
from forecast.rendering.views.contest_view import ContestView
from forecast.rendering.views.party_ranking import PartyRanking

NO_COUNTS: Mapping[str, int] = MappingProxyType({})


@dataclass(frozen=True)
class ComparedValue:
    """Seats or a share. The forecast is zero for a party or list that it omitted."""

    name: str
    party: PartyView | None
    real: float
    """The actual value."""
    central: float = 0
    low: float = 0
    high: float = 0
    votes: int = 0
    """With `seats`, what a share amounts to. Each is 0 if it is unknown."""
    seats: int = 0

    @property
    def inside(self) -> bool:
        return self.low <= self.real <= self.high

    @property
    def error(self) -> float:
        return abs(self.real - self.central)


@dataclass(frozen=True)
class ComparedContest:
    """A contest's result, beside its forecast."""

    contest: ContestView
    winner: PartyView
    estimated: bool
    shares: list[ComparedValue]
    counted: float | None = None
    """The percentage of the expected vote that is counted, or None if the count is complete."""
    leading_list: ListResult | None = None
    """In a country that is one race. `winner` is then that list's group."""

    @property
    def _standing(self) -> Standing | None:
        """The forecast of the actual winner, if it has one."""
        if leader := self.leading_list:
            return next((s for s in self.contest.lists if s.candidate == leader.name), None)
        return next((s for s in self.contest.standings if s.party == self.winner), None)

    @property
    def name(self) -> str:
        """The winner's name, which may be that of a list or of the pooled party's candidate."""
        return (self._standing or self.winner).name

    @property
    def winning_share(self) -> float | None:
        if self.leading_list:
            return self.leading_list.share
        return next((v.real for v in self.shares if v.party == self.winner), None)

    @property
    def right(self) -> bool:
        return self.contest.favourite is self._standing

    @property
    def chance(self) -> float:
        """The forecast probability of the actual winner. A list has none, so it is then 0."""
        return self._standing.chance if self._standing else 0


@dataclass(frozen=True)
class WrongProjection:
    outcome: ComparedContest
    party: PartyView
    time: datetime
    """In the election's time zone."""
    by_editor: bool


type ListComparison = dict[str, list[ComparedValue]]
"""The `seats` and `shares` of one country's lists."""


def compare_estimates(
    parties: Mapping[str, PartyView],
    rows: Iterable[EstimateRow],
    actual: Mapping[str, float],
    votes: Mapping[str, int] = NO_COUNTS,
    seats: Mapping[str, int] = NO_COUNTS,
) -> list[ComparedValue]:
    """Pair each party's row with its value in `actual`. All mappings are keyed by party code."""
    predicted = {row.party.code: (row.central, row.low, row.high) for row in rows}
    return _rank_values(
        ComparedValue(
            party.name,
            party,
            actual.get(code, 0),
            *predicted.get(code, (0, 0, 0)),
            votes.get(code, 0),
            seats.get(code, 0),
        )
        for code, party in parties.items()
    )


def rank_with_sisters(
    ranking: PartyRanking, values: list[ComparedValue], rows: Iterable[EstimateRow]
) -> list[ComparedValue]:
    """Rank `values` by their result, adding each set of sisters with its forecast in `rows`."""
    predicted = {row.party: (row.central, row.low, row.high) for row in rows}

    def merge_values(party: PartyView, members: list[ComparedValue]) -> ComparedValue:
        total = sum(value.real for value in members)
        return ComparedValue(party.name, party, total, *predicted.get(party, ()))

    return ranking.rank_rows(values, merge_values, lambda value: value.real)


def compare_lists(table: pd.DataFrame, results: list[ListResult]) -> ListComparison:
    """Compare rows of the `lists` table. A list absent from `results` has no seats and no share."""
    rows = {row.list: row for row in table.itertuples()}
    seats = {name: (row.seats, row.low, row.high) for name, row in rows.items()}
    shares = {name: (row.share, row.share_low, row.share_high) for name, row in rows.items()}
    actual_seats = dict.fromkeys(rows, 0) | {result.name: result.seats for result in results}
    return {
        "seats": _rank_values(
            ComparedValue(name, None, count, *seats.get(name, ()))
            for name, count in actual_seats.items()
        ),
        "shares": _rank_values(
            ComparedValue(result.name, None, result.share, *shares[result.name])
            for result in results
            if result.share is not None and result.name in rows
        ),
    }


def compare_area(
    contest: ContestView, area: AreaResult, parties: Mapping[str, PartyView]
) -> ComparedContest:
    """A contest that was declared with no votes has no shares to compare."""
    rows = [standing.estimate for standing in contest.standings]
    shares = (
        compare_estimates(parties, rows, area.shares, area.votes, area.seats) if area.shares else []
    )
    return ComparedContest(contest, parties[area.winner], area.estimated, shares, area.counted)


def compare_country(
    contest: ContestView, results: list[ListResult], groups: Mapping[str, PartyView]
) -> ComparedContest:
    """Find the leading list of a country, or its leading group if it has several races.

    `groups` has each list's first group, by list. If shares are unknown or are of different races,
    the leader is estimated from the seats.
    """

    def get_group(result: ListResult) -> PartyView:
        return groups.get(result.name) or PartyView.from_label(result.name, result.name)

    if not contest.lists:
        seats = Counter(get_group(result) for result in results for _ in range(result.seats))
        return ComparedContest(contest, max(seats, key=seats.__getitem__), True, [])
    leader = max(results, key=lambda result: (result.share or 0, result.seats))
    return ComparedContest(contest, get_group(leader), leader.share is None, [], None, leader)


def _rank_values(values: Iterable[ComparedValue]) -> list[ComparedValue]:
    """Sort in descending order. Values that are zero throughout would inflate the coverage."""
    nonzero = (value for value in values if value.real or value.high)
    return sorted(nonzero, key=lambda value: (-value.real, -value.central))

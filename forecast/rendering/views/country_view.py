"""One country's lists, polls and law, for the polls page or for the country's own page."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from forecast.config import POOLED_COLOUR, BallotId
from forecast.domain import INTERVAL_LEVELS
from forecast.rendering.rounding import round_to_total
from forecast.rendering.view_models import PartyView, Standing
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.poll_sections import build_poll_section
from forecast.rendering.views.poll_tables import (
    PollRow,
    PollTableView,
    build_poll_rows,
    filter_rows,
    group_local_polls,
)
from forecast.rendering.wording.formatting import join_names

MAX_NAMES = 3
BALLOT_TITLES: dict[str, str] = {
    BallotId.LIST: "the vote for lists",
    BallotId.CONSTITUENCY: "the vote for candidates",
}


@dataclass(frozen=True)
class ListRow:
    standing: Standing
    """Its party has the list's name and the colour of the list's first group."""
    seats: int
    low: int
    high: int
    groups: list[PartyView]
    """Empty if the list is itself a party."""
    split: Counter[str]
    """Seats by group. Empty unless the list sits in several groups and the forecast has their order."""

    @property
    def label(self) -> str:
        groups = _abbreviate_names([group.name for group in self.groups])
        return f"{self.standing.name} ({groups})" if groups else self.standing.name


@dataclass(frozen=True)
class RaceView:
    file: str
    name: str
    """Empty if the race is the whole country."""
    lists: list[ListRow]
    """In descending order of share. Sisters follow their joint row."""

    @property
    def seats(self) -> int:
        return sum(row.seats for row in self.lists if not row.standing.party.is_sister)


def build_race_views(view: ForecastView, country: str) -> list[RaceView]:
    """Build the races of `country`, in descending order of seats."""
    seat_order = filter_rows(view.tables.seat_order, country=country)
    by_file: dict[str, list[ListRow]] = defaultdict(list)
    for row in filter_rows(view.rounded.lists, country=country):
        order = [s.group for s in seat_order if (s.file, s.list) == (row.poll_file, row.list)]
        by_file[row.poll_file].append(_build_list_row(view, row, order))
    files = sorted(by_file, key=lambda file: -sum(row.seats for row in by_file[file]))
    if len(files) == 1:
        return [RaceView(files[0], "", _rank_with_sisters(view, by_file[files[0]]))]
    constituencies = filter_rows(view.tables.constituencies, country=country)
    return [
        RaceView(file, _name_race(file, constituencies) or f"Part {number}", by_file[file])
        for number, file in enumerate(files, 1)
    ]


def _build_list_row(view: ForecastView, row: Any, group_order: list[str]) -> ListRow:
    """`group_order` has the group of each seat in turn, and its last entry repeats."""
    groups = [view.parties[code] for code in row.group.split("|") if code in view.parties]
    if groups and row.list == row.group:
        party, groups = groups[0], []
    else:
        party = PartyView.from_label(
            row.list, row.list, groups[0].colour if groups else POOLED_COLOUR
        )
    previous = row.previous_share if row.previous_share > 0 else None
    standing = Standing(party, row.share, row.share_low, row.share_high, 0, previous)
    seats_by_group = Counter((group_order + group_order[-1:] * row.seats)[: row.seats])
    return ListRow(standing, row.seats, row.low, row.high, groups, seats_by_group)


def _rank_with_sisters(view: ForecastView, rows: list[ListRow]) -> list[ListRow]:
    """Add a row for each set of sisters, if the lists are the election's parties."""
    by_party, ranking = {row.standing.party: row for row in rows}, view.ranking
    if view.forecast.countries or any(row.groups for row in rows):
        return rows
    simulated = view.tables.simulated_shares.to_numpy()
    seats = {row.party: (int(row.central), int(row.low), int(row.high)) for row in ranking.seats}
    return [
        ListRow(standing, *seats[standing.party], [], Counter())
        if standing.party.members
        else replace(by_party[standing.party], standing=standing)
        for standing in ranking.rank_standings([row.standing for row in rows], simulated)
    ]


def _name_race(file: str, constituencies: list[Any]) -> str:
    """Name a race by its constituencies, or by those outside it if that is shorter."""
    inside = [row.name for row in constituencies if row.file == file]
    outside = [row.name for row in constituencies if row.file != file]
    if len(inside) > MAX_NAMES >= len(outside):
        return f"Outside {join_names(outside)}"
    return _abbreviate_names(inside)


def _abbreviate_names(names: list[str]) -> str:
    if len(names) > MAX_NAMES:
        names = [*names[: MAX_NAMES - 1], f"{len(names) - MAX_NAMES + 1} more"]
    return join_names(names)


def build_country_context(view: ForecastView, code: str) -> dict[str, Any]:
    """Build the template variable `country`. `code` is usually empty in a national election."""
    races, polls = build_race_views(view, code), build_poll_rows(view, code)
    candidates = aggregate_candidate_vote(view) if "candidate_vote" in view.wording.sections else []
    grouped: dict[tuple[str, str], list[PollRow]] = defaultdict(list)
    for poll in polls:
        grouped[poll.file, poll.ballot].append(poll)
    sections = []
    for (file, ballot), ballot_polls in grouped.items():
        race = next((race for race in races if race.file == file), None)
        standings = [row.standing for row in race.lists] if race else view.ranking.shares
        if ballot == BallotId.CONSTITUENCY:
            standings = candidates
        title = BALLOT_TITLES.get(ballot, race.name if race else "")
        sections.append(build_poll_section(view, title, ballot_polls, standings, code))
    charts = (section["chart"] for section in sections if section["chart"])
    charted = {s["party"].code: s["party"] for chart in charts for s in chart["series"]}
    return {
        "races": races,
        "polling": sections,
        "charted": list(charted.values()),
        "firms": sorted({poll.firm for poll in polls}, key=str.casefold),
        "candidates": candidates,
        "law": view.wording.describe_seat_allocation(code),
    }


def build_area_poll_tables(view: ForecastView, code: str) -> dict[str, PollTableView]:
    """Tabulate the local polls of the country `code`, by the code of the contest that they cover."""
    return {
        contest.code: PollTableView.from_polls(group.polls, (s.party for s in contest.standings))
        for group in group_local_polls(view, build_poll_rows(view, code))
        if (contest := group.contest)
    }


def aggregate_candidate_vote(view: ForecastView) -> list[Standing]:
    """Weight the areas' shares by voters, taking the intervals from the stored simulations."""
    areas, weights = view.forecast.areas, view.vote_weights
    shares = (areas["share"] * areas["area"].map(weights)).groupby(areas["party"]).sum()
    simulated = weights.to_numpy() @ view.forecast.get_area_simulations()
    low, high = np.quantile(simulated, INTERVAL_LEVELS, axis=0)
    votes = view.tables.candidates.groupby("party")["previous_votes"].sum()
    previous = (100 * votes / votes.sum())[votes > 0]
    shares = shares[shares > 0].sort_values(ascending=False)
    standings = [
        Standing(party, share, low[party.number], high[party.number], 0, previous.get(party.code))
        for code, share in zip(shares.index, round_to_total(shares, 1), strict=True)
        for party in [view.parties[str(code)]]
    ]
    return view.ranking.rank_standings(standings, simulated)


def describe_leading_lists(view: ForecastView, code: str) -> str:
    """Name a country's three leading lists; or its leading group and each race's leading list.

    Empty if `code` is not a country with lists.
    """
    races = build_race_views(view, code) if code in view.forecast.countries else []
    nouns = view.wording.nouns

    def format_result(row: ListRow) -> str:
        return f"{row.standing.share:.1f}% and {row.seats or 'no'} {nouns.get_seat_noun(row.seats)}"

    if not races:
        return ""
    if len(races) > 1:
        leader = view.contests[code].favourite
        overall = f"{leader.name} leads across the {nouns.area}, with {leader.share:.1f}%."
        by_race = (
            f"{race.name}: {race.lists[0].label} leads, with {format_result(race.lists[0])}."
            for race in races
        )
        return " ".join([overall, *by_race])
    first, *others = races[0].lists[:3]
    lead = f"{first.label} leads our forecast, with {format_result(first)}."
    behind = ", then ".join(f"{row.label} with {format_result(row)}" for row in others)
    return f"{lead} Next is {behind}." if behind else lead

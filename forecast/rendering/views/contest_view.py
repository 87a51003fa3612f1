"""One contest as pages show it: its standings, favourite, lead and rating."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from forecast.rendering.urls import get_area_path
from forecast.rendering.view_models import PartyView, Standing
from forecast.rendering.views.area_seats import (
    PartySeats,
    build_party_seats,
    compute_seated_fractions,
)
from forecast.rendering.views.rounded_tables import RoundedTables
from forecast.rendering.wording.base_wording import Wording
from forecast.rendering.wording.rating_scales import RatingScale


@dataclass(frozen=True)
class ContestView:
    code: str
    name: str
    region: str
    seats: int
    at_large: bool
    respondents: int | None
    standings: list[Standing]
    """In descending order of share."""
    before: list[tuple[PartyView, float]]
    """The previous shares, in descending order."""
    holder: PartyView | None
    modelled: bool
    scale: RatingScale
    lists: Sequence[Standing] = ()
    """A country's lists, each with its first group as its party and its code as its candidate.

    Empty for a country with several races, where a list's share is of one race only.
    """
    party_seats: Sequence[PartySeats] = ()
    """In descending order of seats. Empty unless the contest apportions its seats between parties."""
    seated_fractions: Mapping[str, float] = field(default_factory=dict)
    """By party code, the probability of being seated if it wins. Empty if all winners are seated."""

    @property
    def address(self) -> str:
        return get_area_path(self.code)

    @cached_property
    def _contenders(self) -> Sequence[Standing]:
        """In descending order of share, with those that cannot win last."""
        return self.lists or sorted(self.standings, key=lambda standing: not standing.can_win)

    @cached_property
    def favourite(self) -> Standing:
        return self.scale.select_favourite(self._contenders)

    @property
    def challenger(self) -> Standing | None:
        """The favourite's largest rival by share."""
        return next((rival for rival in self._contenders if rival is not self.favourite), None)

    @property
    def lead(self) -> float:
        """The difference between rounded shares. Negative if the favourite trails on share."""
        return round(self.favourite.share - (self.challenger.share if self.challenger else 0), 1)

    @cached_property
    def rating(self) -> int:
        return bisect_right(self.scale.bounds, self.scale.measure_safety(self.favourite, self.lead))

    @property
    def is_toss_up(self) -> bool:
        return self.rating == self.scale.toss_up_rating

    @property
    def is_gain(self) -> bool:
        """A toss-up is neither a gain nor a hold."""
        return self.holder not in (None, self.favourite.party) and not self.is_toss_up

    @property
    def seated_chance(self) -> float:
        """The probability that the favourite both wins and is seated."""
        return self.favourite.chance * self.seated_fractions.get(self.favourite.party.code, 1)

    @property
    def vacancy_chance(self) -> float:
        """The probability that the winner, whoever it is, is not seated."""
        fractions = self.seated_fractions
        return sum(s.chance * (1 - fractions.get(s.party.code, 1)) for s in self.standings)

    @property
    def figure(self) -> str:
        return self.scale.format_figure(self.favourite)

    @property
    def verdict(self) -> str:
        return f"{self.favourite.name}, {self.figure}"

    @property
    def has_winner(self) -> bool:
        """For publishers' templates. The bundled ones test whether there is a call to show."""
        return self.scale.toss_up_rating is not None


def build_contest_views(
    rounded: RoundedTables, parties: Mapping[str, PartyView], wording: Wording
) -> dict[str, ContestView]:
    """Build the views by contest code, in the order of the forecast's arrays."""
    tables = rounded.forecast.tables
    rows = tables.candidates.merge(rounded.areas, how="left", on=["area", "party"])
    standings: dict[str, list[Standing]] = defaultdict(list)
    previous_shares: dict[str, dict[str, float]] = defaultdict(dict)
    for row in rows.sort_values("share", ascending=False, kind="stable").itertuples():
        party = parties[row.party]
        if row.previous_share > 0:
            previous_shares[row.area][row.party] = row.previous_share
        if row.share > 0:
            standing = Standing(
                party,
                row.rounded_share,
                row.low,
                row.high,
                row.chance,
                previous_shares[row.area].get(row.party),
                row.candidate,
                {"chance": row.final_chance, "share": row.final_share}
                if row.final_chance
                else None,
                own_name=wording.name_candidate(party, row.candidate),
                can_win=row.can_win,
                unrounded_share=row.share,
                unrounded_chance=row.win_probability,
            )
            standings[row.area].append(standing)
    lists = _build_list_standings(rounded, parties)
    party_seats = build_party_seats(rounded.forecast, parties)
    seated_fractions = compute_seated_fractions(rounded.forecast)
    return {
        row.area: ContestView(
            row.area,
            row.name,
            row.region,
            row.seats,
            row.at_large,
            None if pd.isna(row.respondents) else round(row.respondents),
            standings[row.area],
            [(parties[code], shares[code]) for code in sorted(shares, key=lambda c: -shares[c])],
            parties.get(row.holder) if wording.is_holder_known(shares.get(row.holder, 0)) else None,
            row.modelled,
            wording.scale,
            lists.get(row.area, ()),
            party_seats.get(row.area, ()),
            seated_fractions.get(row.area, {}) if row.seats else {},
        )
        for row in tables.contests.itertuples()
        for shares in [previous_shares[row.area]]
    }


def _build_list_standings(
    rounded: RoundedTables, parties: Mapping[str, PartyView]
) -> dict[str, list[Standing]]:
    """By country, for the countries that are a single race."""
    standings: dict[str, list[Standing]] = defaultdict(list)
    if not rounded.forecast.countries or (lists := rounded.lists) is None:
        return standings
    race_counts = lists.groupby("country")["poll_file"].transform("nunique")
    for row in lists[race_counts == 1].itertuples():
        if groups := [parties[code] for code in row.group.split("|") if code in parties]:
            group_names = " and ".join(group.name for group in groups)
            name = groups[0].name if row.list == row.group else f"{row.list} ({group_names})"
            standings[row.country].append(
                Standing(
                    groups[0],
                    row.share,
                    row.share_low,
                    row.share_high,
                    0,
                    None,
                    row.list,
                    own_name=name,
                )
            )
    return standings

"""One contest on election night: its count and its call, beside its estimate."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from forecast.domain.live_update import ContestCall, LiveUpdate
from forecast.rendering.rounding import round_to_percent
from forecast.rendering.view_models import PartyView, Standing
from forecast.rendering.views.contest_view import ContestView
from forecast.rendering.wording.election_night import VERDICTS, NightWording
from forecast.rendering.wording.rating_scales import BY_LEAD

MAP_RATINGS = {"waiting": 0, "counting": 1, "projected": 2, "complete": 3, "declared": 3}


class ContestCount(NamedTuple):
    votes: Mapping[str, float]
    """By party code."""
    expected_votes: float
    is_complete: bool
    time: datetime | None


@dataclass(frozen=True, kw_only=True)
class LiveContestView(ContestView):
    count: ContestCount
    call: ContestCall | None
    called_party: PartyView | None
    is_subdivision: bool
    """True if it wins nothing itself, and only adds its votes to an at-large contest."""
    has_quarantined_report: bool
    night: NightWording

    @cached_property
    def winner(self) -> PartyView | None:
        """`called_party`, unless first place wins nothing here."""
        return self.called_party if self.has_winner else None

    @cached_property
    def total_votes(self) -> float:
        return sum(self.count.votes.values())

    @cached_property
    def status(self) -> str:
        """A key of MAP_RATINGS."""
        if self.call:
            return self.call.status
        return (
            "complete" if self.count.is_complete else "counting" if self.total_votes else "waiting"
        )

    @property
    def status_label(self) -> str:
        return self.night.messages[self.status]

    @property
    def percent_counted(self) -> int:
        return compute_percent_counted(
            self.total_votes, self.count.expected_votes, self.count.is_complete
        )

    @property
    def has_chance(self) -> bool:
        """Whether it has a single winner, who is not yet declared."""
        return self.has_winner and self.status != "declared"

    @cached_property
    def favourite(self) -> Standing:
        """The party that is called, whatever the model's probabilities."""
        if self.called_party is None:
            return self.scale.select_favourite(self._contenders)
        unpolled = Standing(self.called_party, 0, 0, 0, 0, None)
        return next((s for s in self.standings if s.party == self.called_party), unpolled)

    @cached_property
    def rating(self) -> int:
        """The map's depth of colour, which shows the stage of the count."""
        return MAP_RATINGS[self.status]

    @property
    def is_toss_up(self) -> bool:
        return self.has_winner and not self.call and self.safety < self.scale.bounds[0]

    @property
    def is_gain(self) -> bool:
        """Only a called contest is a gain."""
        return self.winner is not None and self.holder not in (None, self.winner)

    @property
    def safety(self) -> float:
        return self.scale.measure_safety(self.favourite, self.lead)

    @cached_property
    def verdict(self) -> str:
        if self.winner:
            key = "winner"
        elif self.has_chance:
            key = "chance"
        else:
            key = "result" if self.count.is_complete else "estimate"
        name = self.favourite.name
        return VERDICTS[key].format(status=self.status_label, name=name, figure=self.figure)


def compute_percent_counted(votes: float, expected_votes: float, is_complete: bool) -> int:
    """Round to a percentage that is 0 only without votes, and 100 only if `is_complete`."""
    if is_complete or not votes:
        return 100 * is_complete
    return min(99, max(1, round_to_percent(votes / max(votes, expected_votes))))


def build_live_contests(
    contests: Mapping[str, ContestView],
    update: LiveUpdate,
    parties: Mapping[str, PartyView],
    night: NightWording,
) -> dict[str, LiveContestView]:
    """Add the count and the calls of `update` to `contests`."""
    counts = _read_counts(update)
    subdivisions = update.forecast.parent_contests
    quarantined = {anomaly.area for anomaly in update.anomalies if anomaly.action == "quarantined"}
    names, live_contests = [field.name for field in fields(ContestView)], {}
    for code, contest in contests.items():
        values: dict[str, Any] = {name: getattr(contest, name) for name in names}
        is_subdivision = code in subdivisions
        call = None if is_subdivision else update.calls.get(code)
        if is_subdivision:
            values["scale"] = BY_LEAD
        live_contests[code] = LiveContestView(
            **values,
            count=counts[code],
            call=call,
            called_party=parties[call.party] if call and call.party else None,
            is_subdivision=is_subdivision,
            has_quarantined_report=code in quarantined,
            night=night,
        )
    return live_contests


def _read_counts(update: LiveUpdate) -> dict[str, ContestCount]:
    tables = update.forecast.tables
    votes: dict[str, dict[str, float]] = defaultdict(dict)
    counted = tables["counted_votes"]
    for area, party, total in zip(
        *(counted[column].tolist() for column in ("area", "party", "votes")), strict=True
    ):
        votes[area][party] = total
    progress = tables["count_progress"]
    times = pd.to_datetime(progress["time"], utc=True).dt.to_pydatetime()
    columns = (progress[name].tolist() for name in ("area", "expected_votes", "complete"))
    return {
        area: ContestCount(votes[area], expected, is_complete, None if pd.isna(time) else time)
        for area, expected, is_complete, time in zip(*columns, times, strict=True)
    }

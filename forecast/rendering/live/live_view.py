"""The root view model of the live pages."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from forecast.config import ElectionConfig
from forecast.domain import Forecast
from forecast.domain.live_update import LiveUpdate
from forecast.rendering.live.live_contest import (
    LiveContestView,
    build_live_contests,
    compute_percent_counted,
)
from forecast.rendering.view_models import EstimateRow, OutcomeView, PartyView
from forecast.rendering.views.contest_view import build_contest_views
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.wording.election_night import NightWording

MAX_LISTED_CONTESTS, MAX_OUTCOMES = 8, 3


class CallTotals(NamedTuple):
    declared: int
    projected: int
    open: int


@dataclass(frozen=True)
class CountProgress:
    """The progress of a set of areas, none of which is at large."""

    areas: list[LiveContestView]

    @property
    def votes(self) -> float:
        return sum(area.total_votes for area in self.areas)

    @property
    def complete_count(self) -> int:
        return sum(area.count.is_complete for area in self.areas)

    @property
    def waiting_count(self) -> int:
        return sum(not (area.count.is_complete or area.total_votes) for area in self.areas)

    @property
    def partial_count(self) -> int:
        return len(self.areas) - self.complete_count - self.waiting_count

    @property
    def percent_counted(self) -> int:
        expected_votes = sum(area.count.expected_votes for area in self.areas)
        is_complete = self.complete_count == len(self.areas)
        return compute_percent_counted(self.votes, expected_votes, is_complete)


class LiveView(ForecastView):
    """The forecast of `update`, with its count and its calls."""

    def __init__(self, config: ElectionConfig, update: LiveUpdate) -> None:
        # Counted votes are of the real election, even if the baseline was a nowcast.
        record = update.forecast.record.model_copy(update={"target": "polling_day"})
        super().__init__(config, Forecast(record, update.forecast.tables))
        self.update = update
        self.night = NightWording(self.wording, config.live.projection_probability)
        self.scale = self.night.map_scale

    @cached_property
    def contests(self) -> dict[str, LiveContestView]:  # type: ignore[override]
        contests = build_contest_views(self.rounded, self.parties, self.wording)
        return build_live_contests(contests, self.update, self.parties, self.night)

    @cached_property
    def callable_contests(self) -> list[LiveContestView]:
        return [contest for contest in self.contests.values() if not contest.is_subdivision]

    @cached_property
    def progress(self) -> CountProgress:
        return CountProgress([area for area in self.contests.values() if not area.at_large])

    @cached_property
    def unfinished_regions(self) -> dict[str, CountProgress]:
        """By name, in descending order of unfinished areas. Empty if there is only one region."""
        areas = defaultdict(list)
        for area in self.progress.areas:
            areas[area.region].append(area)
        regions = {name: CountProgress(areas[name]) for name in sorted(areas) if len(areas) > 1}
        remaining = {name: len(r.areas) - r.complete_count for name, r in regions.items() if name}
        return {name: regions[name] for name, count in Counter(remaining).most_common() if count}

    @cached_property
    def call_totals(self) -> CallTotals:
        """In `night.call_unit`."""
        return self._total_calls(self.callable_contests)

    def count_calls(self, party: PartyView) -> CallTotals:
        """Total the contests that are called for `party`, or for any of its members."""
        return self._total_calls(
            contest
            for contest in self.callable_contests
            if self._called_caucuses.get(contest.code) in party.indices
        )

    @cached_property
    def _called_caucuses(self) -> dict[str, int]:
        """By the code of each contest that has a winner, the index of the party that it counts toward."""
        rows = zip(self.contests.values(), self.forecast.caucus_indices, strict=True)
        return {c.code: int(caucuses[c.winner.number]) for c, caucuses in rows if c.winner}

    @cached_property
    def main_estimates(self) -> list[EstimateRow]:
        """The seats of the parties that can win any, or else all parties' shares."""
        seats = [
            row
            for rank, row in enumerate(self.ranking.seats)
            if rank < 2 or row.high or any(self.count_calls(row.party))
        ]
        return seats or [standing.estimate for standing in self.ranking.shares]

    @cached_property
    def decided_outcome(self) -> str:
        """The label of the election's outcome if it no longer depends on an estimate, or ""."""
        declared = np.array([self.count_calls(party).declared for party in self.parties.values()])
        seats = declared + self.forecast.holdovers.to_numpy()
        shortfalls = [
            self.simulations.get_majority(side.members) - seats[side.members].sum()
            for side in self.outlook.sides
        ]
        undeclared = self.run.chamber - self.unmodelled_seats - seats.sum()
        label = self.night.find_decided_outcome(self.outlook, shortfalls, undeclared)
        label = label if declared.any() else ""
        if label or not self.is_final:
            return label
        return next(
            (outcome.label for outcome in self.headline_outcomes if outcome.chance == 1), ""
        )

    @cached_property
    def is_final(self) -> bool:
        """Whether the count is complete, and no winner is left to estimate."""
        has_open_winner = any(c.has_chance and c.seats for c in self.callable_contests)
        return self.update.is_complete and not has_open_winner

    @cached_property
    def headline(self) -> str:
        if not self.night.has_separate_races:
            return self.decided_outcome or self.wording.format_headline(self.outlook)
        contests = self.callable_contests
        name, count = Counter(contest.favourite.name for contest in contests).most_common(1)[0]
        template = self.night.messages["races_headline"]
        return template.format(name=name, count=count, total=len(contests))

    @cached_property
    def main_outcomes(self) -> list[OutcomeView]:
        """The likeliest outcomes that the headline is about. Empty if it is about none, or is decided."""
        if self.decided_outcome or self.night.has_separate_races:
            return []
        return [outcome for outcome in self.headline_outcomes[:MAX_OUTCOMES] if outcome.chance]

    @cached_property
    def latest_calls(self) -> list[LiveContestView]:
        """Newest first. Among simultaneous calls, gains come first."""
        keys = {c.code: (c.call.time, c.is_gain) for c in self.callable_contests if c.call}
        codes = sorted(keys, key=keys.__getitem__, reverse=True)
        return [self.contests[code] for code in codes[:MAX_LISTED_CONTESTS]]

    @cached_property
    def closest_open_contests(self) -> list[LiveContestView]:
        contests = (
            contest
            for contest in self.callable_contests
            if not contest.call and (contest.has_chance or not contest.count.is_complete)
        )
        return sorted(contests, key=lambda contest: contest.safety)[:MAX_LISTED_CONTESTS]

    def _total_calls(self, contests: Iterable[LiveContestView]) -> CallTotals:
        totals: Counter[str] = Counter()
        for contest in contests:
            totals[contest.status] += contest.seats if self.night.calls_award_seats else 1
        declared, projected = totals["declared"], totals["projected"]
        return CallTotals(declared, projected, totals.total() - declared - projected)

"""The final forecast compared with the actual result."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from forecast.config import ElectionConfig
from forecast.domain import NO_WINNER, ActualResult, ContestCall, LiveUpdate
from forecast.rendering.urls import get_version_directory
from forecast.rendering.view_models import OutcomeView, SeatRow
from forecast.rendering.views.contest_view import ContestView
from forecast.rendering.views.forecast_view import ForecastView
from forecast.rendering.views.party_ranking import exclude_sisters
from forecast.rendering.views.result_comparison import (
    ComparedContest,
    ComparedValue,
    ListComparison,
    WrongProjection,
    compare_area,
    compare_country,
    compare_estimates,
    compare_lists,
    rank_with_sisters,
)
from forecast.rendering.views.result_count import convert_count_to_result
from forecast.rendering.wording.messages import RIVAL_MAJORITIES, Nouns
from forecast.rendering.wording.result_terms import RESULT_TERMS, ComparisonBasis, ResultTerms
from forecast.storage import FinalForecast, Workspace

MAX_SURPRISES = 8

type ResultSource = Literal["results", "count", "rehearsal"]


@dataclass(frozen=True)
class ResultView:
    view: ForecastView
    """Of the last forecast before the vote, which may not be the site's latest."""
    final: FinalForecast | None
    """None if `view` is of the baseline of `night`."""
    folder: str
    actual: ActualResult
    night: LiveUpdate | None = None
    """The last update of election night, if there was one."""
    source: ResultSource = "results"
    """The origin of `actual`: `tables.results`, or the count of `night`."""

    @property
    def basis(self) -> ComparisonBasis:
        if self.final:
            return "published"
        run = self.view.run
        has_evidence = run.rows.polls or run.rows.respondents or run.published_estimates
        return "unpublished" if has_evidence else "previous"

    @property
    def terms(self) -> ResultTerms:
        return RESULT_TERMS[self.basis]

    @property
    def headline(self) -> str:
        if not self.verdict:
            return "Results so far"
        label = RIVAL_MAJORITIES if self._has_rival_majorities else self.verdict["happened"].label
        return f"Estimated result: {label}" if self.is_estimate else f"The result: {label}"

    @property
    def share_text(self) -> str:
        """The description of a page that has none of its own."""
        return f"{self.headline}."

    @cached_property
    def seats(self) -> list[ComparedValue]:
        view, actual = self.view, self.actual.seats
        return (
            compare_estimates(view.parties, view.seat_estimates, actual)
            if actual and view.seats
            else []
        )

    @cached_property
    def shares(self) -> list[ComparedValue]:
        """Of the parties whose share is known: a result that gives seats may omit some."""
        view, actual = self.view, self.actual.shares
        rows = [row for row in view.shares if row.party.code in actual]
        return compare_estimates(view.parties, rows, actual, self.actual.votes)

    @property
    def ranked_seats(self) -> list[ComparedValue]:
        return rank_with_sisters(self.view.ranking, self.seats, self.view.ranking.seats)

    @property
    def ranked_shares(self) -> list[ComparedValue]:
        rows = [standing.estimate for standing in self.view.ranking.shares]
        return rank_with_sisters(self.view.ranking, self.shares, rows)

    @property
    def headline_figures(self) -> list[ComparedValue]:
        """The two largest by seats, counting sisters as one, or else by share."""
        return exclude_sisters(self.ranked_seats or self.ranked_shares)[:2]

    @cached_property
    def outcomes(self) -> dict[str, ComparedContest]:
        """Of every contest that has a result, by code."""
        contests, parties = self.view.contests, self.view.parties
        areas = {
            code: compare_area(contests[code], area, parties)
            for code, area in self.actual.areas.items()
            if code in contests and area.winner in parties and not contests[code].lists
        }
        countries = (code for code in self.lists if code in contests and code not in areas)
        return areas | {code: self._compare_country(code) for code in countries}

    def _compare_country(self, code: str) -> ComparedContest:
        view = self.view
        groups = {
            row.list: view.parties[group]
            for row in view.tables["lists"].itertuples()
            if row.country == code and (group := row.group.split("|")[0]) in view.parties
        }
        results = [result for result in self.actual.lists if result.country == code]
        return compare_country(view.contests[code], results, groups)

    @cached_property
    def calls(self) -> dict[str, ComparedContest]:
        """The outcomes that had a forecast probability, which excludes countries with lists."""
        return {code: each for code, each in self._seat_outcomes.items() if code not in self.lists}

    @cached_property
    def _seat_outcomes(self) -> dict[str, ComparedContest]:
        """Without the areas that only add their votes to a larger contest."""
        return {
            code: each for code, each in self.outcomes.items() if code in self.view.seat_contests
        }

    @cached_property
    def lists(self) -> dict[str, ListComparison]:
        """By country."""
        results, table = self.actual.lists, self.view.tables.lists
        if not results or table is None:
            return {}
        return {
            country: compare_lists(rows, [r for r in results if r.country == country])
            for country, rows in table.groupby("country")
        }

    @property
    def unmodelled(self) -> list[SeatRow]:
        return [row for row in self.view.seats if not row["modelled"]]

    @property
    def national_lists(self) -> list[ListComparison]:
        """The comparisons that are not on a country's own page."""
        countries = self.view.forecast.countries
        return [lists for country, lists in self.lists.items() if country not in countries]

    @cached_property
    def _totals(self) -> np.ndarray | None:
        """The actual seats or shares, shape (1, parties). None until the whole result is known."""
        totals = self.actual.seats or ({} if self.view.seats else self.actual.shares)
        return np.array([[totals.get(code, 0) for code in self.view.parties]]) if totals else None

    @cached_property
    def majority(self) -> int:
        return self._compute_majority([])

    def _compute_majority(self, members: list[int]) -> int:
        """The seats that the parties at `members` need in the actual chamber."""
        seat_count = np.array([[sum(self.actual.seats.values())]])
        return int(self.view.simulations.compute_majorities(seat_count, members)[0])

    def _has_majority(self, members: list[int]) -> bool:
        return self._totals is not None and bool(
            self.view.simulations.has_majority(self._totals, members)[0]
        )

    @cached_property
    def coalitions(self) -> list[dict[str, Any]]:
        """Each bloc's actual seats, beside its forecast probability of a majority."""
        if (totals := self._totals) is None:
            return []
        return [
            {
                "name": bloc.name,
                "parties": bloc.parties,
                "seats": seats,
                "has_majority": self._has_majority(bloc.members),
                "shortfall": self._compute_majority(bloc.members) - seats,
                "chance": bloc.majority,
            }
            for bloc in self.view.outlook.blocs
            for seats in [int(totals[0, bloc.members].sum())]
        ]

    @cached_property
    def verdict(self) -> dict[str, Any] | None:
        """The outcome that `happened` and the `likeliest`. None until the whole result is known."""
        if self._totals is None:
            return None
        actual, likeliest = self._find_outcomes(self._totals)
        return {
            "happened": self._find_own_majority() or actual,
            "likeliest": likeliest,
            "foreseen": actual.chance >= likeliest.chance,
        }

    @property
    def _has_rival_majorities(self) -> bool:
        """Whether the headline is about blocs, and different parties lead blocs that have a majority."""
        if self._totals is None or not self.view.rival_blocs:
            return False
        seats = self._totals[0]
        majorities = (b for b in self.view.outlook.blocs if self._has_majority(b.members))
        return len({max(bloc.members, key=seats.__getitem__) for bloc in majorities}) > 1

    def _find_own_majority(self) -> OutcomeView | None:
        """Where coalitions govern, one party's majority outranks first place or a bloc's majority."""
        if self.view.system.winner_takes_all:
            return None
        majorities = (
            OutcomeView(Nouns.outright.format(side.name), side.majority, side.party)
            for side in self.view.outlook.sides
            if self._has_majority(side.members)
        )
        return next(majorities, None)

    def _find_outcomes(self, totals: np.ndarray) -> tuple[OutcomeView, OutcomeView]:
        """Return the actual outcome and the likeliest, among those that the headline was about."""
        view, outlook, simulations = self.view, self.view.outlook, self.view.simulations
        if blocs := view.rival_blocs:
            governing = (b for b in blocs if self._has_majority(b.members))
            actual = next((bloc.majority_outcome for bloc in governing), outlook.deadlock_outcome)
            return actual, view.headline_outcomes[0]
        listed = view.wording.list_outcomes(outlook)
        outcomes = {each.party.number if each.party else NO_WINNER: each for each in listed}
        if view.system.reports_even_split and simulations.find_even_splits(totals)[0]:
            outcomes[NO_WINNER] = outlook.even_split_outcome
        no_winner = OutcomeView(view.wording.nouns.nobody or Nouns.nobody, outlook.nobody_wins)
        actual = outcomes.get(simulations.find_winners(totals)[0], no_winner)
        if (label := view.wording.messages["tie"]) and simulations.compute_tie_probability(totals):
            actual = OutcomeView(
                label, simulations.compute_tie_probability(simulations.party_totals)
            )
        return actual, max(listed, key=lambda outcome: outcome.chance)

    @cached_property
    def estimated(self) -> int:
        """The number of contests whose winner is estimated rather than known."""
        return sum(call.estimated for call in self.calls.values())

    @property
    def is_estimate(self) -> bool:
        return self.view.wording.is_result_estimated(self.actual, self.estimated)

    @property
    def called(self) -> int:
        return sum(call.right for call in self.calls.values())

    @property
    def expected(self) -> float:
        """The expectation of `called` if the forecast is calibrated."""
        return sum(call.contest.favourite.unrounded_chance for call in self.calls.values())

    @property
    def unchanged(self) -> int | None:
        """The number of contests that their holder won, or None if any holder is unknown."""
        calls = self.calls.values()
        if not all(call.contest.holder for call in calls):
            return None
        return sum(call.contest.holder == call.winner for call in calls)

    @cached_property
    def wrong_calls(self) -> list[ComparedContest]:
        """Every contest that its favourite lost, starting with the least likely winner."""
        wrong = (outcome for outcome in self._seat_outcomes.values() if not outcome.right)
        return sorted(wrong, key=lambda outcome: outcome.chance)

    @property
    def upsets(self) -> list[ComparedContest]:
        """For publishers' templates. The bundled ones list all `wrong_calls`."""
        return [call for call in self.wrong_calls if call.contest.code in self.calls][
            :MAX_SURPRISES
        ]

    @cached_property
    def _projections(self) -> dict[tuple[str, str], ContestCall]:
        """The first projection of each party in each contest that has a result."""
        projections: dict[tuple[str, str], ContestCall] = {}
        for code, call in self.night.projections if self.night else []:
            if code in self._seat_outcomes and call.party in self.view.parties:
                projections.setdefault((code, call.party), call)
        return projections

    @property
    def projection_count(self) -> int:
        return len(self._projections)

    @cached_property
    def wrong_projections(self) -> list[WrongProjection]:
        """In the order in which they were made, including those that were retracted."""
        parties, timezone = self.view.parties, self.view.config.timezone
        return [
            WrongProjection(outcome, parties[party], call.time.astimezone(timezone), call.by_editor)
            for (code, party), call in self._projections.items()
            if (outcome := self.outcomes[code]).winner.code != party
        ]

    @cached_property
    def counting(self) -> list[ComparedContest]:
        """The contests that have a winner, but whose votes are not all counted."""
        return [call for call in self.calls.values() if call.counted is not None]

    @cached_property
    def _final_counts(self) -> list[ComparedContest]:
        """A partial count is biased, so it does not test the forecast of a share."""
        return [call for call in self.calls.values() if call.shares and call.counted is None]

    @property
    def misses(self) -> list[tuple[ContestView | None, ComparedValue]]:
        """Among the lists' seats, or else among each contest's worst share."""
        contests = self.view.contests
        pairs = [
            (contests.get(code), v) for code, lists in self.lists.items() for v in lists["seats"]
        ]
        if not pairs:
            pairs = [(c.contest, max(c.shares, key=lambda v: v.error)) for c in self._final_counts]
        inexact = (pair for pair in pairs if pair[1].error)
        return sorted(inexact, key=lambda pair: -pair[1].error)[:MAX_SURPRISES]

    @cached_property
    def ranges(self) -> dict[str, dict[str, int]]:
        """By quantity, the number of intervals that `held` the result, out `of` all."""
        calls = self._final_counts if len(self.view.contests) > 1 else []
        quantities = {
            "seats": self.seats,
            "shares": self.shares,
            "areas": [value for call in calls for value in call.shares],
            "list seats": [value for lists in self.lists.values() for value in lists["seats"]],
            "list shares": [value for lists in self.lists.values() for value in lists["shares"]],
        }
        return {
            quantity: {"held": sum(value.inside for value in values), "of": len(values)}
            for quantity, values in quantities.items()
            if values
        }


def load_result_view(
    config: ElectionConfig, workspace: Workspace, night: LiveUpdate | None = None
) -> ResultView | None:
    """Pair the result with the final forecast, or else with the baseline of `night`.

    The result is the stored one or the complete count of `night`, which only a whole stored result
    replaces. Return None if there is neither, or no forecast to compare it with.
    """
    actual = None if night and night.is_rehearsal else workspace.read_result()
    source: ResultSource = "results"
    if night and (actual is None or actual.partial):
        if not (night.is_complete and night.forecast.record.is_last_round):
            return None
        actual = convert_count_to_result(config, night, actual)
        source = "rehearsal" if night.is_rehearsal else "count"
    if actual is None:
        return None
    if final := FinalForecast.from_records(workspace.list_records(), config):
        version = final.version
        view = ForecastView(config, workspace.read_complete(version))
        if not night or view.forecast.parties == night.forecast.parties:
            directory = get_version_directory(
                version, version != workspace.get_release(version.day)
            )
            return ResultView(view, final, directory, actual, night, source)
    if night is None:
        return None
    return ResultView(ForecastView(config, night.baseline), None, "", actual, night, source)

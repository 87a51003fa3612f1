"""Accumulate batches of simulations into the tables of a forecast."""

from functools import reduce
from typing import cast

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import (
    AppliedRule,
    Contests,
    Election,
    RuleScope,
    SeatAllocation,
    compute_majority,
    compute_seat_quantiles,
    count_frequencies,
    extend_range,
    normalize_shares,
)
from forecast.electoral_systems.base import get_definition
from forecast.electoral_systems.election_count import VotesByRace, aggregate_simulations
from forecast.summaries.contest_tables import (
    build_candidate_table,
    build_contest_table,
    build_previous_table,
)
from forecast.summaries.headline_seats import (
    choose_list_seats,
    choose_party_seats,
)
from forecast.summaries.list_seats import ListAccumulator, build_area_seat_tables
from forecast.summaries.runoffs import RunoffAccumulator
from forecast.summaries.vote_shares import ShareAccumulator


class SummaryAccumulator:
    """Holds the state across batches. Its tables depend only on the fields that the allocations set.

    Memory grows with each simulation's totals, but not with its results by area.
    """

    def __init__(
        self, config: ElectionConfig, election: Election, expected_votes: VotesByRace
    ) -> None:
        """`election` has its systems attached. `expected_votes` are one simulation of each race."""
        self.kind = get_definition(config).find_effective_kind(election)
        self._election, self._contests = election, cast(Contests, election.contests)
        self._expected = aggregate_simulations(election, expected_votes)
        self._shares = ShareAccumulator(election, self._contests, self._expected)
        self._lists = [
            ListAccumulator(race, layout, expected_votes[race.id].main[0])
            for race in election.races
            if race.system and (layout := race.system.list_layout)
        ]
        self._has_independent_races = config.uses_europe_elects or not config.error.family
        self._settings = config.system
        self._holdovers = np.array([election.holdovers.get(code, 0) for code in election.parties])
        self._fixed_count = sum(config.system.unmodelled.values()) + int(self._holdovers.sum())
        self._runoffs = RunoffAccumulator(election.parties)
        self._batches: list[np.ndarray] = []

    @property
    def expected_totals(self) -> np.ndarray:
        """Shape (contests,): the expected number of votes on the ballot that decides each."""
        return self._contests.sum_votes(self._expected.local[0]).sum(axis=1)

    @property
    def chamber_sizes(self) -> np.ndarray:
        """The number of seats in each simulation, including unmodelled seats and holdovers."""
        return np.concatenate(self._batches).sum(axis=1) + self._fixed_count

    @property
    def chamber_size(self) -> int:
        return round(self.chamber_sizes.mean())

    @property
    def majority(self) -> int:
        return self._settings.majority or compute_majority(self.chamber_size)

    @property
    def majority_varies(self) -> bool:
        """True if the majority differs between simulations. `majority` is then of the mean size."""
        return not self._settings.majority and bool(np.ptp(self.chamber_sizes))

    @property
    def applied_rules(self) -> dict[str, AppliedRule]:
        """The rule of each country whose law is given as data."""
        layouts = {lists.race.country: lists.layout for lists in self._lists}
        races = self._election.races
        stated = {r.country: rule for r in races if r.system and (rule := r.system.applied_rule)}
        return stated | {
            country: AppliedRule(
                **dict(layout.rule),
                by_flows=layout.uses_flows,
                scope=RuleScope.merge_races(
                    [lists.build_scope() for lists in self._lists if lists.race.country == country]
                ),
            )
            for country, layout in layouts.items()
        }

    def add_batch(self, votes: VotesByRace, allocations: list[SeatAllocation]) -> None:
        """Add simulated `votes` and the result of `allocate_election_seats` for them."""
        self._shares.add_batch(aggregate_simulations(self._election, votes), allocations)
        self._runoffs.add_batch(allocations[0])
        party_seats = [
            lists.add_batch(votes[lists.race.id], allocation)
            for lists, allocation in zip(self._lists, allocations, strict=False)
        ]
        self._batches.append(reduce(np.add, party_seats or [each.seats for each in allocations]))

    def build_tables(self, coverage: pd.DataFrame | None = None) -> dict[str, pd.DataFrame]:
        """The tables of all batches, by name.

        `coverage` has the columns `electors` and `respondents`, for the areas that a survey covers.
        """
        election, contests = self._election, self._contests
        voters = contests.sum_votes(self._expected.main[0]).sum(axis=1)
        return {
            **self._runoffs.extend_tables(
                self._shares.build_tables(self._compute_mean_area_seats())
            ),
            "contests": build_contest_table(election, contests, voters, coverage),
            "candidates": build_candidate_table(election.local_ballot, contests),
            "previous": build_previous_table(election.main_ballot, contests, self._holdovers),
            **self._build_seat_tables(),
        }

    def _compute_mean_area_seats(self) -> dict[str, np.ndarray]:
        """The column `mean_seats` with shape (contests, parties), if areas apportion seats."""
        columns: dict[str, np.ndarray] = {}
        for lists in self._lists:
            if (seats := lists.statistics.get("mean_seats")) is not None:
                total = columns.setdefault("mean_seats", np.zeros(self._contests.is_eligible.shape))
                np.add.at(total, lists.race.area_indices, seats @ lists.race.party_weights)
        return columns

    def _build_seat_tables(self) -> dict[str, pd.DataFrame]:
        """`seats` and `simulated_seats` if there are any seats, and `lists` if there are lists."""
        if not self.chamber_size:
            return {}
        seats, parties = np.concatenate(self._batches), self._election.parties
        frequencies, tables = self._compute_frequencies(seats), {}
        seat_count = self.chamber_size - self._fixed_count
        if races := self._lists:
            pairs = list(zip(races, self._choose_list_seats(frequencies, seat_count), strict=True))
            headline = np.sum([lists.sum_by_party(chosen) for lists, chosen in pairs], axis=0)
            can_win = np.any([r.race.party_weights[r.layout.can_win].any(0) for r in races], axis=0)
            rows = (lists.build_table(chosen, parties) for lists, chosen in pairs)
            tables["lists"] = pd.concat(rows, ignore_index=True)
            tables |= build_area_seat_tables(self._election, races)
        else:
            headline = choose_party_seats(frequencies, seat_count)
            can_win = np.ones(len(parties), bool)
        totals = seats + self._holdovers
        table = self._build_seat_table(
            totals, frequencies, headline, can_win | (self._holdovers > 0)
        )
        return {"seats": table, "simulated_seats": pd.DataFrame(totals, columns=parties), **tables}

    def _compute_frequencies(self, seats: np.ndarray) -> np.ndarray:
        """Shape (parties, seat counts): proportional to the probability of each count.

        For independent list races it is the exact convolution of their distributions.
        """
        if not (self._lists and self._has_independent_races):
            return count_frequencies(seats, self.chamber_sizes.max())
        by_party = zip(*(lists.party_probabilities for lists in self._lists), strict=True)
        return np.array([reduce(np.convolve, probabilities) for probabilities in by_party])

    def _choose_list_seats(self, frequencies: np.ndarray, seat_count: int) -> list[np.ndarray]:
        """The headline seats of each race's lists."""
        distributions = [
            each
            for index, lists in enumerate(self._lists)
            for each in lists.get_distributions(index)
        ]
        offsets = np.cumsum([0, *(len(lists.race.candidates) for lists in self._lists)])[:-1]
        rankings = [
            [offset + index for index in ranking]
            for offset, lists in zip(offsets, self._lists, strict=True)
            for ranking in lists.rank_comparable_lists()
        ]
        return np.split(
            choose_list_seats(distributions, frequencies, seat_count, rankings), offsets[1:]
        )

    def _build_seat_table(
        self,
        totals: np.ndarray,
        frequencies: np.ndarray,
        headline: np.ndarray,
        is_shown: np.ndarray,
    ) -> pd.DataFrame:
        """One row for each party that `is_shown`, then one for each block of unmodelled seats.

        `totals` has shape (simulations, parties) and includes holdovers. `frequencies` and
        `headline` are of the seats that are up for election.
        """
        parties, unmodelled = np.array(self._election.parties, object), self._settings.unmodelled
        majority_probability = self._compute_majority_probabilities(totals, frequencies)[is_shown]
        frequencies, headline = frequencies[is_shown], headline[is_shown]
        probabilities, holdovers = normalize_shares(frequencies * 1.0), self._holdovers[is_shown]
        low, high = extend_range(compute_seat_quantiles(frequencies), headline)
        fixed = np.array(list(unmodelled.values()), int)
        columns = {
            "party": [*parties[is_shown], *unmodelled],
            "seats": [*headline + holdovers, *fixed],
            "mean": [*probabilities @ np.arange(probabilities.shape[1]) + holdovers, *fixed],
            "low": [*low + holdovers, *fixed],
            "high": [*high + holdovers, *fixed],
            "majority_probability": [*majority_probability, *(fixed >= self.majority) * 1.0],
        }
        if holdovers.any():
            columns["holdovers"] = [*holdovers, *np.zeros_like(fixed)]
        statistics = pd.DataFrame(self._sum_list_statistics(), parties)
        return pd.DataFrame(columns).join(statistics, on="party").fillna(0)

    def _compute_majority_probabilities(
        self, totals: np.ndarray, frequencies: np.ndarray
    ) -> np.ndarray:
        """Shape (parties,). The arguments are those of `_build_seat_table`."""
        wins_ties = [code == self._settings.tie_break for code in self._election.parties]
        if self.majority_varies:
            majorities = [compute_majority(self.chamber_sizes, each) for each in wins_ties]
            return (totals >= np.transpose(majorities)).mean(axis=0)
        majority = np.where(wins_ties, compute_majority(self.chamber_size, True), self.majority)
        minimums = (majority - self._holdovers).clip(0)
        rows = zip(normalize_shares(frequencies * 1.0), minimums, strict=True)
        return np.array([probabilities[minimum:].sum() for probabilities, minimum in rows])

    def _sum_list_statistics(self) -> dict[str, np.ndarray]:
        """Means by party. Probabilities are omitted unless each party is exactly one list."""
        is_one_to_one = len(self._lists) == 1 and self._election.has_whole_parties
        statistics: dict[str, np.ndarray] = {}
        for lists in self._lists:
            for name, by_list in lists.statistics.items():
                if by_list.ndim == 1 and (is_one_to_one or not name.endswith("_probability")):
                    statistics[name] = statistics.get(name, 0) + by_list @ lists.race.party_weights
        return statistics

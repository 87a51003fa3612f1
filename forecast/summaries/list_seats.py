"""The seat distributions of one race's lists, and of the parties that those lists sit in."""

from collections import defaultdict
from functools import reduce
from typing import cast

import numpy as np
import pandas as pd

from forecast.domain import (
    INTERVAL_LEVELS,
    ComparableLists,
    Election,
    ElectoralSystem,
    ListLayout,
    Race,
    RuleScope,
    SeatAllocation,
    TierAllocation,
    VoteSimulations,
    compute_interval,
    compute_seat_quantiles,
    count_frequencies,
    extend_range,
    normalize_shares,
)
from forecast.electoral_systems.components.lower_tier import sum_over_areas
from forecast.summaries.headline_seats import ListSeatDistribution


class ListAccumulator:
    """Keeps seat frequencies by list and by party, and every simulation's shares by list."""

    def __init__(self, race: Race, layout: ListLayout, expected_votes: np.ndarray) -> None:
        """`expected_votes` has shape (areas, lists)."""
        self.race, self.layout = race, layout
        self._expected_shares = 100 * normalize_shares(expected_votes.sum(axis=0)).astype(float)
        self._party_splits = _build_party_splits(race, layout.max_seats)
        list_count, party_count = race.party_weights.shape
        self._list_frequencies = np.zeros((list_count, layout.max_seats + 1))
        self._party_frequencies = np.zeros((party_count, layout.max_seats + 1))
        self._exception_counts, self._simulation_count = np.zeros(list_count), 0
        self._shares: list[np.ndarray] = []
        self._statistic_sums: dict[str, np.ndarray] = {}
        self._area_frequencies = np.zeros((len(race.areas), list_count, 0), int)
        """By area, list and seat count from 1. The last axis grows to the largest count so far."""

    @property
    def party_probabilities(self) -> np.ndarray:
        """Shape (parties, max_seats + 1): the distribution of each party's seats in this race."""
        return self._party_frequencies / self._simulation_count

    @property
    def statistics(self) -> dict[str, np.ndarray]:
        """Means over simulations, by column name. `mean_seats` is (areas, lists), and the others (lists,)."""
        return {name: sums / self._simulation_count for name, sums in self._statistic_sums.items()}

    def add_batch(self, votes: VoteSimulations, allocation: SeatAllocation) -> np.ndarray:
        """Add a batch, and return its seats with shape (simulations, parties)."""
        tiers = cast(TierAllocation, allocation.tiers)
        party_seats = self.sum_by_party(allocation.seats.T)
        self._list_frequencies += count_frequencies(allocation.seats, self.layout.max_seats)
        self._party_frequencies += count_frequencies(party_seats, self.layout.max_seats)
        statistics = {
            "mean_seats": allocation.area_seats,
            "threshold_probability": tiers.is_qualified,
            "mean_local": None if tiers.upper is None else tiers.local.sum(axis=0),
            "overhang_probability": None if tiers.overhang is None else tiers.overhang > 0,
            "bonus_probability": None if tiers.bonus is None else tiers.bonus > 0,
            "mean_bonus": tiers.bonus,
        }
        for name, values in statistics.items():
            if values is not None:
                self._statistic_sums[name] = self._statistic_sums.get(name, 0) + values.sum(axis=-1)
        self._add_area_seats(allocation)
        is_exceptional = tiers.is_exceptional
        self._exception_counts += len(votes) if is_exceptional is None else is_exceptional.sum(1)
        self._shares.append(normalize_shares(sum_over_areas(votes.main)))
        self._simulation_count += len(votes)
        return party_seats

    def _add_area_seats(self, allocation: SeatAllocation) -> None:
        """Count the seats that lists take in each area, if there are several areas.

        Areas with a single winner are counted only if the winner may not be seated.
        """
        area_count, list_count, width = self._area_frequencies.shape
        winner_seats = cast(ElectoralSystem, self.race.system).count_winner_seats(allocation)
        if winner_seats is not None:
            seats, lists = winner_seats.T, cast(np.ndarray, allocation.winners).T.clip(0)
        elif allocation.area_seats is not None and len(allocation.area_seats) == area_count > 1:
            seats = allocation.area_seats
            lists = np.broadcast_to(np.arange(list_count)[:, None], (area_count, list_count, 1))
        else:
            return
        size = max(width, int(seats.max())) + 1
        counts = [
            np.bincount((size * indices + values).ravel(), minlength=list_count * size)
            for indices, values in zip(lists, seats, strict=True)
        ]
        frequencies = np.reshape(counts, (area_count, list_count, size))[..., 1:]
        frequencies[..., :width] += self._area_frequencies
        self._area_frequencies = frequencies

    def sum_by_party(self, list_seats: np.ndarray) -> np.ndarray:
        """Map seats from (lists, ...) to (..., parties)."""
        pairs = zip(self._party_splits, list_seats, strict=True)
        return reduce(np.add, (split[seats] for split, seats in pairs))

    def get_distributions(self, race_index: int) -> list[ListSeatDistribution]:
        pairs = zip(
            self._list_frequencies / self._simulation_count, self._party_splits, strict=True
        )
        return [ListSeatDistribution(race_index, *pair) for pair in pairs]

    def rank_comparable_lists(self) -> list[list[int]]:
        """Sets of list indices that the law treats alike in one count, in descending order of votes.

        A list is omitted if exceptions determine its seats often enough to affect its interval.
        """
        is_regular = self._exception_counts <= INTERVAL_LEVELS[0] * self._simulation_count
        rankings = defaultdict(list)
        for index in np.argsort(-self._expected_shares, kind="stable").tolist():
            if is_regular[index] and self.race.main_ballot.is_named[index]:
                rankings[self.layout.treatments[index]].append(index)
        return [ranking for ranking in rankings.values() if len(ranking) > 1]

    def build_scope(self) -> RuleScope:
        codes = self.race.main_ballot.candidate_codes
        comparable = [
            ComparableLists(poll_file=self.race.poll_file, lists=[codes[i] for i in ranking])
            for ranking in self.rank_comparable_lists()
        ]
        return self.layout.scope.model_copy(update={"comparable": comparable})

    def build_table(self, headline_seats: np.ndarray, parties: list[str]) -> pd.DataFrame:
        """This race's rows of the table `lists`. `headline_seats` has an entry for every list."""
        race, share, frequencies = self.race, self._expected_shares, self._list_frequencies
        share_bounds = compute_interval(np.concatenate(self._shares)).astype(float)
        share_low, share_high = extend_range(100 * share_bounds, share)
        low, high = extend_range(compute_seat_quantiles(frequencies), headline_seats)
        previous_share = 100 * race.main_ballot.previous_shares
        groups = (dict.fromkeys(candidate.party_indices) for candidate in race.candidates)
        columns = {
            "country": race.country,
            "list": race.main_ballot.candidate_codes,
            "share": share,
            "seats": headline_seats,
            "low": low,
            "high": high,
            "mean": frequencies @ np.arange(frequencies.shape[1]) / self._simulation_count,
            "share_low": share_low,
            "share_high": share_high,
            "previous_share": np.where(previous_share > 0, previous_share, np.nan),
            "group": ["|".join(parties[index] for index in indices) for indices in groups],
            "poll_file": race.poll_file,
        }
        return pd.DataFrame(columns)[self.layout.can_win]

    def build_area_table(self, election: Election) -> pd.DataFrame:
        """One row for each area and list that ever takes a seat there, under the list's party."""
        areas, lists = np.nonzero(self._area_frequencies.any(axis=2))
        positive = self._area_frequencies[areas, lists]
        counts = positive.sum(axis=1)
        frequencies = np.column_stack([self._simulation_count - counts, positive])
        mean = frequencies @ np.arange(frequencies.shape[1]) / self._simulation_count
        low, _, high = compute_seat_quantiles(frequencies)
        columns = {
            "area": election.areas.table.index[self.race.area_indices[areas]],
            "party": np.array(election.parties, object)[self.race.party_weights[lists].argmax(1)],
            "mean": mean,
            "low": low,
            "high": high,
            "seat_probability": counts / self._simulation_count,
        }
        return pd.DataFrame(columns)


def build_area_seat_tables(
    election: Election, races: list[ListAccumulator]
) -> dict[str, pd.DataFrame]:
    """The table `area_seats` by name, if one race's lists and areas are the reported ones."""
    if len(races) > 1 or not election.has_whole_parties:
        return {}
    table = races[0].build_area_table(election)
    is_by_area = len(races[0].race.areas) == len(election.areas)
    return {"area_seats": table} if is_by_area and len(table) else {}


def sum_party_seats(election: Election, allocations: list[SeatAllocation]) -> np.ndarray:
    """Shape (parties,): the seats in the first simulation of `allocate_election_seats`."""
    total = np.zeros(len(election.parties), int)
    for race, allocation in zip(election.races, allocations, strict=False):
        seats = allocation.seats[0]
        if race.system and (layout := race.system.list_layout):
            splits = _build_party_splits(race, layout.max_seats)
            seats = splits[np.arange(len(seats)), seats].sum(axis=0)
        total += seats
    return total


def _build_party_splits(race: Race, max_seats: int) -> np.ndarray:
    """Shape (lists, max_seats + 1, parties): each party's part of each possible seat count of a list."""
    orders = (candidate.party_indices for candidate in race.candidates)
    seat_parties = [[order[min(n, len(order) - 1)] for n in range(max_seats)] for order in orders]
    one_hot = np.eye(race.party_weights.shape[1], dtype=np.int16)[np.array(seat_parties)]
    return np.pad(one_hot.cumsum(axis=1, dtype=np.int16), ((0, 0), (1, 0), (0, 0)))

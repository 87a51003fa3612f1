"""Vote shares and win probabilities by nation, region and contest."""

from collections import defaultdict

import numpy as np
import pandas as pd

from forecast.domain import (
    SIMULATION_UNITS,
    Contests,
    Election,
    SeatAllocation,
    VoteSimulations,
    build_share_table,
    compute_interval,
    count_frequencies,
    normalize_shares,
)

STORED_SIMULATION_COUNT = 1_000
"""The number of simulations whose shares by contest are stored."""


class ShareAccumulator:
    """Keeps every simulation's national and regional shares, and running sums by contest."""

    def __init__(self, election: Election, contests: Contests, expected: VoteSimulations) -> None:
        """`expected` is one simulation, by reported area and party."""
        self._election, self._contests, self._expected = election, contests, expected
        self._region_indicators = pd.get_dummies(election.areas.regions).to_numpy(np.float32).T
        shape = contests.is_eligible.shape
        self._bound_sums, self._win_counts = np.zeros((2, *shape)), np.zeros(shape)
        self._final_counts, self._final_share_sums = np.zeros((2, *shape))
        self._final_totals: list[np.ndarray] = []
        self._column_sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(shape))
        self._tie_rng = np.random.default_rng(0)
        self._stored: list[np.ndarray] = []
        self._regional: list[np.ndarray] = []
        self._national: list[np.ndarray] = []

    def add_batch(self, votes: VoteSimulations, allocations: list[SeatAllocation]) -> None:
        """`votes` are by reported area and party. If no allocation decides a contest, its leader wins."""
        shares, winners = allocations[0].contest_shares, allocations[0].winners
        if shares is None or winners is None:
            shares = self._contests.compute_shares(votes.local)
            winners = self._contests.find_leaders(shares)
            if known_winners := self._contests.known_winners:
                winners = known_winners.override_winners(winners, self._tie_rng)
        self._bound_sums += len(votes) * compute_interval(shares)
        self._win_counts += count_frequencies(winners, shares.shape[-1] - 1)
        if (final_votes := allocations[0].final_votes) is not None:
            totals = final_votes.sum(axis=-1, keepdims=True)
            self._final_counts += np.count_nonzero(final_votes, axis=0)
            self._final_totals.append(np.count_nonzero(totals[..., 0], axis=0))
            self._final_share_sums += (final_votes / totals.clip(1e-30)).sum(axis=0)
        for name, means in allocations[0].contest_means.items():
            self._column_sums[name] += len(votes) * means
        if (count := STORED_SIMULATION_COUNT - sum(map(len, self._stored))) > 0:
            units = (shares[:count] * SIMULATION_UNITS).round()
            self._stored.append(units.astype(np.uint16, order="C"))
        regional_votes = (self._region_indicators @ votes.main.T).T
        self._regional.append(normalize_shares(regional_votes))
        self._national.append(normalize_shares(regional_votes.sum(axis=1)))

    def build_tables(self, area_columns: dict[str, np.ndarray]) -> dict[str, pd.DataFrame]:
        """`area_columns` are further columns for the table `areas`, each (contests, parties)."""
        election, contests, expected = self._election, self._contests, self._expected.main[0]
        parties, national = election.parties, np.concatenate(self._national)
        simulation_count, national_bounds = len(national), compute_interval(national)[:, None]
        leaders = np.where(self._find_contenders(), national, -1).argmax(axis=1)
        lead_probabilities = np.bincount(leaders, minlength=len(parties)) / simulation_count
        win_probabilities = self._win_counts / simulation_count
        is_nationwide = len(contests.table) == len(election.ballots) == 1
        return {
            "national": build_share_table(
                pd.DataFrame(index=[0]),
                parties,
                normalize_shares(expected.sum(axis=0))[None],
                national_bounds,
                most_votes_probability=lead_probabilities[None],
            ),
            "areas": build_share_table(
                pd.DataFrame({"area": contests.table.index}),
                parties,
                contests.compute_shares(self._expected.local[0]),
                national_bounds if is_nationwide else self._bound_sums / simulation_count,
                win_probability=win_probabilities,
                **self._compute_final_count_columns(win_probabilities),
                **{name: sums / simulation_count for name, sums in self._column_sums.items()},
                **area_columns,
            ),
            "regions": build_share_table(
                pd.DataFrame({"region": election.areas.regions.categories}),
                parties,
                normalize_shares(self._region_indicators @ expected),
                compute_interval(np.concatenate(self._regional)),
            ),
            "simulated_shares": pd.DataFrame(100 * national, columns=parties),
            "simulated_areas": pd.DataFrame(
                np.concatenate(self._stored).reshape(-1, len(parties)), columns=parties
            ),
        }

    def _find_contenders(self) -> np.ndarray:
        """The mask of parties that can lead nationally. A pooled party must be eligible everywhere."""
        has_named_candidate = [
            race.party_weights[race.main_ballot.is_named].any(axis=0)
            for race in self._election.races
        ]
        return np.any(has_named_candidate, axis=0) | self._contests.is_eligible.all(axis=0)

    def _compute_final_count_columns(self, win_probabilities: np.ndarray) -> dict[str, np.ndarray]:
        """How often a party reaches the count after transfers, and its mean percentage when it does.

        A simulation that contradicts a declared winner has no final count, and is ignored.
        """
        counts = self._final_counts
        if not self._final_totals:
            return {}
        probabilities = counts / np.sum(self._final_totals, axis=0)[:, None].clip(1)
        return {
            "final_two_probability": np.maximum(probabilities, win_probabilities),
            "final_share": 100 * self._final_share_sums / np.where(counts > 0, counts, np.nan),
        }

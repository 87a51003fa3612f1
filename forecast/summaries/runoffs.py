"""Who reaches the run-off for one office, who wins it, and the result of each pair."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from forecast.domain import TABLE_COLUMNS, SeatAllocation, compute_interval, extend_range
from forecast.domain.runoffs import NO_FINALIST, RunoffAllocation


class RunoffAccumulator:
    """Keeps each simulation's finalists, run-off share and winner."""

    def __init__(self, parties: Sequence[str]) -> None:
        self._parties = parties
        self._batches: list[pd.DataFrame] = []
        self._poll_counts = np.zeros((len(parties), len(parties)), int)

    def add_batch(self, allocation: SeatAllocation) -> None:
        """An allocation without a run-off is ignored."""
        if isinstance(allocation, RunoffAllocation):
            batch = pd.DataFrame(allocation.finalists, columns=["first", "second"])
            winners = allocation.seats.argmax(axis=1)
            self._batches.append(batch.assign(share=100 * allocation.runoff_shares, winner=winners))
            self._poll_counts = allocation.poll_counts

    def extend_tables(self, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        """Return `tables` with the table `runoffs`, and with further columns in `national`."""
        if not self._batches:
            return tables
        rows = pd.concat(self._batches, ignore_index=True)
        has_runoff = rows["first"] != NO_FINALIST

        def compute_probabilities(indices: np.ndarray) -> pd.Series:
            counts = np.bincount(indices.ravel(), minlength=len(self._parties))
            return tables["national"]["party"].map(pd.Series(counts / len(rows), self._parties))

        national = tables["national"].assign(
            runoff_probability=compute_probabilities(
                rows[has_runoff][["first", "second"]].to_numpy()
            ),
            win_probability=compute_probabilities(rows["winner"].to_numpy()),
            outright_probability=compute_probabilities(rows["winner"][~has_runoff].to_numpy()),
        )
        pairs = [
            self._summarize_pair(group, len(rows))
            for _, group in rows[has_runoff].groupby(["first", "second"])
        ]
        runoffs = pd.DataFrame(pairs, columns=TABLE_COLUMNS["runoffs"])
        runoffs = runoffs.sort_values("probability", ascending=False, kind="stable")
        return tables | {"national": national, "runoffs": runoffs.reset_index(drop=True)}

    def _summarize_pair(self, rows: pd.DataFrame, simulation_count: int) -> tuple[object, ...]:
        """The candidate with the larger mean share comes first."""
        first, second, shares = (
            rows["first"].iat[0],
            rows["second"].iat[0],
            rows["share"].to_numpy(),
        )
        poll_count = self._poll_counts[first, second]
        if shares.mean() < 50:
            first, second, shares = second, first, 100 - shares
        share = shares.mean(dtype=float)
        low, high = extend_range(compute_interval(shares), share)
        return (
            *(self._parties[first], self._parties[second], len(rows) / simulation_count),
            *(share, float(low), float(high), (rows["winner"] == first).mean(), poll_count),
        )

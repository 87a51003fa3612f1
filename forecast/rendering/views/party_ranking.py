"""National figures in rank order, with each set of sisters ranked as one party."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np

from forecast.domain import INTERVAL_LEVELS, extend_range
from forecast.rendering.view_models import EstimateRow, PartyView, SeatRow, Standing
from forecast.rendering.views.outlook_builder import OutlookBuilder


class PartyRow(Protocol):
    """A dataclass whose field `party` is a PartyView."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def party(self) -> Any: ...


@dataclass(frozen=True)
class PartyRanking:
    """In each ranked list, a row for a set of sisters is followed by a row for each member."""

    builder: OutlookBuilder
    seat_rows: list[SeatRow]
    standings: list[Standing]

    @cached_property
    def joint_parties(self) -> list[PartyView]:
        """One for each set of sisters, in its first member's colour. Its code is its name, if free."""
        parties = self.builder.parties
        codes = {party.code for party in parties}
        return [
            replace(
                parties[members[0]],
                code=f"{name} (joint)" if name in codes else name,
                name=name,
                full_name="",
                members=tuple(parties[index] for index in members),
            )
            for name, members in self.builder.sisters.items()
        ]

    @cached_property
    def seats(self) -> list[EstimateRow]:
        """Unmodelled seats come last. Empty if no seats are shown."""

        def merge_rows(party: PartyView, rows: list[EstimateRow]) -> EstimateRow:
            bloc = self.builder.build_bloc(party.name, party.indices)
            previous = _sum_known_values(row.previous for row in rows)
            return EstimateRow(party, bloc.central, bloc.low, bloc.high, previous)

        rows = [
            EstimateRow(row["party"], row["seats"], row["low"], row["high"], row["previous"])
            for row in self.seat_rows
        ]
        return self.rank_rows(rows, merge_rows, lambda row: row.central if row.modelled else -1)

    @cached_property
    def shares(self) -> list[Standing]:
        simulated = self.builder.outcomes.forecast.tables.simulated_shares.to_numpy()
        return self.rank_standings(self.standings, simulated)

    def rank_standings(self, standings: list[Standing], simulated: np.ndarray) -> list[Standing]:
        """Rank by share. `simulated` has those shares in percent, with shape (simulations, parties)."""

        def merge_rows(party: PartyView, rows: list[Standing]) -> Standing:
            share = round(sum(row.share for row in rows), 1)
            totals = simulated[:, party.indices].sum(axis=1)
            low, high = extend_range(np.quantile(totals, INTERVAL_LEVELS), np.array(share))
            previous = _sum_known_values(row.previous for row in rows)
            return Standing(party, share, float(low), float(high), 0, previous)

        return self.rank_rows(standings, merge_rows, lambda row: row.share)

    def rank_rows[Row: PartyRow](
        self,
        rows: Sequence[Row],
        merge_rows: Callable[[PartyView, list[Row]], Row],
        get_value: Callable[[Row], float],
    ) -> list[Row]:
        """Sort `rows` by descending value, stably. `merge_rows` builds each joint party's row."""
        blocks = [[row] for row in rows]
        for joint in self.joint_parties:
            if members := [row for row in rows if row.party in joint.members]:
                marked = [replace(r, party=replace(r.party, is_sister=True)) for r in members]
                blocks = [block for block in blocks if block[0].party not in joint.members]
                blocks.append([merge_rows(joint, members), *marked])
        blocks.sort(key=lambda block: -get_value(block[0]))
        return [row for block in blocks for row in block]

    def add_joint_values[Value: (float, np.ndarray)](
        self, values: Mapping[str, Value]
    ) -> dict[str, Value]:
        """Extend `values`, which are by party code, by the sum of each joint party's members."""
        return {
            joint.code: sum(terms[1:], terms[0])
            for joint in self.joint_parties
            if (terms := [values[party.code] for party in joint.members if party.code in values])
        } | dict(values)


def exclude_sisters[Row: PartyRow](rows: Iterable[Row]) -> list[Row]:
    """Keep the rows of a ranked list that compete for a rank, which sum to the whole."""
    return [row for row in rows if not row.party.is_sister]


def _sum_known_values(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None

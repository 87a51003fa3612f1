"""Combine parties into sides and blocs, with probabilities that are rounded to sum to 1."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from forecast.domain import INTERVAL_LEVELS
from forecast.rendering.rounding import round_chances, round_to_percent
from forecast.rendering.view_models import EstimateRow, PartyView
from forecast.rendering.wording.outlook import Bloc, Outlook, Side
from forecast.summaries.simulated_outcomes import SimulatedOutcomes


@dataclass(frozen=True)
class OutlookBuilder:
    outcomes: SimulatedOutcomes
    parties: list[PartyView]
    estimates: list[EstimateRow]
    """The national seats or shares, in descending order."""
    sisters: Mapping[str, list[int]]
    coalitions: Mapping[str, list[int]]

    def build_outlook(self) -> Outlook:
        counts = np.bincount(self.outcomes.winners + 1, minlength=len(self.parties) + 1)
        no_winner, *wins = round_chances(counts / counts.sum())
        merged = {index for members in self.sisters.values() for index in members}
        sides = [
            self._build_side(row.party, row, [row.party.number], wins)
            for row in self.estimates
            if row.modelled and row.party.number not in merged
        ]
        for name, members in self.sisters.items():
            party = replace(self.parties[members[0]], name=name)
            sides.append(self._build_side(party, self.build_bloc(name, members), members, wins))
        sides.sort(key=lambda side: -side.central)
        blocs = [self.build_bloc(name, members) for name, members in self.coalitions.items()]
        majority = self.outcomes.forecast.record.majority
        even_splits = self.outcomes.find_even_splits(self.outcomes.party_totals).sum()
        even_split = round(no_winner * even_splits / max(counts[0], 1), 2)
        return _round_bloc_probabilities(Outlook(sides, majority, no_winner, blocs, even_split))

    def build_bloc(self, name: str, members: list[int]) -> Bloc:
        """Summarize the total seats of the parties at `members`.

        The central value is the median, except that one party or a group of sisters keeps the
        value in the `seats` table.
        """
        totals = self.outcomes.party_totals[:, members].sum(axis=1)
        low, high = compute_seat_interval(totals)
        central: float = int(np.quantile(totals, 0.5, method="inverted_cdf"))
        if len(members) == 1 or sorted(members) in map(sorted, self.sisters.values()):
            central = sum(row.central for row in self.estimates if row.party.number in members)
        return Bloc(
            name,
            members,
            central,
            min(low, central),
            max(high, central),
            self.outcomes.compute_majority_probability(members),
            [self.parties[index] for index in members],
        )

    def _build_side(
        self, party: PartyView, total: EstimateRow | Bloc, members: list[int], wins: list[float]
    ) -> Side:
        majority = round_to_percent(self.outcomes.compute_majority_probability(members)) / 100
        return Side(
            party,
            total.central,
            total.low,
            total.high,
            members=members,
            wins=wins[party.number],
            majority=min(majority, wins[party.number]),
        )


def compute_seat_interval(seats: np.ndarray) -> tuple[int, int]:
    """Return the 95% interval of `seats`, shape (simulations,)."""
    low, high = np.quantile(seats, INTERVAL_LEVELS, method="inverted_cdf")
    return int(low), int(high)


def _round_bloc_probabilities(outlook: Outlook) -> Outlook:
    """The rival blocs' majorities and a deadlock are exclusive, so they are rounded jointly."""
    rivals = outlook.rival_blocs
    exact = [*(bloc.majority for bloc in rivals), outlook.deadlock_probability]
    rounded = dict(zip((bloc.name for bloc in rivals), round_chances(exact), strict=False))
    blocs = [
        replace(bloc, majority=rounded.get(bloc.name, bloc.majority)) for bloc in outlook.blocs
    ]
    return replace(outlook, blocs=blocs)

"""The national figures from which headlines and summaries are written."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

from forecast.rendering.view_models import EstimateRow, OutcomeView, PartyView


@dataclass(frozen=True, kw_only=True)
class Side(EstimateRow):
    """A party, or a group of sisters under its joint name, that can win the election."""

    members: list[int]
    """The indices of the party and its sisters."""
    wins: float
    """The win probability, rounded jointly with those of the other sides to sum to 1."""
    majority: float
    """The probability of a majority."""

    @property
    def code(self) -> str:
        return self.party.code

    @property
    def name(self) -> str:
        return self.party.name


@dataclass(frozen=True)
class Bloc:
    """A coalition's total seats, with their 95% interval."""

    name: str
    members: list[int]
    central: float
    low: float
    high: float
    majority: float
    """The probability of a majority."""
    parties: Sequence[PartyView] = ()
    """The parties at `members`."""

    @property
    def first_member(self) -> PartyView | None:
        return next(iter(self.parties), None)

    @property
    def majority_outcome(self) -> OutcomeView:
        return OutcomeView(f"Majority for {self.name}", self.majority)


@dataclass(frozen=True)
class Outlook:
    sides: list[Side]
    """In descending order of `central`."""
    majority: int
    nobody_wins: float
    blocs: list[Bloc] = field(default_factory=list)
    even_split: float = 0
    """The part of `nobody_wins` in which two sides have half of the seats each."""

    @property
    def rival_blocs(self) -> list[Bloc]:
        """The disjoint pair of blocs with the most seats, likelier first; or else the first bloc."""
        pairs = [p for p in combinations(self.blocs, 2) if not {*p[0].members} & {*p[1].members}]
        largest = max(pairs, key=lambda pair: pair[0].central + pair[1].central, default=None)
        return sorted(largest or self.blocs[:1], key=lambda bloc: -bloc.majority)

    @property
    def deadlock_probability(self) -> float:
        """The probability that none of `rival_blocs` has a majority."""
        return max(0.0, round(1 - sum(bloc.majority for bloc in self.rival_blocs), 9))

    @property
    def even_split_outcome(self) -> OutcomeView:
        return OutcomeView("A tied chamber", self.even_split)

    @property
    def deadlock_outcome(self) -> OutcomeView:
        blocs = self.rival_blocs
        name = blocs[0].name if len(blocs) == 1 else "either bloc"
        return OutcomeView(f"No majority for {name}", self.deadlock_probability)

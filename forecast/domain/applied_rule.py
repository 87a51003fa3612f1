"""A country's electoral rule and the districts and lists that it was applied to, as stored in a run record."""

from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel

from forecast.config import Rule


class ComparableLists(BaseModel):
    """Lists that the law treats alike in one count, so that their seats are monotonic in their votes."""

    poll_file: str
    lists: list[str]


class RuleScope(BaseModel):
    """The districts and lists that were counted. They determine which provisions took effect."""

    district_count: int = 1
    region_count: int = 1
    has_list_lengths: bool = False
    coalitions: dict[str, int] = {}
    """The number of member parties of each joint list."""
    alliances: list[list[str]] = []
    independents: list[str] = []
    minorities: list[str] = []
    comparable: list[ComparableLists] = []

    @classmethod
    def merge_races(cls, scopes: Sequence[Self]) -> Self:
        """Combine the scopes of one country's races."""
        return cls(
            district_count=sum(scope.district_count for scope in scopes),
            region_count=max(scope.region_count for scope in scopes),
            has_list_lengths=any(scope.has_list_lengths for scope in scopes),
            coalitions={name: size for scope in scopes for name, size in scope.coalitions.items()},
            alliances=[alliance for scope in scopes for alliance in scope.alliances],
            independents=[name for scope in scopes for name in scope.independents],
            minorities=[name for scope in scopes for name in scope.minorities],
            comparable=[lists for scope in scopes for lists in scope.comparable],
        )


class AppliedRule(Rule):
    by_flows: bool = False
    """True if the formula "transferable" was counted with a table of transfer flows."""
    scope: RuleScope | None = None
    """None in a record from a version that did not store it."""

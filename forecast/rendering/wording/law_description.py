"""Sentences for readers that state only those provisions of a law that a forecast applied."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from pydantic import BaseModel

from forecast.config import VALID_VOTES, UpperTier
from forecast.domain import AppliedRule, RuleScope
from forecast.rendering.wording.formatting import join_names

FORMULAS = {
    "dhondt": "Seats are shared out by the D’Hondt method, which slightly favours larger lists.",
    "sainte_lague": "Seats are shared out by the Sainte-Laguë method, which treats large and small lists alike.",
    "largest_remainder": "Lists get a seat for each full quota of votes, and the largest remainders take the rest.",
    "transferable": (
        "Voters rank candidates, under the single transferable vote. Polls do not give rankings, so we "
        "approximate it by the D’Hondt method in each constituency."
    ),
}
BY_FLOWS = (
    "Voters rank candidates, under the single transferable vote. Polls do not give rankings, so we "
    "pass surpluses and excluded candidates’ votes first within each party, and then by a table of "
    "flows between parties, allowing for those flows to be wrong."
)
QUOTA_BASES = {"qualifying": "the qualifying lists’ votes", "all": "all valid votes"}
QUOTA_ROUNDINGS = {
    "none": "",
    "down": ", rounded down",
    "nearest": ", rounded to the nearest vote",
    "up": ", rounded up",
}
VOTE_TRANSFERS = {
    "losers": "Votes for a party’s losing candidates are added to its list’s, if the list qualifies.",
    "losers_and_surplus": (
        "Votes for a party’s losing candidates, and those that its winners did not need, are added "
        "to its list’s, if the list qualifies."
    ),
}
EXCESS = {
    "kept": "A party that wins more {0} seats than its share keeps them, and the others share the rest.",
    "overhang": "A party that wins more {0} seats than its share keeps them, and the chamber grows.",
    "returned": "A party that wins more {0} seats than its share hands its weakest back to other parties.",
    "unseated": "If a party wins more {0} seats than its share, its weakest winners are not seated.",
}


@dataclass(frozen=True)
class RuleDescription:
    rule: AppliedRule
    names: Mapping[str, str]
    """Display names by party code. A list that is not a party is shown by its own name."""
    local_noun: str = "district"
    """The word for where seats are won first."""
    added_noun: str = "levelling"
    """The word for the upper tier's seats."""

    @property
    def scope(self) -> RuleScope:
        return self.rule.scope or RuleScope()

    def describe_districts(self) -> Iterator[str]:
        """How the seats of the districts are allocated to lists."""
        rule, district_count = self.rule, self.scope.district_count
        if district_count > 1 and rule.national_first:
            yield "Seats are won nationally, and then divided between each list’s districts."
        elif district_count > 1:
            yield f"There are {district_count} constituencies, each counted on its own."
        yield from self.describe_bonus()
        yield from self._describe_count()

    def describe_list_tier(self) -> Iterator[str]:
        """How the list seats of a parallel system are allocated."""
        tier = self.rule.list_tier
        assert tier
        if tier.regions:
            yield (
                f"Another {tier.total_seats} seats go to lists, in {len(tier.regions)} regions "
                "that are each counted on their own."
            )
        else:
            yield f"Another {tier.seats} seats go to national lists."
        yield "List seats are added to constituency seats, and do not make up for a shortfall of them."
        if tier.vote_transfer != "none":
            yield VOTE_TRANSFERS[tier.vote_transfer]
        yield from self._describe_count()

    def describe_thresholds(self) -> Iterator[str]:
        """The thresholds of both tiers and the ways past them, without the rest of the law."""
        rule = self.rule
        if rule.threshold or rule.national_threshold:
            yield from self._describe_threshold()
            yield from self._describe_coalitions()
            yield from self._describe_exceptions()
        if rule.upper_tier and rule.upper_tier.threshold:
            yield from self._describe_upper_threshold(rule.upper_tier)

    def describe_bonus(self) -> Iterator[str]:
        if not (bonus := self.rule.bonus):
            return
        seats = "one seat" if bonus.seats == 1 else f"{bonus.seats} seats"
        if bonus.threshold:
            yield (
                f"The list with the most votes takes a bonus of {seats}, if it has at least "
                f"{bonus.threshold:g}% of the vote."
            )
        else:
            yield f"The list with the most votes takes a bonus of {seats}."
        if bonus.step:
            yield (
                f"The bonus grows by one seat for every further {bonus.step:g}% of the vote, "
                f"up to {bonus.max_seats} seats."
            )
        if bonus.per_member and self.scope.coalitions:
            yield (
                "A coalition takes the bonus only if its votes, divided by the number of its "
                "parties, exceed those of the largest single party, which otherwise comes first for it."
            )
        yield f"The rest of the {self.rule.total_seats} seats are shared between all qualifying lists."

    def _describe_count(self) -> Iterator[str]:
        rule = self.rule
        yield from self.describe_formula()
        if rule.formula == "largest_remainder":
            yield from self._describe_quota()
        yield from self._describe_threshold()
        yield from self._describe_coalitions()
        yield from self._describe_exceptions()
        yield from self._describe_alliances()

    def describe_formula(self) -> Iterator[str]:
        yield BY_FLOWS if self.rule.by_flows else FORMULAS[self.rule.formula]
        if (first := self.rule.divisors.first) > 1:
            yield f"A first divisor of {first:g} makes a list’s first seat harder to win."

    def describe_upper_tier(self) -> Iterator[str]:
        """How compensatory seats are allocated."""
        tier, local, added = self.rule.upper_tier, self.local_noun, self.added_noun
        assert tier
        where = "in each region" if tier.level == "region" else "nationally"
        if tier.seats:
            yield (
                f"Then {added} seats bring each party up to its share of all {tier.seats} seats, "
                f"by the lists’ votes {where}."
            )
        else:
            yield (
                f"Then {added} seats, {tier.added} {where}, go to the parties whose {local} seats "
                "fall furthest short of their lists’ votes."
            )
        if tier.formula:
            yield "Its share is a seat for each full quota of votes, and the largest remainders take the rest."
        if tier.threshold:
            yield from self._describe_upper_threshold(tier)
        else:
            yield "There is no threshold for them."
        if tier.regional_lists and tier.excess == "unseated" and self.scope.region_count > 1:
            yield "Each party’s seats are divided between its regions, and its share is judged in each."
        yield EXCESS[tier.excess].format(local)
        if tier.excess == "returned" and (smallest := tier.smallest_returning_district) > 1:
            yield f"No seat is handed back in a {local} with fewer than {smallest} seats."
        if tier.majority_guarantee:
            yield (
                "A party with more than half of the qualifying parties’ votes gets any further "
                "seats that it needs for a majority."
            )

    def describe_limits(self) -> Iterator[str]:
        """The caps on a list's seats, and the law's own note."""
        if self.scope.has_list_lengths:
            yield "A list wins no more seats than it has candidates."
            if (tier := self.rule.upper_tier) and tier.exhausted_lists == "vacant":
                yield "Seats that a party cannot fill stay empty."
        if self.scope.independents:
            yield "An independent can fill only one seat."
        if self.rule.note:
            yield self.rule.note

    def _describe_upper_threshold(self, tier: UpperTier) -> Iterator[str]:
        local, wins = self.local_noun, tier.lifted_by_wins
        where = "in the region" if tier.level == "region" else "nationally"
        or_wins = f", or {wins} {local} seat{'s' if wins > 1 else ''}" if wins else ""
        yield f"To share in the {self.added_noun} seats, a party needs {tier.threshold:g}% {where}{or_wins}."
        if tier.lifted_by_regions and tier.has_regional_route(self.scope.region_count):
            yield (
                f"A party also qualifies with one {local} seat’s worth of votes in each of "
                f"{tier.lifted_by_regions[0]} of the {tier.lifted_by_regions[1]} regions."
            )
        if tier.lifted_for_minorities and self.scope.minorities:
            yield f"A national minority’s party is exempt: {self._join_lists(self.scope.minorities)}."

    def _describe_quota(self) -> Iterator[str]:
        rule = self.rule
        divisor = "the seats" if rule.quota == "hare" else "one more than the seats"
        rounding = QUOTA_ROUNDINGS[rule.quota_rounding]
        if rule.quota == "droop":
            rounding = ", rounded down, plus one"
        yield f"The quota is {QUOTA_BASES[rule.quota_base]} divided by {divisor}{rounding}."
        if rule.second_quota:
            yield "Before the remainders, a second quota is applied to the unused votes."
        if rule.independent_surplus == "set_aside" and self.scope.independents:
            yield "An elected independent’s votes are set aside before the lists share the other seats."
        if rule.deferred:
            which = "those won last" if rule.defer == "last_won" else "the smallest remainders’"
            yield (
                f"The count includes {rule.deferred} more, to be filled later, which we leave out: "
                f"{which}."
            )

    def _describe_threshold(self) -> Iterator[str]:
        rule, level = self.rule, _format_threshold(self.rule.threshold)
        if rule.national_threshold:
            or_locally = f", or {level} in the {self._district_noun}" if rule.threshold else ""
            yield f"A list needs {rule.national_threshold:g}% of the national vote{or_locally}."
        elif rule.threshold:
            is_local = self.scope.district_count > 1 and not rule.national_first
            where = " in the constituency" if is_local else ""
            if rule.list_tier:
                where = " in the region" if rule.has_regional_seats else ""
            yield f"A list needs {level} of {VALID_VOTES}{where}."
        else:
            yield f"There is no threshold{' for these seats' if rule.upper_tier else ''}."
            return
        if rule.threshold_base != VALID_VOTES:
            yield (
                "We measure that against the votes for all lists, “others” included. "
                f"The law measures it against {rule.threshold_base}."
            )

    def _describe_coalitions(self) -> Iterator[str]:
        levels = self.rule.coalition_thresholds
        if not (levels and self.rule.scope):
            return
        if not self.scope.coalitions:
            yield "No list is marked as a coalition, so no coalition threshold is applied."
        for name, members in self.scope.coalitions.items():
            level = levels[min(members - 2, len(levels) - 1)]
            yield (
                f"As a coalition of {members} parties, {self._join_lists([name])} needs "
                f"{level:g}%{self._exception_level} instead."
            )

    def _describe_exceptions(self) -> Iterator[str]:
        rule, scope = self.rule, self.scope
        if scope.independents and (level := rule.independent_threshold) is not None:
            yield (
                f"An independent needs {_format_threshold(level)}{self._exception_level}."
                if level
                else "No threshold applies to an independent."
            )
        if scope.minorities and (rule.threshold or rule.national_threshold):
            seats = " for these seats" if rule.upper_tier else ""
            yield f"No threshold applies to a minority’s list{seats}: {self._join_lists(scope.minorities)}."

    def _describe_alliances(self) -> Iterator[str]:
        rule, scope = self.rule, self.scope
        if rule.by_flows or not scope.alliances:
            return
        method = "Sainte-Laguë" if rule.formula == "sainte_lague" else "D’Hondt"
        yield (
            "Allied lists pool their votes, and then divide the seats that they win by the "
            f"{method} method: {'; '.join(map(self._join_lists, scope.alliances))}."
        )
        minorities = set(scope.minorities)
        if any(minorities & set(lists) and set(lists) - minorities for lists in scope.alliances):
            level = rule.minority_threshold
            condition = f", if it has {level:g}% of the vote" if level else ""
            yield f"An allied minority’s list takes one of its alliance’s seats{condition}."

    @property
    def _exception_level(self) -> str:
        """If a rule has both thresholds, exceptions replace only the district's."""
        has_both = self.rule.threshold and self.rule.national_threshold
        return f" in the {self._district_noun}" if has_both else ""

    @property
    def _district_noun(self) -> str:
        return "region" if self.rule.list_tier else "district"

    def _join_lists(self, lists: Iterable[str]) -> str:
        return join_names([self.names.get(name, name) for name in lists])


def list_thresholds(rule: BaseModel) -> Iterator[float]:
    """Yield every percentage threshold of `rule`, including those of its upper tier."""
    for key, value in rule:
        if isinstance(value, BaseModel):
            yield from list_thresholds(value)
        elif key.endswith(("threshold", "thresholds")):
            values = value if isinstance(value, list | tuple) else [value]
            yield from (level for level in values if isinstance(level, int | float))


def _format_threshold(threshold: float | str) -> str:
    return "one seat’s worth" if isinstance(threshold, str) else f"{threshold:g}%"

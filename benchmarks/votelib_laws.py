"""Complete electoral laws composed from votelib's evaluators, which count one election at a time.

They return only each party's total. votelib does not report reallocated or unfilled seats.
"""

from collections import Counter
from fractions import Fraction
from typing import Any

from votelib.evaluate.core import Plurality
from votelib.evaluate.proportional import HighestAverages, LargestRemainder

from forecast.config import Bonus, ListTier, Rule, UpperTier

type ByParty = dict[int, int]
"""Votes or seats by party index."""


class VotelibLaw:
    """Votes are indexed by area and then by party. The last party is the pooled party."""

    def __init__(self, rule: Rule, is_mixed: bool, seats: list[int], regions: list[int]) -> None:
        """`seats` and `regions` give each area's number of seats and region index."""
        self.rule, self.is_mixed, self.seats, self.regions = rule, is_mixed, seats, regions
        step, first = rule.divisors.step, Fraction(str(rule.divisors.first))
        first_divisor = first if first > 1 else 1
        self.formula = HighestAverages(lambda won: step * won + 1 if won else first_divisor)
        self.remainders, self.plurality = LargestRemainder("hare"), Plurality()
        if rule.formula == "largest_remainder":
            self.formula = self.remainders

    def count_seats(self, votes: list[list[int]]) -> ByParty:
        tier, all_areas = self.rule.upper_tier, list(range(len(votes)))
        if self.rule.list_tier:
            return self._count_parallel_tiers(votes, self.rule.list_tier)
        if self.rule.national_first:
            return self._count_nation(_sum_votes(votes), sum(self.seats), self.rule.bonus)
        if not tier:
            return self._count_lower_tier(votes, all_areas)
        if tier.level == "nation":
            return self._count_both_tiers(votes, all_areas, tier)
        seats: Counter[int] = Counter()
        for region in set(self.regions):
            areas = [area for area in all_areas if self.regions[area] == region]
            seats.update(self._count_both_tiers(votes, areas, tier))
        return seats

    def _count_nation(self, votes: list[int], seat_count: int, bonus: Bonus | None) -> Counter[int]:
        threshold = 100 / seat_count if self.rule.threshold == "quota" else self.rule.threshold
        qualified, seats = _apply_threshold(votes, threshold), Counter[int]()
        if bonus:
            (leader,) = self.plurality.evaluate(qualified)
            if (excess := Fraction(100 * votes[leader], sum(votes)) - bonus.threshold) >= 0:
                steps = int(excess // bonus.step) if bonus.step else 0
                seats[leader] = min(bonus.seats + steps, bonus.seat_limit)
        return seats + Counter(self.formula.evaluate(qualified, seat_count - seats.total()))

    def _count_parallel_tiers(self, votes: list[list[int]], tier: ListTier) -> Counter[int]:
        seats = self._count_lower_tier(votes, list(range(len(votes))))
        for region in set(self.regions):
            rows = [row for row, own in zip(votes, self.regions, strict=True) if own == region]
            qualified = _apply_threshold(_sum_votes(rows), self.rule.threshold)
            for row in rows if tier.vote_transfer == "losers_and_surplus" else []:
                second, first = sorted(row[:-1])[-2:]
                for party in qualified:
                    qualified[party] += first - second if row[party] == first else row[party]
            seats.update(self.formula.evaluate(qualified, tier.seats or tier.regions[str(region)]))
        return seats

    def _count_lower_tier(self, votes: list[list[int]], areas: list[int]) -> Counter[int]:
        threshold = self.rule.national_threshold
        nationally_qualified = _apply_threshold(_sum_votes(votes), threshold) if threshold else {}
        seats: Counter[int] = Counter()
        for area in areas:
            area_votes = votes[area]
            if self.is_mixed:
                seats[self.plurality.evaluate(dict(enumerate(area_votes[:-1])))[0]] += 1
            else:
                has_local_route = self.rule.threshold or not threshold
                qualified = (
                    _apply_threshold(area_votes, self.rule.threshold) if has_local_route else {}
                )
                qualified |= {party: area_votes[party] for party in nationally_qualified}
                seats.update(self.formula.evaluate(qualified, self.seats[area]))
        return seats

    def _count_both_tiers(
        self, votes: list[list[int]], areas: list[int], tier: UpperTier
    ) -> Counter[int]:
        local = self._count_lower_tier(votes, areas)
        totals = _sum_votes([votes[area] for area in areas])
        qualified = _apply_threshold(totals, tier.threshold)
        for party in range(len(totals) - 1):
            if tier.lifted_by_wins and local[party] >= tier.lifted_by_wins:
                qualified[party] = totals[party]
        if tier.lifted_by_regions:
            qualified |= {
                p: totals[p]
                for p in self._find_regional_qualifiers(votes, tier.lifted_by_regions[0])
            }
        qualified_seats = Counter({party: local[party] for party in qualified})
        other_seats = Counter() if tier.excess == "unseated" else local - qualified_seats
        seat_count = tier.get_total_seats(local.total()) - other_seats.total()
        if tier.formula:
            return other_seats + self._recount_remainders(qualified, seat_count, qualified_seats)
        if tier.excess == "kept":
            upper = self.formula.evaluate(qualified, seat_count, prev_gains=qualified_seats)
            return local + Counter(upper)
        entitlements = other_seats + Counter(self.formula.evaluate(qualified, seat_count))
        return entitlements | local if tier.excess == "overhang" else entitlements

    def _find_regional_qualifiers(self, votes: list[list[int]], required_count: int) -> list[int]:
        counts: Counter[int] = Counter()
        for region in set(self.regions):
            areas = [area for area, own in enumerate(self.regions) if own == region]
            percent = 100 / sum(self.seats[area] for area in areas)
            counts.update(list(_apply_threshold(_sum_votes([votes[a] for a in areas]), percent)))
        return [party for party, count in counts.items() if count >= required_count]

    def _recount_remainders(
        self, votes: ByParty, seat_count: int, local: Counter[int]
    ) -> Counter[int]:
        seats = Counter(self.remainders.evaluate(votes, seat_count))
        if local <= seats:
            return seats
        kept = Counter({party: local[party] for party in votes if local[party] >= seats[party]})
        others = {party: count for party, count in votes.items() if party not in kept}
        return kept + self._recount_remainders(others, seat_count - kept.total(), local - kept)


def _sum_votes(votes: list[list[int]]) -> list[int]:
    return list(map(sum, zip(*votes, strict=True)))


def _apply_threshold(votes: list[int], percent: Any) -> ByParty:
    """Return the votes of the named parties that have at least `percent` of the total."""
    min_votes = percent * sum(votes) / 100
    return {party: count for party, count in enumerate(votes[:-1]) if count >= min_votes}

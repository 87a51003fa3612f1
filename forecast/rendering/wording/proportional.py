"""Wording for proportional systems, in which coalitions govern."""

from dataclasses import replace

from forecast.rendering.view_models import OutcomeView, SeatRow
from forecast.rendering.wording.base_wording import (
    CLEAR_FAVOURITE_PROBABILITY,
    SystemTraits,
    Wording,
)
from forecast.rendering.wording.formatting import (
    capitalize_first,
    format_frequency,
    format_likelihood,
)
from forecast.rendering.wording.law_description import RuleDescription
from forecast.rendering.wording.messages import (
    TIE_OUTCOME,
    Nouns,
)
from forecast.rendering.wording.outlook import Bloc, Outlook

MIN_NOTABLE_MAJORITY_PROBABILITY = 0.05


class ListWording(Wording):
    default_nouns = Nouns(
        seat="seat",
        winning="coming first",
        winner="whoever comes first",
        outright="{} first",
        nobody="",
        closest="Closest for first place",
        scenarios="",
    )
    message_overrides = {
        "outcome_chart_title": "Chance of coming first",
        "polls_title": "Lists and polls",
        "tie": TIE_OUTCOME,
    }
    system = SystemTraits(winner_takes_all=False, has_area_winners=False)
    tier_nouns = "district", "levelling"

    @classmethod
    def list_majority_outcomes(cls, outlook: Outlook) -> list[OutcomeView]:
        """A coalition is drawn in the colour of its first member."""
        return [
            OutcomeView(capitalize_first(b.name), b.majority, b.first_member) for b in outlook.blocs
        ] + [OutcomeView(f"{side.name} alone", side.majority, side.party) for side in outlook.sides]

    @classmethod
    def select_headline_blocs(cls, outlook: Outlook) -> list[Bloc]:
        is_majority_likely = outlook.sides[0].majority >= CLEAR_FAVOURITE_PROBABILITY
        return [] if is_majority_likely else outlook.rival_blocs

    @classmethod
    def format_headline(cls, outlook: Outlook) -> str:
        leader, runner_up = outlook.sides[:2]
        if leader.majority >= CLEAR_FAVOURITE_PROBABILITY:
            return f"{leader.name} majority {format_likelihood(leader.majority)}"
        if blocs := outlook.rival_blocs:
            likelier, deadlock = blocs[0].majority_outcome, outlook.deadlock_probability
            if len(blocs) == 1 or likelier.chance >= CLEAR_FAVOURITE_PROBABILITY:
                return f"{likelier.label} {format_likelihood(likelier.chance)}"
            if deadlock >= CLEAR_FAVOURITE_PROBABILITY:
                return f"Both blocs {format_likelihood(deadlock)} to fall short"
            return "A close race for a majority"
        if leader.wins < CLEAR_FAVOURITE_PROBABILITY:
            return f"Little between {leader.name} and {runner_up.name}"
        return f"{leader.name} {format_likelihood(leader.wins)} to come first"

    @classmethod
    def format_summary(cls, outlook: Outlook) -> str:
        leader, has_blocs = outlook.sides[0], cls.select_headline_blocs(outlook)
        seats = _format_bloc_summary(outlook) if has_blocs else super().format_summary(outlook)
        text = (
            f"{seats} First place goes to {leader.name} in "
            f"{format_frequency(leader.wins)} simulations"
        )
        if leader.majority >= MIN_NOTABLE_MAJORITY_PROBABILITY:
            return f"{text}, and a majority in {format_frequency(leader.majority)}."
        return f"{text}."

    def order_seat_rows(self, rows: list[SeatRow]) -> list[SeatRow]:
        """Parties sit in the order of the election file."""
        return sorted(rows, key=lambda row: (not row["modelled"], row["party"].number))

    def describe_seat_allocation(self, country: str) -> list[str]:
        rule = self.build_rule_description(country)
        return [*self._describe_tiers(rule), *rule.describe_limits()]

    def build_rule_description(self, country: str) -> RuleDescription:
        record = self.forecast.record
        names = {code: party.name for code, party in record.parties.items()}
        return RuleDescription(record.law[country], names, *self.tier_nouns)

    def _describe_tiers(self, rule: RuleDescription) -> list[str]:
        return list(rule.describe_districts())


class LevellingWording(ListWording):
    def _describe_tiers(self, rule: RuleDescription) -> list[str]:
        return [
            "Each district fills its own seats first.",
            *rule.describe_districts(),
            *rule.describe_upper_tier(),
        ]


class MixedWording(ListWording):
    default_nouns = replace(
        ListWording.default_nouns, seat="", winning="winning", closest=Nouns.closest
    )
    system = SystemTraits(winner_takes_all=False, has_two_ballots=True)
    tier_nouns = "constituency", "list"
    message_overrides = ListWording.message_overrides | {
        "national_ballot": " for lists",
        "area_ballot": " for candidates",
        "ballots_method": (
            "Votes for candidates follow votes for lists, with people splitting their two "
            "ballots as they did last time. Any polls of the vote for candidates then correct "
            "that."
        ),
    }

    def _describe_tiers(self, rule: RuleDescription) -> list[str]:
        return [
            "The candidate with the most votes wins each constituency.",
            *rule.describe_upper_tier(),
            *rule.describe_formula(),
        ]


class ParallelWording(MixedWording):
    def _describe_tiers(self, rule: RuleDescription) -> list[str]:
        return [
            "The candidate with the most votes wins each constituency.",
            *rule.describe_list_tier(),
        ]


def find_rule_description(wording: Wording) -> RuleDescription | None:
    """The description of the one list law that elects the whole chamber, if there is one."""
    countries = list(wording.forecast.record.law)
    if isinstance(wording, ListWording) and len(countries) == 1:
        return wording.build_rule_description(countries[0])
    return None


def _format_bloc_summary(outlook: Outlook) -> str:
    blocs = outlook.rival_blocs
    seats = ", and ".join(f"between {b.low} and {b.high} seats for {b.name}" for b in blocs)
    first, last = (format_frequency(blocs[index].majority) for index in (0, -1))
    chances = f"They get there in {first} simulations."
    if len(blocs) > 1:
        chances = (
            f"The first bloc gets there in {first} simulations, the second in {last}, and neither "
            f"in {format_frequency(outlook.deadlock_probability)}."
        )
    return f"We expect {seats}. It takes {outlook.majority} for a majority. {chances}"

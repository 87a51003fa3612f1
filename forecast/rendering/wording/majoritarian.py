"""Wording for chambers and colleges whose contests each have a single winner."""

from dataclasses import replace
from functools import cached_property

from forecast.config import RunoffRule
from forecast.rendering.wording.base_wording import TOO_CLOSE, SystemTraits, Wording
from forecast.rendering.wording.formatting import (
    capitalize_first,
    format_frequency,
    format_likelihood,
)
from forecast.rendering.wording.messages import RECOUNT_NOTE, Nouns
from forecast.rendering.wording.outlook import Outlook

NO_CHAMBER_MESSAGES = {
    "majority_goal": "to win",
    "unit_rule_note": "All of a contest’s {seats} are counted for its winner.",
}
RANKED_MESSAGES = {
    "lead_basis": " on {votes}",
    "recount_note": RECOUNT_NOTE,
    "holder_note": "Last time’s winner is given only where they had over half of {votes}.",
}
RANKED_RULES = [
    "Voters rank the candidates. The last is excluded and their ballots pass to the next "
    "preference, until two remain and the leader wins.",
    "Polls give only first preferences, so we pass ballots on by a table of flows between "
    "parties, and allow for those flows to be wrong, both everywhere and in each seat.",
]
FIRST_ROUND_MESSAGES = {
    "lead_basis": " in the first round",
    "area_ballot": " in the first round",
    "national_ballot": " in the first round",
}
SECOND_ROUND_MESSAGES = {
    "area_ballot": " in the deciding round",
    "national_ballot": " in the deciding round",
    "custom_introduction": (
        "The first round is over, so we start from its votes and from who has withdrawn, and no "
        "longer use the polls. Shares are those of the round that decides each seat."
    ),
}
OUTRIGHT_RULES = {
    False: "A candidate with over {outright_votes:g}% of the votes in the first round wins at once.",
    True: "A candidate wins in the first round with over {outright_votes:g}% of the votes, if that "
    "is also at least {outright_electorate:g}% of the registered electors.",
}
"""By whether the law has a threshold of the electorate, as is `QUALIFYING_RULES`."""
QUALIFYING_RULES = {
    False: "Otherwise the first two go to a second round, which the most votes win.",
    True: "Otherwise the first two go to a second round, with anyone else who has the votes of "
    "{qualifying_electorate:g}% of the electors. Any of them may withdraw, and the most votes win.",
}
RUNOFF_RULES = {
    1: [
        "We simulate turnout, how a party’s vote divides if it has several candidates in a seat, "
        "and who withdraws."
    ],
    2: ["We use the real first round, and the real withdrawals."],
}
TRANSFER_RULES = {
    False: "The other candidates’ voters divide as they have in past elections. We allow for that "
    "to be wrong, both everywhere and in each seat.",
    True: "The other candidates’ voters divide by a table of flows between parties. We allow for "
    "it to be wrong, both everywhere and in each seat.",
}
"""By whether the election has a table of transfers."""


class PluralityWording(Wording):
    default_nouns = Nouns(nobody="Hung parliament")
    system = SystemTraits(has_unit_rule=True)

    @classmethod
    def format_headline(cls, outlook: Outlook) -> str:
        headline, even_odds = super().format_headline(outlook), format_likelihood(0.5)
        favourite = max(outlook.sides, key=lambda side: side.wins)
        if headline == TOO_CLOSE and format_likelihood(favourite.wins) == even_odds:
            return f"{favourite.name} majority {even_odds}"
        return headline

    @classmethod
    def format_summary(cls, outlook: Outlook) -> str:
        first, second = cls.rank_outcomes(outlook)[:2]
        first_name, second_name = (
            f"{outcome.party.name} majorities" if outcome.party else "hung parliaments"
            for outcome in (first, second)
        )
        return (
            f"{super().format_summary(outlook)} {capitalize_first(first_name)} come up in "
            f"{format_frequency(first.chance)} simulations, and {second_name} in "
            f"{format_frequency(second.chance)}."
        )

    def describe_seat_allocation(self, country: str) -> list[str]:
        return ["The candidate with the most votes wins each seat."]


class RankedWording(PluralityWording):
    default_nouns = replace(
        PluralityWording.default_nouns,
        share="share of first preferences",
        votes="first preferences",
    )
    message_overrides = RANKED_MESSAGES
    system = SystemTraits(has_unit_rule=True, most_votes_win=False)

    def describe_seat_allocation(self, country: str) -> list[str]:
        return RANKED_RULES


class RunoffWording(PluralityWording):
    system = SystemTraits(has_unit_rule=True, most_votes_win=False)

    @cached_property
    def messages(self) -> dict[str, str]:
        is_first_round = self.forecast.record.round_number == 1
        return super().messages | (
            FIRST_ROUND_MESSAGES if is_first_round else SECOND_ROUND_MESSAGES
        )

    def is_holder_known(self, previous_share: float) -> bool:
        """Holders are stored only if they were stated, as a first round does not determine them."""
        return True

    def describe_seat_allocation(self, country: str) -> list[str]:
        law = self.forecast.record.law[country]
        rule = law.runoff or RunoffRule()
        sentences = [
            OUTRIGHT_RULES[bool(rule.outright_electorate)],
            QUALIFYING_RULES[rule.qualifying_electorate is not None],
            *RUNOFF_RULES[self.forecast.record.round_number],
            TRANSFER_RULES[law.by_flows],
        ]
        return [sentence.format_map(dict(rule)) for sentence in sentences]


class ElectoralCollegeWording(Wording):
    default_nouns = Nouns(
        area="state",
        areas="states",
        seats="electoral votes",
        seat="electoral vote",
        party="candidate",
        outright="{} win",
    )
    message_overrides = NO_CHAMBER_MESSAGES
    system = SystemTraits(has_unit_rule=True, sits_in_chamber=False)

    @classmethod
    def format_summary(cls, outlook: Outlook) -> str:
        first, second = outlook.sides[:2]
        return (
            f"We expect between {first.low} and {first.high} electoral votes for {first.name}, "
            f"and between {second.low} and {second.high} for {second.name}. It takes "
            f"{outlook.majority} to win. {first.name} wins in "
            f"{format_frequency(first.wins)} simulations, and {second.name} in "
            f"{format_frequency(second.wins)}."
        )

    def describe_seat_allocation(self, country: str) -> list[str]:
        return ["The candidate with the most votes in a contest takes all of its electoral votes."]

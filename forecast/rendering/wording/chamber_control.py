"""Wording for a chamber of separate races between candidates, of which some may not be up."""

from forecast.rendering.view_models import OutcomeView, PartyView
from forecast.rendering.wording.base_wording import SystemTraits, Wording
from forecast.rendering.wording.formatting import format_frequency
from forecast.rendering.wording.messages import Nouns
from forecast.rendering.wording.outlook import Outlook

BALANCE_LABEL = "Others hold the balance"
CONTROL_MESSAGES = {
    "national_ballot": " in these races",
    "weighting_note": (
        "These shares add up the votes in these races. National polls measure something else, as "
        "they also cover places with no race, or with no candidate of a party."
    ),
    "what_if_introduction": "Set any shares of the vote in these races",
    "shares_download": "Shares in these races",
    "outcome_chart_title": "Chance of control",
    "reversal": "The party with the most votes wins fewer races",
}


class ChamberControlWording(Wording):
    default_nouns = Nouns(
        area="race",
        areas="races",
        winner="the party in control",
        outright="{} control",
        nobody="No party in control",
        ways="Who will control the chamber?",
        closest="The closest races",
    )
    message_overrides = CONTROL_MESSAGES
    system = SystemTraits(has_unit_rule=True, reports_even_split=True)

    @classmethod
    def list_outcomes(cls, outlook: Outlook) -> list[OutcomeView]:
        *wins, nobody = super().list_outcomes(outlook)
        balance = round(nobody.chance - outlook.even_split, 9)
        return [
            *wins,
            outlook.even_split_outcome,
            OutcomeView(BALANCE_LABEL, balance),
        ]

    @classmethod
    def rank_outcomes(cls, outlook: Outlook) -> list[OutcomeView]:
        """An outcome with no winner is omitted unless it occurs."""
        return [each for each in super().rank_outcomes(outlook) if each.party or each.chance]

    @classmethod
    def format_summary(cls, outlook: Outlook) -> str:
        first, second = outlook.sides[:2]
        sentences = [
            f"We expect between {first.low} and {first.high} {first.name} seats, and between "
            f"{second.low} and {second.high} {second.name} seats.",
            f"Control goes to {first.name} in {format_frequency(first.wins)} simulations, and to "
            f"{second.name} in {format_frequency(second.wins)}.",
        ]
        if outlook.even_split:
            sentences.append(f"The chamber is tied in {format_frequency(outlook.even_split)}.")
        return " ".join(sentences)

    def name_candidate(self, party: PartyView, candidate: str) -> str:
        """A party with several nominees in a race keeps its own name."""
        if party.pooled or not candidate or " / " in candidate:
            return super().name_candidate(party, candidate)
        return f"{candidate} ({party.name})"

    def describe_seat_allocation(self, country: str) -> list[str]:
        sentences = [
            "The party with the most votes wins each race. Where it has several candidates, their "
            "votes are added together."
        ]
        if "needs_majority" in self.forecast.tables.contests:
            sentences.append(
                "Some races go to a run-off or to transfers if nobody has half of the votes. We "
                "treat every division of the other votes between the top two as equally likely."
            )
        return sentences

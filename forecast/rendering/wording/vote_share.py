"""Wording for forecasts that are stated in vote shares: one office, a referendum, an opinion."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from forecast.rendering.rounding import format_bounds
from forecast.rendering.view_models import EstimateRow
from forecast.rendering.wording.base_wording import SystemTraits, Wording
from forecast.rendering.wording.formatting import format_frequency
from forecast.rendering.wording.majoritarian import (
    NO_CHAMBER_MESSAGES,
    RANKED_MESSAGES,
    RANKED_RULES,
    RankedWording,
)
from forecast.rendering.wording.messages import (
    TIE_OUTCOME,
    Nouns,
)
from forecast.rendering.wording.outlook import Bloc, Outlook, Side

CLEAR_ANSWER_PROBABILITY = 0.95
OPINION_RANGE_NOTE = (
    "Ranges hold 95 in 100 simulations. They cover sampling error and typical survey bias, "
    "but not the wording of the question or later changes of mind."
)


class OfficeWording(Wording):
    """One seat, such as a mayor's. Pages report votes, whatever the counting rule."""

    default_nouns = Nouns(
        area="area", areas="areas", party="candidate", outright="{} win", nobody=""
    )
    message_overrides = NO_CHAMBER_MESSAGES | {
        "totals_title": "{share}",
        "axis_title": "share",
        "axis_suffix": "%",
        "majority_note": "",
        "winning_line": "50%",
        "rules_title": "Who wins",
        "tie": TIE_OUTCOME,
    }
    system = SystemTraits(has_seats=False, sits_in_chamber=False, has_unit_rule=True)

    @property
    def winning_line(self) -> float | None:
        return 50 if len(self.forecast.parties) == 2 else None

    @property
    def thresholds(self) -> dict[str, list[float]]:
        return {"": [50]}

    @classmethod
    def format_summary(cls, outlook: Outlook) -> str:
        first, second = (
            f"{_describe_interval(side)} for {side.name}" for side in outlook.sides[:2]
        )
        likeliest = max(outlook.sides, key=lambda side: side.wins)
        favourite = likeliest if cls.system.has_area_winners else outlook.sides[0]
        return (
            f"We expect {first}, and {second}. {favourite.name} wins in "
            f"{format_frequency(favourite.wins)} simulations."
        )

    def format_interval(self, row: EstimateRow | Bloc) -> str:
        return "{} to {}%".format(*format_bounds(row.low, row.high, row.central))

    def describe_rules(self, sisters: Mapping[str, list[str]]) -> Iterator[str]:
        has_areas = len(self.forecast.tables.contests) > 1
        scope = f" in all the {self.nouns.areas} together" if has_areas else ""
        yield f"The {self.nouns.party} with the most votes{scope} wins."


class RankedOfficeWording(OfficeWording):
    default_nouns = replace(
        OfficeWording.default_nouns,
        share=RankedWording.default_nouns.share,
        votes=RankedWording.default_nouns.votes,
    )
    message_overrides = OfficeWording.message_overrides | RANKED_MESSAGES
    system = replace(OfficeWording.system, most_votes_win=False)

    def describe_rules(self, sisters: Mapping[str, list[str]]) -> Iterator[str]:
        yield from RANKED_RULES


class ReferendumWording(OfficeWording):
    default_nouns = replace(
        OfficeWording.default_nouns,
        party="answer",
        election="referendum",
        previous="last time",
        winning="coming first",
        closest="Most evenly divided",
    )
    message_overrides = OfficeWording.message_overrides | {
        "party_not_standing": "Gave an answer that is not offered there"
    }
    system = replace(OfficeWording.system, has_area_winners=False)

    def describe_errors(self) -> str:
        caveat = (
            " These errors were measured at elections, and polls on a single question can "
            "miss by more."
        )
        is_combined = self.forecast.record.method == "combined"
        return super().describe_errors() + (caveat if is_combined else "")


class OpinionWording(ReferendumWording):
    """A question of opinion, which has no winner, turnout or polling day."""

    default_nouns = replace(
        ReferendumWording.default_nouns,
        share="share of answers",
        people="people",
        product="Estimate",
        event="answers",
        groups="Who thinks what",
    )
    message_overrides = ReferendumWording.message_overrides | {
        "range_note": OPINION_RANGE_NOTE,
        "short_range_note": OPINION_RANGE_NOTE,
        "subject": "question",
        "interval_subject": "each share",
        "we_expect": "We estimate",
        "leader_column": "Top answer",
        "area_chance_title": "",
        "electorate": "Everyone",
        "trend_target": "The estimate starts from it.",
        "reversion_reason": "",
        "shrinkage_reason": "",
        "custom_introduction": (
            "We combine the published polls to estimate how everyone would answer today, and "
            "how sure we can be of that."
        ),
        "not_voting": "Would not choose",
        "swing_basis": "",
        "misses": "misses",
        "pooled_limit": "how common any one of them is",
        "undecided_limit": "the shares are of those who have a view",
        "question_limit": "A question that is put in other words can get a different answer.",
    }
    system = replace(ReferendumWording.system, has_winner=False, has_turnout=False)

    @classmethod
    def format_headline(cls, outlook: Outlook) -> str:
        return ", ".join(f"“{side.name}” {side.central:.0f}%" for side in outlook.sides[:2])

    @classmethod
    def format_summary(cls, outlook: Outlook) -> str:
        first, second = (f"{_describe_interval(s)} would say “{s.name}”" for s in outlook.sides[:2])
        is_close = outlook.sides[0].wins < CLEAR_ANSWER_PROBABILITY
        caveat = " That is too close to say which is more common." if is_close else ""
        return f"Of everyone who has a view, we estimate that {first}, and {second}.{caveat}"

    def describe_rules(self, sisters: Mapping[str, list[str]]) -> Iterator[str]:
        yield from ()

    def describe_errors(self) -> str:
        firms = ", and for differences between firms" if self.forecast.record.rows.polls else ""
        areas = (
            f" Each {self.nouns.area}’s range is usually wider, as we know less about one "
            "place than about all of them."
        )
        return (
            "The ranges cover sampling error, which comes from asking only some people. They also "
            "allow for typical survey bias, as those who take part differ a little from those who "
            f"do not{firms}. The size of that bias is our own judgement."
            f"{areas if len(self.forecast.tables.contests) > 1 else ''} The ranges do not cover "
            "the wording of the question, or later changes of mind.\n"
        )


def _describe_interval(side: Side) -> str:
    return "between {}% and {}%".format(*format_bounds(side.low, side.high, side.central))

"""Wording for one office in two rounds. A win is always that of the whole election."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from forecast.domain import Forecast
from forecast.rendering.rounding import format_bounds
from forecast.rendering.wording.formatting import format_frequency, format_long_date
from forecast.rendering.wording.messages import DEFAULT_MESSAGES
from forecast.rendering.wording.outlook import Outlook
from forecast.rendering.wording.vote_share import OfficeWording


class TwoRoundWording(OfficeWording):
    """Before the first round, whose shares the pages show."""

    default_nouns = replace(OfficeWording.default_nouns, share="share of the first-round vote")
    message_overrides = OfficeWording.message_overrides | {
        "axis_title": "first-round share",
        "outcome_chart_title": "Chance of winning the election",
        "trend_target": "The forecast is for the first round.",
        "leader": "leader",
    }
    system = replace(OfficeWording.system, most_votes_win=False)

    @classmethod
    def select_variant(cls, forecast: Forecast) -> type[OfficeWording]:
        if forecast.record.round_number == 1:
            return cls
        return SecondRoundWording if len(forecast.tables["runoffs"]) else OutrightWinWording

    @property
    def winning_line(self) -> float | None:
        return None

    @property
    def target_note(self) -> str:
        record = self.forecast.record
        if self.is_nowcast or not (record.polling_day and record.second_round):
            return super().target_note
        return (
            f"The first round is on {format_long_date(record.polling_day)}, and any run-off is on "
            f"{format_long_date(record.second_round)}."
        )

    @classmethod
    def format_summary(cls, outlook: Outlook) -> str:
        first, second = outlook.sides[:2]
        favourite = max(outlook.sides, key=lambda side: side.wins)
        return (
            "{favourite} wins the election in {frequency} simulations. In the first round, we expect "
            "between {0}% and {1}% for {first}, and between {2}% and {3}% for {second}."
        ).format(
            *format_bounds(first.low, first.high, first.central),
            *format_bounds(second.low, second.high, second.central),
            favourite=favourite.name,
            frequency=format_frequency(favourite.wins),
            first=first.name,
            second=second.name,
        )

    def format_unit(self, total: float = 0) -> str:
        return " in round one"

    def describe_rules(self, sisters: Mapping[str, list[str]]) -> Iterator[str]:
        yield (
            "Unless a candidate has enough votes to win the first round outright, the two with the "
            "most votes meet in a run-off."
        )
        yield (
            "Each simulation finds its own two finalists, and then uses the polls that asked about "
            "that pair. A candidate who beats the polls in the first round does so in the run-off too."
        )
        yield "For a pair that nobody has polled, we go by the other pairs, with much wider ranges."


class OutrightWinWording(TwoRoundWording):
    """After a first round that had a winner."""

    @classmethod
    def format_headline(cls, outlook: Outlook) -> str:
        return f"{outlook.sides[0].name} wins in the first round"

    @classmethod
    def format_summary(cls, outlook: Outlook) -> str:
        winner = outlook.sides[0]
        return f"{winner.name} has {winner.central:.1f}% of the vote, so there is no run-off."

    @property
    def polling_day(self) -> None:
        return None


class SecondRoundWording(OfficeWording):
    """Between the rounds, when the pages show the finalists' shares in the run-off."""

    default_nouns = replace(
        OfficeWording.default_nouns, share="share of the run-off vote", previous="the first round"
    )
    message_overrides = OfficeWording.message_overrides | {
        "axis_title": "run-off share",
        "trend_target": "The forecast is for the run-off.",
        "reversion_reason": DEFAULT_MESSAGES["shrinkage_reason"],
    }

    @property
    def winning_line(self) -> float | None:
        return 50

    def format_unit(self, total: float = 0) -> str:
        return " in the run-off"

    def describe_rules(self, sisters: Mapping[str, list[str]]) -> Iterator[str]:
        yield "The first round is over. The finalist with more votes in the run-off wins."
        yield (
            "We use the polls that asked about these two. The more votes the eliminated candidates "
            "had, the wider the ranges are."
        )

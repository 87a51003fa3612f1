"""The default wording: a majority of seats wins the election, however the seats are allocated."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import date
from functools import cached_property
from typing import ClassVar

from forecast.config import MAX_FITTED_HORIZON_DAYS, SiteSettings
from forecast.domain import ActualResult, Forecast
from forecast.rendering.view_models import EstimateRow, OutcomeView, PartyView, SeatRow
from forecast.rendering.wording.formatting import (
    format_likelihood,
    format_long_date,
    humanize_code,
    join_names,
)
from forecast.rendering.wording.law_description import list_thresholds
from forecast.rendering.wording.messages import (
    COUNTRY_MESSAGES,
    DEFAULT_MESSAGES,
    HOLDOVER_MESSAGES,
    LEAD_MESSAGES,
    RECOUNT_NOTE,
    SAMPLING_ERROR_MESSAGES,
    Nouns,
)
from forecast.rendering.wording.outlook import Bloc, Outlook
from forecast.rendering.wording.rating_scales import BY_CHANCE, BY_LEAD, RatingScale

CLEAR_FAVOURITE_PROBABILITY = 0.6
TOO_CLOSE = "Too close to call"


@dataclass(frozen=True)
class SystemTraits:
    """What distinguishes the kinds of election. Publishers' templates read it as `view.system`."""

    has_seats: bool = True
    sits_in_chamber: bool = True
    winner_takes_all: bool = True
    """False if seats are allocated proportionally, so that coalitions govern."""
    has_unit_rule: bool = False
    """True if each contest's winner takes all of its seats, and there are no other seats."""
    has_winner: bool = True
    has_area_winners: bool = True
    most_votes_win: bool = True
    has_two_ballots: bool = False
    has_turnout: bool = True
    reports_even_split: bool = False
    """True if two sides with half of the seats each are an outcome of its own."""


@dataclass(frozen=True)
class Wording:
    """The text and layout of one forecast's pages. Subclasses override what their kind changes."""

    default_nouns: ClassVar[Nouns] = Nouns(winning="coming first", winner="whoever comes first")
    message_overrides: ClassVar[dict[str, str]] = {}
    system: ClassVar[SystemTraits] = SystemTraits()

    forecast: Forecast
    site: SiteSettings

    @cached_property
    def nouns(self) -> Nouns:
        nouns, site = self.default_nouns, self.site
        if self.forecast.countries:
            nouns = replace(nouns, area="country", areas="countries", party="group")
        if self.forecast.parent_contests:
            nouns = replace(nouns, area="area", areas="areas")
        if site.area_word:
            nouns = replace(nouns, area=site.area_word, areas=f"{site.area_word}s")
        return replace(nouns, areas=site.areas_word or nouns.areas)

    @cached_property
    def messages(self) -> dict[str, str]:
        """The messages with their placeholders filled in."""
        messages = (
            DEFAULT_MESSAGES
            | ({} if self.system.has_area_winners else LEAD_MESSAGES)
            | ({} if self.system.has_unit_rule else {"recount_note": RECOUNT_NOTE})
            | self.message_overrides
            | (HOLDOVER_MESSAGES if self.has_holdovers else {})
            | (COUNTRY_MESSAGES if self.forecast.countries else {})
            | (SAMPLING_ERROR_MESSAGES if self.has_sampling_error_only else {})
            | ({} if self.is_nowcast else {"nowcast_note": ""})
        )
        values = asdict(self.nouns) | {"majority": self.forecast.record.majority}
        values["contender"] = messages["contender"].format_map(values)
        return {key: message.format_map(values) for key, message in messages.items()}

    @property
    def polling_day(self) -> date | None:
        return self.forecast.record.polling_day if self.system.has_winner else None

    @property
    def is_nowcast(self) -> bool:
        """Whether the vote is forecast as if it were held on the forecast's day."""
        return self.system.has_winner and self.forecast.record.target == "today"

    @property
    def projects_to_polling_day(self) -> bool:
        return self.polling_day is not None and not self.is_nowcast

    @property
    def target_note(self) -> str:
        """The sentence that says which day the figures refer to; empty for an opinion question."""
        if self.polling_day and not self.is_nowcast:
            return f"These figures are for polling day, {format_long_date(self.polling_day)}."
        return self.messages["nowcast_note"]

    @property
    def exceeds_fitted_horizon(self) -> bool:
        """Whether the model projects further ahead than any horizon of its training data."""
        record = self.forecast.record
        return (
            self.projects_to_polling_day
            and record.method == "combined"
            and record.days_to_polling_day > MAX_FITTED_HORIZON_DAYS
        )

    @cached_property
    def has_holdovers(self) -> bool:
        return bool(self.forecast.holdovers.any())

    @property
    def has_sampling_error_only(self) -> bool:
        return self.forecast.record.method == "europe_elects"

    @property
    def scale(self) -> RatingScale:
        return BY_CHANCE if self.system.has_area_winners else BY_LEAD

    @cached_property
    def sections(self) -> set[str]:
        """The optional sections of pages that this kind of election has."""
        system = self.system
        has_seats_by_winner = system.has_seats and system.has_unit_rule
        conditions = {
            "seats": system.has_seats,
            "hemicycle": system.sits_in_chamber,
            "chamber": not system.winner_takes_all,
            "lists": not system.winner_takes_all,
            "favourite_seats": has_seats_by_winner,
            "reversal": system.has_seats and system.winner_takes_all and not self.has_holdovers,
            "tipping_points": has_seats_by_winner and system.most_votes_win,
            "incumbent_baseline": system.most_votes_win,
            "candidate_vote": system.has_two_ballots,
            "turnout": system.has_turnout,
        }
        return {section for section, applies in conditions.items() if applies}

    @property
    def area_columns(self) -> tuple[str, ...]:
        """The area table's optional columns, by sort key. "answers" is one for each party."""
        if self.system.has_area_winners:
            return "party", "chance", "lead", "held"
        return ("party", "share", "lead") if self.system.has_winner else ("answers",)

    @property
    def winning_line(self) -> float | None:
        """The national total above which a side wins, if there is one."""
        return self.forecast.record.majority - 0.5 if self.system.winner_takes_all else None

    @cached_property
    def thresholds(self) -> dict[str, list[float]]:
        """By country, the shares to which a smaller share must not be rounded up."""
        law = self.forecast.record.law
        return {country: list(list_thresholds(rule)) for country, rule in law.items()}

    @cached_property
    def navigation(self) -> dict[str, str]:
        """The title of each section by path. A page is listed if the forecast has its tables."""
        nouns, tables = self.nouns, self.forecast.tables
        pages = {"index.html": nouns.product}
        if len(tables.contests) > 1:
            pages["areas.html"] = humanize_code(nouns.areas)
        if "groups" in tables or "direct" in tables:
            pages["groups.html"] = humanize_code(nouns.people)
        if ("polls" in tables or "lists" in tables) and not self.forecast.countries:
            pages["polls.html"] = self.messages["polls_title"] if "polls" in tables else "Lists"
        if not self.system.winner_takes_all:
            pages["coalitions.html"] = "Coalitions"
        elif self.system.has_unit_rule and self.system.most_votes_win and self.system.has_winner:
            pages["what-if.html"] = "What if?"
        return pages | {
            "archive.html": "Archive",
            "method.html": "Method",
            "downloads.html": "Data",
        }

    @classmethod
    def list_outcomes(cls, outlook: Outlook) -> list[OutcomeView]:
        """List the mutually exclusive outcomes: a win for each side, then no winner."""
        nouns = cls.default_nouns
        outcomes = [
            OutcomeView(nouns.outright.format(side.name), side.wins, side.party)
            for side in outlook.sides
        ]
        no_winner = OutcomeView(nouns.nobody, outlook.nobody_wins)
        return [*outcomes, no_winner] if nouns.nobody else outcomes

    @classmethod
    def list_reported_outcomes(cls, outlook: Outlook) -> list[OutcomeView]:
        """List the outcomes whose probabilities are published before the result is known."""
        return cls.list_outcomes(outlook) if cls.system.has_winner else []

    @classmethod
    def rank_outcomes(cls, outlook: Outlook) -> list[OutcomeView]:
        """Sort the reported outcomes by probability, omitting minor sides that never win."""
        outcomes = [
            outcome
            for rank, outcome in enumerate(cls.list_reported_outcomes(outlook))
            if rank < 2 or outcome.chance or not outcome.party
        ]
        return sorted(outcomes, key=lambda outcome: -outcome.chance)

    @classmethod
    def list_majority_outcomes(cls, outlook: Outlook) -> list[OutcomeView]:
        """List the majorities that the history tracks in addition to `list_outcomes`."""
        return []

    @classmethod
    def select_headline_blocs(cls, outlook: Outlook) -> list[Bloc]:
        """Select the blocs that the headline is about. Empty if it is about the winner."""
        return []

    @classmethod
    def format_headline(cls, outlook: Outlook) -> str:
        """Write the headline, with no verb that must agree in number with a party's name."""
        likeliest = cls.rank_outcomes(outlook)[0]
        if likeliest.chance >= CLEAR_FAVOURITE_PROBABILITY:
            return f"{likeliest.label} {format_likelihood(likeliest.chance)}"
        return TOO_CLOSE

    @classmethod
    def format_summary(cls, outlook: Outlook) -> str:
        first, second = (
            f"between {side.low} and {side.high} {side.name} seats" for side in outlook.sides[:2]
        )
        return f"We expect {first}, and {second}. It takes {outlook.majority} for a majority."

    def name_candidate(self, party: PartyView, candidate: str) -> str:
        """Return what an area's pages call `party`'s `candidate`, or "" for the party's name."""
        return candidate if party.pooled else ""

    def format_total(self, total: float) -> str:
        """Format a national total, which is a number of seats or a share."""
        return str(total) if self.system.has_seats else f"{total:.1f}%"

    def format_unit(self, total: float = 0) -> str:
        """Return the word that follows `total`, with its leading space."""
        return f" {self.nouns.get_seat_noun(total)}" if self.system.has_seats else ""

    def format_interval(self, row: EstimateRow | Bloc) -> str:
        return f"{row.low} to {row.high}"

    def order_seat_rows(self, rows: list[SeatRow]) -> list[SeatRow]:
        """Order `rows`, given largest first, from left to right in the seat chart."""
        return [*rows[:1], *rows[2:], *rows[1:2]]

    def is_holder_known(self, previous_share: float) -> bool:
        """Whether the stored holder of an area, with `previous_share`, certainly won it."""
        return self.system.most_votes_win or previous_share > 50

    def is_result_estimated(self, actual: ActualResult, estimated_winner_count: int) -> bool:
        """Whether the overall result rests on anything but counted votes and declared winners."""
        if self.system.has_seats and self.system.has_unit_rule:
            return estimated_winner_count > 0
        return actual.shares_estimated or actual.one_ballot

    def describe_seat_allocation(self, country: str) -> list[str]:
        """Describe how votes become seats in `country`, which is "" in a national election."""
        return []

    def describe_rules(self, sisters: Mapping[str, list[str]]) -> Iterator[str]:
        """Describe how the election is won. `sisters` has member names by joint name."""
        record, nouns = self.forecast.record, self.nouns
        if self.forecast.countries:
            yield f"Each {nouns.area} shares out its seats under its own law, which its page sets out."
        else:
            yield from self.describe_seat_allocation(next(iter(record.law), ""))
        names = self.forecast.tables.contests.set_index("area")["name"]
        if parents := set(self.forecast.parent_contests.values()):
            yield "Smaller areas are estimated separately, and their votes are added together to decide each contest."
        if at_large := join_names([names[code] for code in record.at_large if code not in parents]):
            yield f"For {at_large}, the votes of several contests are added together."
        for joint_name, members in sisters.items():
            yield f"{join_names(members)} count together as {joint_name}."
        caveat = ", though the size of the chamber can vary" if record.majority_varies else ""
        yield f"A majority takes {record.majority} of the {record.chamber} {nouns.seats}{caveat}."

    def describe_errors(self) -> str:
        """Describe the non-sampling errors that the simulations include."""
        record, scope, detail = self.forecast.record, "", ""
        if self.forecast.countries:
            if record.error.family:
                detail = (
                    " Most are each country’s own, and some are shared by a political family "
                    "in every country."
                )
        else:
            if len(self.forecast.tables.contests) > 1:
                scope = (
                    f": some shared by the whole country, and some in each {self.nouns.area} alone"
                )
            if record.national_error:
                detail = (
                    " For a side on 50%, the national error is typically "
                    f"{record.national_error:.1f} points."
                )
        return f"Each simulation has errors that no sample size removes{scope}.{detail} Big misses are allowed for."

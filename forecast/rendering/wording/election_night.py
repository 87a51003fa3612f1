"""The sentences of the live pages that depend on the state of the count."""

from dataclasses import asdict, dataclass
from functools import cached_property

from forecast.rendering.wording.base_wording import Wording
from forecast.rendering.wording.outlook import Outlook
from forecast.rendering.wording.rating_scales import RatingScale

MAX_SEPARATE_RACES = 24
NIGHT_MESSAGES = {
    "declared": "Declared",
    "projected": "Projected",
    "complete": "Fully counted",
    "counting": "Counting",
    "waiting": "No votes yet",
    "map_key": (
        "The deepest colour is a result. A paler one shows who we expect to finish first, which "
        "can still change."
    ),
    "projection_note": (
        "“Declared” means that the winner is announced, or that every vote is counted. "
        "“Projected” is our own call, made by an editor or when votes are in and the chance "
        "reaches {threshold} in 100. It can be withdrawn."
    ),
    "declaration_note": "“Declared” means that every vote there is counted.",
    "estimate_note": "Our estimate is of the final result, so it includes the {votes} still to come.",
    "races_headline": "{{name}} favoured in {{count}} of {{total}} contests",
}
VERDICTS = {
    "winner": "{status}: {name}",
    "chance": "{status}. Favourite: {name}, {figure}",
    "estimate": "{status}. We expect {name} ahead, on {figure}",
    "result": "{status}. {name} ahead, on {figure}",
}
"""One contest in a line, by what is known about it."""
GAP_SENTENCES = {
    "total": "The count so far gives {name} {counted:.1f}%, and we expect {estimate:.1f}% in the end.",
    "areas_up": (
        "The {votes} still to come are in places that are better for {name} than those counted "
        "so far, which adds {points:.1f} points."
    ),
    "areas_down": (
        "The {votes} still to come are in places that are worse for {name} than those counted "
        "so far, which takes off {points:.1f} points."
    ),
    "partial_up": (
        "Where a count is unfinished, we expect {name} to do better in the rest of it, which "
        "adds {points:.1f} points."
    ),
    "partial_down": (
        "Where a count is unfinished, we expect {name} to do worse in the rest of it, which "
        "takes off {points:.1f} points."
    ),
    "weighting_up": "Counting each place by its {seats}, not its {votes}, adds {points:.1f} points.",
    "weighting_down": (
        "Counting each place by its {seats}, not its {votes}, takes off {points:.1f} points."
    ),
    "none": "The count so far is close to what we expect in the end.",
}


@dataclass(frozen=True)
class NightWording:
    wording: Wording
    projection_probability: float

    @cached_property
    def messages(self) -> dict[str, str]:
        """The messages with their placeholders filled in."""
        values = asdict(self.wording.nouns) | {
            "threshold": f"{100 * self.projection_probability:g}"
        }
        return {key: message.format_map(values) for key, message in NIGHT_MESSAGES.items()}

    @property
    def calls_award_seats(self) -> bool:
        """Whether a party's seats are exactly those of the contests that are called for it."""
        return self.wording.system.has_seats and self.wording.system.has_unit_rule

    @property
    def has_projections(self) -> bool:
        """False if each contest divides its seats among parties, so that nobody wins it."""
        return self.wording.system.has_area_winners or not self.wording.system.has_seats

    @cached_property
    def has_separate_races(self) -> bool:
        """Whether the question is who wins each contest, rather than who has a majority.

        So it is for a few contests that are counted in smaller areas, unless further seats are
        stated that complete a chamber.
        """
        forecast = self.wording.forecast
        return (
            self.calls_award_seats
            and self.wording.system.sits_in_chamber
            and bool(forecast.parent_contests)
            and forecast.tables.contests["seats"].sum() == forecast.record.chamber
            and forecast.record.chamber <= MAX_SEPARATE_RACES
        )

    @property
    def call_unit(self) -> str:
        """The plural noun in which calls are totalled."""
        return self.wording.nouns.seats if self.calls_award_seats else self.wording.nouns.areas

    @property
    def call_note(self) -> str:
        return self.messages["projection_note" if self.has_projections else "declaration_note"]

    @property
    def map_scale(self) -> RatingScale:
        """The map's legend, with a word for each stage of a count."""
        messages = self.messages
        projected = [messages["projected"] if self.has_projections else ""]
        words = [messages["waiting"], messages["counting"], *projected, "Result"]
        return RatingScale(words, [], messages["map_key"])

    def find_decided_outcome(
        self, outlook: Outlook, shortfalls: list[int], undeclared_seats: int
    ) -> str:
        """Return the label of the outcome that declarations have made certain, or "".

        `shortfalls` has the further seats that each of `outlook.sides` needs for a majority.
        """
        nouns = self.wording.nouns
        has_contest_seats = (
            self.wording.system.has_unit_rule and "seats" in self.wording.forecast.tables
        )
        if not has_contest_seats:
            return ""
        for side, shortfall in zip(outlook.sides, shortfalls, strict=True):
            if shortfall <= 0:
                return nouns.outright.format(side.name)
        if min(shortfalls) <= undeclared_seats:
            return ""
        certain = (each.label for each in self.wording.list_outcomes(outlook) if each.chance == 1)
        return nouns.nobody if undeclared_seats else next(certain, nouns.nobody)

    def describe_gap(
        self, name: str, counted: float, estimate: float, terms: dict[str, float]
    ) -> list[str]:
        """Explain `estimate` minus `counted` by its nonzero `terms`, by cause."""
        values = asdict(self.wording.nouns) | {"name": name}
        causes = [
            GAP_SENTENCES[f"{cause}_{'up' if points > 0 else 'down'}"].format(
                points=abs(points), **values
            )
            for cause, points in terms.items()
            if points
        ]
        total = GAP_SENTENCES["total"].format(counted=counted, estimate=estimate, **values)
        return [total, *causes] if causes else [GAP_SENTENCES["none"]]

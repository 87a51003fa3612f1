"""How a contest is rated: by the lead, or by the favourite's win probability."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from forecast.rendering.rounding import round_to_percent
from forecast.rendering.view_models import PartyView, Standing
from forecast.rendering.wording.formatting import format_frequency


@dataclass(frozen=True)
class RatingScale:
    """Rates a contest by the lead in points, where first place wins nothing by itself."""

    toss_up_rating: ClassVar[int | None] = None
    words: list[str]
    """The four ratings, from the closest contest to the safest."""
    bounds: list[int]
    """The displayed values at which the second, third and fourth ratings begin."""
    key: str
    """The map's legend."""

    def select_favourite(self, contenders: Sequence[Standing]) -> Standing:
        """Select from `contenders`, which are in descending order of share."""
        return contenders[0]

    def measure_safety(self, favourite: Standing, lead: float) -> float:
        """Return the displayed value that is compared with `bounds`."""
        return lead

    def format_figure(self, favourite: Standing) -> str:
        return f"{favourite.share:.1f}%"

    def format_call(
        self, rating: int, favourite: Standing, holder: PartyView | None, holder_name: str
    ) -> str:
        """Name the expected winner, as in "Likely A gain from B". Empty if nobody wins the area."""
        return ""


class ChanceScale(RatingScale):
    """Rates a single-winner contest by the favourite's win probability in percent."""

    toss_up_rating = 0

    def select_favourite(self, contenders: Sequence[Standing]) -> Standing:
        return max(contenders, key=lambda standing: (standing.chance, standing.unrounded_chance))

    def measure_safety(self, favourite: Standing, lead: float) -> float:
        return round_to_percent(favourite.chance)

    def format_figure(self, favourite: Standing) -> str:
        return format_frequency(favourite.chance)

    def format_call(
        self, rating: int, favourite: Standing, holder: PartyView | None, holder_name: str
    ) -> str:
        label = self.words[rating]
        if rating == self.toss_up_rating:
            return f"{label}, last won by {holder_name}" if holder else label
        change = "hold" if holder == favourite.party else f"gain from {holder_name}"
        return f"{label} {favourite.name} {change}" if holder else f"{label} {favourite.name}"


BY_CHANCE = ChanceScale(
    ["Toss-up", "Lean", "Likely", "Safe"],
    [60, 80, 95],
    "The favourite’s chance is under 60 in 100 in a toss-up, under 80 in a lean, "
    "and at least 95 where safe.",
)
BY_LEAD = RatingScale(
    ["Under 5", "5 to 15", "15 to 30", "30 or more"],
    [5, 15, 30],
    "The deeper the colour, the larger the lead, in points.",
)

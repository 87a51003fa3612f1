"""The `[system]` keys that all electoral systems share, and what readers need to know of a system."""

from datetime import date
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field, PositiveInt, field_validator

from forecast.config.hyperparameters import Hyperparameters
from forecast.config.sources import ConfigSection
from forecast.runtime import normalize_label

if TYPE_CHECKING:
    import pandas as pd


class BallotId(StrEnum):
    SINGLE = "single"
    """The only ballot of a system in which each elector has one vote."""
    LIST = "list"
    CONSTITUENCY = "constituency"


class SystemSettings(ConfigSection):
    """Each electoral system subclasses this, adding its own keys and overriding the class variables."""

    ballot_ids: ClassVar[tuple[BallotId, ...]] = (BallotId.SINGLE,)
    """The first ballot's national shares are reported, and the last decides each area's contest."""
    has_equal_areas: ClassVar[bool] = False
    """Whether single-member areas are drawn to have similar electorates."""
    can_join_areas: ClassVar[bool] = False
    """Whether `contest_column` may be set."""
    elects_candidates: ClassVar[bool] = True
    """False for a question, whose answers are exhaustive and are on the ballot in every area."""
    has_two_rounds: ClassVar[bool] = False
    """Whether `second_round` may be set."""
    has_national_runoff: ClassVar[bool] = False
    """Whether the second round is between two candidates for one office, whom polls test in line-ups."""
    fixed_turnout: ClassVar[float | None] = None
    """The turnout of every group, from 0 to 1, or None if it is modelled."""

    kind: str
    unmodelled: dict[str, PositiveInt] = {}
    majority: PositiveInt | None = None
    tie_break: str | None = None
    """The code of the party that controls the chamber with exactly half of its seats."""
    coalitions: dict[str, list[str]] = {}
    sisters: dict[str, Annotated[list[str], Field(min_length=2)]] = {}
    simulations: int = Field(default=10_000, ge=10_000, le=1_000_000)
    contest_column: str | None = Field(default=None, min_length=1)
    """A column of the areas table. The areas that share a value of it form one contest."""
    second_round: date | None = None
    """The polling day of the second round. The election's `polling_day` is that of the first."""

    @field_validator("second_round")
    @classmethod
    def _require_two_rounds(cls, second_round: date) -> date:
        if not cls.has_two_rounds:
            raise ValueError('it needs a system with two rounds, such as kind = "two_round"')
        return second_round

    @field_validator("contest_column")
    @classmethod
    def _normalize_contest_column(cls, column: str) -> str:
        if not cls.can_join_areas:
            raise ValueError(
                "it needs a kind in which each contest has one winner and there are no list seats: "
                "plurality, electoral_college or ranked. Give one row of tables.areas for each "
                "district, and use the column 'region' for the shares of a group of areas"
            )
        return normalize_label(column)

    def find_joint_contests(self, areas: pd.DataFrame) -> dict[str, list[str]]:
        """The area codes of each contest that spans several rows of `areas`, by the contest's code."""
        return {}

    @property
    def method_settings(self) -> str:
        """JSON of the non-default keys that affect a forecast's numbers."""
        return self.model_dump_json(exclude={"coalitions"}, exclude_defaults=True)

    def adjust_hyperparameters(self, hyperparameters: Hyperparameters) -> Hyperparameters:
        """Adapt hyperparameters that were fitted on elections to this system. The default keeps them."""
        return hyperparameters

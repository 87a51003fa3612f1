"""The `[polls]` and `[error]` sections of the election file."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from forecast.config.sources import ConfigSection

PercentagePoints = Annotated[float, Field(ge=0, le=25)]
ForecastTarget = Literal["polling_day", "today"]
MAX_FITTED_HORIZON_DAYS = 365
"""The span of the training data. No central estimate changes with the horizon beyond it."""


class PollSettings(ConfigSection):
    days: PositiveInt = 30
    reach_days: PositiveInt = 90
    wanted: PositiveInt = 5
    scope: str | None = None
    swing: Literal["multiplicative", "additive"] = "multiplicative"


class ErrorSettings(ConfigSection):
    """Standard deviations in percentage points, for a party on 50% on the eve of the election.

    None selects the value derived from the hyperparameters.
    """

    national: PercentagePoints | None = None
    in_scope: PercentagePoints | None = None
    out_of_scope: PercentagePoints | None = None
    unpolled: PercentagePoints | None = None
    family: PercentagePoints = 2.0
    unrelated: list[str] = []
    regional: PercentagePoints | None = None
    demographic: PercentagePoints | None = None
    area: PercentagePoints | None = None
    degrees_of_freedom: float = Field(default=5, gt=2, le=1000)
    doubling_days: float = Field(default=50, gt=0)

    def compute_horizon_scale(self, days_left: int) -> float:
        """The factor by which a configured national error exceeds its value on the eve."""
        return (1 + max(days_left - 1, 0) / self.doubling_days) ** 0.5

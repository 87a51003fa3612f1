"""The `[live]` section of the election file."""

from datetime import datetime
from typing import Self

from pydantic import Field, model_validator

from forecast.config.sources import ConfigSection


class LiveSettings(ConfigSection):
    polls_close: datetime | None = None
    """Earlier reports are test figures. Without an offset, it is in the election's time zone."""
    interval_seconds: float = Field(default=0.5, ge=0.05, le=3600)
    """The pause between two checks of the feed."""
    stale_minutes: float = Field(default=20, gt=0, le=525_600)
    """An unfinished count is shown as stale after this long without an accepted report."""
    projection_probability: float = Field(default=0.999, gt=0.5, le=1)
    """The win probability at which a contest with counted votes is projected."""
    withdrawal_probability: float = Field(default=0.9, ge=0.5, le=1)
    """The win probability below which an automatic projection is withdrawn."""

    @model_validator(mode="after")
    def _validate_probabilities(self) -> Self:
        if "withdrawal_probability" in self.model_fields_set and (
            self.withdrawal_probability > self.projection_probability
        ):
            raise ValueError(
                f"withdrawal_probability ({self.withdrawal_probability:g}) must be at most "
                f"projection_probability ({self.projection_probability:g})"
            )
        return self

"""The `[prior]` section of the election file."""

from pydantic import Field, field_validator

from forecast.config.sources import ConfigSection


class RelativeMarginSettings(ConfigSection):
    column: str = Field(min_length=1)
    """A column of `areas`: the first party's usual lead over the second, less the nation's."""
    parties: tuple[str, str]

    @field_validator("parties")
    @classmethod
    def _validate_distinct(cls, parties: tuple[str, str]) -> tuple[str, str]:
        if parties[0] == parties[1]:
            raise ValueError(f"must be two different parties, got {parties[0]!r} twice")
        return parties


class PriorSettings(ConfigSection):
    relative_margin: RelativeMarginSettings | None = None
    """If set, it replaces swing, and national polls cover the country, whichever areas vote."""

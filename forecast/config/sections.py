"""The election file's sections for parties, analyst estimates, the site and operations."""

import re
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from cronsim import CronSim, CronSimError
from pydantic import Field, NonNegativeInt, PositiveInt, ValidationInfo, field_validator

from forecast.config.sources import ConfigSection, DataPath, resolve_data_path

POOLED_CODE = "other"
POOLED_LABELS = (
    *(POOLED_CODE, "others", "oth", "other_parties", "all_others"),
    *("sonstige", "andere", "autres", "otros", "outros", "altri"),
    *("overige", "övriga", "andre", "muut", "inne"),
)
"""Normalised labels that input tables use for the pooled party."""
PALETTE = (
    *("#2a6fb0", "#c8402f", "#d99114", "#3c8d5a", "#7d55a3", "#1b98a0", "#b5527f", "#8a6b3d"),
    *("#74b3e8", "#8f1d2c", "#e0c52b", "#93bf4b", "#3f3f8f", "#ef8a6b", "#e59bc8", "#4f6b66"),
)
POOLED_COLOUR = "#8b8f96"

Colour = Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]


class PartyDisplaySettings(ConfigSection):
    """The keys of a party that affect only the site, and not the forecast."""

    name: str = Field(min_length=1)
    colour: Colour
    full_name: str = ""
    previous_seats: NonNegativeInt | None = None


class PartySettings(PartyDisplaySettings):
    pooled: bool = False
    takes_rest: bool = False
    can_win: list[str] = []
    kind: Literal["list", "independent", "minority"] = "list"
    members: PositiveInt = 1
    """The number of parties on a joint list. It selects the law's coalition threshold."""
    alliance: str = ""
    """Lists with the same value pool their votes before seats are allocated."""
    group: str | None = None
    """Its label in the table of transfers, if that is neither its code nor its name."""
    parent: str | None = None
    regional: bool | None = None
    """Whether national polls count its support only where it stands. None means inferred."""
    predictors: dict[str, Annotated[float, Field(ge=-3, le=3)]] = {}


class AnalystEstimate(ConfigSection):
    shares: dict[str, Annotated[float, Field(gt=0, le=100)]] = Field(min_length=1)
    error: float = Field(default=5, gt=0, le=25)
    reason: str = Field(min_length=1)

    @field_validator("shares")
    @classmethod
    def _validate_total(cls, shares: dict[str, float]) -> dict[str, float]:
        if sum(shares.values()) > 100.5:
            raise ValueError(f"must sum to at most 100, got {sum(shares.values()):g}")
        return shares


class SiteSettings(ConfigSection):
    publisher: str | None = None
    address: str | None = Field(default=None, pattern=r"^https?://[^\s?#]+$")
    logo: DataPath | None = None
    accent: Colour | None = None
    stylesheet: DataPath | None = None
    templates: DataPath | None = None
    area_word: str | None = None
    areas_word: str | None = None
    labels: dict[str, str] = {}
    changes: dict[date, str] = {}
    credit: str | None = None
    stale_days: PositiveInt = 2
    smallest_group: int = Field(default=50, ge=10)


class PublishSettings(ConfigSection):
    to: str | None = None
    review: bool = False
    largest_jump: float = Field(default=5, gt=0)
    shortest_delivery: float = Field(default=0.5, ge=0, le=1)
    cutoff: datetime | None = None

    @field_validator("to")
    @classmethod
    def _resolve_destination(cls, to: str, info: ValidationInfo) -> str:
        if "://" in to and not re.match("s3://[^/]", to):
            raise ValueError(f"must be a directory or s3://bucket/prefix, got {to!r}")
        return to if "://" in to else str(resolve_data_path(Path(to), info))


class ScheduleSettings(ConfigSection):
    cron: str = "0 6 * * *"
    first_day: date | None = None

    @field_validator("cron")
    @classmethod
    def _expand_cron(cls, cron: str) -> str:
        """Expand ranges and steps into explicit lists, because cron parsers disagree on them."""
        if len(fields := cron.split()) != 5:
            raise ValueError(f"{cron!r} needs five fields: minute, hour, day, month and weekday")
        try:
            parsed = CronSim(cron, datetime.now())
        except CronSimError as error:
            raise ValueError(f"{cron!r} is not a cron line ({error})") from None
        if "*" not in (fields[2], fields[4]):
            raise ValueError(f"{cron!r} must have * for its day or its weekday")
        # With a later day of the month, Prefect can skip the start of the next month.
        if fields[2] != "*" and max(parsed.days) > 28:
            raise ValueError(f"{cron!r} may name only days that every month has, 1 to 28")
        values: list[set[Any]] = [
            parsed.minutes,
            parsed.hours,
            parsed.days,
            parsed.months,
            parsed.weekdays,
        ]
        if not all(isinstance(value, int) and value >= 0 for each in values for value in each):
            raise ValueError(f"{cron!r} may not use L, W or #")
        return " ".join(
            field if field == "*" else ",".join(map(str, sorted(each)))
            for field, each in zip(fields, values, strict=True)
        )


class TimeoutSettings(ConfigSection):
    """The `[deadlines]` section: timeouts in minutes, each for one forecast day."""

    pull: float = Field(default=5, gt=0, le=10_080)
    fit: float = Field(default=30, gt=0, le=10_080)
    run: float = Field(default=60, gt=0, le=10_080)

"""The election file's sections for selecting respondents and fitting the survey model."""

from pydantic import Field, NonNegativeInt, PositiveInt

from forecast.config.sources import ConfigSection


class WindowSettings(ConfigSection):
    days: int = Field(default=7, ge=1, le=366)
    minimum: PositiveInt = 500
    undecided: list[str] = ["dont_know"]
    not_voting: list[str] = [
        *("wont_vote", "will_not_vote", "would_not_vote", "wouldnt_vote", "not_voting"),
        *("i_wont_vote", "i_will_not_vote", "i_would_not_vote", "i_wouldnt_vote"),
    ]


class SurveyModelSettings(ConfigSection):
    terms: list[str] | None = None
    extra_terms: list[str] = []
    ordered: dict[str, list[str]] = {}
    separate: str | None = None
    spatial_rank: int = Field(default=100, ge=2, le=1_000)


class TurnoutSettings(ConfigSection):
    terms: list[str] | None = None
    repeat_rate: float = Field(default=0.88, gt=0.5, lt=1)
    nonvoter: list[str] = Field(default=["none"], min_length=1)
    level: float | None = Field(default=None, gt=0, lt=1)


class AnchorSettings(ConfigSection):
    previous: bool | None = None
    topline_parties: list[str] | None = None


class SamplerSettings(ConfigSection):
    chains: int = Field(default=2, ge=2, le=64)
    warmup: int = Field(default=10, ge=10, le=10_000)
    draws: int = Field(default=370, ge=10, le=10_000)
    effective_draws: NonNegativeInt = 400
    rounds: int = Field(default=5, ge=1, le=10)

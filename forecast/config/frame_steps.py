"""The `[[frame]]` steps of the election file. docs/frame.md documents them."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from forecast.config.sources import (
    ConfigSection,
    CrosswalkSource,
    MicrodataSource,
    PersonalDataSource,
    TableSource,
)


class StartStep(ConfigSection):
    step: Literal["start"]
    table: MicrodataSource


class ResultTarget(ConfigSection):
    table: CrosswalkSource
    variable: str = "past_vote"


class ShareTarget(ConfigSection):
    variable: str
    percent: dict[str, Annotated[float, Field(ge=0, le=100)] | str] = Field(min_length=1)
    among: list[str] = []


class RakeStep(ConfigSection):
    step: Literal["rake"]
    margins: list[CrosswalkSource] = []
    results: list[ResultTarget] = []
    shares: list[ShareTarget] = []
    electorate: str | None = None

    @model_validator(mode="after")
    def _require_target(self) -> Self:
        if not (self.margins or self.results or self.shares or self.electorate):
            raise ValueError("give margins, results, shares or electorate")
        return self


class ImputeStep(ConfigSection):
    step: Literal["impute"]
    variable: str
    survey: PersonalDataSource
    terms: list[str] | None = None


class AgeStep(ConfigSection):
    step: Literal["age"]
    years: float = Field(gt=0, le=25)
    variable: str = "age"
    survival: TableSource | None = None
    new_voters: float = Field(default=1, ge=0, le=5)


FrameStep = Annotated[StartStep | RakeStep | ImputeStep | AgeStep, Field(discriminator="step")]

"""The record of how a forecast was computed. Field names are the keys of run.json."""

from datetime import UTC, date, datetime, time

from pydantic import AwareDatetime, BaseModel, Field

from forecast.config import ErrorSettings, ForecastTarget, PollSettings
from forecast.domain.applied_rule import AppliedRule
from forecast.domain.fit_report import FitReport

STORAGE_FORMAT = 3


def get_end_of_day(day: date) -> datetime:
    """Return the `as_of` timestamp of the daily forecast of `day`.

    It is in UTC, so that the order of stored versions does not depend on the `timezone` setting.
    """
    return datetime.combine(day, time(23, 59, 59), UTC)


class StoredParty(BaseModel):
    name: str
    colour: str
    pooled: bool
    can_win: list[str] = []


class RowCounts(BaseModel):
    """How much evidence was used, and how many rows were dropped for each reason."""

    used: int | None = None
    respondents: int | None = None
    counted_as_other: int | None = None
    polls: int | None = None
    dropped: dict[str, int] = {}


class PollAnchor(BaseModel):
    """The national shares that the published polls give, and their errors, in percent."""

    polls: int
    share: dict[str, float]
    error: dict[str, float]


class Anchors(BaseModel):
    """The estimates that were combined with a survey."""

    survey: dict[str, float]
    """The national shares from the survey alone, in percent."""
    toplines: PollAnchor | None = None
    previous: bool = False
    """True if the prior was built from the previous result."""


class EstimateRelease(BaseModel):
    """One forecaster's published estimates that were used as evidence."""

    forecaster: str
    day: date | None
    """None if the release is undated, and so counts as of the forecast day."""
    areas: int
    """The number of areas that it covers, and that no later release of the forecaster does."""


class Provenance(BaseModel):
    """The evidence that a forecast used, and the diagnostics of its fits."""

    evidence: list[str]
    """`survey`, `polls` or both, with the primary source first."""
    method: str | None = None
    """The election file's `method`, if it was recorded."""
    quick: bool = False
    hashes: dict[str, str]
    """The content hash of each kind of input."""
    rows: RowCounts
    nonvoter: list[str] = []
    window_days: int | None = None
    fieldwork: tuple[date, date] | None = None
    diagnostics: dict[str, FitReport] = {}
    turnout_fit: FitReport | None = None
    anchors: Anchors | None = None
    morans_i: dict[str, dict[str, float | None]] | None = None
    national_error: float | None = None
    """The leading party's standard error in points, rescaled to a share of 50%."""
    estimates: dict[str, str] = {}
    """The analyst's reason for each area whose shares are overridden."""
    published_estimates: list[EstimateRelease] = []
    notes: list[str] = []


class RunRecord(Provenance):
    """The provenance, with the election and the settings as they were at the time of the run."""

    format: int = STORAGE_FORMAT
    """The format in which the forecast's tables were written."""
    code_version: str
    election: str
    id: str
    fictional: bool | None
    day: date
    as_of: AwareDatetime = Field(default_factory=lambda fields: get_end_of_day(fields["day"]))
    """The moment within `day` up to which evidence was used."""
    polling_day: date | None
    """If there are two rounds, it is that of the round that is next on `day`."""
    second_round: date | None = None
    target: ForecastTarget = Field(
        default_factory=lambda fields: "polling_day" if fields.get("polling_day") else "today"
    )
    """The day that the figures refer to. It is "today" if `polling_day` is None."""
    parties: dict[str, StoredParty]

    kind: str
    """The electoral system whose wording the pages use."""
    chamber: int
    majority: int
    majority_varies: bool = False
    """True if chamber size varies by simulation. `chamber` and `majority` then refer to the mean."""
    tie_break: str | None = None
    """The code of the party that needs only half of the seats for a majority."""
    has_candidate_races: bool = False
    """True if each area's prior is a relative margin, so national polls may cover other areas too."""
    by_country: bool = False
    at_large: dict[str, list[str]] = {}

    seed: int
    simulations: int
    law: dict[str, AppliedRule] = {}
    """By country code, which is empty if the election has one country."""
    error: ErrorSettings
    polls: PollSettings = PollSettings()
    seconds: dict[str, float] = {}
    """The duration of each stage."""

    @property
    def round_number(self) -> int:
        """The round that `polling_day` is of: 2 once the votes of a first round are known."""
        return 2 if self.second_round and self.polling_day == self.second_round else 1

    @property
    def is_last_round(self) -> bool:
        return self.second_round in (None, self.polling_day)

    @property
    def days_to_polling_day(self) -> int:
        """Counted from `day`, for either `target`. It is 0 if `polling_day` is None."""
        return (self.polling_day - self.day).days if self.polling_day else 0

"""One state of election night, with everything that the live pages show."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

import pandas as pd
from pydantic import AwareDatetime, BaseModel

from forecast.domain.forecast import Forecast
from forecast.domain.vote_counts import FeedAnomaly


class ContestCall(BaseModel):
    """A contest that is not open."""

    status: Literal["projected", "declared"]
    party: str | None
    """None if the contest apportions several seats, and so has no single winner."""
    time: AwareDatetime
    by_editor: bool = False


class CallDecision(BaseModel):
    """An editor's projection or retraction. It overrides the model until the contest is declared."""

    party: str | None
    """The projected winner, or None for a retraction."""
    time: AwareDatetime


class NightDecisions(BaseModel):
    """Everything that editors have decided about the night."""

    is_paused: bool = False
    has_unfinished_rollback: bool = False
    calls: dict[str, CallDecision] = {}
    """By contest code."""
    reports: dict[str, bool] = {}
    """By anomaly id: True if the report is accepted, and False if it is rejected."""
    changed: AwareDatetime | None = None
    """If two workspaces have different decisions, the later are used."""


@dataclass(frozen=True)
class LiveUpdate:
    number: int
    """Counted from 1, in the order of creation."""
    forecast: Forecast
    """It has the tables `count_progress` and `counted_votes`. `simulated_areas` is not stored."""
    baseline: Forecast
    """The forecast that the night started from, before any vote was counted."""
    calls: dict[str, ContestCall]
    """By contest code."""
    history: pd.DataFrame
    """One row for each party and coalition, in this update and in each earlier release.

    The columns are `number`, `time`, `party`, `share`, `seats`, `low`, `high` and
    `win_probability`, which is that of winning the election outright. For a coalition, `party` is
    its name and the probability is that of a majority.
    """
    last_report_time: datetime | None
    """When the feed last had a new report."""
    is_stale: bool = False
    is_complete: bool = False
    is_rehearsal: bool = False
    anomalies: list[FeedAnomaly] = field(default_factory=list)
    """The reports that are in quarantine, and the corrections that were accepted."""
    projections: list[tuple[str, ContestCall]] = field(default_factory=list)
    """Every projection that has been published, with its contest code, oldest first."""
    geography: str | None = None
    """The key of the stored maps."""

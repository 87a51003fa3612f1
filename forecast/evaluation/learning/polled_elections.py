"""A past election's national polls and result."""

from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np

from forecast.config import PollSettings
from forecast.domain import Ballot, Polls
from forecast.models.polls.selection import select_polls


@dataclass(frozen=True, eq=False)
class PolledElection:
    name: str
    polling_day: date
    ballot: Ballot
    polls: Polls
    actual_shares: np.ndarray
    """National fractions, with shape (candidates,)."""
    settings: PollSettings = field(default_factory=PollSettings)

    def get_forecast_day(self, days_left: int) -> date:
        return self.polling_day - timedelta(days_left)

    def select_polls(self, days_left: int) -> Polls:
        """Return the polls that a forecast uses `days_left` days before polling day."""
        day = self.get_forecast_day(days_left)
        details = select_polls(self.polls, day, self.settings, latest_only=False).query("used")
        return Polls(details, self.polls.shares.loc[details.index])

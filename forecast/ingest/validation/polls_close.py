"""The time before which a feed's figures are taken to be tests."""

from datetime import datetime, time, timedelta, timezone

from forecast.config import ElectionConfig
from forecast.domain import FeedReport
from forecast.ingest.validation.report_plausibility import Suspicion

EARLIEST_USUAL_CLOSE, LATEST_USUAL_CLOSE = time(18), time(23)


def find_polls_close(config: ElectionConfig) -> datetime | None:
    """Return `live.polls_close`, or else its default. None if there is no polling day either."""
    return PollsClose(config, None).get_time(0, EARLIEST_USUAL_CLOSE)


class PollsClose:
    """Without `polls_close`, it is only known to lie between two local times on polling day.

    Local time is the election's `timezone` if that is set, and otherwise the report's own offset.
    """

    def __init__(self, config: ElectionConfig, polls_close: datetime | None) -> None:
        polls_close = polls_close or config.live.polls_close
        self._day, self._time = config.polling_day, polls_close
        self._zone = config.timezone if "timezone" in config.model_fields_set else None
        if polls_close and polls_close.tzinfo is None:
            self._time = polls_close.replace(tzinfo=config.timezone)

    def find_suspicion(self, report: FeedReport) -> Suspicion | None:
        close = self.get_time(report.utc_offset, EARLIEST_USUAL_CLOSE)
        if close is None or report.time >= close.timestamp():
            return None
        return Suspicion(
            "before_polls_close",
            f"it has figures before the polls close at {close:%Y-%m-%d %H:%M %Z}, so they are "
            "taken to be a test. If the polls have closed, set live.polls_close.",
        )

    def may_precede_close(self, report: FeedReport) -> bool:
        close = self.get_time(report.utc_offset, LATEST_USUAL_CLOSE)
        return close is not None and report.time < close.timestamp()

    def get_time(self, utc_offset: int, default: time) -> datetime | None:
        if self._time or self._day is None:
            return self._time
        zone = self._zone or timezone(timedelta(seconds=utc_offset))
        return datetime.combine(self._day, default, zone)

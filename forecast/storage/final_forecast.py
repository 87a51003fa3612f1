"""Select the final forecast, which the site compares with the actual result."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Self

from forecast.config import ElectionConfig
from forecast.storage.versions import DayRecord, Version

FINAL_PERIOD_DAYS = 7
"""A final forecast is from at most this many days before polling day, or `publish.cutoff`."""


@dataclass(frozen=True)
class FinalForecast:
    """The final version. `made` and `released` are in the election's time zone."""

    version: Version
    polling_day: date
    made: datetime
    released: datetime
    withdrawn: bool
    """True if a later forecast was live on polling day, and was withdrawn afterwards."""

    @property
    def in_hindsight(self) -> bool:
        return self.made.date() > self.polling_day

    @classmethod
    def from_records(cls, records: list[DayRecord], config: ElectionConfig) -> Self | None:
        """Select the last version that was released by polling day, or else the last release."""
        polling_day, timezone = config.last_polling_day, config.timezone
        if polling_day is None:
            return None
        cutoff = config.get_cutoff(polling_day)
        last_day = min(polling_day, cutoff.date()) if cutoff else polling_day

        def is_by_polling_day(moment: datetime | None) -> bool:
            return moment is not None and moment.astimezone(timezone).date() <= polling_day

        recent = [
            version
            for record in records
            for version in record.versions
            if (last_day - version.day).days <= FINAL_PERIOD_DAYS
            and config.get_polling_day(version.day) == polling_day
        ]
        releases = [v for v in recent if v.state == "released" and v.day <= polling_day]
        if not releases:
            return None
        final = ([v for v in releases if is_by_polling_day(v.released)] or releases)[-1]
        withdrawn = any(
            is_by_polling_day(version.released) and not is_by_polling_day(version.changed)
            for version in recent[recent.index(final) :]
            if version.state == "withdrawn"
        )
        made, released = (
            t.astimezone(timezone) for t in (final.made, final.released or final.made)
        )
        return cls(final, polling_day, made, released, withdrawn)

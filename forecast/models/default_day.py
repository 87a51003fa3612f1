"""The day that `check`, `compare` and `backtest` use when none is given."""

from datetime import date, timedelta

from forecast.config import ElectionConfig
from forecast.ingest.readers.source_files import find_all_files, parse_filename_date
from forecast.models.static_inputs import find_latest_poll_date


def find_default_day(config: ElectionConfig) -> date:
    """Return the date of the latest delivery of respondents, up to polling day.

    Without dated deliveries, return the later of yesterday and the latest poll's date, up to the day
    before polling day. With no polling day, the latest poll's date takes precedence.
    """
    yesterday = config.get_yesterday()
    polling_day = (
        config.get_polling_day(yesterday) if config.tables.first_round else config.polling_day
    )
    if respondents := config.tables.respondents:
        dates = filter(None, map(parse_filename_date, find_all_files(respondents.path)))
        if delivery_days := [day for day in dates if day <= (polling_day or day)]:
            return max(delivery_days)
    if polling_day and yesterday >= polling_day - timedelta(1):
        return polling_day - timedelta(1)
    latest = (None if respondents else find_latest_poll_date(config)) or yesterday
    return min(polling_day - timedelta(1), max(yesterday, latest)) if polling_day else latest

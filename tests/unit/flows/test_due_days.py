import asyncio
from datetime import UTC, date, datetime, timedelta

from prefect.server.schemas.schedules import CronSchedule

from flows.schedule import find_due_days
from forecast.storage import DayRecord


def test_each_day_is_due_once_across_daylight_saving(sandbox):
    sandbox.replace_setting("fictional = true", 'timezone = "Europe/London"')
    config = sandbox.project.config
    for change in (datetime(2027, 3, 26, tzinfo=UTC), datetime(2027, 10, 29, tzinfo=UTC)):
        starts = asyncio.run(
            CronSchedule(cron="30 0 * * *", timezone=config.timezone.key).get_dates(5, change)
        )
        days = [day for start in starts for day in find_due_days(config, [], start.astimezone(UTC))]
        assert days == [days[0] + timedelta(n) for n in range(5)]
        assert {start.astimezone(config.timezone).strftime("%H:%M") for start in starts} == {
            "00:30"
        }


def test_missed_and_failed_days_are_due(sandbox):
    records = [DayRecord(day=date(2031, 5, 1), failure="down"), DayRecord(day=date(2031, 5, 2))]
    due = find_due_days(sandbox.project.config, records, datetime(2031, 5, 6, 6, tzinfo=UTC))
    assert [day.day for day in due] == [1, 3, 4, 5]

"""Ranges of calendar days."""

from datetime import date, timedelta

from forecast.errors import InputError

MAX_DAYS = 2_000


def list_window_days(day: date, days: int) -> list[date]:
    """Return the `days` consecutive days that end on `day`, earliest first."""
    return [day - timedelta(age) for age in reversed(range(days))]


def list_day_range(first: date, last: date) -> list[date]:
    """Return the days from `first` to `last` inclusive, of which there may be 1 to `MAX_DAYS`."""
    if not 0 <= (last - first).days < MAX_DAYS:
        raise InputError(f"{first} to {last}: give 1 to {MAX_DAYS:,} days, the earlier first.")
    return list_window_days(last, (last - first).days + 1)

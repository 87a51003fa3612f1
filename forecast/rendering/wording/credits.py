"""Credit to the forecasters whose published estimates a forecast used."""

from datetime import date

from forecast.domain import RunRecord
from forecast.rendering.wording.formatting import format_long_date, join_names


def format_estimate_credits(run: RunRecord) -> str:
    """Name the forecasters, grouped by the date of their release; empty if there are none."""
    names_by_day: dict[date | None, list[str]] = {}
    for release in sorted(run.published_estimates, key=lambda each: each.day or run.day):
        names_by_day.setdefault(release.day, []).append(release.forecaster)
    undated = f"undated, counted as of {format_long_date(run.day)}"
    return "; ".join(
        f"{join_names(names)} ({format_long_date(day) if day else undated})"
        for day, names in names_by_day.items()
    )

"""Numbers, dates and lists as English phrases. A probability is never described as certain."""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from functools import cache

from forecast.rendering.rounding import round_to_percent

LIKELIHOOD_TERMS = {
    90: "very likely",
    70: "likely",
    60: "more likely than not",
    41: "in the balance",
    11: "unlikely",
    0: "very unlikely",
}
"""By the minimum probability, in percent, at which each term applies."""


def format_frequency(probability: float) -> str:
    """Format a probability as a count in 100, never as 0 or 100."""
    count = round_to_percent(probability)
    return "under 1 in 100" if count < 1 else "over 99 in 100" if count > 99 else f"{count} in 100"


def format_likelihood(probability: float) -> str:
    """Return the verbal term for a probability."""
    percent = round_to_percent(probability)
    return next(term for minimum, term in LIKELIHOOD_TERMS.items() if percent >= minimum)


def format_signed(change: float, digits: int = 1) -> str:
    """Prefix `change` with + or a typographic minus, unless it rounds to zero."""
    text = f"{change:+.{digits}f}"
    return text[1:] if float(text) == 0 else text.replace("-", "−")


def format_long_date(day: date, year: bool = True) -> str:
    """Format `day` with the month's full name."""
    return f"{day.day} {day:%B %Y}" if year else f"{day.day} {day:%B}"


@cache
def format_short_date(day: date, year: bool = False) -> str:
    """Format `day` with the month's abbreviated name."""
    return f"{day.day} {day:%b %Y}" if year else f"{day.day} {day:%b}"


def format_time(time: datetime) -> str:
    """Format `time` in UTC, with its weekday. site/live.js converts it to the reader's time zone."""
    return f"{time.astimezone(UTC):%a %H:%M} UTC"


def join_names(names: Sequence[str]) -> str:
    """Join `names` as "A, B and C"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def capitalize_first(text: str) -> str:
    """Upper-case the first character and, unlike `str.capitalize`, leave the others unchanged."""
    return text[:1].upper() + text[1:]


def humanize_code(code: str) -> str:
    """Convert a code such as `past_vote` to a capitalised label with spaces."""
    return capitalize_first(code.replace("_", " "))

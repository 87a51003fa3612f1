"""Parse fieldwork dates from two date columns, or from one of ranges such as `29 Apr – 2 May`."""

import re
from datetime import date, datetime, time
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from dateutil import parser

from forecast.ingest.formats.parsing import strip_footnotes
from forecast.ingest.formats.table import Table

# An unspaced hyphen separates a range only beside a month name, unlike in 2031-05-02 or 2-May-31.
RANGE_SEPARATOR = re.compile(
    r"\s*[–—]\s*|\s+(?:-|to)\s+"
    r"|(?<=\w)-(?=\d\d?\s+[^\W\d]{3})|(?<=[^\W\d]{3} \d)-|(?<=[^\W\d]{3} \d\d)-"
)
MONTH = re.compile(r"[^\W\d]{3,}")
DAY_AND_MONTH = re.compile(
    r"\d\d?(st|nd|rd|th)?[ -][^\W\d]{3,}\.?|[^\W\d]{3,}\.? \d\d?(st|nd|rd|th)?"
)
MAX_START_AFTER_END = np.timedelta64(31, "D")
MAX_YEARLESS_GAP = np.timedelta64(183, "D")


class PollDates(NamedTuple):
    """`datetime64[D]` arrays, as written: NaT if absent or invalid, and `start` may exceed `end`."""

    start: np.ndarray
    end: np.ndarray
    published: np.ndarray


def read_poll_dates(
    table: Table,
    start_column: str | None,
    end_column: str,
    timezone: ZoneInfo,
    polling_day: date | None,
) -> tuple[PollDates, list[str]]:
    """Return each row's dates, and notes on the assumptions that were made.

    A date with no year takes the column `year`, or else its last occurrence up to `polling_day`.
    """
    texts = strip_footnotes(pd.Series(table.read_text(end_column), dtype="str"))
    ranges = [_split_range(text) for text in texts]
    end, notes = _read_end_dates(
        table, end_column, [text for _, text in ranges], timezone, polling_day
    )
    table.reject_rows(np.isnat(end), end_column, "the date is missing.")

    explicit_starts = table.read_text(start_column) if start_column else [""] * len(table)
    start_texts = [
        _complete_start_date(explicit or range_start, day)
        for explicit, (range_start, _), day in zip(
            explicit_starts, ranges, end.tolist(), strict=True
        )
    ]
    column = start_column or end_column
    start = table.replace_column(column, start_texts).read_dates(column, timezone)
    table.reject_rows(
        start > end + MAX_START_AFTER_END, end_column, "the fieldwork ends before it starts."
    )
    notes += [
        f"A poll starts on {day}, after it ends. Its end is used." for day in start[start > end]
    ]
    published = (
        table.read_dates("published", timezone)
        if "published" in table
        else np.full_like(end, "NaT")
    )
    return PollDates(start, end, published), notes


def _read_end_dates(
    table: Table, column: str, texts: list[str], timezone: ZoneInfo, polling_day: date | None
) -> tuple[np.ndarray, list[str]]:
    lacks_year = np.array([bool(DAY_AND_MONTH.fullmatch(text)) for text in texts], bool)

    def parse_with_years(years: np.ndarray) -> np.ndarray:
        completed = [
            f"{text} {year}" if is_incomplete else text
            for text, year, is_incomplete in zip(texts, years, lacks_year, strict=True)
        ]
        return table.replace_column(column, completed).read_dates(column, timezone)

    if "year" in table:
        return parse_with_years(table.read_text("year")), []
    if polling_day is None or not lacks_year.any():
        table.reject_rows(
            lacks_year,
            column,
            "the date has no year. Add a column 'year', or set polling_day.",
            deferrable=False,
        )
        return parse_with_years(np.full(len(table), "")), []
    dates = parse_with_years(np.full(len(table), polling_day.year))
    dates = parse_with_years(polling_day.year - (dates > np.datetime64(polling_day)))
    has_gap = np.abs(np.diff(dates, prepend=dates[:1])) > MAX_YEARLESS_GAP
    table.reject_rows(
        has_gap & lacks_year,
        column,
        "the polls may be of several years. Add a column 'year'.",
        deferrable=False,
    )
    return dates, ["Dates with no year are taken to be in the year before polling day."]


def _split_range(text: str) -> tuple[str, str]:
    """The start is empty for a single date. In `May 2–3`, the month is copied to the end."""
    *start_parts, end = RANGE_SEPARATOR.split(text, maxsplit=1)
    start = "".join(start_parts)
    if (month := MONTH.search(start)) and not MONTH.search(end):
        end = f"{month[0]} {end}"
    return start, end


def _complete_start_date(start: str, end: date | None) -> str:
    """Take the month and year from `end` where the text `start` omits them."""
    is_partial = DAY_AND_MONTH.fullmatch(start) or re.fullmatch(r"\d\d?(st|nd|rd|th)?", start)
    if end is None or not is_partial:
        return start
    try:
        day = parser.parse(start, default=datetime.combine(end, time()))
    except ValueError:
        return start
    return f"{day.day} {day:%b} {day.year - (day.month - end.month > 6)}"

"""Parse numbers and dates from text, in the notations that published tables use."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

FOOTNOTES = r"(?:\s*(?:\[[\w ]{1,8}\]|[*†‡]))+$"
NUMBER_SUBSTITUTIONS = [
    (FOOTNOTES, ""),
    ("[\\s\u00a0\u202f'’%~]", ""),
    ("−", "-"),
    (r"^\((.+)\)$|^(.+)-$", r"-\1\2"),  # accounting notation for negative numbers
]
SPREADSHEET_EPOCH = datetime(1899, 12, 30)
NUMERIC_DATE = re.compile(r"\d{1,2}[./-]\d{1,2}[./-]\d{2,4}\b")


def strip_footnotes(texts: pd.Series) -> pd.Series:
    """Remove trailing footnote marks such as `[a]` and `*`."""
    return texts.str.replace(FOOTNOTES, "", regex=True)


def parse_numbers(texts: pd.Series, decimal: str) -> np.ndarray:
    """Parse `texts` with the decimal mark `decimal`. Invalid text gives NaN, and `<1` gives 0.5.

    This uses Arrow, because the overhead of pandas' string methods dominates for small columns.
    """
    point, group_mark = re.escape(decimal), "," if decimal == "." else r"\."
    cleaned = pa.array(texts, pa.large_string())
    is_bound = pc.match_substring_regex(cleaned, r"^<\s*(1|0[.,]\d+)\s*%?" + f"({FOOTNOTES}|$)")
    cleaned = pc.if_else(is_bound, pc.utf8_ltrim(cleaned, "<"), cleaned)
    for pattern, replacement in NUMBER_SUBSTITUTIONS:
        cleaned = pc.replace_substring_regex(cleaned, pattern, replacement)
    integer = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group_mark}\d{{3}})+)"
    number = rf"^[-+]?(?:{integer}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?$"
    valid = pc.if_else(pc.match_substring_regex(cleaned, number), cleaned, None)
    digits = pc.replace_substring(pc.replace_substring_regex(valid, group_mark, ""), decimal, ".")
    values = digits.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return values / np.where(is_bound.to_numpy(zero_copy_only=False), 2, 1)


def parse_date(text: str, timezone: ZoneInfo, day_first: bool, pattern: str | None) -> date | None:
    """Return the calendar day in `timezone`, or None unless `text` has a year, month and day.

    `pattern` is a `strptime` format. Without it, `day_first` decides how `01/02/2030` is read.
    """
    try:
        moment = datetime.strptime(text, pattern) if pattern else _parse_datetime(text, day_first)
    except ValueError, OverflowError:
        return None
    return (moment.astimezone(timezone) if moment.tzinfo else moment).date()


def parse_time(text: str, timezone: ZoneInfo, day: date, pattern: str | None) -> datetime | None:
    """Return the aware time of `text`, or None. A time without an offset is in `timezone`.

    An ambiguous day-month order is read as the date nearer to `day`. A bare time of day is in
    the 24 hours from noon on `day`.
    """
    readings = []
    for day_first in (True, False):
        with suppress(ValueError, OverflowError):
            if pattern:
                readings.append(datetime.strptime(text, pattern))
            elif re.fullmatch(r"\d{10}(\.\d+)?", text):
                readings.append(datetime.fromtimestamp(float(text), UTC))
            elif re.fullmatch(r"\d\d?:\d\d(:\d\d)?", text):
                clock = parser.parse(text).time()
                readings.append(datetime.combine(day + timedelta(clock.hour < 12), clock))
            else:
                readings.append(_parse_datetime(text, day_first))
        if not NUMERIC_DATE.match(text):
            break
    moment = min(readings, key=lambda each: abs(each.date() - day), default=None)
    return moment and moment.replace(tzinfo=moment.tzinfo or timezone)


def _parse_datetime(text: str, day_first: bool) -> datetime:
    if re.fullmatch(r"\d{4}-\d\d-\d\d([T ][\d:.]+(Z|[-+][\d:]+))?", text):
        return datetime.fromisoformat(text)  # about 100 times faster than dateutil
    if re.fullmatch(r"[2-6]\d{4}(\.\d+)?", text):
        return SPREADSHEET_EPOCH + timedelta(float(text))
    is_numeric = bool(NUMERIC_DATE.match(text))
    moment, with_other_default = (
        parser.parse(text, dayfirst=day_first and is_numeric, default=default)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if moment != with_other_default:
        raise ValueError(f"{text!r} lacks a year, a month or a day")
    if is_numeric and int(re.split("[./-]", text)[0]) != (
        moment.day if day_first else moment.month
    ):
        raise ValueError(f"{text!r} is not a date with {day_first=}")
    return moment

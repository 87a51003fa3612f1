"""Recode and interpret a column's distinct values, so that each is parsed only once."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from forecast.config import TableSource
from forecast.errors import InputError
from forecast.ingest.formats.parsing import parse_date, parse_numbers, strip_footnotes
from forecast.runtime import MISSING_LABELS, build_band_matcher, normalize_label

ERROR_VALUE = re.compile(
    r"#(ref|div/0|value|num|null|spill|calc|field|blocked|connect|busy|python|unknown|error)!"
    r"|#(name\?|n/a|getting_data)|err:\d{3}|#{3,}"
    r"|#(bezug|wert|zahl|valeur|nombre|valore?|rif|verw|waarde|deel/0|¡(ref|div/0|valor|num))!",
    re.IGNORECASE,
)
"""What a spreadsheet exports for a formula that failed."""
TIME_OF_DAY = r"[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?$"


class DistinctValues:
    """A column's distinct texts after recoding. Every array has one entry per text."""

    def __init__(self, texts: pd.Series, source: TableSource) -> None:
        self.texts, self._source = texts, source

    @cached_property
    def is_missing(self) -> np.ndarray:
        return strip_footnotes(self.texts).str.lower().isin(MISSING_LABELS).to_numpy()

    @cached_property
    def is_error(self) -> np.ndarray:
        """True for a spreadsheet error value, except `#N/A` where the source reads it as missing."""
        is_error = np.zeros(len(self.texts), bool)
        for index, text in enumerate(self.texts.tolist()):
            if text.startswith(("#", "Err:")) and ERROR_VALUE.fullmatch(text):
                is_error[index] = not (self._source.allows_na_error and text.lower() == "#n/a")
        return is_error

    @cached_property
    def point_numbers(self) -> np.ndarray:
        """The values if the decimal mark is a point. NaN where the text is not such a number."""
        return parse_numbers(self.texts, ".")

    @cached_property
    def comma_numbers(self) -> np.ndarray:
        """The values if the decimal mark is a comma. NaN where the text is not such a number."""
        return parse_numbers(self.texts, ",")

    @property
    def point_advantage(self) -> int:
        """How many more texts parse with a decimal point than with a decimal comma."""
        return int(np.isfinite(self.point_numbers).sum() - np.isfinite(self.comma_numbers).sum())

    def parse_dates(self, timezone: ZoneInfo) -> list[np.ndarray]:
        """Return the day-first and the month-first reading, with NaT where a text is invalid."""
        pattern, texts = self._source.date_format, strip_footnotes(self.texts)
        indices, date_texts = pd.factorize(
            texts if pattern else texts.str.replace(TIME_OF_DAY, "", regex=True)
        )
        readings = (
            [parse_date(text, timezone, day_first, pattern) for text in date_texts]
            for day_first in (True, False)
        )
        return [np.array(dates, "M8[D]")[indices] for dates in readings]

    def match_codes(self, codes: Mapping[str, int], blank_code: int | None) -> list[int | None]:
        """Look up each text in `codes`. A missing value gives `blank_code`; an unknown one, None.

        A number also matches the band that contains it, or the only label that equals it apart
        from leading zeros.
        """
        lookup = dict.fromkeys(MISSING_LABELS, blank_code)
        unpadded = {label: label.lstrip("0") for label in codes if label.isdigit()}
        counts = Counter(unpadded.values())
        lookup |= {key: codes[label] for label, key in unpadded.items() if counts[key] == 1}
        lookup |= {normalize_label(label): code for label, code in codes.items()}
        texts = self.texts.tolist()
        keys = map(normalize_label, texts)
        matches = [lookup.get(key, lookup.get(key.removesuffix(".0"))) for key in keys]
        if None in matches and (find_band := build_band_matcher(list(codes))):
            return [
                codes.get(find_band(text) or "") if code is None else code
                for code, text in zip(matches, texts, strict=True)
            ]
        return matches

    def get_levels(self, row_counts: np.ndarray) -> list[str]:
        """Return the labels that occur, sorted, each in its most frequent spelling."""
        counts = Counter[str]()
        for text, count in zip(self.texts.tolist(), row_counts.tolist(), strict=False):
            counts[text] += count
        rarest_first = sorted((count, text) for text, count in counts.items() if count and text)
        spellings = {normalize_label(text): text for _, text in rarest_first}
        return [spellings[key] for key in sorted(spellings)]


def is_recoded(column: str, source: TableSource) -> bool:
    """Return whether `source.recode`, `source.missing` or `source.bands` names `column`."""
    return any(
        get_column_rule(column, rules) for rules in (source.recode, source.missing, source.bands)
    )


def recode_values(values: pd.Index, column: str, source: TableSource) -> pd.Series:
    """Convert distinct `values` to trimmed, recoded text, and append an entry for empty cells."""
    texts = pd.Series([*values.astype("str").tolist(), ""], dtype="str")
    texts = texts.str.removesuffix(".0") if values.dtype.kind == "f" else texts.str.strip()
    texts = apply_recodes(texts, column, source)
    if not (bands := get_column_rule(column, source.bands)):
        return texts
    if not (find_band := build_band_matcher(bands)):
        raise InputError(
            f"{source.path}: bands.{column} must list ranges such as '18-29' or '65+', got {bands}."
        )
    # Values under `drop` are not banded, so that the filter still matches them.
    dropped = set(map(normalize_label, get_column_rule(column, source.drop) or []))
    return pd.Series(
        [text if normalize_label(text) in dropped else find_band(text) or text for text in texts],
        dtype="str",
    )


def apply_recodes(texts: pd.Series, column: str, source: TableSource) -> pd.Series:
    """Apply the `missing` and `recode` keys, but not `bands`."""
    changes = dict.fromkeys(get_column_rule(column, source.missing) or [], "")
    changes |= get_column_rule(column, source.recode) or {}
    if not changes:
        return texts
    lookup = {normalize_label(old): new for old, new in changes.items()}
    return pd.Series([lookup.get(normalize_label(text), text) for text in texts], dtype="str")


def get_column_rule[T](column: str, rules: Mapping[str, T]) -> T | None:
    """Return the entry of `rules` whose key normalises to `column`, or None."""
    return next((rule for name, rule in rules.items() if normalize_label(name) == column), None)

"""Classify a table's columns by their names and their values."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date
from difflib import SequenceMatcher
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from forecast.ingest.formats.parsing import parse_date, parse_numbers
from forecast.ingest.formats.table import Table
from forecast.ingest.privacy import find_quotable_values
from forecast.runtime import MISSING_LABELS, build_band_matcher, normalize_label

# For each canonical column name, the header keywords that suggest it, in order of preference.
COLUMN_KEYWORDS = {
    "area": "area constituency pcon seat district riding geoid state code",
    "vote": "vote intention vi choice preference candidate answer",
    "party": "party candidate ticket",
    "votes": "votes count total share pct percent",
    "weight": "weight wt wgt n count pop population people electors citizens adults",
    "date": "date timestamp endtime day interviewed",
    "id": "id caseid respondent panelist panellist",
    "voted": "voted turnout",
    "name": "name",
    "seats": "seats electors electoral ev members mandates magnitude",
    "electorate": "electorate electors registered eligible voters",
    "region": "region province division",
    "share": "share pct percent percentage support value",
    "pollster": "pollster firm institute house company organisation organization agency",
    "end": "end enddate finish to until",
    "start": "start startdate from began",
    "published": "published released publication",
    "sample_size": "sample n size respondents interviews",
}
MAX_SAMPLED_LEVELS = 40
DIGIT = re.compile(r"\d")
DAY_RANGE = re.compile(
    r"^\d{1,2}(\s+[^\W\d]{3,}\.?)?(\s+\d{4})?\s*[-–—]\s*\d{1,2}\s+[^\W\d]{3}|^[^\W\d]{3,}\.?\s+\d{1,2}\s*[-–—]\s*\w"
)
UNDECIDED = re.compile(
    r"dont_know|^dk$|undecided|uncertain|not_sure|unsure|refus|prefer_not|skipped"
)
SYNONYMS = [{"sex", "gender"}, {"race", "ethnicity"}, {"education", "qualification", "schooling"}]
PAST_VOTE_KEYWORDS = {"past", "previous", "prev", "last", "recall", "recalled"}


@dataclass(eq=False)
class TableProfile:
    """A table, and the mapping inferred so far from canonical column names to its own."""

    pattern: str
    """Its path relative to the data directory, with a placeholder for any date."""
    table: Table
    columns: dict[str, str] = field(default_factory=dict)
    is_personal: bool = False
    suggestions: dict[str, str] = field(default_factory=dict)
    """Uncertain entries of `columns`, which the user must confirm."""
    ignored: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    """The `party` labels whose rows are excluded."""
    _numbers: dict[str, pd.Series] = field(default_factory=dict)

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """The distinct labels of each column, except those that denote a missing value."""
        return {
            column: [
                x for x in self.table.get_levels(column) if normalize_label(x) not in MISSING_LABELS
            ]
            for column in self.table.columns
        }

    def get_normalized_levels(self, column: str) -> set[str]:
        return set(map(normalize_label, self.levels[column]))

    def filter_disclosable_levels(self, column: str, levels: list[str]) -> list[str]:
        """The `levels` that can be written to the election file without disclosing personal data."""
        if not self.is_personal:
            return levels
        counts = (
            pd.Series(self.table.read_text(column), dtype="category")
            .map(normalize_label)
            .value_counts()
        )
        texts = pd.Series(counts.index, dtype="str")
        is_requested = texts.isin(map(normalize_label, levels)).to_numpy()
        disclosable = set(texts[find_quotable_values(texts, counts.to_numpy(), is_requested)])
        return [level for level in levels if normalize_label(level) in disclosable]

    def get_unassigned_columns(self) -> list[str]:
        return [column for column in self.table.columns if column not in self.columns.values()]

    @cached_property
    def unique_columns(self) -> list[str]:
        """The columns that have a distinct value in every row."""
        return [c for c in self.table.columns if len(self.levels[c]) == len(self.table)]

    def assign_column(self, canonical: str, actual: str | None) -> None:
        if actual:
            self.columns[canonical] = actual

    def assign_by_name(self, canonical: str, columns: Iterable[str] | None = None) -> None:
        """Assign the column that `find_column_by_name` returns, if any."""
        self.assign_column(canonical, self.find_column_by_name(canonical, columns))

    def suggest_column(self, canonical: str, actual: str | None) -> None:
        if actual and canonical not in self.columns:
            self.suggestions[canonical] = actual

    def filter_unassigned(self, columns: Iterable[str]) -> list[str]:
        unassigned = set(self.get_unassigned_columns())
        return [column for column in columns if column in unassigned]

    def get_numbers(self, column: str) -> pd.Series:
        """Parse `column` leniently, with either decimal mark. A non-numeric cell is NaN."""
        if column not in self._numbers:
            codes, texts = pd.factorize(pd.Series(self.table.read_text(column), dtype="str"))
            point, comma = (parse_numbers(pd.Series(texts), mark) for mark in ".,")
            self._numbers[column] = pd.Series(np.where(np.isnan(point), comma, point)[codes])
        return self._numbers[column]

    def is_majority_match(self, column: str, predicate: Callable[[str], object]) -> bool:
        """Whether `predicate` holds for most of a systematic sample of the column's levels."""
        levels = self.levels[column]
        sample = levels[:: len(levels) // MAX_SAMPLED_LEVELS + 1]
        return sum(bool(predicate(level)) for level in sample) > len(sample) / 2

    @cached_property
    def numeric_columns(self) -> list[str]:
        return [
            c
            for c in self.table.columns
            if any(map(DIGIT.search, self.levels[c])) and self.table.is_numeric(c)
        ]

    @cached_property
    def date_columns(self) -> list[str]:
        """The columns of dates or date ranges."""
        return [
            c
            for c in self.table.columns
            if c not in self.numeric_columns and self.is_majority_match(c, _is_date)
        ]

    @cached_property
    def text_columns(self) -> list[str]:
        """The categorical columns, in descending order of their number of levels."""
        typed = {*self.numeric_columns, *self.date_columns}
        return sorted(
            (c for c in self.table.columns if c not in typed and self.levels[c]),
            key=lambda c: -len(self.levels[c]),
        )

    def find_column_within(self, labels: Iterable[str], columns: Iterable[str]) -> str | None:
        """The first of `columns` whose levels are mostly in `labels`."""
        known = set(map(normalize_label, labels))
        return next(
            (
                c
                for c in columns
                if self.is_majority_match(c, lambda x: normalize_label(x) in known)
            ),
            None,
        )

    def find_column_by_name(
        self, canonical: str, columns: Iterable[str] | None = None
    ) -> str | None:
        """The unassigned column, of `columns` if given, whose header best suggests `canonical`."""
        unassigned = (
            self.get_unassigned_columns() if columns is None else self.filter_unassigned(columns)
        )
        if canonical in unassigned:
            return canonical
        named = [
            c
            for word in COLUMN_KEYWORDS.get(canonical, canonical).split()
            for c in unassigned
            if _contains_keyword(c, word)
        ]
        if canonical == "vote":
            # Avoid a past vote, which has no undecided answers and often has a year in its header.
            named = [column for column in named if not PAST_VOTE_KEYWORDS & split_words(column)]
            named.sort(
                key=lambda c: (
                    not any(UNDECIDED.search(normalize_label(x)) for x in self.levels[c]),
                    bool(DIGIT.search(c)),
                )
            )
        return next(iter(named), None)

    def find_column_by_values(self, levels: list[str], name: str = "") -> str | None:
        """The unassigned column that best matches a variable with these `levels` and this `name`."""
        expected = set(map(normalize_label, levels))
        has_bands = bool(build_band_matcher(levels))

        def score_column(column: str) -> float:
            level_count = max(len(expected), len(self.levels[column]), 1)
            overlap = len(expected & self.get_normalized_levels(column)) / level_count
            similarity = SequenceMatcher(None, name, column).ratio() if name else 0
            is_hinted = bool(name) and (
                name in split_words(column) or (name.startswith(column) and len(column) > 2)
            )
            is_hinted |= any({name, column} <= synonyms for synonyms in SYNONYMS)
            is_banded = has_bands and is_hinted and self.table.is_numeric(column)
            return (
                overlap + (similarity if similarity > 0.75 else 0.6 * is_hinted) + 0.3 * is_banded
            )

        best = max(self.get_unassigned_columns(), key=score_column, default=None)
        return best if best and score_column(best) > 0.5 else None


def parse_ambiguous_date(text: str, day_first: bool | None = None) -> date | None:
    """Parse `text` as a date. If `day_first` is None, either order of day and month is accepted."""
    orders = (True, False) if day_first is None else (day_first,)
    return next(filter(None, (parse_date(text, ZoneInfo("UTC"), o, None) for o in orders)), None)


def _is_date(text: str) -> bool:
    """An integer is more likely to be a code than a spreadsheet's serial date, so it is rejected."""
    return not text.isdigit() and bool(parse_ambiguous_date(text) or DAY_RANGE.search(text))


def get_only_item(columns: list[str]) -> str | None:
    """Return the single item of a list, or None if it has none or several."""
    return columns[0] if len(columns) == 1 else None


def split_words(name: str) -> set[str]:
    """Return the alphabetic words of `name`, in lower case."""
    return set(re.findall(r"[^\W\d_]+", name.lower()))


def _contains_keyword(column: str, word: str) -> bool:
    """A short keyword must be a whole word, but a longer one may be a substring, as in `inputstate`."""
    return word in split_words(column) or (len(word) > 4 and word in column)

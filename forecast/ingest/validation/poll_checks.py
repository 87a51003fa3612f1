"""Validate a poll file for one day. Only polls within `polls.reach_days` of it can stop the run."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from forecast.config import ElectionConfig
from forecast.domain import Polls, Race
from forecast.ingest.problems import report_problems
from forecast.ingest.readers.poll_file import PollFile, PollProblem
from forecast.ingest.validation.poll_column_checks import MAX_REPORTED_ROWS, ColumnValidator
from forecast.ingest.validation.poll_lineups import match_other_lineups

MAX_FIELDWORK_DAYS = 183
MAX_PUBLICATION_DELAY_DAYS = 330
MAX_PUBLICATION_ADVANCE_DAYS = 31
MAX_NEIGHBOUR_GAP_DAYS = 31
MIN_SORTED_FRACTION = 0.9
MIN_SAMPLE_SIZE, MAX_SAMPLE_SIZE = 20, 10_000_000


def validate_polls(
    file: PollFile, config: ElectionConfig, race: Race, day: date
) -> tuple[Polls, list[str]]:
    """Report every problem within reach of `day`. Return the valid polls, and notes for `check`."""
    validator = _RowValidator(file, race, np.datetime64(day), config.polls.reach_days)
    unparsed_polls = {problem.poll_index for problem in file.problems}
    problems = file.problems + [
        PollProblem(index, file.row_numbers[index], file.header_names[column], cause)
        for index, column, cause in (
            *validator.find_date_problems(),
            *validator.find_sample_size_problems(),
        )
        if index not in unparsed_polls
    ]
    lines = [
        f"row {problem.row_number}, column {problem.header_name!r}: {problem.cause}"
        for problem in sorted(problems, key=lambda problem: problem.row_number)
        if validator.is_near_day[problem.poll_index]
    ]
    if len(lines) > MAX_REPORTED_ROWS:
        lines[MAX_REPORTED_ROWS - 1 :] = [
            f"{lines[MAX_REPORTED_ROWS - 1]} There are {len(lines) - MAX_REPORTED_ROWS:,} more."
        ]
    is_valid = ~np.isin(np.arange(len(file.polls)), [problem.poll_index for problem in problems])
    polls, is_recent = file.polls, validator.is_within_reach & is_valid
    if config.system.has_national_runoff:
        is_other = match_other_lineups(file, race, is_recent)
        polls = Polls(polls.details.assign(other_lineup=is_other), polls.shares)
        is_recent &= ~is_other
    columns = ColumnValidator(file, config, race, is_recent)
    lines += (
        [*columns.find_area_columns()]
        or [*columns.find_unknown_parties()]
        or columns.find_alliance_columns()
    )
    if lines:
        report_problems([f"{file.path}, {line}" for line in dict.fromkeys(lines)])
    notes = [
        *validator.describe_isolated_polls(),
        *columns.describe_duplicates(),
        *columns.describe_unusual_totals(),
    ]
    if not problems:
        return polls, notes
    notes.append(f"Polls with invalid cells, which are not used: {(~is_valid).sum():,}.")
    return polls.select_rows(polls.details.index[is_valid]), notes


@dataclass(frozen=True)
class _RowValidator:
    """Checks of single polls. Each problem is a poll index, a standard column name and a cause."""

    file: PollFile
    race: Race
    day: np.datetime64
    reach_days: int

    @cached_property
    def is_within_reach(self) -> np.ndarray:
        end, known = (self.file.polls.details[name].to_numpy() for name in ("end", "known"))
        return self._is_recent(end) & (known <= self.day)

    @cached_property
    def is_near_day(self) -> np.ndarray:
        """A mask of the polls that have any date within reach, or no valid date."""
        dates = np.column_stack([*self.file.dates, self._corrected_ends])
        return self._is_recent(dates).any(axis=1) | np.isnat(dates).all(axis=1)

    def find_date_problems(self) -> Iterator[tuple[int, str, str]]:
        start, end, published = self.file.dates
        length, delay = _count_days(start, end), _count_days(end, published)
        remedy = "Check the year, or remove the row with drop."
        for index in np.flatnonzero(length > MAX_FIELDWORK_DAYS):
            cause = (
                f"the fieldwork, {start[index]} to {end[index]}, lasts {length[index]:.0f} days."
            )
            yield int(index), "start", f"{cause} {remedy}"
        is_implausible = (delay > MAX_PUBLICATION_DELAY_DAYS) | (
            delay < -MAX_PUBLICATION_ADVANCE_DAYS
        )
        for index in np.flatnonzero(is_implausible):
            cause = (
                f"{published[index]} is {abs(delay[index]):.0f} days "
                f"{'after' if delay[index] > 0 else 'before'} the fieldwork ends, on {end[index]}."
            )
            yield int(index), "published", f"{cause} {remedy}"
        for index in np.flatnonzero(~np.isnat(self._corrected_ends) & ~is_implausible):
            cause = (
                f"{end[index]} is a year from the rows around it, in a file that is in date order."
            )
            yield int(index), "end", f"{cause} {remedy}"

    def find_sample_size_problems(self) -> Iterator[tuple[int, str, str]]:
        electorate = np.sum(np.asarray(self.race.areas.table.get("electorate", np.nan)))
        limit = np.fmin(electorate, MAX_SAMPLE_SIZE) if electorate else MAX_SAMPLE_SIZE
        sizes = self.file.polls.details["sample_size"].to_numpy()
        for index in np.flatnonzero((sizes < MIN_SAMPLE_SIZE) | (sizes > limit)):
            cause = (
                f"a sample size must be from {MIN_SAMPLE_SIZE} to {limit:,.0f}, got {sizes[index]:,.10g}. "
                "Correct it, or leave it blank. If a thousands mark was misread, set decimal."
            )
            yield int(index), "sample_size", cause

    def describe_isolated_polls(self) -> Iterator[str]:
        """Yield a note for each isolated poll that would be within reach if its year were off by one."""
        ends = self.file.dates.end
        year = np.timedelta64(365, "D")
        is_shifted = self._is_recent(ends + year) | self._is_recent(ends - year)
        for index in np.flatnonzero(is_shifted & ~self._is_recent(ends)):
            if (np.abs(_count_days(ends[index], ends)) < MAX_FIELDWORK_DAYS).sum() <= 2:
                yield (
                    f"Row {self.file.row_numbers[index]} ends on {ends[index]}, far from the "
                    "other polls, and is not used. Check its year."
                )

    @cached_property
    def _corrected_ends(self) -> np.ndarray:
        """In a file in date order, the corrected end of each poll that is a year out; else NaT."""
        ends = self.file.dates.end
        corrected = np.full_like(ends, "NaT")
        before, after = ends[:-2], ends[2:]
        for shift in (-365, 365):
            shifted = ends[1:-1] + np.timedelta64(shift, "D")
            gaps = np.abs([_count_days(before, shifted), _count_days(after, shifted)])
            matches_neighbours = (gaps <= MAX_NEIGHBOUR_GAP_DAYS).all(axis=0)
            corrected[1:-1][matches_neighbours] = shifted[matches_neighbours]
        other_ends = ends[np.isnat(corrected)]
        steps = _count_days(other_ends[:-1], other_ends[1:])
        is_sorted = max((steps >= 0).sum(), (steps <= 0).sum()) >= MIN_SORTED_FRACTION * len(steps)
        return corrected if is_sorted and len(other_ends) > 3 else np.full_like(ends, "NaT")

    def _is_recent(self, dates: np.ndarray) -> np.ndarray:
        ages = _count_days(dates, self.day)
        return (ages >= 0) & (ages < self.reach_days)


def _count_days(first: np.ndarray | np.datetime64, last: np.ndarray | np.datetime64) -> np.ndarray:
    """Return `last - first` in days, with NaN where either is NaT."""
    return np.asarray((last - first) / np.timedelta64(1, "D"))

"""Read and encode the respondents whose interviews fall in one forecast day's window."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import Ballot, Frame
from forecast.errors import InputError
from forecast.ingest.formats.table import BLANK, Table
from forecast.ingest.readers.source_files import parse_filename_date
from forecast.ingest.readers.survey_table import (
    DECLINED_LABELS,
    read_optional_numbers,
    read_person_codes,
)
from forecast.runtime import MISSING_LABELS, hash_rows

UNDECIDED, NOT_VOTING, NOT_STANDING = -2, -3, -4
"""Codes of `vote`, besides BLANK and the party indices."""
MAX_RESPONDENTS = 5_000_000
MAX_POSTDATING = timedelta(27)
"""How long after the date in a file's name its interviews may plausibly be dated."""


@dataclass(frozen=True)
class Responses:
    """The window's rows, before deduplication and the removal of unusable votes."""

    day: date
    window_days: int
    """1 if the interviews are undated."""
    rows: pd.DataFrame
    """Columns: area, the variables, vote, moved (to the pooled party), count, weight, id, digest,
    and the ages in days of the interview (`day`) and of its file (`delivered`)."""
    variables: list[str]
    dropped_counts: dict[str, int]
    """The number of excluded rows, by reason. Rows dated after `day` are not counted."""
    is_dated: bool
    has_daily_files: bool
    """Whether the source is a set of files that each have a date in their name."""
    postdated_counts: dict[date, int]
    """For each such file, the number of rows that exceed `MAX_POSTDATING`."""

    @property
    def dates(self) -> np.ndarray:
        """Each row's interview date, or NaT if the responses are undated."""
        last_day = np.datetime64(self.day if self.is_dated else "NaT", "D")
        return last_day - self.rows["day"].to_numpy("m8[D]")

    @property
    def daily_row_counts(self) -> list[int]:
        """The number of rows, usable or not, on each day of the window, latest first."""
        return np.bincount(self.rows["day"], minlength=self.window_days).tolist()

    def exclude_rows(self, is_quarantined: np.ndarray) -> Self:
        """Remove the rows in the mask, and count them under the reason `set_aside`."""
        return replace(
            self,
            rows=self.rows[~is_quarantined],
            dropped_counts=self.dropped_counts | {"set_aside": int(is_quarantined.sum())},
        )


def read_responses(
    config: ElectionConfig, files: Sequence[Path], ballot: Ballot, frame: Frame, day: date
) -> Responses:
    """Read the rows of `files` in the window that ends on `day`. Other rows are not validated."""
    source, window_days = config.respondents, config.window.days
    has_daily_files = all(map(parse_filename_date, files)) and not source.path.is_file()
    rows_by_file: dict[Path, pd.DataFrame] = {}
    dropped_counts, postdated_counts = Counter[str](), Counter[date]()
    dated_file = undated_file = None
    for path in files:
        table = Table(source.replace_path(path), ["area", "vote"], apply_filters=False)
        file_date = parse_filename_date(path)
        if "date" in table or file_date:
            dated_file = path
        else:
            undated_file = path
        dates = (
            table.read_dates("date", config.timezone)
            if "date" in table
            else np.full(len(table), file_date or day, "M8[D]")
        )
        ages = (np.datetime64(day) - dates) / np.timedelta64(1, "D")
        is_in_window = (ages >= 0) & (ages < window_days)
        passes_filters = table.compute_filter_mask()
        dropped_counts["before_window"] += int((ages >= window_days).sum())
        dropped_counts["no_date"] += int(np.isnan(ages).sum())
        dropped_counts["filtered_out"] += int((is_in_window & ~passes_filters).sum())
        table.keep_rows(is_kept := is_in_window & passes_filters)
        ages = delivery_ages = ages[is_kept].astype(int)
        if has_daily_files and file_date:
            is_postdated = dates > np.datetime64(file_date + MAX_POSTDATING)
            postdated_counts[file_date] += int(is_postdated.sum())
            delivery_ages = np.full(len(table), (day - file_date).days)
        if len(table) or not rows_by_file:
            hashed_dates = dates[is_kept] if dated_file else np.zeros(len(table), "M8[D]")
            rows = _encode_responses(table, config, ballot, frame, hashed_dates)
            rows_by_file[path] = rows.assign(day=ages, delivered=delivery_ages)
        if sum(map(len, rows_by_file.values())) > MAX_RESPONDENTS:
            raise InputError(
                f"{source.path}: over the limit of {MAX_RESPONDENTS:,} rows in a window."
            )
    if dated_file and undated_file:
        raise InputError(f"{undated_file}: there is no column 'date', but {dated_file} is dated.")
    rows = _concatenate_files(rows_by_file)
    return Responses(
        day=day,
        window_days=window_days if dated_file else 1,
        rows=rows,
        variables=[name for name in frame.variables if name in rows],
        dropped_counts=dict(dropped_counts),
        is_dated=dated_file is not None,
        has_daily_files=has_daily_files,
        postdated_counts=postdated_counts,
    )


def _concatenate_files(rows_by_file: dict[Path, pd.DataFrame]) -> pd.DataFrame:
    rows_by_file = {path: rows for path, rows in rows_by_file.items() if len(rows)} or rows_by_file
    combined = pd.concat(rows_by_file.values(), ignore_index=True)
    for path, rows in rows_by_file.items():
        if (missing := combined.columns.difference(rows.columns)).size:
            other_path = next(other for other in rows_by_file if missing[0] in rows_by_file[other])
            raise InputError(
                f"{path}: there is no column {missing[0]!r}, but {other_path} has one."
            )
    return combined.assign(weight=combined.get("weight", 1.0), id=combined.get("id", ""))


def _encode_responses(
    table: Table, config: ElectionConfig, ballot: Ballot, frame: Frame, dates: np.ndarray
) -> pd.DataFrame:
    vote_codes = (
        dict.fromkeys(DECLINED_LABELS, BLANK)
        | dict.fromkeys(config.window.not_voting, NOT_VOTING)
        | dict.fromkeys(config.window.undecided, UNDECIDED)
        | config.party_indices_by_label
    )
    stated_vote = table.read_codes(
        "vote",
        vote_codes,
        "a party, nor in window.undecided or window.not_voting",
        allow_blank=True,
    )
    area = table.read_codes("area", ballot.areas.codes, "one of the areas", allow_blank=True)
    is_absent = (stated_vote >= 0) & (area >= 0) & ~ballot.standing[area, stated_vote.clip(0)]
    vote, is_moved = np.where(is_absent, NOT_STANDING, stated_vote), np.zeros(len(table), bool)
    if config.pooled_index is not None:
        is_moved = is_absent & ballot.standing[area, config.pooled_index]
        vote[is_moved] = config.pooled_index
    columns = {
        "area": area,
        **read_person_codes(table, frame),
        "vote": vote,
        "moved": is_moved,
        "count": read_optional_numbers(table, "count"),
    }
    if "weight" in table:
        columns["weight"] = table.read_numbers("weight", minimum=0)
    levels = {"area": ballot.areas.codes, "vote": ballot.candidate_codes}
    levels |= {name: frame.get_levels(name) for name in frame.variables}
    stated = {name: values for name, values in columns.items() if name != "moved"}
    columns["digest"] = _hash_responses(stated | {"vote": stated_vote, "date": dates}, levels)
    if "id" in table:
        ids = pd.Series(table.read_text("id"), dtype="str")
        columns["id"] = ids.mask(ids.str.lower().isin(MISSING_LABELS), "")
    return pd.DataFrame(columns)


def _hash_responses(columns: dict[str, np.ndarray], levels: dict[str, list[str]]) -> np.ndarray:
    """Hash canonical labels, so that a change of spelling, file format or ids changes no digest."""

    def hash_labels(codes: np.ndarray, labels: list[str]) -> np.ndarray:
        hashes = pd.util.hash_array(np.array(labels, object), categorize=False).astype(np.int64)
        return np.where(codes < 0, codes, hashes[codes.clip(0)])

    hashed = {name: hash_labels(columns[name], levels[name]) for name in levels if name in columns}
    return hash_rows(pd.DataFrame(columns | hashed))

"""Read `tables.runoff_polls`: one row for each poll of a pair of candidates."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import Candidate, Polls
from forecast.ingest.download.input_files import InputFiles
from forecast.ingest.formats.fieldwork import read_poll_dates
from forecast.ingest.formats.percentages import MAX_ROUNDED_TOTAL
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.poll_file import (
    END_COLUMNS,
    POLLSTER_COLUMNS,
    START_COLUMNS,
    read_poll_details,
)
from forecast.ingest.validation.poll_checks import MAX_SAMPLE_SIZE, MIN_SAMPLE_SIZE
from forecast.runtime import normalize_label

NAME_COLUMNS, SHARE_COLUMNS = ["candidate_a", "candidate_b"], ["share_a", "share_b"]
INDEX_COLUMNS = ["index_a", "index_b"]
UNKNOWN_CANDIDATE = -1
MIN_PAIR_TOTAL = 40
"""In percent. With less, most respondents would have chosen neither candidate."""


def read_runoff_polls(
    config: ElectionConfig, candidates: Sequence[Candidate], files: InputFiles, day: date
) -> pd.DataFrame:
    """Return the national polls that are known on `day`.

    The columns are those of `Polls.details`, `NAME_COLUMNS`, `SHARE_COLUMNS` in percent, and
    `INDEX_COLUMNS`, which are indices into `candidates` or `UNKNOWN_CANDIDATE`.
    """
    frames = [
        _read_rows(
            Table(source.replace_path(path), NAME_COLUMNS + SHARE_COLUMNS), config, candidates
        )
        for key, source in config.tables.runoff_poll_sources.items()
        if (path := files.evidence.get(key))
    ]
    if not frames:
        return Polls.create_empty().details.assign(
            **dict.fromkeys(NAME_COLUMNS, ""), **dict.fromkeys(INDEX_COLUMNS + SHARE_COLUMNS, 0)
        )
    rows = pd.concat(frames, ignore_index=True)
    return rows[(rows["known"] <= pd.Timestamp(day)) & (rows["area"] == "")]


def _read_rows(
    table: Table, config: ElectionConfig, candidates: Sequence[Candidate]
) -> pd.DataFrame:
    pollster_column = table.find_first_column(*POLLSTER_COLUMNS) or "pollster"
    end_column = table.find_first_column(*END_COLUMNS) or "end"
    table.require_columns(pollster_column, end_column)
    start_column = table.find_first_column(*START_COLUMNS)
    dates, _ = read_poll_dates(
        table, start_column, end_column, config.timezone, config.last_polling_day
    )
    rows, _ = read_poll_details(table, pollster_column, "population", dates)
    sizes = rows["sample_size"].to_numpy()
    table.reject_rows(
        (sizes < MIN_SAMPLE_SIZE) | (sizes > MAX_SAMPLE_SIZE),
        "sample_size",
        f"a sample size must be from {MIN_SAMPLE_SIZE} to {MAX_SAMPLE_SIZE:,}.",
    )
    indices = {
        label: index
        for index, candidate in enumerate(candidates)
        for label in candidate.poll_labels
        if not candidate.is_pooled
    }
    keys = []
    for name_column, index_column in zip(NAME_COLUMNS, INDEX_COLUMNS, strict=True):
        rows[name_column] = table.read_labels(name_column)
        keys.append([indices.get(key, key) for key in map(normalize_label, rows[name_column])])
        rows[index_column] = [
            key if isinstance(key, int) else UNKNOWN_CANDIDATE for key in keys[-1]
        ]
    is_repeated = np.array([first == second for first, second in zip(*keys, strict=True)], bool)
    table.reject_rows(is_repeated, "candidate_b", "it is the same candidate as candidate_a.")
    rows[SHARE_COLUMNS] = _read_shares(table)
    return rows.assign(ballot="", undecided=np.nan, stated_undecided=np.nan)


def _read_shares(table: Table) -> np.ndarray:
    """Return percentages with shape (rows, 2). A row that sums to at most 1 holds fractions."""
    shares = np.column_stack([table.read_numbers(column, minimum=0) for column in SHARE_COLUMNS])
    shares = np.where(100 * shares.sum(axis=1, keepdims=True) <= MAX_ROUNDED_TOTAL, 100, 1) * shares
    totals = shares.sum(axis=1)
    table.reject_rows(
        (totals < MIN_PAIR_TOTAL) | (totals > MAX_ROUNDED_TOTAL),
        "share_b",
        f"share_a and share_b must sum to between {MIN_PAIR_TOTAL} and 100 percent.",
    )
    return shares

"""Read a file of published polls, with one row per poll or one per poll and party."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from forecast.config import BallotId, ElectionConfig, PollSource
from forecast.domain import UNKNOWN_RANK, Polls, Race, rank_population
from forecast.ingest.formats.fieldwork import PollDates, read_poll_dates
from forecast.ingest.formats.parsing import FOOTNOTES
from forecast.ingest.formats.percentages import MAX_ROUNDED_TOTAL, convert_to_percentages
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.ballot_column import match_ballot_rows
from forecast.ingest.readers.poll_columns import (
    AREA_COLUMN,
    UNDECIDED_LABEL,
    describe_column_roles,
    is_statistic,
    map_columns_to_lists,
    read_long_figures,
    read_wide_figures,
    split_joint_figures,
    strip_column_suffix,
)
from forecast.ingest.readers.poll_list_shares import ListShares, build_list_shares
from forecast.ingest.readers.results import AMOUNT_COLUMNS
from forecast.runtime import normalize_label

# Accepted headers, in order of precedence: Europe Elects', the standard one, then web tables'.
POLLSTER_COLUMNS, START_COLUMNS = ("polling_firm", "pollster"), ("fieldwork_start", "start")
END_COLUMNS = (
    *("fieldwork_end", "end"),
    *("dates", "dates_conducted", "fieldwork", "fieldwork_date", "date"),
)
DETAIL_COLUMNS = (
    *("year", "published", "sample_size", "area"),
    *("population", "scope", "ballot", "poll", "partisan"),
)
NON_POLLSTER = re.compile(
    r"(?=.*\d{4})(.*_)?(election|referendum|result)s?([_\[].*)?"
    r"|((last|previous|general|election|result|results)_?)+|average|total"
)


class PollProblem(NamedTuple):
    poll_index: int
    row_number: int
    header_name: str
    cause: str


@dataclass(frozen=True)
class PollFile:
    """A file's polls, before `validate_polls`. Frames and arrays have one row per poll."""

    path: Path
    polls: Polls
    """An invalid cell holds a placeholder, and has an entry in `problems`."""
    figures: pd.DataFrame
    """The published percentages, with joint figures undivided."""
    list_shares: ListShares
    dates: PollDates
    unused_text: dict[str, np.ndarray]
    """By header, the columns that give no figures, dates or areas."""
    row_numbers: np.ndarray
    """The first spreadsheet row of each poll."""
    problems: list[PollProblem]
    header_names: dict[str, str]
    """The file's label for each column of `figures` and `dates`, and for `sample_size`."""
    pooled_labels: list[str]
    is_long: bool
    notes: list[str]
    """How the file was interpreted, for `forecast check`."""

    @classmethod
    def read(cls, source: PollSource, config: ElectionConfig, race: Race) -> Self:
        """Parse the file. Invalid cells are recorded, as only recent polls may stop a run."""
        list_codes = map_columns_to_lists(race)
        hints = [*POLLSTER_COLUMNS, *START_COLUMNS, *END_COLUMNS, *DETAIL_COLUMNS, *list_codes]
        table = Table(source, [], header_hints=hints)
        cell_problems = table.defer_problems()
        pollster_column = table.find_first_column(*POLLSTER_COLUMNS) or "pollster"
        start_column = table.find_first_column(*START_COLUMNS)
        end_column = table.find_first_column(*END_COLUMNS) or "end"
        table.require_columns(pollster_column, end_column)
        amount_column = table.find_first_column(*AMOUNT_COLUMNS) if "party" in table else None
        reserved = (pollster_column, start_column, end_column, *DETAIL_COLUMNS)
        columns = [name for name in table.columns if name not in reserved]
        figure_columns = (
            [amount_column] if amount_column else _find_figure_columns(table, columns, list_codes)
        )
        row_notes = _drop_non_poll_rows(table, pollster_column, figure_columns)
        ignored_labels = _drop_statistic_rows(table, list_codes) if amount_column else []
        remaining = [name for name in columns if name not in (*figure_columns, "party")]
        population_column = _find_population_column(table, remaining)
        unused = [name for name in remaining if name != population_column]

        dates, date_notes = read_poll_dates(
            table, start_column, end_column, config.timezone, config.last_polling_day
        )
        details, detail_notes = read_poll_details(table, pollster_column, population_column, dates)
        details["ballot"] = _read_ballot_ids(table, race)
        if "partisan" in table:
            details["partisan"] = _read_sponsor_parties(table, list_codes)
        if amount_column:
            poll_indices = _assign_poll_indices(table, details)
            raw = read_long_figures(table, poll_indices, amount_column)
        else:
            poll_indices, raw = np.arange(len(table)), read_wide_figures(table, figure_columns)
        figures, unit_notes = convert_to_percentages(raw.values, raw.is_percentage)
        first_rows = np.unique(poll_indices, return_index=True)[1]
        polls, figures = _build_polls(
            details.iloc[first_rows].reset_index(drop=True), figures, race
        )

        row_numbers = np.array(table.get_row_numbers(), int)
        locations = {
            index: (int(poll_index), int(row_number))
            for index, poll_index, row_number in zip(
                table.row_indices.tolist(), poll_indices, row_numbers, strict=True
            )
        }
        detail_columns = {"start": start_column or end_column, "end": end_column}
        ignored = [*map(table.get_header_name, unused), *ignored_labels, *source.ignore]
        return cls(
            path=source.path,
            polls=polls,
            figures=figures,
            list_shares=build_list_shares(race, figures, polls.shares),
            dates=PollDates(*(days[first_rows] for days in dates)),
            unused_text={
                table.get_header_name(name): table.read_text(name, allow_errors=True)[first_rows]
                for name in (*unused, "scope", "population")
                if name in table
            },
            row_numbers=row_numbers[first_rows],
            problems=[
                PollProblem(*locations[index], header_name, cause)
                for index, header_name, cause in cell_problems
                if index in locations
            ],
            header_names={
                name: table.get_header_name(detail_columns.get(name, name))
                for name in (*PollDates._fields, "sample_size")
            }
            | raw.header_names,
            pooled_labels=source.pool,
            is_long=bool(amount_column),
            notes=[
                *describe_column_roles(raw.header_names, ignored, race),
                *(*detail_notes, *date_notes, *row_notes, *unit_notes),
            ],
        )


def _find_figure_columns(table: Table, columns: list[str], list_codes: dict[str, str]) -> list[str]:
    """A list's own column always counts. Any other must be numeric, and not a known detail."""

    def may_hold_votes(name: str) -> bool:
        is_detail = name in END_COLUMNS or AREA_COLUMN.fullmatch(name)
        return not (is_detail or is_statistic(strip_column_suffix(name))) and table.is_numeric(name)

    return [c for c in columns if strip_column_suffix(c) in list_codes or may_hold_votes(c)]


def _drop_non_poll_rows(table: Table, pollster_column: str, figure_columns: list[str]) -> list[str]:
    """Remove events, notes, results and averages, and return a note that counts them."""
    row_count = len(table)
    if figure_columns:
        table.keep_rows(np.any([table.has_number(column) for column in figure_columns], axis=0))
    pollsters = map(normalize_label, table.read_text(pollster_column, allow_errors=True))
    table.keep_rows(np.array([not NON_POLLSTER.fullmatch(name) for name in pollsters], bool))
    skipped_count = row_count - len(table)
    return [f"Rows skipped as events, results or averages: {skipped_count}."] * (skipped_count > 0)


def _drop_statistic_rows(table: Table, list_codes: dict[str, str]) -> list[str]:
    """Remove the long form's rows such as `Lead`, and return their labels."""
    statistics = {
        key: label
        for label in table.get_levels("party")
        if is_statistic(key := normalize_label(label)) and key not in list_codes
    }
    labels = map(normalize_label, table.read_text("party", allow_errors=True))
    table.keep_rows(np.array([label not in statistics for label in labels], bool))
    return list(statistics.values())


def _find_population_column(table: Table, unused: list[str]) -> str | None:
    """Return `population`, or else an unused column of several labels such as `lv` and `rv`."""
    if "population" in table:
        return "population"
    for name in unused:
        ranks = set(map(rank_population, table.get_levels(name)))
        if len(ranks) > 1 and UNKNOWN_RANK not in ranks:
            return name
    return None


def read_poll_details(
    table: Table, pollster_column: str, population_column: str | None, dates: PollDates
) -> tuple[pd.DataFrame, list[str]]:
    """A poll is `known` from its publication, or else from the end of its fieldwork."""
    raw_names = pd.Series(table.read_labels(pollster_column), dtype=object)
    details = pd.DataFrame(
        {
            "pollster": _unify_pollster_names(raw_names),
            "start": np.fmin(dates.start, dates.end),
            "end": dates.end,
            "known": np.fmax(dates.published, dates.end),
            "sample_size": table.read_numbers(
                "sample_size", allow_blank=True, minimum=1, default=np.nan
            ),
            "population": "",
            "scope": "",
            "area": table.read_text("area") if "area" in table else "",
        }
    )
    notes = [
        f"One firm, {name}: {', '.join(spellings)}."
        for name, spellings in raw_names.groupby(details["pollster"]).unique().items()
        if len(spellings) > 1
    ]
    if "sample_size" not in table:
        notes.append("There is no column 'sample_size', so sizes are assumed.")
    for name, column in ("population", population_column), ("scope", "scope"):
        if column and column in table:
            details[name] = [normalize_label(text) for text in table.read_text(column)]
    return details, notes


def _read_ballot_ids(table: Table, race: Race) -> np.ndarray | str:
    """The column `ballot` is ignored, and the id is blank, if the race has only one ballot."""
    if len(race.ballots) == 1:
        return ""
    is_list = match_ballot_rows(table, BallotId.LIST, default=BallotId.LIST)
    return np.where(is_list, BallotId.LIST.value, BallotId.CONSTITUENCY.value)


def _read_sponsor_parties(table: Table, list_codes: dict[str, str]) -> list[str]:
    """The code of the party that each row's sponsor supports; blank if it is none of the parties."""
    return [list_codes.get(normalize_label(label), "") for label in table.read_text("partisan")]


def _unify_pollster_names(labels: pd.Series) -> np.ndarray:
    """Give labels that differ only in spacing, punctuation or footnotes their most frequent form."""
    names = labels.map(lambda label: re.sub(FOOTNOTES, "", label) or label)
    keys = names.map(lambda name: re.sub(r"[\W_]", "", normalize_label(name)))
    return names.groupby(keys).transform(lambda group: group.mode()[0]).to_numpy()


def _assign_poll_indices(table: Table, details: pd.DataFrame) -> np.ndarray:
    """Long-form rows belong to one poll if their details and any `poll` column agree."""
    keys = details.assign(poll=table.read_text("poll") if "poll" in table else "")
    return keys.groupby(list(keys.columns), sort=False, dropna=False).ngroup().to_numpy()


def _build_polls(
    details: pd.DataFrame, figures: pd.DataFrame, race: Race
) -> tuple[Polls, pd.DataFrame]:
    """Return the polls, and `figures` without the columns of undecided respondents."""
    list_codes = map_columns_to_lists(race)
    columns = [c for c in figures if UNDECIDED_LABEL.fullmatch(c) and c not in list_codes]
    undecided = figures[columns].sum(axis="columns", min_count=1)
    figures = figures.drop(columns=columns)
    shares = split_joint_figures(figures, details["area"] == "", race)
    is_of_decided = shares.sum(axis="columns") + undecided > MAX_ROUNDED_TOTAL
    details = details.assign(
        stated_undecided=undecided, undecided=np.where(is_of_decided, 0, undecided)
    )
    return Polls(details, shares), figures

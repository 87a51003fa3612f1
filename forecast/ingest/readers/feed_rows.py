"""Read the cells of an election-night feed, and match its labels to the election.

An invalid cell marks its row with a `problem` and a `message`, and raises no error.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from forecast.config import POOLED_LABELS, BallotId, ElectionConfig, TableSource
from forecast.domain import NATIONAL_AREA, NO_CANDIDATE, Election, Race
from forecast.errors import InputError
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.area_table import MAX_AREAS, read_region_labels
from forecast.ingest.readers.ballot_column import match_ballot_rows
from forecast.ingest.readers.result_candidates import NAME_COLUMNS
from forecast.ingest.validation.total_rows import is_not_votes, is_total
from forecast.runtime import MISSING_LABELS, fold_label, normalize_label

OPTIONAL_COLUMNS = ("area", "time", "counted", "winner", "ballot", "country")
ALIASES = {"constituency": "area", "list": "party", "count": "votes"}
WINNER_LABELS = ("1", "true", "t", "yes", "y", "x", "winner", "won", "elected", "✓", "✔")
LOSER_LABELS = ("0", "false", "f", "no", "n", "lost", "not_elected", *MISSING_LABELS)
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")

type CandidateMatcher = Callable[[str, str], int]
"""Maps a race id and a party label to a candidate index, or to `NO_CANDIDATE`."""


class ReportingUnit(NamedTuple):
    """What a label in the column `area` denotes: an area, a region or a joint contest."""

    code: str
    race: Race | None
    """None for a contest that joins several areas."""
    area_indices: tuple[int, ...] = ()


class FeedRow(NamedTuple):
    unit: ReportingUnit | None
    """None if the row's area is unknown."""
    ballot: str
    time: float
    utc_offset: int
    label: str
    """The party after `recode`."""
    identity: tuple[str, str]
    """The party before `recode`, and any candidate's name. A report has one row for each."""
    candidate: int
    """`NO_CANDIDATE` if `label` is unknown."""
    votes: float
    counted: float
    is_winner: bool
    is_last: bool
    is_unterminated: bool
    problem: str
    message: str

    @property
    def is_anonymous(self) -> bool:
        """Whether several minor candidates may share the row's `identity`."""
        return self.candidate == NO_CANDIDATE or normalize_label(self.label) in POOLED_LABELS


def read_feed_rows(
    source: TableSource, config: ElectionConfig, election: Election
) -> list[FeedRow]:
    """Read the rows that are not totals or statistics. Raises `InputError` if there is no table."""
    table = _open_table(source, election)
    cell_problems = table.defer_problems()
    labels = _read_texts(table, "party")
    areas = _read_texts(table, "area", default=election.areas.codes[0])
    units = _match_units(areas, _read_texts(table, "country"), config, election)
    match_candidate = _build_candidate_matcher(config, election)
    candidates = [
        match_candidate(unit.race.id if unit and unit.race else "", label)
        for unit, label in zip(units, labels, strict=True)
    ]
    is_winner = _read_winner_flags(table, units, candidates, match_candidate)
    votes = table.read_numbers("votes", allow_blank=True, minimum=0)
    counted = table.read_numbers("counted", allow_blank=True, minimum=0, default=np.nan)
    seconds, offsets = _read_seconds(table, config)
    ballots = _read_ballot_ids(table, config)
    table.reject_rows(np.array(labels, object) == "", "party", "the cell is empty.")

    causes = {
        each.row_index: f", column {each.header_name!r}: {each.cause}" for each in cell_problems
    }
    causes |= dict.fromkeys(
        table.row_indices[table.is_malformed],
        ": it does not have the header's columns, or has an unclosed quote or an invalid byte.",
    )
    messages = _describe_rows(table, causes)
    problems = ["unreadable" if message else "" for message in messages]
    for index, (unit, area) in enumerate(zip(units, areas, strict=True)):
        if unit is None and (area or not problems[index]):
            problems[index] = "unknown_area"
            messages[index] = f"column 'area': {area!r} is not the code or name of one area."
    is_last = np.arange(len(table)) == len(table) - 1
    persons = _read_texts(table, table.find_first_column(*NAME_COLUMNS) or "candidate")
    columns = (
        *(units, ballots, seconds.tolist(), offsets.tolist(), labels),
        zip(table.read_raw_text("party").tolist(), persons, strict=True),
        *(candidates, votes.tolist(), counted.tolist(), is_winner, is_last.tolist()),
        *((is_last & _ends_within_votes(table)).tolist(), problems, messages),
    )
    total_areas, statistics = (
        set(filter(is_total, set(areas))),
        set(filter(is_not_votes, set(labels))),
    )
    return [
        row
        for row, area in zip(map(FeedRow, *columns, strict=True), areas, strict=True)
        if area not in total_areas
        and (row.candidate != NO_CANDIDATE or row.label not in statistics)
    ]


def _open_table(source: TableSource, election: Election) -> Table:
    required = ["party", "votes"]
    required += ["area"] * (election.areas.codes != [NATIONAL_AREA])
    required += ["ballot"] * (len(election.ballots) > 1)
    try:
        table = Table(source, required, ALIASES, OPTIONAL_COLUMNS)
    except InputError:
        table = Table(source, required, ALIASES, OPTIONAL_COLUMNS, repair_rows=True)
    # Files that are joined end to end repeat their header.
    return table.select_rows(table.read_raw_text("votes") != table.get_header_name("votes"))


def _read_texts(table: Table, column: str, default: str = "") -> list[str]:
    return table.read_text(column).tolist() if column in table else [default] * len(table)


def _read_seconds(table: Table, config: ElectionConfig) -> tuple[np.ndarray, np.ndarray]:
    """Return seconds since the Unix epoch, with NaN for no time, and UTC offsets."""
    if "time" not in table:
        return np.full(len(table), np.nan), np.zeros(len(table), int)
    day = config.polling_day or pd.Timestamp.now(config.timezone).date()
    times, offsets = table.read_times("time", config.timezone, day)
    return np.where(np.isnat(times), np.nan, times.astype(float)), offsets


def _read_ballot_ids(table: Table, config: ElectionConfig) -> list[str]:
    first, *others = config.system.ballot_ids
    ids = np.full(len(table), first.value, object)
    for ballot_id in others:
        ids[match_ballot_rows(table, ballot_id, default=BallotId.LIST)] = ballot_id.value
    return ids.tolist()


def _match_units(
    areas: list[str], countries: list[str], config: ElectionConfig, election: Election
) -> list[ReportingUnit | None]:
    """Match each row by code, name or folded name. A label that fits several units matches none."""
    by_code, by_name, by_folded_name = defaultdict(list), defaultdict(list), defaultdict(list)
    for unit, name in _iterate_units(config, election):
        by_code[_normalize_code(unit.code)].append(unit)
        by_name[_normalize_code(name)].append(unit)
        by_folded_name[fold_label(name)].append(unit)

    @cache
    def match_unit(area: str, country: str) -> ReportingUnit | None:
        key = _normalize_code(area)
        units = by_code.get(key) or by_name.get(key) or by_folded_name.get(fold_label(area), [])
        if country and len(election.countries) > 1:
            units = [u for u in units if u.race and u.race.country.casefold() == country.casefold()]
        if len(units) > 1:
            units = [unit for unit in units if unit.code == area]
        return units[0] if len(units) == 1 else None

    return list(map(match_unit, areas, countries, strict=True))


def _iterate_units(
    config: ElectionConfig, election: Election
) -> Iterator[tuple[ReportingUnit, str]]:
    """Yield every unit with its name."""
    for race in election.races:
        names = race.areas.table["name"].tolist()
        for index, (code, name) in enumerate(zip(race.areas.codes, names, strict=True)):
            yield ReportingUnit(code, race, (index,)), name
    if election.contests:
        for code, name in election.contests.table["name"].iloc[len(election.areas) :].items():
            yield ReportingUnit(str(code), None), name
    if len(election.ballots) > 1 and not config.tables.lists:
        (race,) = election.races
        for label, region in read_region_labels(config).items():
            indices = np.flatnonzero(race.areas.regions == region)
            yield ReportingUnit(label, race, tuple(indices.tolist())), label


@lru_cache(maxsize=2 * MAX_AREAS)
def _normalize_code(label: str) -> str:
    """A spreadsheet removes the leading zeros of a numeric code, and may append `.0`."""
    key = normalize_label(label)
    digits = key.removesuffix(".0")
    return digits.lstrip("0") or "0" if digits.isdigit() else key


def _build_candidate_matcher(config: ElectionConfig, election: Election) -> CandidateMatcher:
    """The race id of a joint contest is the empty string, and its candidates are the parties."""
    parties = {normalize_label(label): i for label, i in config.party_indices_by_label.items()}
    indices = {"": parties}
    for race in election.races:
        pooled_index = race.main_ballot.pooled_index
        lookup = {} if pooled_index is None else dict.fromkeys(POOLED_LABELS, pooled_index)
        label_counts = Counter(label for each in race.candidates for label in each.poll_labels)
        for index, each in enumerate(race.candidates):
            lookup |= {label: index for label in each.poll_labels if label_counts[label] == 1}
        lookup |= {normalize_label(each.code): i for i, each in enumerate(race.candidates)}
        indices[race.id] = lookup | ({} if config.tables.lists else parties)

    @cache
    def match_candidate(race_id: str, label: str) -> int:
        lookup = indices[race_id]
        if (key := normalize_label(label)) in lookup:
            return lookup[key]
        matches = {index for each, index in lookup.items() if fold_label(each) == fold_label(key)}
        return matches.pop() if len(matches) == 1 else NO_CANDIDATE

    return match_candidate


def _read_winner_flags(
    table: Table,
    units: list[ReportingUnit | None],
    candidates: list[int],
    match_candidate: CandidateMatcher,
) -> list[bool]:
    """A cell of `winner` is a flag, or the winning party's label on any of the area's rows."""
    texts = _read_texts(table, "winner")
    known = dict.fromkeys(LOSER_LABELS, False) | dict.fromkeys(WINNER_LABELS, True)
    flags = {text: known.get(_normalize_code(text)) for text in set(texts)}
    is_winner = [bool(flags[text]) for text in texts]
    is_invalid = np.zeros(len(table), bool)
    for index, (text, unit) in enumerate(zip(texts, units, strict=True)):
        if flags[text] is None and unit:
            winner = match_candidate(unit.race.id if unit.race else "", text)
            is_invalid[index] = winner == NO_CANDIDATE
            is_winner[index] = winner == candidates[index]
    table.reject_rows(is_invalid, "winner", "the value must be 1, 0, empty or one of the parties.")
    return is_winner


def _describe_rows(table: Table, causes: dict[int, str]) -> list[str]:
    """Return each row's message. `causes` is keyed by the index among all rows of the file."""
    has_cause = np.isin(table.row_indices, list(causes))
    messages = [""] * len(table)
    if has_cause.any():
        invalid = table.select_rows(has_cause)
        for position, index, number in zip(
            np.flatnonzero(has_cause), invalid.row_indices, invalid.get_row_numbers(), strict=True
        ):
            messages[position] = f"row {number}{causes[index]}"
    return messages


def _ends_within_votes(table: Table) -> bool:
    """Return whether a text file's last character is a digit of the column `votes`."""
    path = table.source.path
    return (
        path.suffix.lower() in TEXT_SUFFIXES
        and table.all_columns[-1] == "votes"
        and path.read_bytes()[-1:].isdigit()
    )

"""Read the rows of `tables.first_round` for an election of single seats."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import Ballot, get_area_sizes
from forecast.domain.first_round import FirstRound, Status
from forecast.errors import InputError
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.list_tables import read_optional_labels
from forecast.ingest.readers.result_candidates import NAME_COLUMNS
from forecast.ingest.validation.result_totals import MAX_TURNOUT
from forecast.ingest.validation.total_rows import exclude_total_rows, is_not_votes, match_labels

STOOD = "stood"
"""A synonym of `Status.QUALIFIED`."""

type CandidateNames = Mapping[tuple[str, str], str]
"""Names by area code and candidate id."""


def read_candidate_names(config: ElectionConfig) -> CandidateNames:
    """The names in `tables.candidates`, if it has the columns `candidate` and `name`."""
    if (source := config.tables.candidates) is None:
        return {}
    table, columns = Table(source, []), ("area", "candidate", "name")
    if not all(column in table for column in columns):
        return {}
    return {(area, id): name for area, id, name in zip(*map(table.read_text, columns), strict=True)}


def read_candidate_votes(
    table: Table, config: ElectionConfig, ballot: Ballot
) -> tuple[Table, pd.DataFrame]:
    """The rows of `table` that are votes, and their `area` and `party` indices and `votes`."""
    table = exclude_total_rows(table, "area", "party")
    table = table.select_rows(~match_labels(table, "party", is_not_votes))
    if has_areas := len(ballot) > 1:
        table.require_columns("area")
    areas = table.read_codes("area", ballot.areas.codes, "one of the areas") if has_areas else 0
    parties = table.read_codes("party", config.party_indices_by_label, "one of the parties")
    votes = table.read_numbers("votes", minimum=0)
    return table, pd.DataFrame({"area": areas, "party": parties, "votes": votes})


def parse_first_round(
    table: Table,
    config: ElectionConfig,
    ballot: Ballot,
    names: CandidateNames,
    apply_law: Callable[[pd.DataFrame], np.ndarray],
) -> FirstRound:
    """Validate `table`. `apply_law` maps the rows to the statuses that replace blank ones.

    A qualified candidate whose party has withdrawn from `ballot` has withdrawn.
    """
    table, rows = read_candidate_votes(table, config, ballot)
    _validate_totals(table, rows, ballot)
    rows["name"] = ""
    if column := table.find_first_column(*NAME_COLUMNS):
        labels = read_optional_labels(table, column)
        keys = np.where(labels == "", np.arange(len(rows)), labels)
        table.reject_duplicates(
            [rows["area"].to_numpy(), rows["party"].to_numpy(), keys],
            column,
            "the candidate is listed twice.",
        )
        codes = np.array(ballot.areas.codes)[rows["area"]]
        rows["name"] = [
            names.get(key, "" if names else key[1]) for key in zip(codes, labels, strict=True)
        ]
    if "name" in table:
        rows["name"] = table.read_text("name")

    statuses = apply_law(rows).astype(object)
    if "status" in table:
        given = table.read_labels("status", [*Status, STOOD], "a status", allow_blank=True)
        statuses = np.select([given == "", given == STOOD], [statuses, Status.QUALIFIED], given)
    has_withdrawn = (ballot.is_listed & ~ballot.standing)[rows["area"], rows["party"]]
    statuses[has_withdrawn & (statuses == Status.QUALIFIED)] = Status.WITHDREW
    rows["status"] = statuses.astype(str)
    _validate_statuses(table, rows)
    return FirstRound(
        rows.sort_values("votes", ascending=False, kind="stable"), ballot.standing.shape
    )


def _validate_totals(table: Table, rows: pd.DataFrame, ballot: Ballot) -> None:
    totals = np.bincount(rows["area"], rows["votes"], len(ballot))
    if not totals.all():
        code = ballot.areas.codes[totals.argmin()]
        raise InputError(f"{table.source.path}, column 'votes': there are no votes in {code!r}.")
    if "electorate" in ballot.areas.table:
        is_excessive = totals > MAX_TURNOUT * get_area_sizes(ballot.areas.table, "electorate")
        table.reject_rows(
            is_excessive[rows["area"]], "votes", "the area has more votes than electors."
        )


def _validate_statuses(table: Table, rows: pd.DataFrame) -> None:
    is_elected = rows["status"] == Status.ELECTED
    remains = is_elected | (rows["status"] == Status.QUALIFIED)
    remaining_counts = remains.groupby(rows["area"]).transform("sum")
    column = "status" if "status" in table else "party"
    for is_invalid, cause in (
        (remaining_counts == 0, "nobody in the area is elected or stands in the second round."),
        (is_elected & (remaining_counts > 1), "the candidate is elected, but a rival remains."),
        (remains & (rows["votes"] == 0), "the candidate remains, but has no votes."),
    ):
        table.reject_rows(is_invalid.to_numpy(), column, cause)

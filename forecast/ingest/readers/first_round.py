"""Open `tables.first_round`, and read it as the result for one office."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np

from forecast.config import ElectionConfig
from forecast.config.table_sources import FIRST_ROUND_KEY
from forecast.domain import Ballot
from forecast.errors import InputError
from forecast.ingest.download.input_files import InputFiles
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.results import parse_result, require_votes
from forecast.ingest.validation.total_rows import exclude_total_rows
from forecast.runtime import normalize_label

ABSENT_STATUSES = ("withdrew", "eliminated")
STATUSES = ("elected", "stood", *ABSENT_STATUSES)


def read_first_round(config: ElectionConfig, files: InputFiles, day: date) -> Table | None:
    """Read the downloaded table if `day` is after the first round, and otherwise return None."""
    if config.get_round(day) == 1:
        return None
    if (source := config.tables.first_round) is None:
        raise InputError(
            f"{day} is after the first round, of {config.polling_day}, so its forecast needs "
            "tables.first_round, which is not set."
        )
    table = Table(source.replace_path(files.evidence[FIRST_ROUND_KEY]), ["party", "votes"])
    table.require_rows()
    return table


@dataclass(frozen=True)
class FirstRoundResult:
    """The first round of an election to one office."""

    votes: np.ndarray
    """Shape (areas, candidates)."""
    is_out: np.ndarray
    """Shape (candidates,): True if the candidate had no votes, or its `status` keeps it from the run-off."""

    @classmethod
    def from_table(cls, table: Table, config: ElectionConfig, ballot: Ballot) -> Self:
        """Raises `InputError` unless at least two named candidates can be in the run-off."""
        areas, codes = ballot.areas.codes, ballot.candidate_codes
        table.require_columns(*["area"] * (len(areas) > 1))
        table = exclude_total_rows(table, "area", "party")
        result = parse_result(table, areas, config, None)
        require_votes(result.candidates, table.source, require_all_areas=True)
        votes = result.votes.reindex(columns=codes, fill_value=0.0).to_numpy()
        is_out = ~votes.any(axis=0)
        if "status" in table:
            statuses = table.read_labels("status", STATUSES, "a status", allow_blank=True)
            labels = table.read_text("party")[np.isin(statuses, ABSENT_STATUSES)]
            absent = set(map(normalize_label, labels))
            is_out |= [not absent.isdisjoint(each.poll_labels) for each in ballot.candidates]
        remaining = np.sort(votes.sum(axis=0)[ballot.is_named & ~is_out])
        pooled = result.candidates.loc[
            :, ~result.candidates.columns.isin(np.array(codes)[ballot.is_named])
        ]
        if len(remaining) < 2 or (pooled.sum() > remaining[-2]).any():
            raise InputError(
                f"{table.source.path}, column 'party': the two candidates with the most votes must "
                "be among the parties. Add any that is missing, and give each other candidate a row."
            )
        return cls(votes, is_out)

"""Read `tables.holdovers`: the seats of a chamber that are not up for election."""

from dataclasses import replace

import numpy as np

from forecast.config import ElectionConfig
from forecast.domain import Election
from forecast.ingest.formats.table import Table
from forecast.ingest.readers.candidates import read_caucus_indices
from forecast.ingest.validation.total_rows import exclude_total_rows

MAX_HOLDOVER_SEATS = 10_000


def add_holdovers(election: Election, config: ElectionConfig) -> Election:
    """Set `election.holdovers`, if the table is given. The rows of one caucus are summed."""
    if (source := config.tables.holdovers) is None:
        return election
    table = exclude_total_rows(Table(source, ["party", "seats"]), "party")
    table.require_rows()
    seats = table.read_numbers("seats", minimum=0)
    table.reject_rows(seats % 1 != 0, "seats", "seats must be a whole number.")
    table.reject_rows(
        seats.cumsum() > MAX_HOLDOVER_SEATS,
        "seats",
        f"the seats must sum to at most {MAX_HOLDOVER_SEATS:,}.",
    )
    totals = np.bincount(read_caucus_indices(table, config), seats, len(election.parties))
    by_party = zip(election.parties, totals, strict=True)
    return replace(election, holdovers={code: int(total) for code, total in by_party if total})

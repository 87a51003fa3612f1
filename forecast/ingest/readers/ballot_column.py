"""Interpret the `ballot` column of tables in an election with a list and a constituency vote."""

import numpy as np

from forecast.config import BallotId
from forecast.ingest.formats.table import BLANK, Table

BALLOT_CODES = {
    **dict.fromkeys(["list", "party", "regional"], 0),
    **dict.fromkeys(["constituency", "electorate", "candidate"], 1),
}


def match_ballot_rows(table: Table, ballot_id: BallotId, default: BallotId) -> np.ndarray:
    """Mask of the rows for `ballot_id`. A row that names no ballot belongs to `default`."""
    if "ballot" not in table:
        return np.full(len(table), ballot_id is default)
    codes = table.read_codes("ballot", BALLOT_CODES, "list or constituency", allow_blank=True)
    return np.where(codes == BLANK, BALLOT_CODES[default], codes) == BALLOT_CODES[ballot_id]

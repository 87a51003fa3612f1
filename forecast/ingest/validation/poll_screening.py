"""Exclude the published polls that a held or withdrawn forecast introduced."""

from datetime import date

import numpy as np
import pandas as pd

from forecast.domain import Polls, ReviewDecisions, ScreeningResult, build_evidence_rows
from forecast.runtime import hash_rows, normalize_label


def screen_polls(
    polls: Polls, candidate_codes: list[str], day: date, decisions: ReviewDecisions
) -> tuple[Polls, ScreeningResult]:
    """Return the polls that are known on `day` and not quarantined.

    The columns of `polls.shares` are indices into `candidate_codes`.
    """
    known = polls.select_known_on(day)
    codes = [decisions.original_codes.get(code, code) for code in candidate_codes]
    rows = build_evidence_rows(
        "polls", known.details["known"].to_numpy(), _hash_polls(known, codes)
    )
    is_excluded = decisions.find_excluded_rows(rows, day)
    remaining = known.select_rows(known.details.index[~is_excluded])
    return remaining, ScreeningResult.from_mask(rows, is_excluded)


def _hash_polls(polls: Polls, codes: list[str]) -> np.ndarray:
    """Hash each poll's end date, shares, pollster and area, independently of column order."""
    shares = polls.shares.to_numpy(float).round(3)
    row, column = np.nonzero(np.isfinite(shares))
    cell_codes = np.array(codes, object)[polls.shares.columns[column].to_numpy(int)]
    cells = pd.DataFrame({"list": cell_codes, "share": shares[row, column]})
    share_hashes = np.zeros(len(polls), np.uint64)
    np.add.at(share_hashes, row, pd.util.hash_pandas_object(cells, index=False).to_numpy())
    labels = {name: polls.details[name].map(normalize_label) for name in ("pollster", "area")}
    return hash_rows(polls.details[["end"]].assign(figures=share_hashes, **labels))

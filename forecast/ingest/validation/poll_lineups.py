"""Find the polls that test another line-up of candidates than the election file's."""

import numpy as np
import pandas as pd

from forecast.config import POOLED_LABELS
from forecast.domain import Race
from forecast.errors import InputError
from forecast.ingest.readers.poll_columns import map_columns_to_lists
from forecast.ingest.readers.poll_file import PollFile
from forecast.runtime import normalize_label

MIN_LINEUP_SHARE = 5
"""In percent. A candidate with a lower median share does not distinguish line-ups."""
MAX_LISTED_LINEUPS = 5


def match_other_lineups(file: PollFile, race: Race, is_recent: np.ndarray) -> np.ndarray:
    """Mask the recent national polls that omit a major candidate, or name one who is not a party.

    A person whom every such poll names distinguishes none of them. Withdrawn and pooled candidates
    are ignored. Raises `InputError` if no poll tests the election file's line-up.
    """
    is_compared = is_recent & (file.polls.details["area"] == "").to_numpy()
    ballot, codes = race.main_ballot, map_columns_to_lists(race)
    standing = set(np.array(ballot.candidate_codes)[ballot.standing.any(axis=0) & ballot.is_named])
    ignored = {*POOLED_LABELS, *map(normalize_label, file.pooled_labels)} - codes.keys()
    ignored |= {label for label, code in codes.items() if code not in standing}
    figures = file.figures[is_compared].drop(columns=list(ignored), errors="ignore")
    names = [codes.get(label, file.header_names[label]) for label in figures]
    figures = figures.T.groupby(pd.Index(names)).sum().T
    is_named = figures.loc[:, figures.where(figures > 0).median() >= MIN_LINEUP_SHARE] > 0
    is_varying = ~is_named.all()
    differs = (is_named != is_named.columns.isin(standing)).loc[:, is_varying].any(axis="columns")
    if len(differs) and differs.all():
        lineups = is_named.apply(lambda row: ", ".join(row.index[row]), axis="columns")
        counts = lineups.value_counts().head(MAX_LISTED_LINEUPS)
        raise InputError(
            f"{file.path}: no recent poll tests the line-up that parties lists. List the candidates "
            "of one line-up in parties. The line-ups, with their numbers of polls, include: "
            + "; ".join(f"{lineup} ({count})" for lineup, count in counts.items())
            + "."
        )
    is_other = np.zeros(len(is_recent), bool)
    is_other[is_compared] = differs
    return is_other

"""The head-to-head polls of each pair of candidates, as the polls of a ballot of two."""

from datetime import date

import numpy as np
import pandas as pd

from forecast.config import ElectionConfig
from forecast.domain import Ballot, Polls, Race, ReviewDecisions
from forecast.ingest.readers.poll_list_shares import ListShares
from forecast.ingest.readers.runoff_polls import INDEX_COLUMNS, NAME_COLUMNS, SHARE_COLUMNS
from forecast.models.polls.ballot_polls import BallotPolls, select_ballot_polls
from forecast.models.runoffs import Pair


def select_pair_polls(
    config: ElectionConfig,
    race: Race,
    rows: pd.DataFrame,
    pair: Pair,
    day: date,
    decisions: ReviewDecisions,
) -> BallotPolls:
    """Select the polls of `pair` from `rows`, the result of `read_runoff_polls`.

    Once the pair has a poll that ended after the first round's eve, earlier polls are not used.
    """
    rows = rows[rows[INDEX_COLUMNS].isin(pair).all(axis="columns")]
    if config.get_round(day) == 2 and (is_later := match_later_polls(config, rows)).any():
        rows = rows[is_later]
    candidates, areas = race.candidates, race.areas
    values = np.full((len(rows), len(candidates)), np.nan)
    np.put_along_axis(values, rows[INDEX_COLUMNS].to_numpy(int), rows[SHARE_COLUMNS].to_numpy(), 1)
    shares = pd.DataFrame(values, rows.index)
    standing = np.tile(np.isin(np.arange(len(candidates)), pair), (len(areas), 1))
    return select_ballot_polls(
        config,
        race,
        Ballot.create(areas, candidates, standing),
        Polls(rows.drop(columns=INDEX_COLUMNS + NAME_COLUMNS + SHARE_COLUMNS), shares),
        ListShares(shares, shares, shares.set_axis(race.main_ballot.candidate_codes, axis=1)),
        day,
        decisions,
    )


def match_later_polls(config: ElectionConfig, details: pd.DataFrame) -> pd.Series:
    """Mask the polls that ended on the first round's polling day or later."""
    return details["end"] >= pd.Timestamp(config.polling_day or date.max)

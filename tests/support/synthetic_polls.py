"""Synthetic ballots and national polls, built in memory."""

from datetime import date

import numpy as np
import pandas as pd

from forecast.config import load_hyperparameters
from forecast.domain import Areas, Ballot, Polls, build_plain_candidates
from forecast.models.polls.national import estimate_national_projection, prepare_national_polls

DAY = date(2031, 5, 6)
POLL_HYPERPARAMETERS = load_hyperparameters().polls


def build_ballot(**previous):
    """Build a one-area ballot from each list's previous percentage. The pool has the remainder."""
    codes, shares = [*previous, "other"], [*previous.values(), 100 - sum(previous.values())]
    return Ballot.create(
        Areas(pd.DataFrame(index=["nation"])),
        build_plain_candidates(codes, pooled_index=len(previous)),
        previous_votes=np.array([shares]) / 100,
        previous_totals=np.ones(1),
    )


def build_poll(pollster, age, *shares, size=1000, days=1, in_scope=True):
    """Fieldwork ended `age` days before DAY. Shares are percentages in the order of the lists."""
    end = pd.Timestamp(DAY) - pd.Timedelta(days=age)
    details = {"pollster": pollster, "start": end - pd.Timedelta(days=days - 1), "end": end}
    details |= {"sample_size": size, "in_scope": in_scope, "area": "", "undecided": np.nan}
    return details, shares


def build_poll_table(rows):
    details, shares = zip(*rows, strict=True)
    return Polls(pd.DataFrame(details), pd.DataFrame(shares, dtype=float))


def project_polls(ballot, rows, days_left=1):
    prepared = prepare_national_polls(ballot, build_poll_table(rows))
    return estimate_national_projection(prepared, DAY, days_left, POLL_HYPERPARAMETERS)

import numpy as np
import pandas as pd
import pytest

from forecast.domain import Areas, Ballot, build_plain_candidates
from forecast.models.prior.split_ticket import SplitTicketModel


def build_ballot(previous_votes, standing=(1, 1, 1, 1)):
    return Ballot.create(
        Areas(pd.DataFrame(index=["a"])),
        build_plain_candidates("abcd"),
        np.array([standing], bool),
        previous_votes=np.array([previous_votes], float),
    )


@pytest.mark.parametrize(
    ("list_shares", "standing", "expected"),
    [
        ([50, 30, 20, 0], (1, 1, 1, 1), [40, 44, 10, 6]),
        # a retains 4/5 and c half, so they release 15, which b and d divide as 14 to 6.
        ([50, 40, 10, 0], (1, 1, 1, 1), [40, 50.5, 5, 4.5]),
        ([50, 30, 20, 0], (1, 1, 0, 1), np.array([40, 44, 0, 6]) / 0.9),
    ],
)
def test_tickets_split_as_at_the_previous_election(list_shares, standing, expected):
    model = SplitTicketModel.fit(
        build_ballot([50, 30, 20, 0]), build_ballot([40, 44, 10, 6], standing)
    )
    assert 100 * model.predict_shares(np.array([list_shares]) / 100)[0] == pytest.approx(expected)

"""The sliding bonus, on cases small enough to verify by arithmetic."""

import numpy as np
import pytest

from forecast.config import load_law
from forecast.electoral_systems.components.lower_tier import Districts, allocate_lower_tier
from forecast.electoral_systems.components.thresholds import ListAttributes

VALID_VOTES = 10_000


def allocate_national_seats(votes, law="greece", first_members=1, first_length=np.inf):
    """`votes` has a row for each simulation. Pooled votes make up the rest of `VALID_VOTES`."""
    votes = np.array([[*row, VALID_VOTES - sum(row)] for row in votes], float)
    others = [("list", "", 1)] * (votes.shape[1] - 2)
    lists = ListAttributes.from_rows([("list", "", first_members), *others, ("pooled", "", 1)])
    lengths = np.array([[first_length, *[np.inf] * (votes.shape[1] - 1)]])
    nation = Districts(lists, np.array([300]), lengths, np.zeros(1, int))
    rule = load_law(law).get_rule("")
    return allocate_lower_tier(votes.T[None], nation, rule, np.random.default_rng(1))


def test_bonus_rises_by_one_seat_for_each_whole_step():
    expected = {2_499: 0, 2_500: 20, 2_549: 20, 2_550: 21, 3_999: 49, 4_000: 50, 6_000: 50}
    tiers = allocate_national_seats([[2_000, votes] for votes in expected])
    assert tiers.bonus.T.tolist() == [[0, bonus, 0] for bonus in expected.values()]
    assert (tiers.list_seats.sum(axis=0) == 300).all()


def test_fixed_bonus_has_no_threshold_of_its_own():
    tiers = allocate_national_seats([[1_500, 1_000]], "greece_2012")
    assert tiers.list_seats[:, 0].tolist() == [50 + 150, 100, 0]


@pytest.mark.parametrize(
    ("votes", "options", "expected"),
    [
        # The bonus is 30, and the other 270 are divided as 6 : 5 : 4 : 3.
        ([3_000, 2_500, 2_000, 1_500], {}, [30 + 90, 75, 60, 45]),
        # The joint list has 17.5% per party. The quotas of 276 are 107.3, 82.8, 61.3 and 24.5.
        ([3_500, 2_700, 2_000, 800], {"first_members": 2}, [107, 24 + 83, 61, 25]),
        # The joint list has 30% per party, and its whole 60% sets the bonus.
        ([6_000, 2_800, 1_200], {"first_members": 2}, [50 + 150, 70, 30]),
    ],
)
def test_seats_other_than_the_bonus_are_apportioned(votes, options, expected):
    assert allocate_national_seats([votes], **options).list_seats[:-1, 0].tolist() == expected


def test_bonus_counts_toward_list_length():
    seats = allocate_national_seats([[5_000, 4_000]], first_length=100).list_seats
    assert seats[:, 0].tolist() == [100, 200, 0]


def test_tied_leaders_take_the_bonus_at_random():
    bonus = allocate_national_seats([[3_000, 3_000]] * 20).bonus
    assert set(map(tuple, bonus.T.tolist())) == {(30, 0, 0), (0, 30, 0)}

"""Dropouts, mergers, repeated typos and the undecided. Shares are percentages."""

import numpy as np
import pytest

from forecast.models.polls.lineup import OmissionPattern
from forecast.models.polls.national import prepare_national_polls
from forecast.models.polls.outliers import find_outliers
from tests.support.synthetic_polls import build_ballot, build_poll, build_poll_table, project_polls

NAN = np.nan
BALLOT = build_ballot(Red=40, Blue=38, Green=20)
MERGER_BALLOT = build_ballot(Red=38, Blue=35, Green=17, Gold=8, Alliance=0)


def build_polls(pollsters, newest_age, *shares):
    return [
        build_poll(pollster, newest_age + 2 * index, *shares)
        for index, pollster in enumerate(pollsters)
    ]


def get_shares(ballot, rows):
    return 100 * project_polls(ballot, rows).share


@pytest.mark.parametrize("seed", range(10))
def test_dropout_share_is_bounded_by_the_remainder(seed):
    rng = np.random.default_rng(seed)
    share, others, count = rng.integers(8, 30), rng.integers(1, 4), rng.integers(2, 5)
    rows = build_polls("ABCDABCD", 12, 50 - share / 2, 50 - share / 2 - others, share, others)
    rows += build_polls("ABCD"[:count], 1, 50, 50 - others, NAN, others)
    assert prepare_national_polls(BALLOT, build_poll_table(rows)).dropouts == [2]
    red, blue, green, pool = get_shares(BALLOT, rows)
    assert green + pool == pytest.approx(others, abs=0.6)
    assert (red, blue) == pytest.approx((50, 50 - others), abs=0.6)


@pytest.mark.parametrize("share", [1, 20])
def test_dropout_is_not_restored_by_one_pollster(share):
    rows = build_polls("ABCD", 30, 40, 38, 20, 2) + build_polls("ABCABC", 3, 50, 48, NAN, 2)
    rows.append(build_poll("D", 1, 50 - share / 2, 48 - share / 2, share, 2))
    assert get_shares(BALLOT, rows)[2] < 2


@pytest.mark.parametrize(
    "newer_rows",
    [
        build_polls("ABC", 1, 40, 38, NAN, NAN),
        build_polls("ABC", 1, 40, 38, NAN, 22),
        build_polls("A", 1, 50, 48, NAN, 2),
        build_polls("XYXY", 1, 50, 48, NAN, 2) + build_polls("XY", 40, 50, 48, NAN, 2),
        build_polls("AB", 1, 50, 48, NAN, 2) + build_polls("AB", 40, 50, 48, NAN, 2),
    ],
    ids=[
        "large residual",
        "among others",
        "one poll",
        "pollsters never name it",
        "pollsters alternate",
    ],
)
def test_ambiguous_omissions_are_not_dropouts(newer_rows):
    rows = build_polls("ABCD", 12, 40, 38, 20, 2) + newer_rows
    assert not OmissionPattern.from_polls(BALLOT, build_poll_table(rows)).find_dropouts().any()


@pytest.mark.parametrize("pollsters", ["A", "X", "ABCD"])
@pytest.mark.parametrize("decided", [1, 0.7])
def test_alliance_replaces_its_members_from_its_first_poll(pollsters, decided):
    rows = build_polls("ABCD", 12, *decided * np.array([38, 35, 17, 8, NAN, 2]))
    rows += build_polls(pollsters, 1, *decided * np.array([38, 35, NAN, NAN, 25, 2]))
    red, _, green, gold, alliance, _ = get_shares(MERGER_BALLOT, rows)
    assert (red, alliance) == pytest.approx((38, 25), abs=0.7)
    assert green + gold < 2


def test_alliance_polled_concurrently_with_its_members_is_detected():
    rows = build_polls("AAAA", 1, 38, 35, 17, 8, NAN, 2)
    rows += build_polls("BBBB", 2, 38, 35, NAN, NAN, 25, 2)
    assert (4, [2, 3]) in prepare_national_polls(MERGER_BALLOT, build_poll_table(rows)).alternatives


@pytest.mark.parametrize("typo_count", [1, 2, 3, 5])
@pytest.mark.parametrize("valid_count", [2, 9])
def test_repeated_typos_are_all_excluded(typo_count, valid_count):
    rows = build_polls("S" * typo_count, 1, 4, 38, 20, 2)
    rows += build_polls("V" * valid_count, 12, 40, 38, 20, 2)
    assert sorted(find_outliers(BALLOT, build_poll_table(rows)).index) == list(range(typo_count))


def test_low_total_is_excluded():
    rows = [build_poll("S", 1, 13, 11, 9, 1), *build_polls("ABC", 2, 30, 28, 20, 2)]
    assert find_outliers(build_ballot(a=40, b=38, c=20), build_poll_table(rows)).index.tolist() == [
        0
    ]


def test_total_sd_increases_with_the_undecided():
    errors = [
        project_polls(BALLOT, build_polls("ABC", 1, *decided * np.array([40, 38, 20, 2]))).total_sd[
            0
        ]
        for decided in (1, 0.95, 0.8, 0.6)
    ]
    assert errors[0] == pytest.approx(errors[1]) and errors[1] < errors[2] < errors[3]

"""The influence of each kind of poll on the national shares. Shares are percentages."""

import numpy as np
import pytest

from forecast.models.polls.sample_sizes import compute_effective_sample_sizes
from forecast.models.polls.unreported_shares import impute_complete_shares
from tests.support.synthetic_polls import build_ballot, build_poll, build_poll_table, project_polls

BALLOT = build_ballot(Red=40, Blue=40, Green=20)
LARGE_SAMPLE_SIZE = 1_000_000
NAN = np.nan


def build_red_poll(pollster, age, share, **details):
    return build_poll(pollster, age, share, 80 - share, 20, **details)


STEADY_POLLS = [
    build_red_poll(pollster, age + week, 40)
    for age, pollster in enumerate("ABCD", 1)
    for week in (0, 7, 14)
]


def estimate_current_shares(rows, ballot=BALLOT):
    return 100 * project_polls(ballot, rows).trend.current_shares


def measure_shift(*rows):
    return estimate_current_shares([*STEADY_POLLS, *rows])[0] - 40


def test_tracker_effective_size_equals_its_interview_count():
    """Five three-day samples of 900, a day apart, hold seven days of 300 interviews."""
    tracker = [build_red_poll("T", age, 40, size=900, days=3) for age in range(5)]
    sizes = compute_effective_sample_sizes(
        build_poll_table([*tracker, build_red_poll("A", 0, 40, size=900, days=3)]).details
    )
    assert (sizes[:-1].sum(), sizes[-1]) == pytest.approx((7 * 300, 900))


def test_overlapping_samples_are_discounted():
    one = measure_shift(build_red_poll("T", 1, 43, days=7))
    overlapping = measure_shift(*(build_red_poll("T", age, 43, days=7) for age in range(3)))
    three_pollsters = measure_shift(
        *(build_red_poll(pollster, age, 43, days=7) for age, pollster in enumerate("TUV"))
    )
    assert one < overlapping < 1.3 * one
    assert three_pollsters > 2 * one


@pytest.mark.parametrize("pollster", ["A", "New"])
@pytest.mark.parametrize("size", [1000, LARGE_SAMPLE_SIZE])
def test_single_outlier_has_little_influence(pollster, size):
    outlier = build_red_poll(pollster, 0, 55, size=size)
    assert (
        len(project_polls(BALLOT, [*STEADY_POLLS, outlier]).trend.valid_shares)
        == len(STEADY_POLLS) + 1
    )
    assert 0 < measure_shift(outlier) < 0.6


def test_surge_reported_by_several_pollsters_is_followed():
    assert measure_shift(*(build_red_poll(pollster, 0, 55) for pollster in "ABC")) > 15 * 2 / 3


def test_large_daily_samples_weigh_less_than_two_pollsters():
    assert (
        0
        < measure_shift(
            *(build_red_poll("Big", age, 46, size=LARGE_SAMPLE_SIZE) for age in range(30))
        )
        < 6 * 2 / (4 + 2)
    )


def test_jump_between_large_samples_of_one_pollster_is_discounted():
    assert (
        measure_shift(
            build_red_poll("Big", 2, 40, size=LARGE_SAMPLE_SIZE),
            build_red_poll("Big", 0, 46, size=LARGE_SAMPLE_SIZE),
        )
        < 1
    )


def test_house_effects_absorb_a_change_of_pollsters():
    both = [
        build_red_poll(f, age, share)
        for age in (10, 17, 24, 31)
        for f, share in (("A", 37), ("B", 43))
    ]
    assert estimate_current_shares([*both, build_red_poll("B", 0, 43), build_red_poll("B", 3, 43)])[
        0
    ] == pytest.approx(40, abs=0.6)


def test_out_of_scope_polls_inform_change_but_not_level():
    rows = [build_red_poll(pollster, 20, 30) for pollster in "ABC"]
    rows += [
        build_red_poll(f, age, s, in_scope=False) for f in "DEF" for age, s in ((20, 40), (0, 45))
    ]
    assert 33 < estimate_current_shares(rows)[0] < 36


def test_total_sd_increases_with_fewer_pollsters_older_polls_and_longer_horizon():
    def compute_total_sd(pollsters, age=0, days_left=1):
        return project_polls(
            BALLOT, [build_red_poll(pollster, age, 40) for pollster in pollsters], days_left
        ).total_sd[0]

    assert compute_total_sd("ABCD") < min(
        compute_total_sd("A"),
        compute_total_sd("ABCD", age=60),
        compute_total_sd("ABCD", days_left=60),
    )


def test_mean_reversion_increases_with_the_horizon():
    rows = [build_red_poll(pollster, 0, 55) for pollster in "ABCD"]
    eve, far = (100 * project_polls(BALLOT, rows, days).share[0] for days in (1, 100))
    assert 48 < far < eve - 1 and 54 < eve < 55


@pytest.mark.parametrize("others", [2, 10, 16])
def test_others_share_bounds_the_unpolled_lists(others):
    ballot = build_ballot(Red=45, Blue=43, Small=6, Tiny=3)
    rows = [build_poll(pollster, 1, 52, 48 - others, NAN, NAN, others) for pollster in "ABCD"]
    small, tiny, pool = 100 * project_polls(ballot, rows).share[2:]
    assert small + tiny + pool == pytest.approx(others, abs=0.05)
    assert small == pytest.approx(2 * tiny) == pytest.approx(2 * pool)


def test_undecided_are_excluded_from_shares():
    ballot = build_ballot(Red=50, Blue=45)
    rows = [build_poll(pollster, 1, 44, 32, 4) for pollster in "AB"]
    assert estimate_current_shares(rows, ballot) == pytest.approx([55, 40, 5])


@pytest.fixture
def polls_with_list_in_others():
    """Every poll finds the same. One has the independents among its others, and one omits both."""
    ballot = build_ballot(Red=35, Blue=35, Independents=25)
    rows = [
        build_poll("A", 0, 45, 38, NAN, 17),
        build_poll("B", 1, 45, 38, NAN, NAN),
        *(build_poll(pollster, 2, 45, 38, 14, 3) for pollster in "CD"),
    ]
    return ballot, rows


def test_list_included_in_others_is_counted_once_in_the_trend(polls_with_list_in_others):
    ballot, rows = polls_with_list_in_others
    assert estimate_current_shares(rows, ballot) == pytest.approx([45, 38, 14, 3], abs=0.2)


def test_list_included_in_others_is_counted_once_in_imputed_shares(polls_with_list_in_others):
    ballot, rows = polls_with_list_in_others
    shares = build_poll_table(rows).shares
    assert 100 * impute_complete_shares(ballot, shares[:2], shares) == pytest.approx(
        np.tile([45, 38, 14, 3], (2, 1)), abs=0.2
    )


def test_level_sd_increases_with_distance_from_the_polls():
    rows = [
        build_poll(f"Firm {n}", 30 + n % 3, 40 + n % 2, 35, np.nan if n else 20) for n in range(8)
    ]
    fitted = project_polls(build_ballot(a=40, b=35, c=20), rows).trend.random_walk
    today, among, before = fitted.compute_level_sd(np.array([0, 31, 60]))
    assert today == pytest.approx(fitted.scale * fitted.level_sd)
    assert (among < today).all() and (among < before).all()
    assert among[2] / fitted.scale[2] > among[0] / fitted.scale[0]

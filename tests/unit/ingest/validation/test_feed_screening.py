from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

from tests.support.feeds import AREAS, START, VOTES, FeedNight, format_report, load_feed_election

FINAL = list(VOTES.values())
HALF = [votes // 2 for votes in FINAL]
OTHERS = "".join(format_report(area) for area in AREAS[10:])
TIMED_HEADER = "time,area,party,votes,counted,winner\n"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return load_feed_election(tmp_path_factory.mktemp("election"))


@pytest.fixture
def night(tmp_path, inputs):
    return FeedNight(tmp_path, *inputs)


def add_time(time, rows):
    return "".join(f"{time},{row}" for row in rows.splitlines(keepends=True))


def get_actions(night):
    return {each.id: each.action for each in night.anomalies}


FAULTS = {
    "swapped_parties": format_report("01", red=12_000, blue=30_000),
    "extra_digit": format_report("01", green=60_000),
    "missing_digit": format_report("01", red=3_000),
    "missing_rows": format_report("01", blue=None),
    "implausible_total": format_report("01", **{party: 3 * n for party, n in VOTES.items()}),
    "counted_over_100": format_report("01", 50).replace(",50,", ",150,"),
    "winner_trails": format_report("01", winner="blue"),
    "conflicting_rows": format_report("01") + "01,red,31000,100,0\n",
    "unreadable": format_report("01", red="3o000"),
    "unknown_party": format_report("01", green=None, greens=6_000),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_a_faulty_report_is_quarantined_until_a_good_one_replaces_it(night, kind):
    night.publish(FAULTS[kind], OTHERS)
    assert night.findings == [("01", kind, "quarantined")]
    assert night.count.votes.sum(axis=1).tolist() == [0] * 10 + [50_000] * 10
    night.publish(format_report("01"), OTHERS)
    assert (night.anomalies, night.get_votes("01")) == ([], FINAL)


def test_the_last_good_report_stands_while_a_later_one_is_in_quarantine(night):
    areas = AREAS[: len(FAULTS)]
    night.publish(*(format_report(area, 50) for area in areas), OTHERS)
    faults = zip(areas, FAULTS.values(), strict=True)
    night.publish(*(rows.replace("01,", f"{area},") for area, rows in faults), OTHERS)
    assert [(area, action) for area, _, action in sorted(night.findings)] == [
        (area, "quarantined") for area in areas
    ]
    assert [night.get_votes(area) for area in areas] == [HALF] * len(areas)


def test_an_upset_is_released_when_other_areas_show_the_same_swing(night):
    landslide = [format_report(area, red=13_000, blue=29_000) for area in AREAS]
    night.publish(landslide[0])
    assert night.findings == [("01", "swapped_parties", "quarantined")]
    night.publish(*landslide)
    assert night.counts.is_complete
    assert night.findings == [(None, "common_shift", "flagged")]


@pytest.mark.parametrize("changes", [{"red": 7_200, "blue": 18_000}, {"blue": 72_000}])
def test_a_fault_in_every_area_of_a_running_count_is_not_taken_for_a_swing(night, changes):
    night.publish(*(format_report(area, 50) for area in AREAS))
    night.publish(*(format_report(area, 60, **changes) for area in AREAS))
    assert night.count.votes.tolist() == [HALF] * len(AREAS)


@pytest.mark.parametrize("count", [0, 2])
def test_an_early_report_cannot_hide_its_fault_by_moving_the_fitted_turnout(night, count):
    inflated = format_report("20", **{party: 10 * votes for party, votes in VOTES.items()})
    night.publish(*map(format_report, AREAS[:count]), inflated)
    assert night.findings == [("20", "implausible_total", "quarantined")]


def test_a_strong_independent_and_a_third_party_surge_are_accepted(night):
    surge = format_report("02", red=18_000, blue=8_000, green=22_000)
    night.publish(format_report("01", red=12_000, other=20_000, winner="other"), surge, OTHERS)
    assert night.count.is_complete[:2].all()


def test_a_small_fall_is_flagged_and_rounding_is_routine(night):
    night.publish(format_report("01"), format_report("02"))
    night.publish(format_report("01", red=29_500), format_report("02", red=29_990))
    assert night.findings == [("01", "falling_total", "flagged")]
    assert night.count.votes[:2, 0].tolist() == [29_500, 29_990]


def test_two_later_reports_confirm_a_large_fall(night):
    for counted, expected in (50, 50), (20, 50), (20, 50), (25, 50), (30, 30):
        night.publish(format_report("01", counted))
        assert night.count.counted[0] == expected / 100
    assert night.findings == [("01", "falling_total", "flagged")]


def test_an_hour_of_other_reports_confirms_a_fall_but_silence_does_not(night):
    night.publish(format_report("01", 50))
    night.publish(format_report("01", 20))
    (quarantined,) = night.anomalies
    night.publish(format_report("01", 20), minute=90)
    assert night.get_votes("01") == HALF
    night.publish(format_report("01", 20), format_report("02"))
    assert night.count.counted[0] == 0.2
    assert [(each.id, each.action) for each in night.anomalies] == [(quarantined.id, "flagged")]


def test_a_surge_is_an_extra_digit_only_if_the_total_is_far_too_high(night):
    night.publish(format_report("01", green=60_000), format_report("02", green=26_000), OTHERS)
    assert night.count.is_complete[:2].tolist() == [False, True]


def test_a_marginal_digit_error_is_released_after_an_hour_of_other_reports(night):
    reports = format_report("01", green=600), format_report("02", red=300_000), OTHERS
    night.publish(*reports)
    assert not night.count.votes[:2].any()
    night.publish(*reports, format_report("03"), minute=90)
    assert night.count.votes[:2].any(axis=1).tolist() == [True, False]


@pytest.mark.parametrize(("earlier_counted", "counted"), [(0, 62), (74, 80)])
@pytest.mark.parametrize("confirmation", ["winner", "editor", "time", "votes"])
def test_a_premature_100_needs_confirmation(night, earlier_counted, counted, confirmation):
    night.publish(format_report("01", earlier_counted), OTHERS)
    premature = format_report("01", counted).replace(f",{counted},", ",100,")
    night.publish(premature, OTHERS)
    assert night.findings == [("01", "premature_completion", "flagged")]
    assert not night.count.is_complete[0]
    assert night.count.counted[0] == pytest.approx(counted / 100, abs=0.01)
    match confirmation:
        case "winner":
            night.publish(premature.replace(",0\n", ",red\n"), OTHERS)
        case "editor":
            night.screen({night.anomalies[0].id: True})
        case "time":
            night.publish(premature, OTHERS, minute=90)
        case "votes":
            night.publish(format_report("01"), OTHERS)
    assert (night.count.is_complete[0], night.count.counted[0]) == (True, 1)


@pytest.mark.parametrize("is_history", [False, True])
def test_each_partys_latest_row_stands_if_rows_have_their_own_times(night, is_history):
    rng, latest_rows, history = np.random.default_rng(0), {}, []
    for counted in 40, 70, 100:
        rows = format_report("01", counted).splitlines(keepends=True)
        # The pooled party has no update after the first.
        for second, index in enumerate(rng.permutation(3 if history else 4)):
            time = START + timedelta(minutes=counted, seconds=second)
            latest_rows[index] = add_time(time, rows[index])
            history.append(latest_rows[index])
        feed = history if is_history else latest_rows.values()
        night.publish(*feed, minute=counted + 1, header=TIMED_HEADER)
        assert night.get_votes("01") == [votes * counted // 100 for votes in FINAL[:3]] + [800]
        assert (night.anomalies, night.count.counted[0]) == ([], counted / 100)


def test_an_area_is_incomplete_while_a_contenders_row_is_from_an_earlier_stage(night):
    rows = add_time(START, format_report("01", 96)) + add_time("23:01", "01,red,30000,100,0\n")
    night.publish(rows, minute=2, header=TIMED_HEADER)
    assert (night.get_votes("01")[:2], night.count.counted[0]) == ([30_000, 11_520], 0.96)


def test_an_editor_accepts_or_rejects_a_report_by_its_id(night):
    night.publish(format_report("01", 50))
    night.publish(FAULTS["swapped_parties"])
    (anomaly,) = night.anomalies
    night.screen({anomaly.id: False})
    assert (night.anomalies, night.get_votes("01")) == ([], HALF)
    night.screen({anomaly.id: True})
    assert night.get_votes("01")[:2] == [12_000, 30_000]
    night.screen()
    night.screen(dict.fromkeys(night.screener.get_accepted_ids()["01"], False))
    assert not night.count.votes.any()


def test_a_declaration_needs_no_votes_and_outlasts_a_contradiction(night):
    night.publish("01,red,,,1\n")
    assert (night.count.winners[0], night.count.counted[0]) == (0, 0)
    night.publish(format_report("01", 50, winner="blue"))
    assert night.findings == [("01", "winner_changed", "quarantined")]
    night.publish(format_report("01", 50, winner="red"))
    night.publish(format_report("01", 60))
    assert (night.count.winners[0], night.count.counted[0]) == (0, 0.6)
    night.screen({night.anomalies[0].id: True})
    assert night.count.winners[0] == -1


def test_the_declared_winner_of_a_ranked_count_may_trail(tmp_path):
    (tmp_path / "flows.csv").write_text(
        "from,to,share\ngreen,blue,100\nblue,red,100\nred,blue,100\nother,red,100\n"
    )
    inputs = load_feed_election(
        tmp_path, system='kind = "ranked"', tables='transfers = "flows.csv"'
    )
    night = FeedNight(tmp_path, *inputs)
    night.publish(format_report("01", winner="blue"))
    assert (night.anomalies, night.count.winners[0]) == ([], 1)


def test_the_leader_can_lose_only_a_contest_that_needs_a_majority(tmp_path, inputs):
    config, election = inputs
    contests = replace(election.contests, needs_majority=np.arange(len(AREAS)) == 0)
    night = FeedNight(tmp_path, config, replace(election, contests=contests))
    night.publish(format_report("01", winner="blue"), format_report("02", winner="blue"))
    assert night.findings == [("02", "winner_trails", "quarantined")]


def test_a_joint_contest_is_declared_by_its_code(tmp_path):
    night = FeedNight(tmp_path, *load_feed_election(tmp_path, system='contest_column = "state"'))
    night.publish("East,blue,,,1\nWest,red,,,1\n")
    assert night.counts.at_large_winners == {"East": 1, "West": 0}
    night.publish("East,blue,,,1\nWest,red,,,1\n", *map(format_report, AREAS))
    assert night.counts.at_large_winners == {"West": 0}
    assert night.findings == [("East", "winner_trails", "quarantined")]


def test_test_figures_never_count_although_they_remain_in_the_feed(night):
    night.publish(format_report("01"), format_report("02"), minute=-400)
    assert {kind for _, kind, _ in night.findings} == {"before_polls_close"}
    night.publish(format_report("01", 0), format_report("02"), format_report("03"), minute=10)
    assert night.findings == [("02", "before_polls_close", "quarantined")]
    assert night.count.is_complete[:3].tolist() == [False, False, True]


def test_test_figures_after_the_default_close_are_removed_by_a_reset(night):
    night.publish(format_report("01", winner="red"), minute=-120)
    night.publish(format_report("01", 0), minute=-70)
    assert (night.count.winners[0], night.count.votes.sum()) == (-1, 0)


@pytest.mark.parametrize(
    ("time", "polls_close", "is_counted"),
    [
        ("2030-05-02T19:00+10:00", None, True),
        ("2030-05-02T09:00Z", None, False),
        ("2030-05-02T21:00Z", datetime(2030, 5, 2, 22), False),
        ("2030-05-02T13:00Z", datetime(2030, 5, 2, 12), True),
        ("2030-05-03T00:00Z", None, False),
    ],
)
def test_a_report_counts_between_the_close_and_the_present(
    tmp_path, inputs, time, polls_close, is_counted
):
    night = FeedNight(tmp_path, *inputs, polls_close=polls_close)
    night.publish(add_time(time, format_report("01")), header=TIMED_HEADER)
    assert (night.count.is_complete[0], not night.anomalies) == (is_counted, is_counted)


def test_a_feed_whose_100_is_an_estimate_completes_after_an_unchanged_hour(night):
    night.publish(*(format_report(area, 104) for area in AREAS[:3]), format_report("04"))
    assert night.count.counted[:4].tolist() == [1] * 4
    assert not night.count.is_complete.any()
    night.now += timedelta(hours=1)
    night.screen()
    assert night.count.is_complete.sum() == 4


def test_without_counted_the_fraction_is_estimated_once_totals_rise(night):
    header = "area,party,votes,ignored,winner\n"
    night.publish(format_report("01", 50), format_report("02", 10), header=header)
    assert night.count.counted[:2] == pytest.approx([1, 0.1])
    night.publish(format_report("01", 60), format_report("02", 10), header=header)
    assert night.count.counted[:2] == pytest.approx([0.6, 0.1])
    assert not night.count.is_complete.any()


@pytest.mark.parametrize("content", ["", "<html><body>502</body></html>", "area,party,votes\n"])
def test_a_download_without_reports_leaves_the_count_and_raises_one_anomaly(night, content):
    night.publish(format_report("01"))
    night.publish(header=content)
    assert (night.get_votes("01"), [each.area for each in night.anomalies]) == (FINAL, [None])
    night.publish(format_report("01"))
    assert night.anomalies == []


def test_a_download_cut_at_any_byte_of_its_last_row_never_changes_a_named_partys_votes(night):
    """The named parties come last, as a missing pooled row is not suspect."""
    rows = [
        f"{area},100,{party},{VOTES[party]}\n" for area in AREAS[:2] for party in [*VOTES][::-1]
    ]
    header, first, second = "area,counted,party,votes\n", "".join(rows[:4]), "".join(rows[4:])
    for length in range(len(second) - 18, len(second) - 1):
        night.publish(first, second[:length], header=header)
        assert (night.get_votes("01"), night.get_votes("02")) == (FINAL, [0] * 4), second[:length]


def test_a_history_snapshots_and_a_restart_give_the_same_count(tmp_path, inputs):
    rng, snapshot, history = np.random.default_rng(1), {}, ""
    live, replay = FeedNight(tmp_path, *inputs), FeedNight(tmp_path, *inputs)
    states = []
    for minute in range(0, 180, 15):
        area = str(rng.choice(AREAS[:4]))
        changes = [{}, {}, {"red": 100}, {"blue": None}][rng.integers(4)]
        snapshot[area] = format_report(area, 5 + minute // 2 - rng.choice([0, 0, 4]), **changes)
        history += add_time(START + timedelta(minutes=minute), snapshot[area])
        live.publish(*snapshot.values(), minute=minute)
        states.append((live.now, live.count.votes.tolist(), get_actions(live)))
    assert any(findings for *_, findings in states)
    replay.publish(history, minute=500, header=TIMED_HEADER)
    live.restart()
    for index in rng.permutation(len(states)):
        for night in live, replay:
            night.now = states[index][0]
            night.screen()
            assert (night.now, night.count.votes.tolist(), get_actions(night)) == states[index]


def test_only_changed_reports_are_logged(night):
    for minute, counted in enumerate([50, 50, 60]):
        rows = format_report("01", counted) + OTHERS
        night.publish(add_time(START + timedelta(minutes=minute), rows), header=TIMED_HEADER)
    assert [len(entries) for entries in night.entries] == [11, 0, 1]

"""The effect on the forecast of small poll files with one irregularity each."""

import pytest

from forecast import InputError
from tests.support.poll_reading import create_poll_sandbox
from tests.support.synthetic_polls import DAY


def get_shares(forecast):
    return forecast.national.set_index("party").share.to_dict()


@pytest.fixture(scope="module")
def clean_forecast(tmp_path_factory):
    return create_poll_sandbox(tmp_path_factory.mktemp("clean"), "clean").compute_forecast(DAY)


def test_consistent_polls_determine_forecast(clean_forecast):
    expected = {"Red": 40.5, "Blue": 34.5, "Green": 15, "Yellow": 7, "other": 3}
    assert get_shares(clean_forecast) == pytest.approx(expected, abs=0.3)


@pytest.mark.parametrize(
    ("name", "reason"), [("typo", "It gives Red 4,"), ("sums-to-180", "add up to 180")]
)
def test_outlier_is_excluded_with_reason(clean_forecast, tmp_path, name, reason):
    forecast = create_poll_sandbox(tmp_path, name).compute_forecast(DAY)
    assert get_shares(forecast) == pytest.approx(get_shares(clean_forecast), abs=0.05)
    excluded = forecast.tables.polls.query("not used")
    assert excluded.pollster.tolist() == ["Oak"] and reason in excluded.reason.item()


@pytest.mark.parametrize(("name", "tolerance"), [("tiny-poll", 1), ("no-sample-sizes", 0.5)])
def test_imprecise_poll_is_used_with_small_effect(clean_forecast, tmp_path, name, tolerance):
    forecast = create_poll_sandbox(tmp_path, name).compute_forecast(DAY)
    assert get_shares(forecast) == pytest.approx(get_shares(clean_forecast), abs=tolerance)
    polls = forecast.tables.polls
    assert polls.used.all()
    assert polls.reason.str.contains("assumed").tolist() == polls.sample_size.isna().tolist()


def test_recent_polls_outweigh_old_polls(tmp_path):
    forecast = create_poll_sandbox(tmp_path, "old-polls").compute_forecast(DAY)
    assert forecast.tables.polls.used.all()
    assert 37 <= get_shares(forecast)["Red"] <= 41


def test_pollster_spellings_are_unified(clean_forecast, tmp_path):
    forecast = create_poll_sandbox(tmp_path, "one-firm").compute_forecast(DAY)
    polls = forecast.tables.polls
    assert polls.used.all() and polls.pollster.nunique() == 5
    assert 38.8 <= get_shares(forecast)["Red"] < get_shares(clean_forecast)["Red"] - 0.3


@pytest.mark.parametrize(
    "name",
    [
        "long",
        "title-on-two-lines",
        "index-column",
        "footer",
        "web-table",
        "stray-column",
    ],
)
def test_other_layout_gives_identical_forecast(clean_forecast, tmp_path, name):
    forecast = create_poll_sandbox(tmp_path, name).compute_forecast(DAY)
    assert forecast.national.equals(clean_forecast.national) and forecast.seats.equals(
        clean_forecast.seats
    )


def test_undecided_widen_interval_without_changing_shares(clean_forecast, tmp_path):
    forecast = create_poll_sandbox(tmp_path, "undecided").compute_forecast(DAY)
    assert get_shares(forecast) == pytest.approx(get_shares(clean_forecast))
    assert forecast.national.high[0] > clean_forecast.national.high[0]


def test_dash_is_missing_and_less_than_one_is_half(tmp_path):
    (ballot_polls,) = create_poll_sandbox(tmp_path, "gaps").load_snapshot(DAY).polls
    polls = ballot_polls.used
    yellow = polls.shares[3].set_axis(polls.details.pollster)
    assert len(polls) == 6 and yellow.isna().tolist().count(True) == 1 and yellow.Pine == 0.5


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("header-only", "header-only.csv: no poll can be used"),
        ("misspelt-party", "column 'Gren'.*Did you mean 'Green'"),
        ("wrong-year", "wrong-year.csv, row 6, column 'end': the fieldwork ends before it starts"),
    ],
)
def test_invalid_file_is_rejected(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        create_poll_sandbox(tmp_path, name).load_snapshot(DAY)


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("web-table", "Read as ignored: Client, Lead."),
        ("web-table", "Rows skipped as events, results or averages: 1."),
        ("undecided", "Read as undecided: Uncertain."),
        ("one-firm", "One firm, Oak Polling: Oak Polling, OakPolling, Oak Polling[a]."),
        ("typo", "Oak, to 2031-05-05, is left out. It gives Red 4"),
    ],
)
def test_check_reports_how_polls_were_read(tmp_path, name, note):
    report = create_poll_sandbox(tmp_path, name).project.check()
    assert report.problems == [] and str(report.day) == "2031-05-05"
    assert "Polls: Read as parties: Red, Blue, Green, Yellow." in report.notes
    assert any(note in line for line in report.notes)

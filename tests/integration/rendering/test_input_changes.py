"""Only new evidence is news, and other causes of movement are named."""

from datetime import date, timedelta

import pandas as pd
import pytest

from forecast.rendering.views.input_changes import InputSummary, compare_inputs

TODAY = date(2031, 5, 6)
YESTERDAY = TODAY - timedelta(1)


def compare_forecasts(previous, current):
    return compare_inputs(*map(InputSummary.from_forecast, (previous, current)))


def add_poll(sandbox, end):
    def append_row(polls):
        row = polls.tail(1).assign(Firm="Extra", From=str(end), To=str(end))
        return pd.concat([polls, row])

    sandbox.edit_table("polls.csv", append_row)


@pytest.fixture
def sandbox(copy_case):
    """No poll ends on TODAY."""
    sandbox = copy_case()
    sandbox.edit_table("polls.csv", lambda polls: polls[pd.to_datetime(polls.To) < str(TODAY)])
    return sandbox


def test_expired_poll_is_not_news(sandbox):
    add_poll(sandbox, TODAY - timedelta(sandbox.project.config.polls.reach_days))
    sandbox.project.backfill(YESTERDAY, TODAY).raise_for_failures()
    front = (sandbox.public / "index.html").read_text()
    assert "No new data" in front and "1 poll became too old to count." in front
    assert 'id="since"' not in front
    assert str(TODAY) + "/index" not in (sandbox.public / "feed.xml").read_text()
    assert "No new data" in (sandbox.public / "archive.html").read_text()


def test_each_input_change_is_named(sandbox):
    previous = sandbox.compute_forecast(YESTERDAY)

    def list_causes():
        changes = compare_forecasts(previous, sandbox.compute_forecast(TODAY))
        return changes.new_evidence, changes.other_causes

    assert list_causes() == ([], [])
    sandbox.edit_table("polls.csv", lambda polls: polls.iloc[:0:-1])
    assert list_causes() == ([], ["we have stopped counting 1 poll"])
    sandbox.edit_table("polls.csv", lambda polls: polls.assign(Lant=["8.5", *polls.Lant[1:]]))
    assert list_causes()[0] == ["we have corrected 1 poll"]
    add_poll(sandbox, TODAY - timedelta(9))
    sandbox.append_settings("[error]\nnational = 4")
    evidence, other_causes = list_causes()
    assert evidence == ["we have added 1 poll"] and "settings" in other_causes[-1]


def test_no_news_notice_has_the_date_of_the_last_news(sandbox):
    last_news_day = TODAY - timedelta(2)
    sandbox.edit_table(
        "polls.csv", lambda polls: polls[pd.to_datetime(polls.To) < str(last_news_day)]
    )
    sandbox.project.backfill(last_news_day, TODAY).raise_for_failures()
    assert "We have added none since 4 May 2031" in (sandbox.public / "index.html").read_text()


def test_new_display_name_is_not_an_input_change(sandbox):
    previous = sandbox.compute_forecast(YESTERDAY)
    sandbox.replace_setting('name = "Meadow"', 'name = "Pasture"')
    changes = compare_forecasts(previous, sandbox.compute_forecast(TODAY))
    assert (changes.new_evidence, changes.other_causes) == ([], [])

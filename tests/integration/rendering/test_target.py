"""What readers and editors see when `target` changes, over a year from polling day."""

import json
from datetime import date, timedelta

import pandas as pd
import pytest

from forecast.review.hold_rules import find_hold_reasons
from tests.support.pages import read_page_text
from tests.support.result_pages import set_today
from tests.support.sandbox import forecast_snapshot
from tests.support.small_elections import create_four_party_sandbox

TODAY = date(2031, 5, 6)
YESTERDAY = TODAY - timedelta(1)


def format_polls(day, red):
    return "".join(f"{firm},{day},2000,{red},{75 - red},15,7,3\n" for firm in "ABCD")


POLLS = "pollster,end,sample_size,Red,Blue,Green,Yellow,Other\n" + format_polls(YESTERDAY, 60)


@pytest.fixture
def sandbox(tmp_path):
    """YESTERDAY is released for polling day, and `target` is then set to "today"."""
    sandbox = create_four_party_sandbox(tmp_path, POLLS)
    sandbox.replace_setting("2031-05-08", "2033-05-05")
    sandbox.project.run(YESTERDAY)
    sandbox.replace_setting("fictional", 'target = "today"\nfictional')
    return sandbox


def test_change_of_target_is_named_everywhere_and_is_neither_news_nor_a_jump(sandbox):
    public = sandbox.public
    for name in ("index.html", "embed.html"):
        assert "over a year away" in read_page_text(public / name)
    assert "for polling day, 5 May 2033" in (public / "feed.xml").read_text()

    assert sandbox.project.status().state.tolist() == ["stale"]
    sandbox.project.run(TODAY)
    before, after = (pd.read_csv(public / f"{day}/data/national.csv") for day in (YESTERDAY, TODAY))
    assert (after.share - before.share).max() > sandbox.project.config.publish.largest_jump
    assert ({*before.target}, {*after.target}) == ({"polling_day"}, {"today"})
    for name in ("run.json", "forecast.json"):
        assert json.loads((public / f"{TODAY}/data/{name}").read_text())["target"] == "today"
    for name in ("index.html", "embed.html", "method.html", "polls.html"):
        text = read_page_text(public / name)
        assert "were held now" in text and "over a year away" not in text, name
        assert "further off" not in text and "before the vote" not in text, name
    assert "cannot be compared" in read_page_text(public / "index.html")
    assert f"{TODAY}/index" not in (public / "feed.xml").read_text()

    (sandbox.inputs / "polls/clean.csv").write_text(POLLS.replace(",60,15,", ",68,7,"))
    sandbox.replace_setting('target = "today"', "")
    snapshot = sandbox.load_snapshot(TODAY + timedelta(1))
    hold = find_hold_reasons(sandbox.project.workspace, snapshot, forecast_snapshot(snapshot))
    assert hold.jumped


def test_backtest_and_result_page_disclose_an_early_nowcast(tmp_path, monkeypatch):
    sandbox = create_four_party_sandbox(tmp_path, POLLS)
    sandbox.replace_setting("fictional", 'target = "today"\nfictional')
    sandbox.replace_setting("[tables]", '[tables]\nresults = "results.csv"')
    results = "party,votes\nRed,58123\nBlue,17047\nGreen,15211\nYellow,6934\nother,3019\n"
    (sandbox.inputs / "results.csv").write_text(results)
    set_today(monkeypatch, date(2031, 5, 9))
    sandbox.project.run(YESTERDAY)
    text = read_page_text(sandbox.public / "result.html")
    assert "were held on 5 May 2031" in text and "were held now" not in text
    assert "the 3 days to polling day" in sandbox.project.backtest().notes[-1]

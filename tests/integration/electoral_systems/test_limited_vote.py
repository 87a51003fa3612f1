"""A system that declares nothing is not assumed to give an area's winner all of its seats."""

import re
from datetime import timedelta

import pytest

from forecast.electoral_systems import SYSTEMS
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.limited_vote_system import LimitedVoteDefinition
from tests.support.result_pages import POLLING_DAY, read_element, set_today
from tests.support.sandbox import Sandbox

FILES = {
    "election.toml": f"""\
name = "Limited vote"
polling_day = {POLLING_DAY}
[parties]
a = {{}}
b = {{}}
c = {{}}
other = {{ pooled = true }}
[tables]
toplines = "polls.csv"
areas = "areas.csv"
previous = "previous.csv"
results = "results.csv"
[system]
kind = "limited"
""",
    "areas.csv": "area,seats\nW,3\nX,3\nY,3\nZ,3",
    "polls.csv": f"pollster,end,sample_size,a,b,c,other\nOne,{LAST_DAY},2000,39,35,22,4",
    # Leader and runner-up: W a b, X a c, Y b a, Z a b.
    "previous.csv": (
        "area,a,b,c,other\nW,500,300,150,50\nX,450,200,300,50\nY,350,400,200,50\nZ,400,380,170,50"
    ),
    # Leader and runner-up: W a b, X c a, Y b c, Z other b.
    "results.csv": (
        "area,a,b,c,other\nW,483,331,162,37\nX,374,213,396,29\nY,251,447,284,33\nZ,256,302,91,368"
    ),
}
PREVIOUS_SEATS = {"a": 7, "b": 4, "c": 1, "other": 0}
REAL_SEATS = {"a": 3, "b": 4, "c": 3, "other": 2}


@pytest.fixture
def limited_sandbox(tmp_path, monkeypatch):
    monkeypatch.setitem(SYSTEMS, "limited", LimitedVoteDefinition)
    set_today(monkeypatch, POLLING_DAY + timedelta(1))
    sandbox = Sandbox(tmp_path)
    sandbox.inputs.mkdir()
    for name, text in FILES.items():
        (sandbox.inputs / name).write_text(text)
    return sandbox


def get_previous_seats(forecast):
    return forecast.tables.previous.set_index("party").seats.to_dict()


def test_previous_seats_include_a_party_that_no_longer_stands(limited_sandbox):
    rows = [f"{area},{party}" for area in "WXYZ" for party in PREVIOUS_SEATS]
    rows.remove("X,c")
    (limited_sandbox.inputs / "candidates.csv").write_text("\n".join(["area,party", *rows]))
    limited_sandbox.replace_setting("[system]", 'candidates = "candidates.csv"\n[system]')
    assert get_previous_seats(limited_sandbox.compute_forecast()) == PREVIOUS_SEATS


def test_backtest_and_site_use_allocated_seats(limited_sandbox):
    forecast = limited_sandbox.project.run(LAST_DAY)
    assert get_previous_seats(forecast) == PREVIOUS_SEATS

    backtest = limited_sandbox.project.backtest(limited_sandbox.inputs / "results.csv")
    assert backtest.seats_won.to_dict() == REAL_SEATS
    errors = backtest.scores.dropna(subset="seat_error").set_index("measure").seat_error
    expected_error = sum(
        abs(row.seats - REAL_SEATS[row.party]) for row in forecast.seats.itertuples()
    )
    assert errors.to_dict() == {"seats": expected_error}

    table = read_element(limited_sandbox, id="seats")
    rows = re.findall(r"</span>(\w+)</th>.*?<b>(\d+)</b>", table)
    assert {party: int(seats) for party, seats in rows} == REAL_SEATS

    front_page = read_element(limited_sandbox, "index.html")
    assert "counted again" in front_page
    for text in ("Giving every contest", "tipping point", "what-if.html"):
        assert text not in front_page
    assert not (limited_sandbox.public / "what-if.html").exists()


def test_at_large_seats_are_allocated(limited_sandbox):
    # In W and X together, a leads b at the previous election, and leads c in the result.
    limited_sandbox.append_settings('at_large.WX = { areas = ["W", "X"], seats = 3 }')
    forecast = limited_sandbox.project.run(LAST_DAY)
    assert get_previous_seats(forecast) == PREVIOUS_SEATS | {"a": 9, "b": 5}
    backtest = limited_sandbox.project.backtest(limited_sandbox.inputs / "results.csv")
    assert backtest.seats_won.to_dict() == REAL_SEATS | {"a": 5, "c": 4}

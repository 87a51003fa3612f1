"""`allocate` on ranked ballots."""

import pytest

import forecast
from forecast import InputError

FILES = {
    "votes.csv": "area,party,votes,group\nx,a,450,\nx,b,300,\nx,c,130,small\nx,d,120,small",
    "flows.csv": "from,to,share\na,exhausted,1\nb,a,1\nsmall,b,1",
    "areas.csv": "area,seats\nx,4",
    "law.toml": 'name = "L"\n[default]\nformula = "transferable"',
}


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)


def test_runner_up_wins_a_single_seat_on_preferences():
    totals = forecast.allocate("votes.csv", "australia", transfers="flows.csv", totals=True)
    assert totals.to_numpy().tolist() == [["b", 1]]


def test_tie_after_transfers_is_broken_by_the_seed(tmp_path):
    (tmp_path / "votes.csv").write_text("party,votes,group\na,700,\nb,600,\nc,100,small")
    winners = {
        forecast.allocate("votes.csv", "australia", seed, transfers="flows.csv", totals=True).party[
            0
        ]
        for seed in range(10)
    }
    assert winners == {"a", "b"}


def test_flows_replace_dhondt_in_a_district_of_several_seats(tmp_path):
    # Of three seats, a's second at 225 beats b's at 150, until b has all 550.
    (tmp_path / "areas.csv").write_text("area,seats\nx,3")
    options = {"law": "law.toml", "areas": "areas.csv"}
    assert forecast.allocate("votes.csv", **options).seats.tolist() == [2, 1, 0, 0]
    by_flows = forecast.allocate("votes.csv", **options, transfers="flows.csv")
    assert by_flows.seats.tolist() == [1, 2, 0, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "--transfers: this law counts ranked ballots"),
        ({"transfers": "flows.csv", "areas": "areas.csv"}, "areas.csv, column 'seats': 'x' has"),
        ({"transfers": "few.csv"}, "few.csv, column 'from': there are no flows from 'small'"),
    ],
)
def test_missing_flows_or_multi_member_areas_are_rejected(tmp_path, options, message):
    (tmp_path / "few.csv").write_text("from,to,share\na,b,1\nb,a,1")
    with pytest.raises(InputError, match=message):
        forecast.allocate("votes.csv", "australia", **options)

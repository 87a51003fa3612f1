"""A forecast on ranked ballots, in which the leader on first preferences loses a seat."""

from datetime import date

import pytest

from forecast import InputError
from tests.support.gallery import configure_election, format_system_keys
from tests.support.sandbox import Sandbox, crawl_directory
from tests.support.seat_summaries import describe_seat_allocation

DAY = date(2031, 5, 6)
FILES = {
    "election.toml": """name = "T"
polling_day = 2031-05-07
[parties]
blue = { name = "Blue", colour = "#0000ff" }
red = { name = "Red", colour = "#ff0000" }
green = { name = "Green", colour = "#00aa00", group = "minor" }
[tables]
toplines = "polls.csv"
areas = "areas.csv"
previous = { path = "previous.csv", recode.party = { ann = "other", bob = "other" } }
transfers = "flows.csv"
[system]
law = "australia"
""",
    "areas.csv": "area\neast\nnorth\nsouth\nwest",
    "previous.csv": """area,blue,red,green,ann,bob
east,400,360,220,10,10
north,700,200,80,10,10
south,400,90,100,350,60
west,330,270,20,190,190""",
    "polls.csv": f"pollster,end,sample_size,blue,red,green\nOne,{DAY},9000,45.7,23,10.5",
    "flows.csv": """from,to,share
minor,red,80
minor,other,15
minor,blue,5
red,other,70
red,minor,20
red,blue,10
blue,red,50
blue,minor,50
other,blue,50
other,red,20
other,other,30""",
}


@pytest.fixture
def ranked_sandbox(tmp_path):
    sandbox = Sandbox(tmp_path)
    sandbox.inputs.mkdir()
    for name, text in FILES.items():
        (sandbox.inputs / name).write_text(text)
    return sandbox


def test_seats_holders_and_the_backtest_all_follow_preferences(ranked_sandbox):
    forecast = ranked_sandbox.project.run(DAY)
    assert forecast.tables.contests.holder.tolist() == ["red", "blue", "other", "blue"]
    assert forecast.tables.previous.seats.tolist() == [2, 1, 0, 1]
    areas = forecast.areas.set_index(["area", "party"])
    east = areas.loc["east"]
    assert east.share.idxmax() == "blue" and east.win_probability["red"] > 0.7
    assert east.final_share["red"] == pytest.approx(57, abs=3)
    assert areas.final_two_probability.groupby("area").sum().tolist() == pytest.approx([2] * 4)
    assert areas.win_probability["south", "other"] > 0.5
    assert areas.final_two_probability["west", "other"] == 0 < areas.share["west", "other"] - 30

    site = crawl_directory(ranked_sandbox.public)
    assert "what-if.html" not in site and any(b"Voters rank" in page for page in site.values())

    results, winners = ranked_sandbox.inputs / "results.csv", ranked_sandbox.inputs / "winners.csv"
    results.write_text(
        "area,blue,red,green,other\n"
        "east,400,360,220,20\nnorth,700,200,80,20\nsouth,400,90,100,410\nwest,330,270,20,380"
    )
    backtest = ranked_sandbox.project.backtest(results, DAY)
    assert backtest.seats_won.tolist() == [2, 1, 0, 1]
    called = backtest.scores.query("measure == 'winners'").set_index("method").called
    assert called["uniform swing (true national)"] == 4
    winners.write_text("area,party\nnorth,green")
    assert ranked_sandbox.project.backtest(results, DAY, winners=winners).seats_won.tolist() == [
        1,
        1,
        1,
        1,
    ]


def test_ranked_count_gains_seats_over_plurality_for_the_party_favoured_by_transfers(
    sandbox, world
):
    forecasts = {}
    for kind in ("plurality", "ranked"):
        configure_election(sandbox, world, ["toplines"], format_system_keys(kind))
        forecasts[kind] = sandbox.compute_forecast()
    plurality, ranked = forecasts.values()
    assert ranked.national.share.tolist() == pytest.approx(plurality.national.share.tolist())
    assert not ranked.tables.moves.tactical_voting.round(3).any()
    # Every other party's largest flow is to union, and harbour is its main rival.
    gains = ranked.seats.set_index("party")["mean"] - plurality.seats.set_index("party")["mean"]
    assert gains["union"] > 3 and gains["harbour"] < -3


def test_sitting_independent_keeps_its_share_and_gets_transfers_that_no_flow_names(ranked_sandbox):
    """In the south, Ann trailed Blue by 400 to 350, and the flows name only the three parties."""
    flows = "from,to,share\nminor,red,80\nminor,blue,20\nred,minor,70\nred,blue,30\nblue,red,100"
    (ranked_sandbox.inputs / "flows.csv").write_text(flows)
    forecast = ranked_sandbox.compute_forecast(DAY)
    south = forecast.areas.set_index(["area", "party"]).loc["south", "other"]
    assert forecast.tables.contests.holder[2] == "other"
    assert south.share == pytest.approx(41, abs=1) and south.win_probability > 0.6
    ranked_sandbox.append_settings("independent_flow = 0")
    assert ranked_sandbox.load_snapshot(DAY).election.contests.holders[2] == 0


def test_hashes_depend_on_flows_but_not_on_row_order(ranked_sandbox):
    before = ranked_sandbox.load_snapshot(DAY).hashes
    ranked_sandbox.edit_table("flows.csv", lambda rows: rows.iloc[::-1])
    assert ranked_sandbox.load_snapshot(DAY).hashes == before
    ranked_sandbox.edit_table("flows.csv", lambda rows: rows.replace({"80": "15", "15": "80"}))
    assert ranked_sandbox.load_snapshot(DAY).hashes != before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('transfers = "flows.csv"', "", "tables.transfers: ranked ballots need a table"),
        (', group = "minor"', "", r"flows\.csv, column 'from': there are no flows from 'green'"),
    ],
)
def test_missing_flows_are_rejected(ranked_sandbox, old, new, message):
    ranked_sandbox.replace_setting(old, new)
    with pytest.raises(InputError, match=message):
        ranked_sandbox.project.run(DAY)


def test_transferable_vote_states_whether_it_used_flows(ranked_sandbox):
    (ranked_sandbox.inputs / "law.toml").write_text(
        'name = "L"\n[default]\nformula = "transferable"'
    )
    ranked_sandbox.replace_setting('"australia"', '"law.toml"')
    ranked_sandbox.edit_table("areas.csv", lambda rows: rows.assign(seats=3))
    by_flows = ranked_sandbox.compute_forecast(DAY)
    ranked_sandbox.replace_setting('transfers = "flows.csv"', "")
    approximate = ranked_sandbox.compute_forecast(DAY)
    descriptions = [describe_seat_allocation(each) for each in (by_flows, approximate)]
    assert ["table of flows" in text for text in descriptions] == [True, False]
    assert ["D’Hondt" in text for text in descriptions] == [False, True]
    # In the north, red's 200 gain 68 and pass the quota, where D'Hondt gives blue all three.
    mean = [each.areas.set_index(["area", "party"]).mean_seats for each in (by_flows, approximate)]
    assert mean[0]["north", "red"] > mean[1]["north", "red"] + 0.2
    assert by_flows.seats.seats.sum() == 12

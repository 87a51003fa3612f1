import numpy as np
import pandas as pd
import pytest

from forecast import InputError, Project, backtest_nights
from forecast.evaluation.backtests.night import score_night
from forecast.evaluation.backtests.night_directory import holds_nights, load_past_night
from forecast.evaluation.backtests.past_election import PastElection
from tests.support.random_elections import DAY, generate_election
from tests.support.simulated_nights import simulate_snapshot_night

ELECTION = """\
name = "Three seats"
polling_day = 2031-05-08
parties = ["red", "blue"]
tables = { areas = "areas.csv", previous = "previous.csv", live_results = "feed.csv" }
"""
FILES = {
    "election.toml": ELECTION,
    "areas.csv": "area\nA\nB\nC\n",
    "previous.csv": "area,red,blue\nA,6000,4000\nB,4800,5200\nC,3000,7000\n",
    "feed.csv": """\
time,area,party,votes,counted
2031-05-09T01:00Z,A,red,6500,100
2031-05-09T01:00Z,A,blue,3500,100
2031-05-09T02:00Z,C,red,3000,90
2031-05-09T02:00Z,C,blue,6000,90
""",
    # The result contradicts the count in C, so its projection is wrong.
    "truth/results.csv": "area,red,blue\nA,6500,3500\nB,5500,4500\nC,6000,4000\n",
}


def write_night(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def test_scores_match_a_calculation_by_hand(tmp_path):
    write_night(tmp_path / "nights/scored", FILES)
    write_night(tmp_path / "nights/unfinished", FILES)
    (tmp_path / "nights/unfinished/truth/results.csv").unlink()
    assert holds_nights(tmp_path / "nights")
    result = backtest_nights(tmp_path / "nights", workspace=tmp_path / "work")

    scores = result.scores.set_index(["time", "method"])
    first, second = (scores.loc[pd.Timestamp(f"2031-05-09T0{hour}:00Z")] for hour in (1, 2))
    assert first.loc["raw count", "margin_rmse_reporting"] == pytest.approx(0, abs=1e-4)
    assert np.isnan(first.loc["raw count", "margin_rmse"])
    # A swing of 5 points gives margins of 30, 6 and -30, where the real ones are 30, 10 and 20.
    swing = first.loc["declared swing"]
    assert swing["margin_rmse"] == pytest.approx(np.sqrt((4**2 + 50**2) / 3), abs=1e-3)
    assert (swing["seat_error"], swing["wrong_favourites"], swing["declared"]) == (2, 1, 1)
    assert first.loc["forecast", "projections"] == 0
    assert list(second.loc["forecast", ["projections", "wrong_projections", "coverage"]]) == [
        1,
        1,
        0,
    ]
    assert result.projections[["area", "party"]].to_numpy().tolist() == [["C", "blue"]]
    assert "incomplete" in result.skipped.set_index("election")["reason"]["unfinished"]
    page = (tmp_path / "work/backtest/index.html").read_text()
    assert "1 made, 1 wrong" in page and "<svg" in page


def test_feed_without_times_needs_an_archived_night(tmp_path):
    write_night(tmp_path, FILES | {"feed.csv": "area,party,votes\nA,red,6500\nA,blue,3500\n"})
    with pytest.raises(InputError, match="no report with a time"):
        load_past_night(PastElection("night", tmp_path))

    project = Project(tmp_path / "election.toml", tmp_path / "work")
    project.run_live("2031-05-09T01:30Z")
    scores = project.backtest_night().scores.query("declared == 1")
    assert set(scores["time"]) == {pd.Timestamp("2031-05-09T01:30Z")}


@pytest.mark.parametrize("system", ["mixed", "grouped"])
def test_errors_vanish_at_the_end_of_a_complete_count(system, tmp_path):
    sandbox = generate_election(system, seed=1).write(tmp_path)
    sandbox.append_settings('tables.live_results = "feed.csv"')
    night = simulate_snapshot_night(sandbox.load_snapshot(DAY))
    night.feed.to_csv(sandbox.inputs / "feed.csv", index=False)
    replay = load_past_night(PastElection(system, sandbox.inputs))
    result = replay.read_result(None, None, sandbox.inputs)
    scores = score_night(system, replay, result, replay.select_times(1)).scores

    assert [result.seats.get(p, 0) for p in replay.config.parties] == list(night.seats)
    last = scores[scores["time"] == scores["time"].max()].set_index("method")
    assert scores["margin_rmse"].iloc[0] > 0.5
    assert last["margin_rmse"].max() < 0.05
    assert not last["seat_error"].any()

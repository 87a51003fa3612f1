"""The examples on their data. Accuracy bounds here guard against regressions; docs/accuracy.md
has the measured figures.
"""

import pandas as pd
import pytest

from forecast import Project
from forecast.evaluation.scoring.backtest import EvaluationInputs
from forecast.evaluation.scoring.forecast_scoring import score_forecast
from tests.support.sandbox import ROOT, crawl_directory


@pytest.fixture
def run_example(shared_data, run_command, tmp_path):
    def run_election(name, day, *options):
        file, data = ROOT / "examples" / name / "election.toml", shared_data / name.split("-")[0]
        process = run_command(
            "run", file, "--data", data, "--date", day, "--workspace", tmp_path, *options
        )
        assert process.returncode == 0, process.stderr
        assert f"{day}/data/run.json" in crawl_directory(tmp_path / "public")
        return Project(file, tmp_path, data), data / "truth"

    return run_election


def compute_scores(project, truth, peers=()):
    """Score the stored forecast alone. `Project.backtest` would also compute every other method."""
    tables = project.config.tables
    inputs = EvaluationInputs(
        tables.get_results_source(truth / "results.csv"), [*map(tables.get_peer_source, peers)]
    )
    scores = score_forecast(project.config, project.forecast(), inputs).scores
    return scores.set_index(["method", "measure"])


def test_gb2017_beats_uniform_swing(run_example):
    project, truth = run_example("gb2017", "2017-06-06")
    seats = pd.read_csv(project.workspace.public / "2017-06-06/data/seats.csv")
    fit = project.forecast().run["diagnostics"]["all"]
    assert seats.seats.sum() == 650 and fit["effective_draws_p1"] >= 400
    scores = compute_scores(project, truth, peers=[truth / "yougov.csv"])
    forecast_scores, yougov, swing = (
        scores.loc[m].loc[["con", "lab", "ld"]]
        for m in ("forecast", "yougov", "uniform swing (true regional)")
    )
    assert (yougov.rmse.round(1).tolist(), swing.rmse.round(1).tolist()) == (
        [4.4, 4.7, 2.5],
        [4.6, 4.1, 3.6],
    )
    assert (
        (forecast_scores.rmse < 0.8 * swing.rmse).all()
        and (forecast_scores.coverage >= 0.93).all()
        and (forecast_scores.width <= 31).all()
    )


def test_us2016_margin_error_is_bounded(run_example):
    project, truth = run_example("us2016", "2016-11-07")
    forecast = project.forecast()
    assert forecast.seats.seats.sum() == 538 and {"ME", "NE", "ME-2"} <= set(forecast.areas.area)
    assert forecast.run["rows"]["used"] + sum(forecast.run["rows"]["dropped"].values()) == 64_600
    margin = compute_scores(project, truth, peers=[truth / "peers.csv"]).xs(
        "margin", level="measure"
    )
    assert margin.rmse[["nyt_upshot", "uniform swing (true national)"]].round(2).tolist() == [
        7.04,
        7.51,
    ]
    assert margin.rmse["forecast"] < 6.4 and margin.areas["forecast"] == 51
    assert forecast.national.set_index("party").share[["lib", "green", "other"]].sum() < 8.5


def test_anes_window_ends_on_forecast_day(run_example):
    project, _ = run_example("us2016-anes", "2016-10-20")
    assert project.forecast().run["fieldwork"] == ["2016-09-07", "2016-10-20"]


def test_referendum2016_interval_covers_result(run_example):
    project, truth = run_example("referendum2016", "2016-06-22", "--quick")
    leave = project.forecast().national.iloc[0]
    assert (
        leave.low < 51.9 < leave.high
        and compute_scores(project, truth).correlation["forecast", "leave"] >= 0.97
    )


def test_ep2019_fills_chamber_with_bounded_error(run_example):
    project, truth = run_example("ep2019", "2019-05-22")
    assert (
        project.forecast().seats.seats.sum()
        == project.forecast().tables["lists"].seats.sum()
        == 751
    )
    lists = compute_scores(project, truth).loc["forecast", "lists"]
    assert lists.seat_error < 182 and lists.coverage >= 0.9


def test_es2016_law_reproduces_official_seats(run_example):
    project, truth = run_example("es2016", "2016-06-25", "--quick")
    forecast = project.forecast()
    seats = forecast.seats.set_index("party").seats
    assert seats.sum() == 350 and "other" not in seats and len(forecast.tables["contests"]) == 52
    assert forecast.run["rows"]["used"] + sum(forecast.run["rows"]["dropped"].values()) == 17_488
    assert 2 < forecast.national.set_index("party").share["other"] < 5
    by_law = project.backtest(truth / "results.csv").national.set_index("party").real_seats
    official = pd.read_csv(truth / "seats.csv", index_col="party").seats
    assert by_law[official.index].tolist() == official.tolist()


@pytest.mark.parametrize(
    ("case", "eve", "seats"), [("us2016", "2016-11-07", 538), ("gb2019", "2019-12-11", 632)]
)
def test_polls_alone_give_a_complete_site(shared_data, tmp_path, case, eve, seats):
    directory = shared_data / "seats" / case
    forecast = Project(directory / "election.toml", tmp_path).run(eve)
    assert forecast.seats.seats.sum() == seats and "what-if.html" in crawl_directory(
        tmp_path / "public"
    )
    assert len(forecast.areas) == len(pd.read_csv(directory / "candidates.csv"))


@pytest.mark.parametrize(("name", "eve"), [("no2017", "2017-09-10"), ("nz2017", "2017-09-22")])
def test_national_parliament_beats_previous_result(shared_data, tmp_path, name, eve):
    project = Project(ROOT / "examples" / name / "election.toml", tmp_path, shared_data)
    project.run(eve)
    assert b"Clearing the threshold" in crawl_directory(tmp_path / "public")["index.html"]
    scored = project.backtest(shared_data / "systems" / name / "votes.csv")
    official = pd.read_csv(shared_data / "systems" / name / "seats.csv", index_col="party").seats
    assert scored.national.set_index("party").real_seats[official.index].tolist() == [*official]
    seats = scored.scores.query("measure == 'seats'").set_index("method")
    assert seats.seat_error["forecast"] < seats.seat_error["previous result"]
    assert seats.coverage["forecast"] >= 0.85
    small_parties = scored.forecast.national.query("share < 2")
    assert len(small_parties) and (small_parties.high < 5).all()

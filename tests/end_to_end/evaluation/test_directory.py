"""Backtests of a directory of small fictional elections."""

import shutil

import numpy as np
import pandas as pd
import pytest

from flows.cli import main
from forecast import InputError, Project, backtest_folder
from forecast.config.hyperparameters import DEFAULT_HYPERPARAMETERS_FILE
from forecast.evaluation.backtests import replay
from forecast.models.survey import fit
from tests.support.sandbox import crawl_directory

SWING, EUROPE_ELECTS = "uniform swing (polls)", "Europe Elects’ method"
ELECTION = """\
name = "Test"
polling_day = 2031-05-08
parties = ["red", "blue", "other"]
[tables]
toplines = "toplines.csv"
areas = "areas.csv"
previous = "previous.csv"
"""
# The firms' latest national polls average 55 : 35 : 10, which is a swing of ten points to red.
POLLS = """\
pollster,end,sample_size,area,red,blue,other
One,2031-05-07,1000,,56,34,10
Two,2031-05-06,1000,,54,36,10
One,2031-05-01,1000,,50,40,10
Local,2031-05-07,1000,A,70,20,10
One,2031-05-08,1000,,10,80,10
One,2031-04-01,1000,,45,45,10
"""
FILES = {
    "election.toml": ELECTION,
    "toplines.csv": POLLS,
    "areas.csv": "area\nA\nB\nC",
    "previous.csv": "area,red,blue,other\nA,650,250,100\nB,400,500,100\nC,300,600,100",
    "truth/results.csv": "area,red,blue,other\nA,720,180,100\nB,500,400,100\nC,300,340,360",
}


def write_election(directory, **changes):
    for name, text in (FILES | changes).items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return directory


@pytest.fixture(scope="module")
def elections_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("elections")
    declared = {
        "truth/winners.csv": "area,party\nC,blue",
        "truth/peers.csv": "forecaster,area,party,share\n=<i>Seer,A,red,70\n=<i>Seer,A,blue,20",
    }
    write_election(directory / "first", **declared)
    late_and_unsized = "pollster,end,red,blue,other\nOne,2031-05-07,52,38,10"
    write_election(directory / "<b>late", **{"toplines.csv": late_and_unsized})
    write_election(directory / "broken", **{"areas.csv": "place\nA"})
    return directory


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("output")


@pytest.fixture(scope="module")
def result(elections_directory, output_directory):
    return backtest_folder(elections_directory, [30, 1], workspace=output_directory)


def select_scores(result, election, days):
    rows = result.scores.query("election == @election and days == @days")
    return rows.set_index(["method", "measure"])


def test_baselines_match_worked_example(result):
    eve, earlier = select_scores(result, "first", 1), select_scores(result, "first", 30)
    assert eve.mae["previous result", "red"] == pytest.approx((7 + 10 + 0) / 3)
    assert eve.mae[SWING, "red"] == pytest.approx((3 + 0 + 10) / 3)
    assert eve.crps[SWING, "red"] == pytest.approx(13 / 3, abs=0.01)
    assert eve.mae[SWING, "national shares"] == pytest.approx(55 - 152 / 3)
    assert earlier.mae[SWING, "red"] == pytest.approx(17 / 3)
    assert eve.loc[SWING, ["coverage", "brier", "log_score"]].isna().all(axis=None)
    assert not any("true" in method for method in result.scores.method)


def test_declared_winners_replace_the_pooled_party(result):
    declared, by_votes = select_scores(result, "first", 1), select_scores(result, "<b>late", 1)
    assert declared.called[SWING, "winners"] == 3 and by_votes.called[SWING, "winners"] == 2
    assert declared.mae["previous result", "seats"] == pytest.approx(2 / 3)


def test_each_method_scores_as_in_a_separate_run(result, elections_directory, tmp_path):
    truth = elections_directory / "first/truth"
    for name, key in {"forecast": "combined", EUROPE_ELECTS: "europe_elects"}.items():
        directory = write_election(
            tmp_path / key, **{"election.toml": f'method = "{key}"\n{ELECTION}'}
        )
        project = Project(directory / "election.toml", directory / "workspace")
        project.run("2031-05-07")
        separate_scores = project.backtest(
            truth / "results.csv", winners=truth / "winners.csv"
        ).scores
        expected = separate_scores.set_index(["method", "measure"]).loc["forecast"]
        pd.testing.assert_frame_equal(
            select_scores(result, "first", 1).loc[name, expected.columns], expected
        )
        assert {SWING, "previous result"} <= set(separate_scores.method)
        assert (EUROPE_ELECTS in set(separate_scores.method)) == (key == "combined")


def test_failures_are_listed_as_skipped(result):
    skipped = result.skipped.set_index(["election", "days", "method"]).reason
    assert set(skipped.index) == {
        ("broken", 1, "forecast"),
        ("broken", 30, "forecast"),
        ("<b>late", 30, "forecast"),
        ("<b>late", 1, EUROPE_ELECTS),
    }
    assert "no column 'area'" in skipped["broken", 1, "forecast"]


def test_methods_are_compared_on_the_same_elections_and_areas(result):
    first, late = select_scores(result, "first", 1), select_scores(result, "<b>late", 1)
    eve = result.by_horizon.query("days == 1 and measure == 'margin'").set_index("method")
    forecast_errors = [each.rmse["forecast", "margin"] for each in (first, late)]
    assert eve.rmse["forecast"] == pytest.approx(np.mean(forecast_errors))
    assert eve.rmse[f"forecast, scored like {EUROPE_ELECTS}"] == pytest.approx(forecast_errors[0])
    assert eve.areas[["forecast", "=<i>Seer", "forecast, scored like =<i>Seer"]].tolist() == [
        6,
        1,
        1,
    ]
    assert f"forecast, scored like {SWING}" not in eve.index
    assert "=<i>Seer" not in select_scores(result, "first", 30).index
    overall = result.overall.set_index(["method", "measure"])
    assert overall.loc[(SWING, "winners"), ["forecasts", "called", "areas"]].tolist() == [3, 7, 9]


def test_only_the_report_is_written_with_text_escaped(result, output_directory):
    assert [path.name for path in output_directory.iterdir()] == ["backtest"]
    files = crawl_directory(output_directory / "backtest")
    page = files["index.html"].decode()
    assert "&lt;b&gt;late" in page and "<b>late" not in page and "<i>" not in page
    assert "in-sample" in page and "Winners: chances" in page
    assert b",'=<i>Seer," in files["scores.csv"] and b",'=<i>Seer," in files["by_horizon.csv"]


def test_each_election_uses_its_own_hyperparameters(
    elections_directory, tmp_path, monkeypatch, capsys
):
    used_files, compute_forecast = set(), replay.compute_forecast

    def record_call(inputs, *arguments):
        used_files.add(inputs.config.sizes)
        return compute_forecast(inputs, *arguments)

    monkeypatch.setattr(replay, "compute_forecast", record_call)
    (tmp_path / "first.toml").write_text(DEFAULT_HYPERPARAMETERS_FILE.read_text())
    options = "--days", 1, "--sizes", tmp_path, "--workspace", tmp_path
    assert main(["backtest", *map(str, [elections_directory, *options])]) == 0
    printed = capsys.readouterr().out
    assert used_files == {tmp_path / "first.toml"} and "<b>late.toml: no such file" in printed
    assert "CRPS" in printed and "in-sample" not in (tmp_path / "backtest/index.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (". --results r.csv", "--results is for one election file"),
        (". --sizes nowhere", "is not a directory"),
        (". --days=-1", "none of them negative"),
        (". --days 400", "no election could be scored"),
        ("first/truth", "expected a subdirectory for each election"),
        ("first/election.toml", "--results is needed"),
        ("first/election.toml --days 1", "--days is for a directory"),
    ],
)
def test_invalid_options_are_explained(
    elections_directory, tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(elections_directory)
    assert main(["backtest", *arguments.split(), "--workspace", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("Z,red", "not one of the areas"),
        ("A,pink", "not one of the parties"),
        ("A,red\nA,blue", "twice"),
    ],
)
def test_invalid_winners_are_rejected(tmp_path, rows, message):
    write_election(tmp_path / "only", **{"truth/winners.csv": f"area,party\n{rows}"})
    with pytest.raises(InputError, match=message):
        backtest_folder(tmp_path, [1], workspace=tmp_path / "workspace")


def test_national_tables_are_scored(tmp_path):
    (tmp_path / "elections.csv").write_text(
        "election,polling_day\n../north,2031-05-08\nsouth,2032-01-10"
    )
    (tmp_path / "results.csv").write_text(
        "election,party,share,previous_share\n"
        '../north,Grüne,50,40\n../north,"The ""Blues""",40,55\n../north,Tiny,2,\n'
        "south,A,60,\nsouth,B,40,\nunlisted,A,100,"
    )
    polls = [
        ("../north", 1, "One", "2031-05-05", "Grüne", 47),
        ("../north", 1, "One", "2031-05-05", 'The "Blues"', 45),
        ("../north", 1, "One", "2031-05-05", "Tiny", 3),
        ("south", 1, "Two", "2032-01-09", "A", 45),
        ("south", 1, "Two", "2032-01-09", "B", 45),
    ]
    columns = ["election", "poll", "pollster", "end", "party", "share"]
    pd.DataFrame(polls, columns=columns).to_csv(tmp_path / "polls.csv.gz", index=False)
    result = backtest_folder(tmp_path, [1], workspace=tmp_path / "workspace")
    national = result.scores.query("measure == 'national shares'").set_index(["election", "method"])
    assert national.mae.drop("forecast", level="method").to_dict() == pytest.approx(
        {("../north", "previous result"): 12.5, ("../north", SWING): 4, ("south", SWING): 10}
    )
    assert national.areas.eq(2).all() and "seats" not in set(result.scores.measure)


def test_respondents_are_fitted_once_for_all_methods(sandbox, tmp_path, monkeypatch):
    fits, fit_vote_model = [], fit.fit_vote_model

    def record_call(*inputs, saved_draws, **options):
        fits.append(saved_draws is None)
        return fit_vote_model(*inputs, saved_draws=saved_draws, **options)

    monkeypatch.setattr(fit, "fit_vote_model", record_call)
    shutil.copytree(sandbox.inputs, tmp_path / "elections/panel")
    result = backtest_folder(tmp_path / "elections", [2], workspace=tmp_path / "out", quick=True)
    assert set(result.scores.method) == {"forecast", "previous result", "YouGov’s method"}
    assert fits == [True, False]

    fits.clear()
    sandbox.project.run("2031-05-06", quick=True)
    assert "YouGov’s method" in set(
        sandbox.project.backtest(sandbox.inputs / "truth/results.csv").scores.method
    )
    assert fits == [True, False]


@pytest.mark.parametrize("results", ["truth/results.csv", "seats.csv"])
def test_peer_seat_intervals_are_scored_at_midpoints(tmp_path, results):
    files = {
        "election.toml": f'{ELECTION}[system]\nlaw = "law.toml"',
        "law.toml": 'name = "Lists"\n[default]\nformula = "dhondt"',
        "areas.csv": "area,seats\nA,4\nB,2\nC,2",
        "seats.csv": "party,seats\nred,6\nblue,2",
        "truth/results.csv": FILES["truth/results.csv"].replace("720,180", "730,170"),
        "peers.csv": "forecaster,party,share,seats_low,seats_high\n"
        "Both,red,,4,5\nBoth,blue,40,3,5\nBoth,pink,1,0,0\nHalf,blue,,2,3",
    }
    project = Project(write_election(tmp_path, **files) / "election.toml", tmp_path / "workspace")

    def compute_errors(*groups):
        options = {"peers": [tmp_path / "peers.csv"], "groups": groups}
        scores = project.backtest(tmp_path / results, "2031-05-07", **options).scores
        return scores.query("measure == 'seats'").set_index("method").seat_error

    every, blue = compute_errors(), compute_errors("blue")
    assert every[["Both", "Half"]].tolist() == [3.5, 0.5] and blue["Both"] == 2
    assert every["forecast, scored like Half"] == blue["forecast"]
    assert {"previous result", SWING, EUROPE_ELECTS} <= set(every.index)
    with pytest.raises(InputError, match="'pink' is not a group"):
        compute_errors("pink")

"""One office in two rounds, from the example's files to forecasts, nights and the site."""

import shutil
from datetime import date, datetime
from pathlib import Path

import pandas as pd
import pytest

from forecast import Project
from forecast.domain import ReviewDecisions, get_end_of_day
from forecast.errors import InputError
from forecast.ingest.download.downloader import InputDownloader
from forecast.models.snapshot import load_snapshot
from forecast.models.static_inputs import load_static_inputs
from forecast.pipeline import compute_forecast

EXAMPLE = Path(__file__).parents[2] / "examples" / "two-round"
FIRST_EVE, DAY_AFTER, SECOND_EVE = date(2031, 4, 12), date(2031, 4, 14), date(2031, 4, 26)


@pytest.fixture
def directory(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "inputs")


def replace_text(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def open_project(directory):
    return Project(directory / "election.toml", directory.parent / "workspace")


def compute_day(directory, day):
    project = open_project(directory)
    static = load_static_inputs(project.config, project.workspace)
    files = InputDownloader(project.config, project.workspace).download_inputs(day)
    snapshot = load_snapshot(static, get_end_of_day(day), files, ReviewDecisions())
    return compute_forecast(snapshot, None, snapshot.settings)


def get_column(forecast, column):
    return forecast.national.set_index("party")[column]


def test_runoff_polls_decide_the_winner_but_not_the_finalists(directory):
    (directory / "first_round.csv").unlink()
    polled = compute_day(directory, FIRST_EVE)
    replace_text(directory / "election.toml", 'runoff_polls = "runoff_polls.csv"', "")
    unpolled = compute_day(directory, FIRST_EVE)
    assert get_column(polled, "most_votes_probability").idxmax() == "Marsh"
    assert get_column(polled, "win_probability").idxmax() == "Okafor"
    assert get_column(unpolled, "win_probability").idxmax() == "Marsh"
    pd.testing.assert_series_equal(
        *(get_column(f, "runoff_probability") for f in (polled, unpolled))
    )
    assert polled.tables.polls["reason"].eq("It tests another line-up").sum() == 2


def test_parties_that_mix_lineups_are_refused(directory):
    replace_text(directory / "election.toml", "Duarte =", 'Weber = "#000000"\nDuarte =')
    with pytest.raises(InputError, match=r"no recent poll tests the line-up.*Marsh, Weber \(2\)"):
        compute_day(directory, FIRST_EVE)


def test_first_round_result_corrects_earlier_runoff_polls(directory):
    before = get_column(compute_day(directory, DAY_AFTER), "share")["Marsh"]
    replace_text(directory / "first_round.csv", "1362400", "1462400")
    replace_text(directory / "first_round.csv", "1018300", "918300")
    after = get_column(compute_day(directory, DAY_AFTER), "share")["Marsh"]
    assert after - before == pytest.approx(100 * 100_000 / 4_018_500, abs=0.05)


@pytest.mark.parametrize(
    ("rows", "column", "expected"),
    [
        ("Marsh,51,\nOkafor,30,\nDuarte,19,", "outright_probability", {"Marsh"}),
        ("Marsh,45,\nOkafor,35,withdrew\nDuarte,20,", "runoff_probability", {"Marsh", "Duarte"}),
    ],
)
def test_first_round_decides_who_remains(directory, rows, column, expected):
    (directory / "first_round.csv").write_text(f"party,votes,status\n{rows}\n")
    probabilities = get_column(compute_day(directory, SECOND_EVE), column)
    assert probabilities[probabilities > 0].to_dict() == dict.fromkeys(expected, 1)


def test_cutoff_and_polls_close_recur_in_the_second_round(directory):
    settings = "[publish]\ncutoff = 2031-04-12T00:00:00\n[live]\npolls_close = 2031-04-13T20:00:00"
    replace_text(directory / "election.toml", "[system]", f"{settings}\n[system]")
    config = open_project(directory).config
    assert config.get_cutoff(config.polling_day) == datetime(2031, 4, 12)
    assert config.get_cutoff(DAY_AFTER) == datetime(2031, 4, 26)
    assert config.isolate_round(2).live.polls_close == datetime(2031, 4, 27, 20)


def test_both_nights_share_a_workspace_and_destination(directory):
    replace_text(
        directory / "election.toml",
        "[tables]",
        '[publish]\nto = "site"\n[tables]\nlive_results = "feed.csv"',
    )
    project, site = open_project(directory), directory / "site"

    def run_night(votes, as_of):
        rows = "".join(f"national,{party},{count}\n" for party, count in votes.items())
        (directory / "feed.csv").write_text(f"area,party,votes\n{rows}")
        return get_column(project.run_live(as_of), "win_probability")

    first_round = pd.read_csv(directory / "first_round.csv", index_col="party")["votes"]
    assert 0.5 < run_night(first_round, "2031-04-13T23:30Z")["Okafor"] < 0.99
    assert not (site / "result.html").exists()

    project.run(SECOND_EVE)
    assert "in the run-off" in (site / "index.html").read_text()
    assert not (site / "live" / "status.json").exists()

    assert run_night({"Marsh": 2_100_000, "Okafor": 1_900_000}, "2031-04-27T23:30Z")["Marsh"] == 1
    assert (site / "result.html").exists()

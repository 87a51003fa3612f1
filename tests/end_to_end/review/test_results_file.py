"""A results file is shown only if it is complete and plausible, or an editor has released it."""

import shutil
from datetime import date

import numpy as np
import pandas as pd
import pytest

from flows.cli import main
from forecast import InputError
from forecast.review.result_review import find_result_problems
from tests.support.sandbox import ELECTIONS, Sandbox

DAY = date(2026, 5, 6)


def simulate_result(forecast, index=0):
    """Convert one of the forecast's simulations to votes."""
    voters = forecast.tables.contests.set_index("area").voters
    votes = forecast.get_area_simulations()[index] / 100 * voters.to_numpy()[:, None]
    return pd.DataFrame(votes.round(), voters.index.rename("Code"), forecast.parties)


def write_result(sandbox, votes):
    rows = votes.rename_axis(columns="Party").stack().rename("Votes")
    rows.to_csv(sandbox.inputs / "res.csv")


@pytest.fixture(scope="module")
def template_sandbox(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("result"))
    shutil.copytree(ELECTIONS / "result-2pct-counted", sandbox.inputs)
    sandbox.append_settings('[publish]\nto = "www"')
    sandbox.project.run(DAY)
    return sandbox


@pytest.fixture
def sandbox(template_sandbox, tmp_path):
    return Sandbox(shutil.copytree(template_sandbox.inputs.parent, tmp_path / "copy"))


def is_result_live(sandbox):
    return (sandbox.inputs / "www/result.html").exists()


def test_partial_count_is_held_and_reported(sandbox):
    assert not is_result_live(sandbox)
    assert "The result" not in (sandbox.public / "index.html").read_text()
    reason = "res.csv has 2% of the previous result's votes"
    assert reason in sandbox.project.backfill(DAY, DAY).result_hold_reason
    assert reason in sandbox.project.describe_live_site()
    assert any(reason in problem for problem in sandbox.project.check(DAY).problems)
    assert any(reason in note for note in sandbox.project.backtest().notes)
    shutil.rmtree(sandbox.workspace)
    shutil.rmtree(sandbox.inputs / "www")
    assert any(reason in problem for problem in sandbox.project.check(DAY).problems)


def test_result_shown_before_review_existed_stays_live(sandbox):
    sandbox.project.publish(result=True)
    workspace = sandbox.project.workspace
    result = workspace.read_result()
    workspace.write_result(result.model_copy(update={"released_files": None, "changed": None}))
    shutil.rmtree(sandbox.inputs / "www/state")
    for _ in range(2):
        sandbox.project.publish()
        assert is_result_live(sandbox) and workspace.read_result().areas == result.areas


def test_unknown_party_label_is_refused(copy_case):
    sandbox = copy_case("result-coop")
    assert any("Harbour Co-op" in problem for problem in sandbox.project.check(DAY).problems)
    with pytest.raises(InputError, match="Harbour Co-op"):
        sandbox.project.run(DAY)
    with pytest.raises(InputError, match="Harbour Co-op"):
        sandbox.project.publish(result=True)
    assert not (sandbox.public / "result.html").exists()
    assert "Harbour Co-op" in sandbox.project.describe_live_site()


def test_release_applies_to_one_content_in_every_workspace(sandbox):
    assert main(["publish", *map(str, sandbox.arguments), "--result"]) == 0
    released_page = (sandbox.inputs / "www/result.html").read_text()
    shutil.rmtree(sandbox.workspace)
    assert sandbox.project.backfill(DAY, DAY).result_hold_reason is None
    assert (sandbox.inputs / "www/result.html").read_text() == released_page

    sandbox.edit_table("res.csv", lambda rows: rows[rows.Code != "C01"])
    shutil.rmtree(sandbox.workspace)
    assert "keeps the result that it has" in sandbox.project.backfill(DAY, DAY).result_hold_reason
    assert (sandbox.inputs / "www/result.html").read_text() == released_page

    write_result(sandbox, simulate_result(sandbox.project.forecast()))
    assert not sandbox.project.publish().notes
    assert (sandbox.inputs / "www/result.html").read_text() != released_page


def test_forecasts_own_simulations_are_plausible(sandbox):
    forecast, config = sandbox.project.forecast(), sandbox.project.config
    for index in range(10):
        write_result(sandbox, simulate_result(forecast, index))
        assert find_result_problems(config, forecast) == []


def scale_areas(votes, count, factor):
    return votes.mul(np.where(np.arange(len(votes)) < count, factor, 1), axis="index").round()


FAULTS = {
    "has no votes in 1 of 25 areas": lambda votes: votes[1:],
    "has 50% of the previous result's votes": lambda votes: scale_areas(votes, 25, 0.5),
    "out of line with the previous result in 1 of": lambda votes: scale_areas(votes, 1, 0.4),
    "out of line with the previous result in 5 of": lambda votes: scale_areas(votes, 5, 0.65),
    "more votes than electors": lambda votes: scale_areas(votes, 1, 2),
    "the same figure": lambda votes: (0 * votes + 8123).assign(other=0),
    "only round numbers": lambda votes: votes.round(-2),
    "repeats another area's figures": lambda votes: 0 * votes + votes.iloc[0],
    "'Union' and 'Harbour' swapped": lambda votes: votes.assign(
        Union=votes.Harbour, Harbour=votes.Union
    ),
    "gives 'Lantern' ": lambda votes: votes.assign(Lantern=votes.Lantern + 15_000),
}


@pytest.mark.parametrize("expected", FAULTS)
def test_implausible_file_is_held(sandbox, expected):
    forecast = sandbox.project.forecast()
    write_result(sandbox, FAULTS[expected](simulate_result(forecast)))
    assert expected in find_result_problems(sandbox.project.config, forecast)[0]


def test_copy_of_the_previous_result_is_held(sandbox):
    shutil.copy(sandbox.inputs / "results-2027.csv", sandbox.inputs / "res.csv")
    assert "repeats the previous result in 25 of 25" in sandbox.project.publish().notes[0]
    assert not is_result_live(sandbox)


def test_file_of_list_seats_is_checked(federation, tmp_path):
    lists, file = federation.forecast().tables.lists, tmp_path / "results.csv"
    tables = federation.config.tables
    tables = tables.model_copy(update={"results": tables.get_results_source(file)})
    config = federation.config.model_copy(update={"tables": tables})

    def find_problems(shares):
        lists[["country", "list", "seats"]].assign(share_pct=shares).to_csv(file, index=False)
        return " ".join(find_result_problems(config, federation.forecast()))

    assert find_problems(0.98 * lists.share) == ""
    assert "repeats the previous result in" in find_problems(lists.previous_share)
    assert "gives every list the same share" in find_problems(10)

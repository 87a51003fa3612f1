"""The forecast that election night starts from."""

from datetime import timedelta

import pandas as pd
import pytest

from forecast import Project
from forecast.domain import get_end_of_day
from forecast.errors import InputError
from forecast.live.baseline import hash_baseline_inputs, load_live_baseline
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.sandbox import Sandbox

POLLING_DAY = LAST_DAY + timedelta(2)
AS_OF = get_end_of_day(POLLING_DAY) + timedelta(hours=3)
HEADER = "pollster,end,sample_size,a,b\n"
EARLY_DAY = LAST_DAY - timedelta(20)
EARLY_POLL = f"Oak,{EARLY_DAY},2000,50,48\n"
EXIT_POLL = f"Exit,{POLLING_DAY},20000,58,40\n"


@pytest.fixture
def election(tmp_path):
    sandbox = Sandbox(tmp_path)
    sandbox.inputs.mkdir()
    sandbox.file.write_text(
        f'name = "T"\nparties = ["a", "b"]\npolling_day = {POLLING_DAY}\n[tables]\n'
        'toplines = "polls.csv"\nprevious = "previous.csv"\nlive_results = "feed.csv"\n'
    )
    (sandbox.inputs / "previous.csv").write_text(
        "area,party,votes\nnational,a,4000\nnational,b,5800\nnational,other,200\n"
    )
    write_polls(sandbox, EARLY_POLL)
    return sandbox


def write_polls(sandbox, *rows):
    (sandbox.inputs / "polls.csv").write_text(HEADER + "".join(rows))


def load_forecast(project, **options):
    with project.workspace.lock_for_run():
        return load_live_baseline(project.config, project.workspace, AS_OF, **options).forecast


def hash_inputs(project):
    with project.workspace.lock_for_run():
        return hash_baseline_inputs(project.config, project.workspace, AS_OF)


def test_release_is_the_baseline_until_an_exit_poll_appears(election, tmp_path):
    election.append_settings(f'[publish]\nto = "{tmp_path / "site"}"')
    project = election.project
    released = project.run(EARLY_DAY)
    unreleased_poll = f"Elm,{LAST_DAY},2000,46,52\n"
    write_polls(election, EARLY_POLL, unreleased_poll)
    restored = Project(election.file, tmp_path / "fresh")
    restored.status()
    for each in (project, restored):
        pd.testing.assert_frame_equal(load_forecast(each).national, released.national)

    before = hash_inputs(project)
    assert hash_inputs(project) == before
    write_polls(election, EARLY_POLL, unreleased_poll, EXIT_POLL)
    assert hash_inputs(project) != before
    updated = load_forecast(project)
    assert set(updated.tables.polls["pollster"]) == {"Oak", "Exit"}
    assert updated.national["share"][0] > released.national["share"][0] + 3

    write_polls(election, EARLY_POLL, "Exit,not a date,20000,58,40\n")
    pd.testing.assert_frame_equal(load_forecast(project).national, released.national)
    with pytest.raises(InputError, match="not a date"):
        load_forecast(project, is_reload=True)


def test_held_exit_poll_is_not_used_and_target_today_does_not_narrow(election):
    expected = election.compute_forecast(EARLY_DAY).national
    election.replace_setting("[tables]", 'target = "today"\n[tables]')
    released = election.project.run(EARLY_DAY).national
    write_polls(election, EARLY_POLL, EXIT_POLL.replace("58,40", "70,28"))
    election.project.run(POLLING_DAY)
    assert election.project.workspace.read_record(POLLING_DAY).held.jumped
    pd.testing.assert_frame_equal(load_forecast(election.project).national, expected)
    assert (released.eval("high - low") < expected.eval("high - low")).all()


def test_without_a_release_the_polls_come_before_the_previous_result(election):
    polled = load_forecast(election.project).national.iloc[0]
    assert polled["share"] == pytest.approx(51, abs=2)
    write_polls(election)
    unpolled = load_forecast(election.project).national.iloc[0]
    assert unpolled["share"] == pytest.approx(40)
    assert unpolled["high"] - unpolled["low"] > 1.5 * (polled["high"] - polled["low"])
    election.replace_setting('previous = "previous.csv"', "")
    with pytest.raises(InputError, match="nothing to start from"):
        load_forecast(election.project)


def test_released_survey_is_kept_without_a_refit(copy_sandbox_after_days, monkeypatch):
    sandbox = copy_sandbox_after_days(LAST_DAY)
    for path in sandbox.inputs.glob("respondents/*"):
        path.unlink()
    monkeypatch.setattr("forecast.storage.DrawCache.write_draws", None)
    released = sandbox.project.forecast()
    pd.testing.assert_frame_equal(load_forecast(sandbox.project).areas, released.areas)

    (sandbox.inputs / "polls.csv").write_text(
        f"pollster,end,sample_size,harbour,union,meadow,isles\nExit,{POLLING_DAY},20000,50,28,15,3\n"
    )
    sandbox.replace_setting("[tables]", '[tables]\ntoplines = "polls.csv"')
    updated = load_forecast(sandbox.project)
    assert updated.record.evidence == ["survey", "polls"]
    assert updated.national["share"][0] > released.national["share"][0] + 1

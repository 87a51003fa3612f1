"""Releases and rollbacks of a real project, with its fits, its site and its commands."""

import logging
import re
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Event

import pandas as pd
import pytest

from flows.cli import main
from forecast import InputError, Project, PublishError
from forecast.models.survey import fit
from forecast.scaffolding.demo.federation import write_federation
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.forked_process import run_forked
from tests.support.sandbox import Sandbox
from tests.support.stub_deployment import get_live_day

FIRST, EVE = LAST_DAY - timedelta(2), LAST_DAY - timedelta(1)
KILLED_ROLLBACK = """
import os, pkgutil, sys
from forecast import Project
owner, name, file, workspace = sys.argv[1:]
setattr(pkgutil.resolve_name(owner), name, lambda *_: os.kill(os.getpid(), 9))
Project(file, workspace).rollback()
"""


@pytest.fixture
def published(template_directory, build_shared_directory, tmp_path):
    """A sandbox in which FIRST and EVE are published to the directory `www`."""

    def write_files(directory):
        sandbox = Sandbox(shutil.copytree(template_directory, directory))
        sandbox.append_settings('[publish]\nto = "www"')
        sandbox.project.backfill(FIRST, EVE, quick=True).raise_for_failures()

    source = build_shared_directory("published", write_files)
    return Sandbox(shutil.copytree(source, tmp_path / "published"))


@pytest.fixture
def www(published):
    return published.inputs / "www"


def run_day(sandbox, day):
    return sandbox.project.backfill(day, day, quick=True).days[day]


def count_excluded_rows(sandbox):
    return sandbox.project.forecast().run["rows"]["dropped"].get("set_aside", 0)


def test_publish_command_releases_a_held_day_only_by_date(published, www, capsys):
    published.append_settings("review = true")
    run_day(published, LAST_DAY)
    command = ["publish", *map(str, published.arguments)]
    assert main(command) == 0
    assert f"forecast publish --date {LAST_DAY}" in capsys.readouterr().out
    assert get_live_day(www) == EVE
    assert main([*command, "--date", str(LAST_DAY)]) == 0
    assert "publish.review" in capsys.readouterr().out
    assert get_live_day(www) == LAST_DAY


def test_rollback_during_a_fit_excludes_rows_until_the_day_is_released(published, www, monkeypatch):
    is_fitting, is_withdrawn, fit_vote_model = Event(), Event(), fit.fit_vote_model

    def fit_after_withdrawal(*arguments, **options):
        is_fitting.set()
        assert is_withdrawn.wait(120)
        return fit_vote_model(*arguments, **options)

    monkeypatch.setattr(fit, "fit_vote_model", fit_after_withdrawal)
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(run_day, published, LAST_DAY)
        assert is_fitting.wait(120)
        published.project.rollback()
        assert get_live_day(www) == FIRST
        is_withdrawn.set()
    assert run.result().state == "released" and count_excluded_rows(published) == 500
    assert str(EVE) not in (www / "archive.html").read_text()

    published.project.publish(EVE)
    assert published.project.status().state.tolist()[-2:] == ["done", "stale"]
    assert run_day(published, LAST_DAY).state == "released"
    assert count_excluded_rows(published) == 0


@pytest.mark.parametrize(
    ("owner", "name", "is_still_live"),
    [
        ("forecast.publishing.releases", "render_site", True),
        ("forecast.publishing.stores:DirectoryStore", "write_object", True),
        ("forecast.publishing.stores:DirectoryStore", "delete_object", False),
    ],
)
def test_killed_rollback_is_reported_and_a_retry_only_completes_it(
    published, www, owner, name, is_still_live
):
    process = run_forked(KILLED_ROLLBACK, owner, name, published.file, published.workspace)
    assert process.returncode == -signal.SIGKILL
    status = published.project.describe_live_site()
    assert get_live_day(www) == (EVE if is_still_live else FIRST)
    assert "was interrupted" in status
    assert (f"one of {EVE}" if is_still_live else "It is live") in status
    assert published.project.rollback().decisions == [f"{EVE} withdrawn"]
    assert published.project.rollback(day=EVE).deletions == []
    assert get_live_day(www) == FIRST and not (www / str(EVE)).exists()


def test_withdrawn_poll_stays_excluded_while_new_polls_arrive(tmp_path):
    file = write_federation(tmp_path / "inputs", seed=2031, country_count=3)
    project, polls = Project(file, tmp_path / "workspace"), tmp_path / "inputs/polls/A001.csv"
    project.run(FIRST)
    polls.write_text(f"{polls.read_text()}4,4,4,80,4,4,Typo,{EVE},1000\n")
    project.run(EVE)
    project.rollback()
    polls.write_text(f"{polls.read_text()}30,12,15,30,9,4,Sound,{LAST_DAY},1000\n")
    pollsters = set(project.run(LAST_DAY).tables.polls.pollster)
    assert "Sound" in pollsters and "Typo" not in pollsters
    assert project.forecast().day == LAST_DAY


def test_files_of_a_withdrawn_day_and_a_renamed_area_are_deleted(published, www):
    script = re.search(r"assets/simulations\.\w+\.js", (www / "what-if.html").read_text())[0]
    published.project.rollback()
    assert not (www / script).exists() and not (www / str(EVE)).exists()

    published.replace_setting('boundaries = "boundaries.geojson"', "")
    for path in [*published.inputs.glob("*.csv"), *published.inputs.glob("respondents/*")]:
        path.write_text(path.read_text().replace("A001", "B001"))
    frame = pd.read_parquet(published.inputs / "frame.parquet").astype({"area": str})
    frame.replace("A001", "B001").to_parquet(published.inputs / "frame.parquet")
    run_day(published, LAST_DAY)
    assert (www / "areas/b001.html").exists() and not (www / "areas/a001.html").exists()


def test_renamed_election_keeps_its_feed_ids(published, www):
    def read_feed_ids():
        return re.findall("<id>(.*?)</id>", (www / "feed.xml").read_text())

    expected_ids = read_feed_ids()
    published.replace_setting("General election in Averland", "Averland votes")
    with pytest.raises(InputError, match="belongs to another election") as error:
        published.project.publish()
    id_setting = re.search('id = ".*"', str(error.value))[0]
    published.replace_setting("fictional = true", f"fictional = true\n{id_setting}")
    assert run_day(published, EVE).state == "current"
    assert read_feed_ids() == expected_ids and "Averland votes" in (www / "index.html").read_text()


def test_site_with_no_ledger_is_recognized_by_its_feed(published, www, tmp_path):
    (www / "releases.json").unlink()
    for path in www.glob(".forecast/*.json"):
        path.write_text(re.sub(r'"n\d+ [^"]*"', f'"{EVE} 2026-01-01T00:00:00.0"', path.read_text()))
    assert "It is live" in published.project.describe_live_site()
    with pytest.raises(PublishError, match="A newer forecast"):
        Project(published.file, tmp_path / "outdated").run(FIRST, quick=True)
    published.replace_setting("Averland", "Elsewhere")
    with pytest.raises(InputError, match="belongs to another election"):
        Project(published.file, tmp_path / "other").run(EVE, quick=True)
    published.replace_setting("Elsewhere", "Averland")
    published.project.rollback()
    assert get_live_day(www) == FIRST


def test_day_after_polling_day_is_refused_and_not_recorded(published, www):
    published.append_settings("[window]\ndays = 60")
    with pytest.raises(InputError, match="2031-06-06 is after polling_day"):
        published.project.run("2031-06-06", quick=True)
    assert get_live_day(www) == EVE and len(published.project.workspace.list_records()) == 2


def test_party_that_withdraws_everywhere_is_not_anchored_to_its_polls(published, www):
    polls = "pollster,end,harbour,union,meadow\nA,2031-05-01,40,40,12\nB,2031-05-03,41,38,13\n"
    (published.inputs / "toplines.csv").write_text(polls)
    published.replace_setting("[tables]", '[tables]\ntoplines = "toplines.csv"')
    published.edit_table(
        "candidates.csv", lambda rows: rows.assign(withdrawn=rows.party.map({"meadow": LAST_DAY}))
    )
    forecast = published.project.run(LAST_DAY, quick=True)
    shares, anchors = forecast.national.set_index("party").share, forecast.record.anchors
    poll_ratio, ratio, survey_ratio = (
        each["harbour"] / each["union"] for each in (anchors.toplines.share, shares, anchors.survey)
    )
    assert "meadow" not in shares and anchors.toplines.share["meadow"] == 0
    assert poll_ratio == pytest.approx(1.04, abs=0.05)
    # The polls are of the old line-up, so they have less weight than the survey.
    assert (poll_ratio + survey_ratio) / 2 < ratio < survey_ratio - 0.02
    published.project.publish(LAST_DAY)
    assert get_live_day(www) == LAST_DAY


def test_backtest_reports_which_version_it_scores(published, caplog):
    def run_backtest(day=None):
        caplog.clear()
        results = published.inputs / "truth/results.csv"
        return published.project.backtest(results, day, quick=True).forecast

    caplog.set_level(logging.INFO, "forecast")
    published.project.rollback()
    assert run_backtest().day == FIRST and "released forecast" in caplog.text
    assert run_backtest(EVE).day == EVE and "withdrawn forecast" in caplog.text
    published.append_settings("[error]\nnational = 9")
    assert run_backtest().run["error"]["national"] == 9 and "is stale" in caplog.text

"""The live loop and the editors' commands, with a directory as the destination."""

import json
import shutil
from datetime import timedelta

import pytest

from forecast import Project
from forecast.errors import InputError, PublishError
from forecast.live import baseline_watcher, editor_commands, monitor, night_loop
from forecast.publishing.stores import DirectoryStore
from forecast.storage import night_archive
from tests.support.live_night import AREAS, LiveNight
from tests.support.sandbox import crawl_directory


@pytest.fixture
def night(tmp_path, monkeypatch):
    monkeypatch.setattr(monitor, "MAX_RETRY_DELAY_SECONDS", 0)
    monkeypatch.setattr(night_loop, "release_memory", lambda: None)
    return LiveNight(tmp_path)


def get_declared(night):
    return {code for code, call in night.read_release().calls.items() if call.status == "declared"}


def read_files(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return {str(p.relative_to(directory)): p.read_bytes() for p in files if "/." not in str(p)}


def assert_published(night):
    published, rendered = read_files(night.site), read_files(night.public)
    assert [key for key in rendered if published.get(key) != rendered[key]] == []
    assert json.loads(published["live/status.json"])["number"] == night.read_release().number


def test_loop_alerts_once_and_recovers_from_each_failure(night, monkeypatch):
    loop = night.create_loop()
    night.add_report("ash")
    loop.run_tick()
    loop.run_tick()
    assert night.read_release().number == 1

    with monkeypatch.context() as patch:
        patch.setattr(DirectoryStore, "list_etags", None)
        night.add_report("birch")
        loop.run_tick()
        assert night.alerts == []
        assert_published(night)

        def refuse_write(*_):
            raise PublishError("The store is down.")

        patch.undo()
        patch.setattr(DirectoryStore, "write_object", refuse_write)
        night.add_report("cedar")
        loop.run_tick()
        (night.inputs / "feed.csv").unlink()
        loop.run_tick()
        assert "The store is down." in night.project.describe_live_site()
    night.add_report("dale", scale=10)
    loop.run_tick()
    assert get_declared(night) == {"ash", "birch", "cedar"}
    assert_published(night)

    night.time += timedelta(minutes=30)
    restarted = night.create_loop()
    restarted.run_tick()
    restarted.run_tick()
    assert "Results are delayed" in night.read_page()
    assert [alert.event for alert in night.alerts] == [
        *("failed", "failed", "recovered", "quarantined", "recovered", "stale")
    ]

    night.project.accept_report(night.read_release().anomalies[0].id)
    restarted.run_tick()
    assert "dale" in get_declared(night)
    night.project.reject_report("Birch")
    restarted.run_tick()
    assert get_declared(night) == {"ash", "cedar", "dale"}


def test_editors_decisions_hold_through_pause_and_rollback(night):
    loop, project = night.create_loop(), night.project
    night.add_report("ash", counted=90)
    loop.run_tick()
    assert night.read_release().calls["ash"].status == "projected"
    with pytest.raises(InputError, match="no earlier update"):
        project.rollback()

    project.pause_live()
    night.add_report("birch")
    loop.run_tick()
    project.retract_projection("Ash")
    project.project_winner("fen", "blue")
    assert {code: call.by_editor for code, call in night.read_release().calls.items()} == {
        "fen": True
    }
    assert_published(night)
    project.resume_live()
    loop.run_tick()
    assert set(night.read_release().calls) == {"birch", "fen"}
    assert_published(night)

    project.rollback(dry_run=True)
    assert get_declared(night) == {"birch"}
    project.rollback()
    loop.run_tick()
    project.resume_live()
    loop.run_tick()
    assert set(night.read_release().calls) == {"fen"}
    assert_published(night)

    project.retract_projection("ash", automatic=True)
    project.release_live()
    assert set(night.read_release().calls) == {"ash", "birch", "fen"}
    assert [code for code, _ in night.read_release().projections] == ["ash", "fen"]
    for contest, party, message in [
        ("birch", "blue", "is declared"),
        ("cedr", "red", "Did you mean"),
        ("Ce", "red", "Did you mean 'Cedar'"),
        ("elm", "other", "no candidate who can win"),
    ]:
        with pytest.raises(InputError, match=message):
            project.project_winner(contest, party)
    outputs = [project.project_winner("ash", party).describe() for party in ("red", "blue")]
    assert all("win probability is" in output for output in outputs)
    assert ["Warning" in output for output in outputs] == [False, True]


def test_retraction_is_published_while_forecasts_fail(night, monkeypatch):
    night.add_report("ash", counted=90)
    loop = night.create_loop()
    loop.run_tick()
    monkeypatch.setattr(night_archive, "validate_forecast", None)
    night.add_report("birch")
    with night.project.workspace.lock_for_night():
        assert night.project.retract_projection("ash").uploads == []
    loop.run_tick()
    assert [alert.event for alert in night.alerts] == ["failed"]
    assert night.read_release().calls == {}
    assert_published(night)


def test_numbers_do_not_depend_on_the_order_of_as_of(night, tmp_path):
    times = []
    for area in AREAS[:3]:
        night.add_report(area, counted=50)
        times.append(night.time)
    other = Project(night.file, tmp_path / "other")
    first = night.project.run_live(times[0])
    assert first.tables["count_progress"]["votes"].sum() == 10_000
    last = night.project.run_live(str(times[2]))
    page = night.read_page()
    assert night.project.run_live(times[0]).areas.equals(first.areas)
    with pytest.raises(PublishError, match="later election-night update"):
        other.run_live(times[0])
    assert night.read_page() == page
    assert other.run_live(times[2]).areas.equals(last.areas)


def test_daily_commands_keep_the_live_pages(night, tmp_path):
    night.project.run("2021-05-04")
    night.add_report("ash")
    night.create_loop().run_once()
    night.project.pause_live()
    page = night.read_page()
    fresh = Project(night.file, tmp_path / "fresh")
    fresh.run("2021-05-05")
    assert night.read_page() == page
    assert fresh.workspace.night.read_decisions().is_paused
    with pytest.raises(InputError, match="another workspace"):
        fresh.rollback()
    night.project.publish()
    assert "live/" in night.read_page()
    assert "2021-05-05/index.html" in crawl_directory(night.site)

    night.project.rollback()
    assert "live/" not in night.read_page()
    assert not (night.site / "live").exists()


def test_review_holds_each_update_and_an_exit_poll_is_used(night, tmp_path, monkeypatch):
    monkeypatch.setattr(baseline_watcher, "CHECK_INTERVAL_SECONDS", 0)
    night.append_settings("review = true\ncutoff = 2021-05-06T00:00:00")
    loop = night.create_loop()
    loop.run_tick()
    with (night.inputs / "polls.csv").open("a") as file:
        file.write("Exit,2021-05-06,2021-05-06,20000,58,42\n")
    loop.run_tick()
    assert [alert.event for alert in night.alerts] == ["held"]
    editor_commands.render_latest(night.project.config, night.project.workspace, tmp_path / "view")
    assert (tmp_path / "view/index.html").exists()
    assert not (night.site / "index.html").exists()
    night.project.release_live()
    assert night.read_release().forecast.national.set_index("party").share["red"] > 52
    assert_published(night)


def test_other_election_is_refused_by_workspace_and_destination(night):
    night.create_loop().run_once()
    files = read_files(night.site)
    night.replace_setting('name = "Night"', 'name = "Another"')
    with pytest.raises(InputError, match=r"workspace .* belongs to another election"):
        night.project.run_live()
    shutil.rmtree(night.workspace)
    with pytest.raises(InputError, match="belongs to another election"):
        night.project.run_live()
    assert read_files(night.site) == files

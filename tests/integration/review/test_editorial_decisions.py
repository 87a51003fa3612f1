"""Decisions persist through reruns, late rows, backups and other workspaces."""

import shutil
from datetime import UTC, date, datetime, timedelta

import pytest

from forecast import FitError, InputError, PublishError
from forecast.publishing.stores import DirectoryStore
from forecast.review import hold_rules
from forecast.storage import Workspace
from tests.support.sandbox import crawl_directory
from tests.support.stub_deployment import DAYS, StubDeployment, build_forecast, render_stub_site

FIRST, SECOND, THIRD = DAYS[:3]


@pytest.fixture(autouse=True)
def stub_renderer(monkeypatch):
    monkeypatch.setattr("forecast.publishing.releases.render_site", render_stub_site)


@pytest.fixture
def deployment(tmp_path):
    """FIRST and SECOND are published."""
    deployment = StubDeployment(tmp_path)
    for day in (FIRST, SECOND):
        deployment.run_day(day)
    return deployment


def create_second_deployment(deployment, is_copy):
    """Return another workspace with the same destination: empty, or a copy of the first."""
    second = StubDeployment(deployment.destination.parent)
    second.workspace = Workspace(deployment.destination.with_name("second"))
    if is_copy:
        shutil.copytree(deployment.workspace.directory, second.workspace.directory)
    return second


@pytest.mark.parametrize("late_day", [FIRST, SECOND], ids=["an older file", "its own file"])
def test_late_row_does_not_release_a_withdrawn_day(deployment, late_day):
    deployment.roll_back()
    deployment.add_late_row(late_day)
    assert "an editor withdrew this day" in deployment.run_day(SECOND).reasons[0]
    assert deployment.live_day == FIRST
    assert deployment.run_day(THIRD).state == "released"
    assert deployment.excluded_row_count == 500
    assert not (deployment.destination / str(SECOND)).exists()

    deployment.publish(SECOND)
    assert deployment.run_day(THIRD).state == "released"
    assert deployment.excluded_row_count == 0


def test_replaced_delivery_releases_a_withdrawn_day(deployment):
    deployment.roll_back()
    deployment.replace_rows(SECOND, 25)
    assert [deployment.run_day(day).state for day in (SECOND, THIRD)] == ["released"] * 2
    assert deployment.excluded_row_count == 0


def test_withdrawn_correction_excludes_its_whole_date(deployment):
    deployment.replace_rows(SECOND, 20)
    assert deployment.run_day(SECOND).state == "released"
    assert deployment.roll_back().notes == ["Version 1 of that day stands."]
    assert deployment.run_day(THIRD).state == "released"
    assert deployment.excluded_row_count == 500


def test_rollback_of_a_site_and_its_mirror_withdraws_one_day(deployment, tmp_path):
    mirror = tmp_path / "mirror"
    deployment.run_day(THIRD)
    deployment.publish(to=str(mirror))
    deployment.roll_back()
    assert deployment.roll_back(to=str(mirror)).decisions == [f"{THIRD} withdrawn"]
    assert crawl_directory(mirror) == crawl_directory(deployment.destination)
    assert deployment.live_day == SECOND


def test_restored_backup_excludes_a_withdrawn_poll_that_it_never_used(deployment):
    deployment.polls[1] = FIRST
    deployment.run_day(FIRST)
    backup = create_second_deployment(deployment, is_copy=True)
    deployment.polls[2] = SECOND
    assert deployment.run_day(THIRD).state == "released"
    deployment.roll_back()
    backup.polls = deployment.polls
    backup.run_day(DAYS[3])
    assert backup.screening.used_rows.query("kind == 'polls'").digest.tolist() == [1]


def test_setting_that_a_withdrawn_day_introduced_holds_the_next(deployment):
    deployment.run_day(SECOND, hashes={"settings": "changed"})
    deployment.roll_back()
    assert (
        "changes to settings"
        in deployment.run_day(THIRD, hashes={"settings": "changed"}).reasons[0]
    )
    assert deployment.run_day(THIRD).state == "released"


def test_held_day_that_uses_withdrawn_rows_cannot_be_released(deployment):
    deployment.set_publish_settings(review=True)
    deployment.run_day(THIRD)
    deployment.roll_back()
    with pytest.raises(InputError, match=f"500 interviews dated {SECOND}"):
        deployment.publish(THIRD)


@pytest.mark.parametrize("kind", ["a copy", "new", "new, with the day", "ahead"])
def test_second_workspace_respects_a_withdrawal(deployment, kind):
    second = create_second_deployment(deployment, is_copy=kind in ("a copy", "ahead"))
    if kind == "ahead":
        second.save_day(THIRD)
    deployment.roll_back()
    if kind == "new, with the day":
        assert second.run_day(SECOND).state == "held"
    if kind in ("a copy", "ahead"):
        second.publish()
        assert deployment.live_day == FIRST
    assert second.run_day(THIRD).state == "released"
    assert second.excluded_row_count == 500
    assert deployment.live_day == THIRD
    assert not (deployment.destination / str(SECOND)).exists()
    assert (deployment.destination / f"{FIRST}/index.html").exists()


def test_release_with_no_uploaded_snapshot_blocks_older_sites(deployment, monkeypatch):
    backup = create_second_deployment(deployment, is_copy=True)
    write_object = DirectoryStore.write_object

    def write_ledger_only(store, key, *arguments):
        if key != "releases.json":
            raise PublishError("interrupted")
        write_object(store, key, *arguments)

    with monkeypatch.context() as patch, pytest.raises(PublishError, match="interrupted"):
        patch.setattr(DirectoryStore, "write_object", write_ledger_only)
        deployment.run_day(THIRD)
    for operation in (backup.publish, backup.roll_back):
        with pytest.raises(PublishError, match=f"A newer forecast is live, of {THIRD}"):
            operation()
    backup.run_day(THIRD)
    assert deployment.live_day == THIRD


@pytest.mark.parametrize(
    "change", [{"name": "Test (copy)"}, {"polling_day": date(2036, 5, 8)}, {"fictional": False}]
)
def test_workspace_and_destination_refuse_another_election(deployment, change):
    expected_site = crawl_directory(deployment.destination)
    second = create_second_deployment(deployment, is_copy=False)
    second.config = second.config.model_copy(update=change)
    with pytest.raises(InputError, match=r"workspace .* belongs to another election"):
        deployment.workspace.require_owner(second.config)
    with pytest.raises(InputError, match="www belongs to another election"):
        second.run_day(SECOND)
    assert crawl_directory(deployment.destination) == expected_site


def test_future_day_is_held_after_a_real_one(tmp_path):
    deployment = StubDeployment(tmp_path)
    assert deployment.save_day(deployment.config.get_yesterday()).state == "released"
    assert "is in the future" in deployment.save_day(date.today() + timedelta(30)).reasons[0]


@pytest.mark.parametrize("is_workspace_kept", [True, False])
def test_jump_that_is_released_late_holds_no_later_day(deployment, is_workspace_kept):
    assert deployment.run_day(THIRD, red_share=65).state == "held"
    assert deployment.run_day(DAYS[3]).state == "released"
    assert deployment.excluded_row_count == 500
    deployment.publish(THIRD)
    if not is_workspace_kept:
        shutil.rmtree(deployment.workspace.directory)
    assert deployment.run_day(DAYS[4], red_share=65).state == "released"
    assert deployment.excluded_row_count == 0 and deployment.live_day == DAYS[4]


def test_invalid_forecast_is_never_stored(deployment):
    forecast = build_forecast(THIRD)
    forecast.areas["share"] = float("nan")
    deployment.build_forecast = lambda day, **fields: forecast
    with pytest.raises(FitError, match="not a number"):
        deployment.run_day(THIRD)
    assert deployment.workspace.read_record(THIRD).versions == []
    assert deployment.live_day == SECOND


def test_added_hold_rule_holds_a_forecast(deployment, monkeypatch):
    def check_majority(context):
        if context.forecast.national.share.max() > 56:
            yield "a party has over 56%"

    monkeypatch.setattr(hold_rules, "HOLD_RULES", [*hold_rules.HOLD_RULES, check_majority])
    assert deployment.run_day(THIRD).state == "released"
    version = deployment.run_day(THIRD, red_share=57)
    assert (version.state, version.reasons, version.jumped) == (
        "held",
        ["a party has over 56%"],
        False,
    )


def test_versions_within_a_day_are_ordered_and_restored_by_timestamp(deployment):
    early, late = (datetime(2031, 5, 3, hour, tzinfo=UTC) for hour in (20, 22))
    deployment.run_day(THIRD, as_of=late, red_share=59)
    deployment.run_day(THIRD, as_of=early, red_share=57)
    second = create_second_deployment(deployment, is_copy=False)
    second.publish()
    for workspace in (deployment.workspace, second.workspace):
        assert [version.as_of for version in workspace.list_releases()[2:]] == [early, late]
        assert workspace.read(workspace.get_release(THIRD)).national.share[0] == 59
        assert workspace.find_release(late - timedelta(minutes=1)).as_of == early
    version = second.run_day(THIRD, as_of=late + timedelta(hours=1), red_share=65)
    assert f"red moved +6.0 points since {THIRD}" in version.reasons

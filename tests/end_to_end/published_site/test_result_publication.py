"""Publishing the result after the vote."""

import shutil
from datetime import UTC, datetime

import pytest

from forecast.errors import InputError, PublishError
from forecast.rendering.urls import get_area_path
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.browser import PHONE_VIEWPORT, assert_accessible, chromium_only
from tests.support.result_pages import (
    POLLING_DAY,
    RESULTS,
    SETTING,
    copy_with_results,
    read_actual_votes,
    read_element,
    set_today,
)

pytestmark = pytest.mark.usefixtures("day_after_vote")


def test_stored_result_survives_its_file_and_is_removed_with_its_setting(
    plurality_sandbox, tmp_path
):
    sandbox, live = plurality_sandbox, tmp_path / "live"
    sandbox.append_settings(f'[publish]\nto = "{live}"\ncutoff = 2020-01-01T00:00:00')
    assert "result.html" in sandbox.project.publish(dry_run=True).uploads
    assert sandbox.project.workspace.read_result() is None
    sandbox.project.publish()
    published = (live / "result.html").read_text()

    sandbox.edit_table(
        RESULTS, lambda rows: rows.assign(votes=rows.votes.mask(rows.index == 3, "lots"))
    )
    with pytest.raises(InputError, match=r"results\.csv.*'votes'.*number"):
        sandbox.project.publish()
    for file in sandbox.inputs.rglob("*.csv"):
        file.unlink()
    shutil.rmtree(sandbox.public)
    sandbox.project.render()
    assert read_element(sandbox) == published

    sandbox.replace_setting(SETTING, "")
    assert "result.html" in sandbox.project.publish().deletions
    assert "result.html" not in (live / "index.html").read_text()
    with pytest.raises(PublishError, match="cutoff"):
        sandbox.project.publish()


def test_cutoff_applies_on_polling_day_and_to_held_days(plurality_sandbox, monkeypatch):
    plurality_sandbox.append_settings("[publish]\ncutoff = 2020-01-01T00:00:00")
    with pytest.raises(PublishError, match="cutoff"):
        plurality_sandbox.project.publish(LAST_DAY)
    set_today(monkeypatch, POLLING_DAY)
    with pytest.raises(PublishError, match="cutoff"):
        plurality_sandbox.project.publish()
    assert not (plurality_sandbox.project.render() / "result.html").exists()


def test_run_is_published_despite_an_invalid_results_file(plurality_sandbox, tmp_path):
    sandbox, file = plurality_sandbox, plurality_sandbox.inputs / RESULTS
    sandbox.append_settings(f'[publish]\nto = "{tmp_path / "live"}"')
    valid_content = file.read_text()
    file.write_text("area,party,votes\nnowhere,union,1")
    report = sandbox.project.backfill(LAST_DAY, LAST_DAY, quick=True)
    assert "index.html" in report.upload_changes.uploads
    with pytest.raises(InputError, match=r"results\.csv.*'area'"):
        report.raise_for_failures()
    file.unlink()
    sandbox.project.run(LAST_DAY, quick=True)
    file.write_text(valid_content)
    sandbox.project.run(LAST_DAY, quick=True)
    assert (tmp_path / "live/result.html").exists()


@chromium_only
def test_forecast_made_after_the_vote_is_labelled_and_fits_a_phone(
    tmp_path, completed_project, open_site
):
    sandbox = copy_with_results(completed_project.workspace.directory, tmp_path)
    workspace, after = sandbox.project.workspace, datetime(2031, 6, 1, tzinfo=UTC)
    for create_version in workspace.list_versions():
        workspace.update_version(create_version, made=after, released=after)
    workspace.update_version(workspace.get_release(), state="held")
    area = get_area_path(read_actual_votes(sandbox).index[0])
    with open_site(sandbox.project.render(), viewport=PHONE_VIEWPORT) as page:
        assert_accessible(page, ["result.html"])
        page.goto(area)
        assert page.locator("#result").evaluate("part => part.scrollWidth <= part.clientWidth")
    assert "Computed after the event" in read_element(
        sandbox
    ) and "A quick forecast" in read_element(sandbox)
    for path in ("index.html", area):
        assert "computed after the vote" in read_element(sandbox, path)

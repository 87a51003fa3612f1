"""Every workspace that a release has stored must open completely. Never regenerate these."""

import json
import shutil
from datetime import date

import pandas as pd
import pytest

from forecast import Project
from forecast.domain import STORAGE_FORMAT, TABLE_COLUMNS, get_end_of_day
from forecast.publishing.ledger import Ledger
from forecast.review.quarantine import read_decisions
from forecast.storage import Workspace, upgrade_ledger
from tests.support.operation_sequences import kill_at_write
from tests.support.sandbox import crawl_directory
from tests.support.stored_workspaces import STORED_WORKSPACES

NAMES = sorted(f"{path.parent.name}/{path.name}" for path in STORED_WORKSPACES.glob("format-*/*"))
REVIEWED_NAMES = [name for name in NAMES if name.endswith("reviewed")]


def copy_project(name, directory):
    """A sitemap is rendered only if `site.address` is set."""
    shutil.copytree(STORED_WORKSPACES / name, directory)
    with (directory / "election.toml").open("a") as file:
        file.write('\n[site]\naddress = "https://example.org/"\n')
    return Project(directory / "election.toml", directory)


def read_files(directory):
    paths = [*directory.glob("archive/**/*"), *directory.glob("pulls/**/*")]
    return {path: path.read_bytes() for path in paths if path.is_file()}


def test_current_format_has_a_stored_workspace():
    assert f"format-{STORAGE_FORMAT}/reviewed" in NAMES


@pytest.mark.parametrize("name", NAMES)
def test_stored_workspace_opens_and_keeps_its_published_addresses(name, tmp_path):
    directory, destination = tmp_path / "workspace", tmp_path / "www"
    project, stored_files = copy_project(name, directory), read_files(directory)
    expected, versions = pd.read_csv(directory / "expected.csv"), project.workspace.list_versions()
    assert [version.state for version in versions] == list(expected.state)

    project.publish(to=str(destination))
    site = crawl_directory(destination)
    for version, row in zip(versions, expected.itertuples(), strict=True):
        forecast = project.workspace.read(version)
        assert version.as_of == forecast.as_of == get_end_of_day(version.day)
        assert sum(len(table) for table in forecast.tables.values()) == row.rows
        for table_name, table in forecast.tables.items():
            columns = TABLE_COLUMNS[table_name] or forecast.parties
            assert list(table.columns[: len(columns)]) == columns
        assert forecast.national.share[0] == pytest.approx(row.first_share)
        assert all((directory / file).is_file() for file in version.pulled)
        assert (f"{version.day}/data/areas.csv" in site) == (row.state == "released")
    addresses = (directory / "addresses.txt").read_text().splitlines()
    assert [address for address in addresses if not (destination / address).is_file()] == []
    assert read_files(directory) == stored_files
    assert json.loads((directory / "workspace.json").read_bytes()) == {"format": STORAGE_FORMAT}


@pytest.mark.parametrize("name", NAMES)
def test_stored_ledger_identifies_the_same_versions(name):
    directory = STORED_WORKSPACES / name
    ledger = Ledger.model_validate(upgrade_ledger((directory / "releases.json").read_bytes()))
    versions = Workspace(directory).list_versions()
    expected = [(version.key, version.state) for version in versions if version.state != "held"]
    assert [(entry.key, entry.state) for entry in ledger.entries] == expected
    assert [entry.key for entry in ledger.holds] == [v.key for v in versions if v.jumped]


@pytest.mark.parametrize("name", REVIEWED_NAMES)
def test_stored_holds_withdrawals_and_result_stay_in_effect(name, tmp_path):
    project = copy_project(name, tmp_path / "workspace")
    quarantines = read_decisions(project.config, project.workspace).quarantines
    summary = [(each.day.day, each.withdrawn, len(each.rows)) for each in quarantines]
    assert summary == [(4, False, 8), (5, True, 1)]
    assert project.workspace.read_result().released_files

    forecast = project.run("2026-05-06")
    assert project.forecast().day == date(2026, 5, 6)
    assert not forecast.tables.polls.pollster.str.startswith("Firm").any()
    assert (project.workspace.public / "result.html").exists()


@pytest.mark.parametrize("name", ["format-1/respondents", "format-2/reviewed"])
@pytest.mark.parametrize("write_index", range(4))
def test_killed_upgrade_loses_nothing(name, write_index, tmp_path):
    """The first edit replaces three files: workspace.json, the lock's holder and one day.json."""
    workspace = Workspace(shutil.copytree(STORED_WORKSPACES / name, tmp_path / "workspace"))
    expected = workspace.list_records()
    day = expected[-1].day
    with kill_at_write(write_index):
        workspace.update_record(day, stale=True)
    expected[-1].stale = write_index == 3
    workspace = Workspace(workspace.directory)
    assert workspace.list_records() == expected

    workspace.update_record(day, stale=True)
    assert b"as_of" in (workspace.archive / f"{day}/day.json").read_bytes()
    assert workspace.list_versions() == [v for record in expected for v in record.versions]


def test_format_1_forecast_reports_its_national_error(tmp_path):
    page = copy_project("format-1/respondents", tmp_path / "workspace").render() / "method.html"
    assert "typically 2.0 points" in page.read_text()

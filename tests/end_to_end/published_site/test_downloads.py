"""The data files of a forecast, and the descriptions of their columns."""

import re
import shutil
from html import escape
from io import BytesIO

import pandas as pd
import pytest

from forecast import Project
from forecast.rendering.downloads.data_files import DataFiles
from forecast.scaffolding.demo.survey_election import LAST_DAY
from tests.support.gallery import GALLERY_KINDS
from tests.support.pages import create_view
from tests.support.sandbox import ROOT


def get_data_directory(project):
    return project.workspace.public / str(LAST_DAY) / "data"


def read_sheets(file, names=None):
    return pd.read_excel(file, sheet_name=names, engine="openpyxl", keep_default_na=False)


def assert_explained(project):
    """Every column of every file has a meaning, in the workbook and on the Data page."""
    page = (project.workspace.public / "downloads.html").read_text()
    directory = project.workspace.public / re.search('href="([^"]*)/national.csv"', page)[1]
    meanings = (
        read_sheets(directory / "forecast.xlsx", "columns").set_index(["file", "column"]).meaning
    )
    for file in re.findall(r'data/([^"]*\.(?:csv|gz|parquet))"', page):
        path = directory / file
        table = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, nrows=1)
        assert table.columns[-1] == "forecast_date"
        for column in table:
            name = re.sub("^(share|seats)_.*", r"\1_CODE", column) if "simul" in file else column
            meaning = meanings[file, name]
            assert meaning, (file, column)
            assert f"<code>{name}</code></dt><dd>{escape(meaning)}" in page


@pytest.mark.parametrize("kind", GALLERY_KINDS)
def test_every_column_is_described_under_every_system(build_gallery_sandbox, kind):
    assert_explained(build_gallery_sandbox(kind).project)


def test_every_column_is_described_for_surveys_and_countries(completed_project, federation):
    assert_explained(completed_project)
    assert_explained(federation)


def test_name_and_date_columns_follow_the_stored_columns(completed_project):
    forecast = completed_project.forecast()
    for name in ("national", "seats", "areas", "regions", "groups", "moves"):
        table, stored = (
            pd.read_csv(get_data_directory(completed_project) / f"{name}.csv"),
            forecast.tables[name],
        )
        assert list(table.columns[: stored.shape[1]]) == list(stored.columns)
        assert set(table.forecast_date) == {str(LAST_DAY)}
        assert set(table.party_name[table.party == "union"]) == {"Union"}
    areas = pd.read_csv(get_data_directory(completed_project) / "areas.csv")
    names = forecast.tables.contests.set_index("area").name
    assert areas.area_name.tolist() == names[areas.area].tolist()
    assert (
        pd.read_csv(get_data_directory(completed_project) / "moves.csv").area_name[0] == "Overall"
    )


def test_lists_and_polls_have_country_names(federation):
    forecast = federation.forecast()
    lists, polls = (
        pd.read_csv(get_data_directory(federation) / f"{name}.csv") for name in ("lists", "polls")
    )
    names = forecast.tables.contests.set_index("area").name
    for table in (lists, polls):
        assert table.country_name.tolist() == names[table.country].tolist()
    assert lists.group_name.notna().all()
    assert len(polls) == len(forecast.tables.polls)


def test_poll_shares_identify_their_poll(build_gallery_sandbox):
    project = build_gallery_sandbox("plurality").project
    shares = pd.DataFrame({"poll": [2], "list": "union", "share": 30.0, "valid_share": 31.0})
    files = dict(DataFiles(create_view(project, tables={"poll_shares": shares})).render_files())
    polls, shares = (pd.read_csv(BytesIO(files[f])) for f in ("polls.csv", "poll_shares.csv"))
    assert shares.pollster[0] == polls.set_index("poll").pollster[2] == "Firm 2"
    assert shares.end[0] == "2031-05-04"


def test_single_region_file_is_written_but_not_listed(federation, completed_project):
    assert (get_data_directory(federation) / "regions.csv").exists()
    assert "regions.csv" not in (federation.workspace.public / "downloads.html").read_text()
    assert "regions.csv" in (completed_project.workspace.public / "downloads.html").read_text()


def test_workbook_matches_the_csv_files_and_omits_small_groups(completed_project):
    book = read_sheets(get_data_directory(completed_project) / "forecast.xlsx")
    for name in ("national", "seats", "areas", "groups", "moves"):
        file = pd.read_csv(
            get_data_directory(completed_project) / f"{name}.csv", keep_default_na=False
        )
        pd.testing.assert_frame_equal(book[name], file, check_dtype=False)
    assert (
        completed_project.forecast().groups.respondents.min()
        < 50
        <= book["groups"].respondents.min()
    )


def test_workbook_omits_a_large_table(completed_project):
    moves = pd.concat([completed_project.forecast().tables.moves] * 40)
    files = dict(DataFiles(create_view(completed_project, tables={"moves": moves})).render_files())
    book = read_sheets(BytesIO(files["forecast.xlsx"]))
    assert "areas" in book and "moves" not in book
    assert "Separate file: moves.csv" in book["about"]["item"].tolist()


def test_format_1_forecast_offers_the_tables_that_it_has(tmp_path):
    stored = ROOT / "tests/data/workspaces/format-1/respondents"
    directory = shutil.copytree(stored, tmp_path / "copy")
    project = Project(directory / "election.toml", directory)
    assert "moves.csv" not in (project.render() / "downloads.html").read_text()
    assert_explained(project)

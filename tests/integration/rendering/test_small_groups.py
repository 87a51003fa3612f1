"""Disclosure control applies to every published page and file."""

import shutil

import pandas as pd

from forecast import Project
from forecast.rendering.urls import get_area_path
from tests.support.sandbox import ROOT

STORED = ROOT / "tests/data/workspaces/format-1/respondents"


def test_new_threshold_applies_to_files_already_rendered(tmp_path):
    directory = shutil.copytree(STORED, tmp_path / "copy")
    file = directory / "election.toml"
    text = file.read_text()
    for smallest in (10, 60):
        file.write_text(f"{text}\n[site]\nsmallest_group = {smallest}\n")
        project = Project(file, directory)
        public_directory = project.render()
        published = pd.read_csv(
            public_directory / "2031-05-05/data/groups.csv", dtype={"respondents": str}
        )
        assert smallest <= published.respondents.astype(int).min() < 2 * smallest
        assert published.share.notna().all()
    assert project.forecast().groups.respondents.min() == 0
    samples = project.forecast().tables.contests.set_index("area").respondents
    page = (public_directory / get_area_path(samples.idxmin())).read_text()
    assert "fewer than 60 interviewed here" in page


def test_groups_page_marks_suppressed_groups(completed_project):
    assert ">Left out<" in (completed_project.workspace.public / "groups.html").read_text()
    assert completed_project.forecast().groups.query(
        "variable_2 == '' and respondents < 50"
    ).level.unique().tolist() == ["other"]

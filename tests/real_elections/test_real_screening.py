"""Real surveys and real results pass screening, with no editor."""

from datetime import date, timedelta

import pytest

from forecast import Project
from forecast.domain import ReviewDecisions, get_end_of_day
from forecast.ingest.download.downloader import InputDownloader
from forecast.models.snapshot import load_snapshot
from forecast.models.static_inputs import load_static_inputs
from tests.support.sandbox import ROOT

SHARD_COUNT = 4


@pytest.mark.parametrize(
    ("example", "days"),
    [
        ("gb2017", ["2017-06-02", "2017-06-03"]),
        ("referendum2016", ["2016-06-22"]),
        ("us2016-anes", ["2016-10-20", "2016-10-21"]),
        ("gb2010", ["2010-05-05"]),
    ],
)
def test_real_surveys_have_no_anomalies(shared_data, tmp_path, example, days):
    file = ROOT / "examples" / example / "election.toml"
    project = Project(file, tmp_path, shared_data / example.split("-")[0])
    static_inputs = load_static_inputs(project.config, project.workspace)
    downloader = InputDownloader(project.config, project.workspace)
    for day in map(date.fromisoformat, days):
        files = downloader.download_inputs(day)
        snapshot = load_snapshot(static_inputs, get_end_of_day(day), files, ReviewDecisions())
        assert snapshot.screening.anomalies == {}


def open_with_results(file, directory, workspace):
    """Open the election `file`, with the results in `directory` as its `tables.results`."""
    project = Project(file, workspace, directory)
    tables = project.config.tables
    results = tables.get_results_source(directory / "truth/results.csv")
    tables = tables.model_copy(update={"results": results})
    project.config = project.config.model_copy(update={"tables": tables})
    return project


@pytest.mark.parametrize("shard", range(SHARD_COUNT))
def test_real_results_pass_the_check(shared_data, tmp_path, shard):
    """With no release, `check` computes a forecast and applies the rules that hold a result."""
    files = sorted(shared_data.glob("seats/*/election.toml"))
    assert len(files) == 26
    for file in files[shard::SHARD_COUNT]:
        project = open_with_results(file, file.parent, tmp_path / file.parent.name)
        assert not project.check(project.config.polling_day - timedelta(1)).problems, file


@pytest.mark.parametrize("name", ["seats/us2016", "ep2019"])
def test_real_result_is_released(shared_data, tmp_path, name):
    file = (shared_data if "/" in name else ROOT / "examples") / name / "election.toml"
    project = open_with_results(file, shared_data / name, tmp_path)
    project.run(project.config.polling_day - timedelta(1))
    assert project.workspace.list_releases() and project.workspace.read_result()

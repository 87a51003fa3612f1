"""Results and peers that the election file describes."""

import shutil

import pytest

from forecast import Project
from forecast.storage.forecast_files import read_forecast
from tests.support.sandbox import ROOT

STORED = ROOT / "tests/data/workspaces/format-1/respondents"
AREAS = read_forecast(STORED / "archive/2031-05-05/1").areas[["area", "party", "share"]]
ENTRIES = """
[tables.results]
path = "real.csv"
columns = { area = "Seat", share = "Won" }
[[tables.peers]]
path = "rival.csv"
columns = { area = "Seat", share = "Won" }
"""


@pytest.mark.parametrize("passes_paths", [False, True])
def test_backtest_applies_configured_columns(tmp_path, passes_paths):
    directory = shutil.copytree(STORED, tmp_path / "stored")
    file, real, rival = (directory / name for name in ("election.toml", "real.csv", "rival.csv"))
    file.write_text(file.read_text() + ENTRIES)
    for path in (real, rival):
        AREAS.rename(columns={"area": "Seat", "share": "Won"}).to_csv(path, index=False)
    project = Project(file, directory)
    backtest = project.backtest(real, peers=[rival]) if passes_paths else project.backtest()
    assert backtest.scores.query("method == 'rival'").mae.max() == pytest.approx(0, abs=1e-4)


def test_results_and_peers_do_not_affect_hashes(sandbox):
    before = sandbox.load_snapshot().hashes
    sandbox.append_settings(ENTRIES)
    assert sandbox.load_snapshot().hashes == before
